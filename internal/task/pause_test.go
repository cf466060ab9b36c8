package task_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

const ms = time.Millisecond

var (
	errRefused = errors.New("refused")
	anHour     = windows.Within{Before: time.Hour, After: time.Hour}
)

func plus(_, l, r string) (string, error) { return l + "+" + r, nil }

func join(name string, left, right stream, w windows.Within) stream {
	pairs, _ := windows.Join(left, right, store(name+"-l"), store(name+"-r"), w, plus)
	return pairs
}

func sides(t *processor.Topology) (left, right stream) {
	return topic("left").Read(t), topic("right").Read(t)
}

func plainJoin(t *processor.Topology) {
	left, right := sides(t)
	join("j", left, right, anHour).To(topic("out"))
}

func longest(a, b string) string { return max(a, b) }

func write[V any](results processor.Stream[windows.Key[string], V], size int) {
	processor.Map(results, func(k windows.Key[string], _ V) (string, string, error) {
		return k.Key, padded(int(k.Start), size), nil
	}).To(topic("out"))
}

func TestManyPairsComeInOrderAcrossCrashes(t *testing.T) {
	const lefts = 2000
	r := newRig(t, 1, plainJoin)
	for i := range lefts {
		r.send("left", "k", padded(i, 10_000), i/7)
	}
	r.run()
	r.crashes = true
	r.send("right", "k", "r", 1000)
	r.send("left", "k", "last", 1001)
	r.run()
	r.expect(lefts+1, 0)
	for i, value := range r.values("out") {
		if want := padded(i, 10_000) + "+r"; i < lefts && value != want || i == lefts && value != "last+r" {
			t.Fatalf("result %d is %.20q", i, value)
		}
	}
}

// Each input is sent in turn, and each would make one step of 15 MB or more.
func TestWeirsOwnOperatorsStayWithinTheBudget(t *testing.T) {
	many := func(r *rig, input string, n, size int, key func(int) string, time func(int) int) {
		for i := range n {
			r.send(input, key(i), padded(i, size), time(i))
		}
		r.run()
	}
	one, same, each := func(int) string { return "k" }, func(int) int { return 1 }, func(i int) int { return 100_000 - i }
	windowed := func(w windows.Windows, size int) func(*processor.Topology) {
		return func(t *processor.Topology) {
			results, _ := windows.Aggregate(topic("left").WithLag(time.Minute).Read(t), store("w"), w, longest)
			write(results, size)
		}
	}
	closeAll := func(r *rig) {
		r.send("left", "z", "z", 1e8)
		r.send("right", "y", "y", 1e8)
	}
	for name, c := range map[string]struct {
		define  func(*processor.Topology)
		send    func(*rig)
		outputs int
	}{
		"a large row with referrers": {func(t *processor.Topology) {
			left, right := sides(t)
			processor.JoinForeignKey("fk", left.ToTable(store("l")), right.ToTable(store("r")), func(_, _ string) (string, bool) { return "k", true },
				func(_, l, _ string) (string, error) { return l, nil }).To(topic("out"))
		}, func(r *rig) {
			many(r, "left", 70, 1, strconv.Itoa, same)
			many(r, "right", 1, 300_000, one, same)
		}, 70},
		"large records that are unmatched": {func(t *processor.Topology) {
			left, right := sides(t)
			alone, _ := windows.LeftJoin(left, right, store("l"), store("r"), anHour, func(_, l string, _ processor.Optional[string]) (string, error) { return l, nil })
			alone.To(topic("out"))
		}, func(r *rig) {
			many(r, "left", 130, 150_000, strconv.Itoa, same)
			closeAll(r)
		}, 130},
		"an as-of join": {func(t *processor.Topology) {
			left, right := sides(t)
			pairs, _ := windows.JoinAsOf(left, right, store("l"), store("r"), windows.AsOf{}, plus)
			pairs.To(topic("out"))
		}, func(r *rig) {
			many(r, "right", 1, 100_000, one, same)
			many(r, "left", 150, 1, one, same)
			closeAll(r)
		}, 150},
		"a window with many keys": {windowed(windows.Tumbling{Size: 10 * ms}, 10_000), func(r *rig) {
			many(r, "left", 2100, 1, strconv.Itoa, same)
			closeAll(r)
		}, 2100},
		"many sessions": {windowed(windows.Session{Gap: 10 * ms}, 10_000), func(r *rig) {
			many(r, "left", 1500, 1, strconv.Itoa, same)
			closeAll(r)
		}, 1500},
		"a record in many hopping windows": {windowed(windows.Hopping{Size: 1500 * ms, Advance: ms, Emit: windows.Updates}, 10_000), func(r *rig) {
			many(r, "left", 2, 1, one, each)
		}, 3000},
		"a record in many sliding windows": {windowed(windows.Sliding{Size: time.Second}, 1), func(r *rig) {
			many(r, "left", 60, 1, one, each)
			r.send("left", "k", strings.Repeat("z", 300_000), 99_999)
			r.run()
			closeAll(r)
		}, 119},
		"many timers that a record could fire": {func(t *processor.Topology) {
			alarms := processor.NewTimerSet("alarms", codec.String, processor.EventTime)
			moved := topic("left").Read(t).Repartition("moved", codec.String, codec.String)
			processor.Process(moved, "ring", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
				timers := alarms.Open(c, func(key string, at int64) error {
					emit(text{Key: key[:1], Time: at})
					return nil
				})
				return func(in text) error {
					timers.Set(in.Key, in.Time+10)
					return nil
				}, nil
			}, alarms).To(topic("out"))
		}, func(r *rig) {
			many(r, "left", 1600, 1, func(i int) string { return padded(i, 10_000) }, same)
			r.send("left", "k", "", 1000) // the other partition holds the watermark back
			r.run()
			r.sendTo("left", 1, "k", "", 1000)
		}, 1600},
	} {
		t.Run(name, func(t *testing.T) {
			partitions := 1
			if strings.Contains(name, "timers") {
				partitions = 2
			}
			r := newRig(t, partitions, c.define)
			c.send(r)
			r.run()
			r.expect(c.outputs, 0)
		})
	}
}

