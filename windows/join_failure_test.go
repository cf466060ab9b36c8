package windows_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

var near = windows.Within{Before: ms(10), After: ms(10)}

// A refusal fails the values that it lists, until it is emptied.
type refusal struct{ values []string }

func (r *refusal) check(_, value string) (string, error) {
	if slices.Contains(r.values, value) {
		return "", errRefused
	}
	return value, nil
}

// afterState fails a value once it has been stored and passed on.
func (r *refusal) afterState(s textStream) textStream {
	return processor.Process(s, "note", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		store := seen.Open(c)
		return func(in click) error {
			store.Put(in.Value, struct{}{})
			emit(in)
			_, err := r.check(in.Key, in.Value)
			return err
		}, nil
	}, seen, processor.KeepsKey)
}

// inFlush fails a value only when it is flushed.
func (r *refusal) inFlush(s textStream) textStream {
	return processor.Process(s, "buffer", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		var held []click
		c.OnFlush(func() error {
			for _, in := range held {
				if _, err := r.check(in.Key, in.Value); err != nil {
					return err
				}
				emit(in)
			}
			held = nil
			return nil
		})
		return func(in click) error {
			held = append(held, in)
			return nil
		}, nil
	}, processor.KeepsKey)
}

func expectJoined(t *testing.T, d *processortest.Driver, letters int, want ...string) {
	t.Helper()
	var got []string
	for _, r := range processortest.Read(d, joined) {
		got = append(got, r.Value)
	}
	sameElements(t, "results", got, want)
	if got := processortest.Read(d, processortest.DeadLetters); len(got) != letters || d.Err() != nil {
		t.Fatalf("the app ends with %v, and there should be %d letters: %v", d.Err(), letters, got)
	}
}

func TestAPairFailsAloneAndIsResent(t *testing.T) {
	behind := func(step func(*refusal, textStream) textStream) func(*refusal, string, textStream, textStream) textStream {
		return func(r *refusal, kind string, left, right textStream) textStream {
			return step(r, joinStreams(kind, left, right, near, plus))
		}
	}
	for where, define := range map[string]func(r *refusal, kind string, left, right textStream) textStream{
		"in the next step": behind(func(r *refusal, s textStream) textStream { return processor.MapValues(s, r.check) }),
		"after state":      behind((*refusal).afterState),
		"in a flush":       behind((*refusal).inFlush),
		"in a panic": func(r *refusal, kind string, left, right textStream) textStream {
			return joinStreams(kind, left, right, near, func(left, right maybe) string {
				value, err := r.check("", plus(left, right))
				if err != nil {
					panic(err)
				}
				return value
			})
		},
		"behind repartitions": func(r *refusal, kind string, left, right textStream) textStream {
			return r.afterState(joinStreams(kind, rekeyed(left), rekeyed(right), near, plus))
		},
		"behind a call": func(r *refusal, kind string, left, right textStream) textStream {
			called := processor.Async(right, processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String},
				func(_ context.Context, _, value string) (string, error) { return value, nil })
			return r.afterState(joinStreams(kind, left, called, near, plus))
		},
	} {
		for _, kind := range []string{"inner", "left", "outer"} {
			t.Run(kind+" "+where, func(t *testing.T) {
				r := &refusal{[]string{"2+5", "4+5"}}
				d := processortest.New(t, func(t *processor.Topology) { define(r, kind, clicks.Read(t), others.Read(t)).To(joined) })
				processortest.Send(d, clicks, at("k", 1, 2, 3, 4)...)
				processortest.Send(d, others, at("k", 5, 6)...)
				expectJoined(t, d, 2, "1+5", "3+5", "1+6", "2+6", "3+6", "4+6")
				processortest.Send(d, clicks, at("k", 7)...)
				d.AdvanceWatermark(1000)
				expectJoined(t, d, 0, "7+5", "7+6")

				r.values = r.values[1:]
				d.Resend()
				expectJoined(t, d, 1, "2+5")
				r.values = nil
				d.Resend()
				d.Resend()
				expectJoined(t, d, 0, "4+5")
				same(t, "late records", lateValues(d))
			})
		}
	}
}

func TestTheReasonOfAFailedPairNamesItsJoin(t *testing.T) {
	refuse := func(_, _, _ string) (string, error) { return "", errRefused }
	const want = "join lefts: refused"
	for kind, join := range map[string]func(left, right textStream) textStream{
		"as of": func(left, right textStream) textStream {
			results, _ := windows.JoinAsOf(left, right, lefts, rights, windows.AsOf{}, refuse)
			return results
		},
		"within": func(left, right textStream) textStream {
			results, _ := windows.Join(left, right, lefts, rights, near, refuse)
			return results
		},
	} {
		d := processortest.New(t, func(t *processor.Topology) { join(clicks.Read(t), others.Read(t)).To(joined) })
		processortest.Send(d, others, at("k", 1)...)
		processortest.Send(d, clicks, at("k", 2)...)
		d.Drain()
		if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != 1 || reasonOf(letters[0]) != want {
			t.Errorf("%s: the letters are %v, and one should say %q", kind, letters, want)
		}
	}
}

