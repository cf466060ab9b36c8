package processor_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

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