// describe adds to each value all that a handler can see of its step, and fails some after a write.
func describe(s stream) stream {
	count := store("count")
	return processor.Process(s, "describe", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		counts := count.Open(c)
		return func(in text) error {
			last, _ := counts.Get(in.Key)
			n, _ := strconv.Atoi(last)
			counts.Put(in.Key, strconv.Itoa(n+1))
			id, _ := c.MessageID()
			if strings.HasSuffix(id.Topic, "-repartition") { // its packs follow the commits
				id = processor.MessageID{}
			}
			emit(processor.WithValue(in, fmt.Sprint(n, " ", in.Value, " ", id, " ", in.Time)))
			if strings.Contains(in.Value, "13+") {
				return errRefused
			}
			return nil
		}, nil
	}, count, processor.KeepsKey)
}

func twice(s stream) stream {
	return processor.Process(s, "twice", func(_ *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		return func(in text) error {
			emit(in)
			emit(processor.WithValue(in, in.Value+"'"))
			return nil
		}, nil
	}, processor.KeepsKey)
}

func called(s stream) stream {
	return processor.Async(s, processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String, MaxPending: 3},
		func(ctx context.Context, _, value string) (string, error) {
			id, _ := processor.CallID(ctx)
			return fmt.Sprint(value, " ", id), nil
		})
}

