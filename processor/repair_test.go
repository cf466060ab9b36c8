package processor_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A fault fails the values that begin with "bad", until it is mended.
type fault struct{ mended bool }

func (f *fault) check(value string) error {
	if strings.HasPrefix(value, "bad") && !f.mended {
		return errDown
	}
	return nil
}

func (f *fault) step(s stream) stream {
	return processor.MapValues(s, func(_, value string) (string, error) { return value, f.check(value) })
}

func (f *fault) mendAndResend(d *processortest.Driver) {
	f.mended = true
	d.Resend()
}

func split(s stream) stream {
	return processor.FlatMap(s, func(_, line string, emit func(string, string)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word, word)
		}
		return nil
	})
}

func expectLetters(t *testing.T, d *processortest.Driver, step string, want ...string) {
	t.Helper()
	letters := processortest.Read(d, processortest.DeadLetters)
	expectAnyOrder(t, letters, want...)
	for _, l := range letters {
		if got := header(l, "weir-step"); got != step {
			t.Errorf("a letter names the step %q, want %q", got, step)
		}
	}
}

func TestAFailedCallIsResentAloneWithItsID(t *testing.T) {
	var (
		f   fault
		mu  sync.Mutex
		ids = map[processor.MessageID]string{}
	)
	d := processortest.New(t, func(t *processor.Topology) {
		called := processor.Async(split(input.Read(t)), slow, func(ctx context.Context, _, word string) (string, error) {
			mu.Lock()
			defer mu.Unlock()
			id, _ := processor.CallID(ctx)
			ids[id] = word
			return word, processor.Permanent(f.check(word))
		})
		processor.Count(called, counts)
	})
	processortest.Send(d, input, lines("a bad1 bad2")...)
	expectLetters(t, d, "async:slow", "bad1=bad1", "bad2=bad2")
	d.Resend()
	expectLetters(t, d, "async:slow", "bad1=bad1", "bad2=bad2")
	f.mendAndResend(d)
	expect(t, processortest.Contents(d, counts), "a=1", "bad1=1", "bad2=1")
	if len(ids) != 3 {
		t.Errorf("three items were called with the IDs %v", ids)
	}
}

func TestNoTwoCallsShareAnID(t *testing.T) {
	var (
		mu  sync.Mutex
		ids = map[processor.MessageID]int{}
	)
	call := func(s stream, name string) stream {
		return processor.Async(s, processor.AsyncStep[string, string]{Name: name, Keys: codec.String, Values: codec.String},
			func(ctx context.Context, _, value string) (string, error) {
				mu.Lock()
				defer mu.Unlock()
				id, _ := processor.CallID(ctx)
				ids[id]++
				return value + " " + value, nil
			})
	}
	d := drive(t, func(s stream) stream {
		packed := split(s).Repartition("words", codec.String, codec.String)
		return call(split(call(packed, "first")), "second").Merge(call(packed, "beside"))
	})
	processortest.Send(d, input, lines("a a b", "a")...)
	if want := 4 + 8 + 4; len(ids) != want {
		t.Errorf("%d calls had the IDs %v", want, ids)
	}
}

func TestAResentRecordMovesNoWatermark(t *testing.T) {
	var f fault
	due := processor.NewTimerSet("due", codec.String, processor.EventTime)
	d := processortest.New(t, func(t *processor.Topology) {
		checked := input.WithCheck(func(r text) error { return f.check(r.Value) })
		process(checked.Read(t), func(c *processor.Context, emit emitText) handleText {
			due.Open(c, func(string, int64) error { return nil })
			return func(r text) error {
				emit(text{Key: r.Value, Value: fmt.Sprint(r.Time, " ", c.Watermark())})
				return nil
			}
		}, due).To(output)
	})
	processortest.Send(d, input, text{Value: "bad", Time: 900}, text{Value: "a", Time: 100})
	f.mendAndResend(d)
	processortest.Send(d, input, text{Value: "b", Time: 200})
	expect(t, processortest.Read(d, output), "a=100 100", "bad=900 100", "b=200 200")
}

// A list is an outside store that appends.
type list struct {
	offsets map[processor.Cursor]int64
	values  []string
}

func (l *list) Offset(_ context.Context, cursor processor.Cursor) (int64, error) {
	return l.offsets[cursor], nil
}

