package processor_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// fatalPanics lets a test go on after the error that ends its driver.
type fatalPanics struct{ *testing.T }

func (fatalPanics) Fatal(args ...any) { panic(args[0]) }

// stopReason returns that error.
func stopReason(run func()) (reason string) {
	defer func() { reason = fmt.Sprint(recover()) }()
	run()
	return
}

var slow = processor.AsyncStep[string, string]{Name: "slow", Keys: codec.String, Values: codec.String}

func handling(handle func(text)) func(stream) stream {
	return func(s stream) stream {
		return process(s, func(*processor.Context, emitText) handleText {
			return func(r text) error {
				handle(r)
				return nil
			}
		})
	}
}

// The second timer's key is too short for its time, which Weir finds as it fires the first.
func TestAPanicInWeirStopsTheInstance(t *testing.T) {
	for _, policy := range []config.ErrorPolicy{config.Default("test").OnError, config.SkipOnError, config.StopOnError} {
		store := kstore.Define("timers", codec.String, codec.Varint, kstore.Layout("timers on the wall clock"))
		d := drive(fatalPanics{t}, func(s stream) stream {
			return process(s, func(c *processor.Context, _ emitText) handleText {
				timers := store.Open(c)
				return func(text) error {
					timers.Put("\x00\x80\x00\x00\x00\x00\x00\x00\x01", 0)
					timers.Put("\x00\xff", 0)
					return nil
				}
			}, store)
		}, onError(policy))
		processortest.Send(d, input, text{})
		timers := processor.NewTimerSet("timers", codec.String, processor.WallClock)
		reason := stopReason(func() {
			d.Upgrade(func(t *processor.Topology) {
				process(input.Read(t), func(c *processor.Context, _ emitText) handleText {
					timers.Open(c, func(string, int64) error { return nil })
					return func(text) error { return nil }
				}, timers).To(output)
			})
		})
		expectMentions(t, reason, "a panic in Weir", "index out of range", "(*Timers).timeOf")
		expect(t, processortest.Read(d, processortest.DeadLetters))
	}
}

// Misuse of the API is the easy way to make Weir's own code panic, and no record is to blame for it.
func TestAPanicInWeirStopsTheInstanceWhereverItIsCaught(t *testing.T) {
	var unopened *kstore.Store[string, string]
	for name, steps := range map[string]func(stream) stream{
		"an operator":     func(s stream) stream { return s.Filter(nil) },
		"under a handler": handling(func(r text) { unopened.Get(r.Key) }),
		"panicked again": handling(func(r text) {
			defer func() { panic(recover()) }()
			unopened.Get(r.Key)
		}),
		"after an error": func(s stream) stream {
			processor.MapValues(s, func(_, _ string) (string, error) { return "", errDown })
			return s.Filter(nil)
		},
		"a flush":              func(s stream) stream { return s.Latest(codec.String).Filter(nil) },
		"an asynchronous call": func(s stream) stream { return processor.Async[string, string, string](s, slow, nil) },
		"a rollback's close hook": func(s stream) stream {
			return process(s, func(c *processor.Context, _ emitText) handleText {
				c.OnClose(func() { unopened.Get("") })
				return func(text) error { return errDown }
			})
		},
		"a global store": func(s stream) stream {
			processor.NewGlobalStore(s.Topology(), output, counts, nil)
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(fatalPanics{t}, steps)
			reason := stopReason(func() { processortest.Send(d, input, text{Key: "k", Value: "v"}) })
			expectMentions(t, reason, "a panic in Weir", "nil pointer", "goroutine ")
			expect(t, processortest.Read(d, processortest.DeadLetters))
		})
	}
}

type unmarshallable struct{}

func (unmarshallable) MarshalJSON() ([]byte, error) { panic("no JSON") }

func TestAPanicInTheUsersCodeFollowsTheErrorPolicy(t *testing.T) {
	panicking := codec.Func(func([]byte, string) ([]byte, error) { panic(errors.ErrUnsupported) }, codec.String.Decode)
	for name, steps := range map[string]func(stream) stream{
		"a runtime error":      handling(func(r text) { _ = r.Headers[0] }),
		"the standard library": handling(func(text) { binary.BigEndian.Uint64(nil) }),
		"another library":      handling(func(text) { rapid.IntRange(1, 0) }),
		"a function that an operator calls": func(s stream) stream {
			return s.Filter(func(key, _ string) bool { return key[9] == 0 })
		},
		"a codec": func(s stream) stream { return s.Repartition("through", codec.String, panicking) },
		"a method that a built-in codec calls": func(s stream) stream {
			values := processor.MapValues(s, func(_, _ string) (unmarshallable, error) { return unmarshallable{}, nil })
			values.To(processor.NewTopic("json", codec.String, codec.JSON[unmarshallable]()))
			return s
		},
		"the body of a scan": func(s stream) stream {
			return process(s, func(c *processor.Context, _ emitText) handleText {
				store := counts.Open(c)
				return func(r text) error {
					store.Put(r.Key, 0)
					for _, n := range store.All() {
						store.Put(r.Key, 1/n)
					}
					return nil
				}
			}, counts)
		},
		"an asynchronous call": func(s stream) stream {
			return processor.Async(s, slow, func(context.Context, string, string) (string, error) { panic("no answer") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, steps)
			processortest.Send(d, input, text{Key: "k", Value: "v"})
			letters := processortest.Read(d, processortest.DeadLetters)
			expect(t, letters, "k=v")
			expectMentions(t, header(letters[0], "weir-reason"), "panic: ")
		})
	}
}

type box struct{ text string }

func (b box) open(string) (string, error) { return b.text, nil }

// The compiler's wrapper for the pointer is the only frame of the user's.
func TestANilReceiverInAMethodExpressionIsTheRecordsFault(t *testing.T) {
	d := drive(t, func(s stream) stream {
		boxes := processor.KeyBy(s, func(_, _ string) *box { return nil })
		return processor.KeyBy(processor.MapValues(boxes, (*box).open), func(*box, string) string { return "" })
	})
	processortest.Send(d, input, text{})
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != 1 {
		t.Errorf("there are %d dead letters", len(letters))
	}
}