func TestAPauseChangesNoResult(t *testing.T) {
	near := windows.Within{Before: 20 * ms, After: 20 * ms}
	for name, c := range map[string]struct {
		pauses bool
		define func(left, right, third stream) stream
	}{
		"a join": {true, func(l, r, _ stream) stream { return join("j", l, r, near) }},
		"an outer join": {true, func(l, r, _ stream) stream {
			pairs, _ := windows.OuterJoin(l, r, store("l"), store("r"), windows.Within{After: 9 * ms}, func(_ string, l, r processor.Optional[string]) (string, error) {
				return l.Value + "+" + r.Value, nil
			})
			return pairs
		}},
		"a stream with itself":   {true, func(l, _, _ stream) stream { return join("j", l, l, near) }},
		"several records of one": {true, func(l, r, _ stream) stream { return join("j", twice(l), twice(r), near) }},
		"a join of pairs": {true, func(l, r, o stream) stream {
			return join("k", join("j", l, r, near), o, windows.Within{Before: 5 * ms})
		}},
		"pairs with their records": {true, func(l, r, _ stream) stream { return join("k", join("j", l, r, near), l, windows.Within{After: 3 * ms}) }},
		"two joins merged":         {true, func(l, r, o stream) stream { return join("j", l, r, near).Merge(join("k", l, o, near)) }},
		"calls behind":             {true, func(l, r, _ stream) stream { return called(join("j", l, r, near)) }},
		"calls that meet a stream": {true, func(l, r, o stream) stream { return called(join("j", l, r, near).Merge(o)) }},
		"calls that keep order":    {true, func(l, r, o stream) stream { return called(join("j", l, r, near)).Merge(o) }},
		"calls before":             {true, func(l, r, _ stream) stream { return join("j", called(l), r, near) }},
		"a repartition behind": {true, func(l, r, o stream) stream {
			long := processor.MapValues(join("j", l, r, near), func(_, v string) (string, error) { return v + padded(0, 200), nil })
			return long.Repartition("moved", codec.String, codec.String).Merge(o)
		}},
		"a window behind": {true, func(l, r, _ stream) stream {
			byValue := processor.KeyBy(join("j", l, r, near), func(_, v string) string { return v })
			counts, _ := windows.Aggregate(byValue.Local(), store("w"), windows.Tumbling{Size: 5 * ms}, longest)
			return processor.Map(counts, func(k windows.Key[string], v string) (string, string, error) { return k.Key, v, nil }).Local()
		}},
		"a branch that would overtake": {false, func(l, r, _ stream) stream { return join("j", l, r, near).Merge(r) }},
		"a result for each step": {false, func(l, r, o stream) stream {
			pairs := join("j", l, r, near)
			pairs.To(topic("pairs"))
			return join("k", processor.Aggregate(pairs, store("longest"), longest), o, near)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(tight, crashes bool) *rig {
				r := newRig(t, 1, func(t *processor.Topology) {
					left, right := sides(t)
					describe(c.define(left, right, topic("third").Read(t))).To(topic("out"))
				})
				r.graph.Unpaused, r.crashes = !tight, crashes
				if tight {
					r.buffer = 600
				}
				random := rand.New(rand.NewPCG(1, 2))
				for i := range 50 {
					r.send([]string{"left", "right", "third"}[random.IntN(3)], "k", strconv.Itoa(i), 1000+i)
				}
				for _, input := range []string{"left", "right", "third"} {
					r.send(input, input, "end", 2000)
				}
				r.run()
				r.check(r.stopped)
				return r
			}
			whole := run(false, false)
			for _, crashes := range []bool{false, true} {
				r := run(true, crashes)
				if got, want := r.valuesByKey("out"), whole.valuesByKey("out"); !slices.Equal(got, want) || len(want) == 0 {
					t.Errorf("with crashes %t, the results are\n%q, and without pauses\n%q", crashes, got, want)
				}
				if got, want := r.values("dlq"), whole.values("dlq"); !slices.Equal(got, want) {
					t.Errorf("with crashes %t, the letters are\n%q, and without pauses\n%q", crashes, got, want)
				}
				if c.pauses && r.halts == 0 {
					t.Error("no step has paused")
				}
			}
		})
	}
}

// A hook that runs for a commit may bring a record to a join that is in the middle of another.
func TestAFlushWaitsForAPausedStep(t *testing.T) {
	r := newRig(t, 1, func(t *processor.Topology) {
		left, right := sides(t)
		held := processor.Process(left, "hold", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			var kept []text
			c.OnFlush(func() error {
				for _, in := range kept {
					emit(in)
				}
				kept = nil
				return nil
			})
			return func(in text) error {
				kept = append(kept, in)
				return nil
			}, nil
		}, processor.KeepsKey)
		join("j", held, right, anHour).To(topic("out"))
	})
	r.buffer, r.crashes = 600, true
	var want []string
	for i := range 20 {
		r.send("left", "k", strconv.Itoa(i), 100+i)
		want = append(want, strconv.Itoa(i)+"+r")
	}
	r.run()
	r.send("left", "k", "old", 50)
	r.send("right", "k", "r", 200)
	r.run()
	if got := r.values("out"); !slices.Equal(got, append(want, "old+r")) {
		t.Errorf("the results are %q", got)
	}
}

