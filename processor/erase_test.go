package processor_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var requests = processor.NewTopic("requests", codec.String, codec.String)

func erasable(t *processor.Topology) stream { return processor.Erase(input.Read(t), requests.Read(t)) }

func forget(d *processortest.Driver, key string) {
	processortest.Send(d, requests, text{Key: key, NullValue: true})
}

func ExampleErase() {
	d := processortest.New(nil, func(t *processor.Topology) {
		visits := processor.Erase(input.Read(t), requests.Read(t))
		processor.Count(visits, counts).To(totals)
	})
	processortest.Send(d, input, text{Key: "ann"}, text{Key: "ann"}, text{Key: "bob"})
	processortest.Send(d, requests, text{Key: "ann"})
	fmt.Println(show(processortest.Contents(d, counts)))
	// Output: [bob=1]
}

func TestAnErasedRowGivesATombstoneAndLeavesWhatIsMadeOfIt(t *testing.T) {
	rows := kstore.Define("rows", codec.String, codec.String)
	d := processortest.New(t, func(t *processor.Topology) { erasable(t).ToTable(rows).Changes().To(output) })
	processortest.Send(d, input, text{Key: "ann", Value: "tea"}, text{Key: "bob", Value: "jam"})
	forget(d, "ann")
	forget(d, "cat")
	expect(t, processortest.Read(d, output), "ann=tea", "bob=jam", "ann=∅")
	d.Crash()
	expect(t, processortest.Contents(d, rows), "bob=jam")
}

func TestAnErasureReachesTheTableThatAStreamIsJoinedTo(t *testing.T) {
	changes, rows := processor.NewTopic("changes", codec.String, codec.String), kstore.Define("rows", codec.String, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		processor.JoinTable(erasable(t), changes.Read(t).ToTable(rows), func(_, _, row string) (string, error) { return row, nil }).To(output)
	})
	processortest.Send(d, changes, text{Key: "ann", Value: "tea"}, text{Key: "bob", Value: "jam"})
	forget(d, "ann")
	expect(t, processortest.Contents(d, rows), "bob=jam")
}

func TestErasedTimersNeverFireHoweverManyTheyAre(t *testing.T) {
	for _, clock := range []processor.Clock{processor.EventTime, processor.WallClock} {
		alarms, lazy := processor.NewTimerSet("alarms", codec.String, clock), kstore.Define("lazy", codec.String, codec.String, kstore.TTL(24*time.Hour))
		d := processortest.New(t, func(t *processor.Topology) {
			process(erasable(t), func(c *processor.Context, emit emitText) handleText {
				timers := alarms.Open(c, func(key string, _ int64) error {
					emit(text{Key: key, Value: "rings"})
					return nil
				})
				return func(r text) error {
					lazy.Open(c).Put(r.Key, r.Value)
					for i := range len(r.Value) {
						timers.Set(r.Key, c.Now()+1000+int64(i))
					}
					return nil
				}
			}, alarms, lazy).To(output)
		}, processortest.TinyCaches())
		processortest.Send(d, input, text{Key: "ann", Value: strings.Repeat("x", 2000)}, text{Key: "anne", Value: "x"}, text{Key: "bob", Value: "xx"})
		d.Crash()
		forget(d, "ann")
		processortest.Send(d, input, text{Key: "cat", Value: "x"})
		d.Restart()
		forget(d, "bob")
		expect(t, processortest.Contents(d, lazy), "anne=x", "cat=x")
		d.Advance(time.Minute)
		d.Drain()
		expect(t, processortest.Read(d, output), "anne=rings", "cat=rings")
		forget(d, "anne")
		forget(d, "cat")
		if left := d.StoredEntries(); left != 0 {
			t.Errorf("%d entries are left", left)
		}
	}
}

func TestErasedCallsAreGivenUpAndTheirTombstonesGoOn(t *testing.T) {
	var up atomic.Bool
	d := processortest.New(t, func(t *processor.Topology) {
		step := processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String}
		processor.Async(erasable(t), step, func(_ context.Context, _, value string) (string, error) {
			if !up.Load() {
				return "", processor.Retry(context.DeadlineExceeded)
			}
			return value, nil
		}).To(output)
	})
	processortest.Send(d, input, text{Key: "ann", Value: "1"}, text{Key: "bob", Value: "2"}, text{Key: "ann", NullValue: true}, text{Key: "ann", Value: "3"})
	forget(d, "ann")
	processortest.Send(d, input, text{Key: "ann", Value: "4"})
	d.Crash()
	up.Store(true)
	d.Advance(time.Minute)
	expectAnyOrder(t, processortest.Read(d, output), "bob=2", "ann=∅", "ann=4")
}

func TestTombstonesThatABranchLetsThroughEraseNothing(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		kinds := input.Read(t).Branch(func(_, kind string) bool { return kind == "closed" })
		processor.Count(processor.Erase(kinds[1], kinds[0]), counts).To(totals)
	})
	processortest.Send(d, input, text{Key: "ann", Value: "visit"}, text{Key: "bob", Value: "visit"}, text{Key: "ann", NullValue: true},
		text{Key: "bob", Value: "closed"}, text{Key: "cat", Value: "closed"}, text{Key: "cat", Value: "visit"})
	expect(t, processortest.Contents(d, counts), "ann=1", "cat=1")
}

func TestEraseCanBeAddedToAnAppWithState(t *testing.T) {
	rows := kstore.Define("rows", codec.String, codec.String)
	keep := func(s stream) {
		processor.Aggregate(words(s), counts, processor.Sum).To(totals)
		s.ToTable(rows)
	}
	d := processortest.New(t, func(t *processor.Topology) { keep(input.Read(t)) }, processortest.Partitions(3))
	processortest.Send(d, input, text{Key: "ann", Value: "bob cat"}, text{Key: "bob", Value: "bob"})
	d.Upgrade(func(t *processor.Topology) { keep(erasable(t)) })
	forget(d, "bob")
	expect(t, processortest.Contents(d, counts), "cat=1")
	expect(t, processortest.Contents(d, rows), "ann=bob cat")
}

func TestAnEraseThatCouldMissItsStateIsRefused(t *testing.T) {
	for want, define := range map[string]func(*processor.Topology){
		"use the stream that it returns": func(t *processor.Topology) { erasable(t).To(output) },
		"add a Repartition":              func(t *processor.Topology) { processor.Aggregate(words(erasable(t)).Local(), counts, processor.Sum) },
	} {
		if _, err := plan.Build(define); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnErasedCollectionLeavesNothingAndCanBeBegunAgain(t *testing.T) {
	lists := kstore.DefineList("lists", codec.String, codec.String, kstore.TTL(time.Hour))
	d := processortest.New(t, func(t *processor.Topology) {
		process(erasable(t), func(c *processor.Context, emit emitText) handleText {
			opened := lists.Open(c)
			return func(r text) error {
				list := opened.Of(r.Key)
				for word := range strings.FieldsSeq(r.Value) {
					list.Append(word)
				}
				emit(text{Key: r.Key, Value: fmt.Sprint(list.Len())})
				return nil
			}
		}, lists).To(output)
	}, processortest.TinyCaches())
	processortest.Send(d, input, text{Key: "ann", Value: strings.Repeat("x ", 1000)})
	forget(d, "ann")
	if left := d.StoredEntries(); left != 0 {
		t.Errorf("%d entries are left", left)
	}
	processortest.Send(d, input, text{Key: "ann", Value: "y"})
	expect(t, processortest.Read(d, output), "ann=1000", "ann=1")
}
