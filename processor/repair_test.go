package processor_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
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

var (
	buffer   = kstore.Define("buffer", codec.String, codec.JSON[[]string]())
	releases = processor.NewTimerSet("alarms", codec.String, processor.WallClock)
)

// buffering holds each key's values for a second, and then hands them to a function.
func buffering[V any](s stream, release func(key string, values []string, emit processor.Emit[string, V]) error) processor.Stream[string, V] {
	return processor.Process(s, "buffer", func(c *processor.Context, emit processor.Emit[string, V]) (handleText, error) {
		store := buffer.Open(c)
		timers := releases.Open(c, func(key string, _ int64) error {
			values, _ := store.Get(key)
			store.Delete(key)
			return release(key, values, emit)
		})
		return func(r text) error {
			values, _ := store.Get(r.Key)
			store.Put(r.Key, append(values, r.Value))
			timers.Set(r.Key, c.Now()+1000)
			return nil
		}, nil
	}, buffer, releases, processor.KeepsKey)
}

func sendAndRelease(d *processortest.Driver, values ...string) {
	d.Together(func() {
		for _, value := range values {
			processortest.Send(d, input, text{Key: "k", Value: value})
		}
	})
	d.Advance(time.Second)
}

func TestResendingATimerFinishesItsWork(t *testing.T) {
	var f fault
	d := drive(t, func(s stream) stream {
		return buffering(s, func(key string, values []string, emit emitText) error {
			for _, value := range values {
				if err := f.check(value); err != nil {
					return err
				}
				emit(text{Key: key, Value: value})
			}
			return nil
		})
	})
	sendAndRelease(d, "good", "bad")
	expectLetters(t, d, "timer:alarms", "k=∅")
	expect(t, processortest.Read(d, output))
	f.mendAndResend(d)
	expect(t, processortest.Read(d, output), "k=good", "k=bad")
	if n := d.StoredEntries(); n != 0 {
		t.Errorf("%d entries are left", n)
	}
}

func TestATimersResultFailsAlone(t *testing.T) {
	each := func(_ string, values []string, emit emitText) error {
		for _, value := range values {
			emit(text{Key: value, Value: value})
		}
		return nil
	}
	for name, after := range map[string]func(*fault, stream) stream{
		"with no effect":  (*fault).step,
		"after an effect": func(f *fault, s stream) stream { return f.step(processor.Tally(s, counts)) },
		"in a flush":      func(f *fault, s stream) stream { return f.step(s.Latest(codec.String)) },
		"in a panic": func(f *fault, s stream) stream {
			return s.Filter(func(_, value string) bool {
				if err := f.check(value); err != nil {
					panic(err)
				}
				return true
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var f fault
			d := drive(t, func(s stream) stream { return after(&f, buffering(s, each)) })
			sendAndRelease(d, "a", "bad1", "b", "bad2", "c")
			expect(t, processortest.Read(d, output), "a=a", "b=b", "c=c")
			expectLetters(t, d, "result:alarms", `"bad1"="bad1"`, `"bad2"="bad2"`)
			f.mendAndResend(d)
			expect(t, processortest.Read(d, output), "bad1=bad1", "bad2=bad2")
		})
	}
}

func TestAResultThatBytesCannotHoldFailsItsWholeTimer(t *testing.T) {
	type opaque struct{ value string }
	var f fault
	d := drive(t, func(s stream) stream {
		held := buffering(s, func(key string, values []string, emit processor.Emit[string, opaque]) error {
			for _, value := range values {
				emit(processor.Record[string, opaque]{Key: key, Value: opaque{value}})
			}
			return nil
		})
		return processor.MapValues(held, func(_ string, o opaque) (string, error) { return o.value, f.check(o.value) })
	})
	sendAndRelease(d, "good", "bad")
	expectLetters(t, d, "timer:alarms", "k=∅")
	f.mendAndResend(d)
	expect(t, processortest.Read(d, output), "k=good", "k=bad")
}

func TestAResentTickComesOnce(t *testing.T) {
	var f fault
	ticker := processor.NewTicker("ticks", time.Second, processor.EventTime)
	d := drive(t, func(s stream) stream {
		return process(s, func(c *processor.Context, emit emitText) handleText {
			ticker.Open(c, func(at int64) error {
				emit(text{Key: "tick", Value: fmt.Sprint(at)})
				if at == 2000 {
					return f.check("bad")
				}
				return nil
			})
			return func(text) error { return nil }
		}, ticker)
	})
	processortest.Send(d, input, text{Time: 1}, text{Time: 4500})
	f.mendAndResend(d)
	expect(t, processortest.Read(d, output), "tick=1000", "tick=3000", "tick=4000", "tick=2000")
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