func paused(t *testing.T, define func(*processor.Topology), value string) *rig {
	r := newRig(t, 1, define)
	r.buffer = 600
	for i := range 20 {
		r.send("left", "k", strconv.Itoa(i), i)
	}
	r.run()
	r.send("right", "k", value, 20)
	r.commit()
	return r
}

func TestTimeStandsStillForAPausedStep(t *testing.T) {
	r := paused(t, func(t *processor.Topology) {
		left := topic("left").WithWatermarks(func(_, value string) (int64, bool) { return 1e6, value == "19" }).Read(t)
		right := topic("right").WithWatermarks(func(_, _ string) (int64, bool) { return 1e6, true }).Read(t)
		pairs, _ := windows.LeftJoin(left, right, store("l"), store("r"), windows.Within{After: time.Second},
			func(_, l string, r processor.Optional[string]) (string, error) { return l + "+" + r.Value, nil })
		pairs.To(topic("out"))
	}, "r")
	r.crashes = true
	r.run()
	r.expect(20, 0) // and none again as unmatched
}

func TestTheNextStageWaitsForAllOfAPausedStep(t *testing.T) {
	r := paused(t, func(t *processor.Topology) {
		left, right := sides(t)
		long := processor.MapValues(join("j", left, right, anHour), func(_, v string) (string, error) { return v + padded(0, 200), nil })
		describe(long.Repartition("a", codec.String, codec.String).Merge(right.Repartition("b", codec.String, codec.String))).To(topic("out"))
	}, "r")
	r.run()
	if at := slices.IndexFunc(r.values("out"), func(v string) bool { return strings.Contains(v, " r ") }); at != 19 {
		t.Errorf("the record has come after %d of its pairs", at)
	}
}

func TestAPausedStepIsOwed(t *testing.T) {
	r := paused(t, plainJoin, "r")
	position, err := r.cluster.Position(r.graph.Topics[0], 0)
	if r.check(err); !position.Busy {
		t.Error("the task says that it has nothing left to do")
	}
	err = r.admit(func(t *processor.Topology) {
		left, right := sides(t)
		left.Merge(right).To(topic("out"))
	})
	if err == nil || !strings.Contains(err.Error(), `"j-l", which has a record half processed`) {
		t.Errorf("a version without the join is answered with %v", err)
	}
}

func TestARecordThatCannotBeStoredGivesNoPair(t *testing.T) {
	r := paused(t, func(t *processor.Topology) {
		left, right := sides(t)
		pairs, _ := windows.Join(left, right, store("l"), store("r"), anHour, func(_, l, _ string) (string, error) { return l, nil })
		pairs.To(topic("out"))
	}, strings.Repeat("x", 2<<20))
	r.run()
	r.expect(0, 1)
}

func TestAnAggregateThatFailsHalfWayStopsUnlessItMaySkip(t *testing.T) {
	for _, policy := range []config.ErrorPolicy{config.DeadLetter, config.SkipOnError} {
		r := newRig(t, 1, func(t *processor.Topology) {
			results, _ := windows.Aggregate(topic("left").Read(t), store("w"), windows.Hopping{Size: 500 * ms, Advance: ms, Emit: windows.Updates}, longest)
			processor.Map(results, func(k windows.Key[string], _ string) (string, string, error) {
				if k.Key == "bad" && k.Start == 990 {
					return "", "", errRefused
				}
				return "k", padded(0, 10_000), nil
			}).To(topic("out"))
		})
		r.settings.OnError = policy
		r.send("left", "bad", "", 1000)
		r.send("left", "good", "", 1000)
		r.run()
		switch outputs := len(r.read("out")); {
		case policy == config.SkipOnError && (r.stopped != nil || outputs <= 500 || outputs >= 1000):
			t.Errorf("with skip there are %d outputs, and the app ends with %v", outputs, r.stopped)
		case policy == config.DeadLetter && (r.stopped == nil || !strings.Contains(r.stopped.Error(), "--on-error skip") || len(r.reasons()) > 0):
			t.Errorf("the app ends with %v, and the letters %q", r.stopped, r.reasons())
		}
	}
}
