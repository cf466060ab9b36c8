package processor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func ExampleNewLookup() {
	printTopic(order(func(t *processor.Topology) {
		cities := processor.NewLookup(t, 10_000, time.Minute, func(_ context.Context, customer string) (string, error) {
			if customer == "ann" {
				fmt.Println("asking where ann lives") // in place of a call to a service
				return "Oslo", nil
			}
			return "Lima", nil
		})
		step := processor.AsyncStep[string, string]{Name: "shipping", Keys: codec.String, Values: codec.String, MaxPending: 1}
		processor.Async(orders.Read(t), step, func(ctx context.Context, customer, items string) (string, error) {
			city, err := cities.Get(ctx, customer)
			return items + " to " + city, err
		}).To(receipts)
	}), receipts)
	// Output:
	// asking where ann lives
	// ann=tea to Oslo, bo=tea cake to Lima, ann=jam to Oslo
}

// lookingUp looks each record up by its value.
func lookingUp(load func(context.Context, string) (string, error)) func(stream) stream {
	return func(s stream) stream {
		lookup := processor.NewLookup(s.Topology(), 100, time.Minute, load)
		return calling(s, asyncStep{Attempts: 1}, func(ctx context.Context, _, value string) (string, error) { return lookup.Get(ctx, value) })
	}
}

func underEachKey(value string) (records []text) {
	for _, key := range strings.Fields("a b c d e f") {
		records = append(records, text{Key: key, Value: value})
	}
	return records
}

func TestALookupIsSharedByTasksUntilItExpiresOrTheInstanceEnds(t *testing.T) {
	var loads callLog
	d := drive(t, lookingUp(func(_ context.Context, key string) (string, error) { return fmt.Sprint(loads.add(key)), nil }), processortest.Partitions(3))
	for _, c := range []struct {
		before func()
		load   string
	}{
		{func() {}, "1"},
		{func() { d.Advance(time.Minute - time.Millisecond) }, "1"},
		{func() { d.Advance(time.Millisecond) }, "2"},
		{d.Crash, "3"},
	} {
		c.before()
		processortest.Send(d, input, underEachKey("x")...)
		expectAnyOrder(t, processortest.Read(d, output), show(underEachKey(c.load))...)
	}
}

func TestALookupsFailureIsEachRecordsOwn(t *testing.T) {
	var loads callLog
	d := drive(t, lookingUp(func(_ context.Context, key string) (string, error) {
		switch n := loads.add(key); {
		case key == "panics":
			panic("on purpose")
		case key == "down" && n <= 2:
			return "", processor.Retry(errDown)
		}
		return "found", nil
	}))
	processortest.Send(d, input, underEachKey("panics")...)
	expectAnyOrder(t, processortest.Read(d, processortest.DeadLetters), show(underEachKey("panics"))...)
	processortest.Send(d, input, underEachKey("down")...)
	d.Advance(time.Second)
	expectAnyOrder(t, processortest.Read(d, output), show(underEachKey("found"))...)
}

func TestNoRecordSeesWhatAnotherDoesToALookupsValue(t *testing.T) {
	d := drive(t, func(s stream) stream {
		lookup := processor.NewLookup(s.Topology(), 1, time.Minute, func(context.Context, string) ([]string, error) { return []string{"fresh"}, nil })
		return calling(s, asyncStep{}, func(ctx context.Context, _, value string) (found string, _ error) {
			values, err := lookup.Get(ctx, value)
			found, values[0] = values[0], "changed"
			return found, err
		})
	})
	for range 2 {
		processortest.Send(d, input, underEachKey("x")...)
		expectAnyOrder(t, processortest.Read(d, output), show(underEachKey("fresh"))...)
	}
}

func TestALookupsMisuseNamesTheFix(t *testing.T) {
	_, err := plan.Build(func(topology *processor.Topology) {
		input.Read(topology).To(output)
		lookup := processor.NewLookup(topology, 0, time.Minute, func(context.Context, string) (string, error) { return "", nil })
		if _, err := lookup.Get(t.Context(), "x"); err == nil || !strings.Contains(err.Error(), "context of an Async call") {
			t.Errorf("outside a call it gives %v", err)
		}
	})
	if err == nil || !strings.Contains(err.Error(), "has the size 0") {
		t.Errorf("the topology gives %v", err)
	}
}