func (l *list) Commit(_ context.Context, batch processor.Batch[string]) error {
	l.offsets[batch.Cursor], l.values = batch.To, append(l.values, batch.Writes...)
	return nil
}

func TestAResentRecordReachesASinkOnce(t *testing.T) {
	for name, beside := range map[string]bool{"its own failure": false, "a failure in a flush beside it": true} {
		var f fault
		store := &list{offsets: map[processor.Cursor]int64{}}
		d := processortest.New(t, func(t *processor.Topology) {
			in := input.Read(t)
			processor.Commit(in, "list", store, func(r text) (string, error) {
				if beside {
					return r.Value, nil
				}
				return r.Value, f.check(r.Value)
			})
			if beside {
				f.step(in.Latest(codec.String))
			}
		})
		for _, value := range []string{"a", "bad", "b"} {
			processortest.Send(d, input, text{Key: "k", Value: value})
		}
		f.mendAndResend(d)
		d.Crash()
		if got := fmt.Sprint(store.values); got != "[a b bad]" {
			t.Errorf("after %s the store has %s", name, got)
		}
	}
}

func TestASinkIsSentNothingThatMayYetBecomeALetter(t *testing.T) {
	var f fault
	store := &list{offsets: map[processor.Cursor]int64{}}
	d := processortest.New(t, func(t *processor.Topology) {
		in := input.Read(t)
		processor.Commit(in, "list", store, func(r text) (string, error) { return r.Value, nil })
		f.step(in.Latest(codec.String))
	})
	processortest.Send(d, input, append([]text{{Key: "k", Value: "bad"}}, slices.Repeat([]text{{Key: "other", Value: "good"}}, 1200)...)...)
	f.mendAndResend(d)
	if len(store.values) != 1201 {
		t.Errorf("the store has %d values", len(store.values))
	}
}

func TestAVersionThatFailsEveryRecordStops(t *testing.T) {
	misread := func(t *processor.Topology) { processor.NewTopic("input", codec.String, codec.Int64).Read(t).To(totals) }
	calling := func(t *processor.Topology) {
		processor.Async(input.Read(t), slow, func(context.Context, string, string) (string, error) { return "", processor.Permanent(errDown) })
	}
	for _, define := range []func(*processor.Topology){misread, calling} {
		d := processortest.New(t, define, processortest.Partitions(3))
		processortest.Send(d, input, numbered(5000)...)
		expectMentions(t, fmt.Sprint(d.Err()), "the first 1000 records", "--on-error dlq")
		before := len(processortest.Read(d, processortest.DeadLetters))
		d.Restart()
		if after := len(processortest.Read(d, processortest.DeadLetters)); before >= 1000 || after > 0 || d.Err() == nil {
			t.Errorf("there are %d letters, and %d more after a restart that ends with %v", before, after, d.Err())
		}
	}
	d := processortest.New(t, misread, onError(config.DeadLetter))
	processortest.Send(d, input, numbered(5000)...)
	if n := len(processortest.Read(d, processortest.DeadLetters)); n != 5000 {
		t.Errorf("the user chose letters, and got %d", n)
	}
}

func TestABurstAfterOneGoodRecordGoesToLetters(t *testing.T) {
	d := drive(t, new(fault).step)
	burst := lines("good")
	for range 2000 {
		burst = append(burst, lines("bad")...)
	}
	processortest.Send(d, input, burst...)
	d.Restart()
	processortest.Send(d, input, burst[1:]...)
	if n := len(processortest.Read(d, processortest.DeadLetters)); n != 4000 || d.Err() != nil {
		t.Errorf("there are %d letters, and the app ends with %v", n, d.Err())
	}
}

func TestNeitherTombstonesNorRestartsHideAVersionThatFails(t *testing.T) {
	d := drive(t, new(fault).step)
	for range 9 {
		processortest.Send(d, input, append(lines(slices.Repeat([]string{"bad"}, 111)...), text{Key: "k", NullValue: true})...)
		d.Restart()
	}
	if d.Err() != nil {
		t.Fatal(d.Err())
	}
	processortest.Send(d, input, lines("bad")...)
	d.Advance(time.Minute)
	expectMentions(t, fmt.Sprint(d.Err()), "the first 1000 records")
}