// The pair 2+4 fails on one branch, after one of the pairs that it leads to has on another.
func TestAPairOfPairsFailsAlone(t *testing.T) {
	thirds := processor.NewTopic("thirds", codec.String, codec.String)
	side := func(name string) *kstore.Definition[string, string] {
		return kstore.Define(name, codec.String, codec.String)
	}
	r := &refusal{[]string{"1+4+0", "2+4+1", "2+4"}}
	d := processortest.New(t, func(t *processor.Topology) {
		pairs := joinStreams("inner", clicks.Read(t), others.Read(t), near, plus)
		triples, _ := windows.Join(pairs, thirds.Read(t), side("pairs"), side("thirds"), near, func(_, l, r string) (string, error) { return l + "+" + r, nil })
		r.afterState(triples).To(joined)
		processor.MapValues(pairs, r.check)
	})
	processortest.Send(d, thirds, at("k", 0, 1)...)
	processortest.Send(d, clicks, at("k", 1, 2, 3)...)
	processortest.Send(d, others, at("k", 4)...)
	expectJoined(t, d, 2, "1+4+1", "3+4+0", "3+4+1")
	r.values = []string{"2+4+1"}
	d.Resend()
	expectJoined(t, d, 1, "1+4+0", "2+4+0")
	r.values = nil
	d.Resend()
	expectJoined(t, d, 0, "2+4+1")
}

// Behind a repartition, one record fires its key's timers and then gives results of its own.
func TestResultsOfEarlyTimersAndOfTheirRecordFailAlone(t *testing.T) {
	alarms := processor.NewTimerSet("alarms", codec.String, processor.EventTime)
	r := &refusal{[]string{"timer 3+1", "timer 4+2", "9+1"}}
	d := processortest.New(t, func(t *processor.Topology) {
		moved := rekeyed(clicks.Read(t)).Repartition("moved", codec.String, codec.String)
		rung := processor.Process(moved, "ring", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			timers := alarms.Open(c, func(key string, at int64) error {
				emit(click{Key: key, Value: fmt.Sprint("timer ", at), Time: at})
				return nil
			})
			return func(in click) error {
				if in.Time == 2 {
					timers.Set(in.Key, 3)
					timers.Set(in.Key, 4)
				} else {
					emit(in)
				}
				return nil
			}, nil
		}, alarms, processor.KeepsKey)
		r.afterState(joinStreams("inner", rung, others.Read(t), near, plus)).To(joined)
	}, processortest.Partitions(2))
	processortest.Send(d, others, at("k", 1, 2)...)
	processortest.SendTo(d, clicks, 0, at("k", 2, 9)...)
	expectJoined(t, d, 3, "timer 3+2", "timer 4+1", "9+2")
}

func TestThePolicyAppliesToOnePair(t *testing.T) {
	run := func(policy config.ErrorPolicy, then func(textStream) textStream) *processortest.Driver {
		r := &refusal{[]string{"2+4"}}
		d := processortest.New(t, func(t *processor.Topology) {
			then(r.afterState(joinStreams("inner", clicks.Read(t), others.Read(t), near, plus))).To(joined)
		}, processortest.Settings(func(s *config.Settings) { s.OnError = policy }))
		processortest.Send(d, clicks, at("k", 1, 2, 3)...)
		processortest.Send(d, others, at("k", 4)...)
		return d
	}
	plain := func(s textStream) textStream { return s }
	table := func(s textStream) textStream {
		return s.ToTable(kstore.Define("rows", codec.String, codec.String)).Changes()
	}
	expectJoined(t, run(config.SkipOnError, plain), 0, "1+4", "3+4")
	expectJoined(t, run(config.DeadLetter, table), 1, "1+4", "3+4")
	for want, d := range map[string]*processortest.Driver{
		"to go past it":                  run(config.StopOnError, plain),
		"a table would miss this change": run(config.AutoOnError, table),
	} {
		if err := d.Err(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "others, partition 0, offset 0") {
			t.Errorf("the app ends with %v, want %q", err, want)
		}
		same(t, "results", readJoined(d))
	}
}

// Its results are a table's changes, so by default the app would stop.
func TestOneResultOfAForeignKeyJoinFailsAlone(t *testing.T) {
	r := &refusal{[]string{"b+1"}}
	d := processortest.New(t, func(t *processor.Topology) {
		processor.JoinForeignKey("owners", clicks.Read(t).ToTable(lefts), others.Read(t).ToTable(rights),
			func(_, _ string) (string, bool) { return "k", true },
			func(key, _, right string) (string, error) { return r.check(key, key+"+"+right) }).To(joined)
	}, processortest.Settings(func(s *config.Settings) { s.OnError = config.DeadLetter }))
	processortest.Send(d, clicks, slices.Concat(at("a", 0), at("b", 0), at("c", 0))...)
	processortest.Send(d, others, at("k", 1)...)
	expectJoined(t, d, 1, "a+1", "c+1")
	r.values = nil
	d.Resend()
	expectJoined(t, d, 0, "b+1")
}

// Each record has about twenty matches.
func BenchmarkJoin(b *testing.B) {
	d := processortest.New(b, func(t *processor.Topology) {
		joinStreams("inner", clicks.Read(t), others.Read(t), near, func(_, _ maybe) int { return 0 })
	})
	for from := int64(0); b.Loop(); from += 1000 {
		times := upTo(1000)
		for i := range times {
			times[i] += from
		}
		d.Together(func() {
			processortest.Send(d, clicks, at("k", times...)...)
			processortest.Send(d, others, at("k", times...)...)
		})
	}
}
