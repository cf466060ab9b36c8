package task_test

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

var kilobyte = padded(0, 1000)

// expand makes as many records of 1 KB as a value says. The first has its key.
func expand(s stream) stream {
	return processor.FlatMap(s, func(key, value string, emit func(string, string)) error {
		n, err := strconv.Atoi(value)
		for i := range n {
			emit(key+strings.Repeat(strconv.Itoa(i)+padded(0, 100), min(i, 1)), kilobyte)
		}
		return err
	})
}

func handler(s stream, open func(*processor.Context, processor.Emit[string, string]) func(n int), uses ...processor.Resource) stream {
	return processor.Process(s, "handler", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		handle := open(c, emit)
		return func(in text) error {
			n, err := strconv.Atoi(in.Value)
			handle(n)
			return err
		}, nil
	}, uses...)
}

func emitMany(emit processor.Emit[string, string], n int) {
	for range n {
		emit(text{Key: "k", Value: kilobyte})
	}
}

func TestAStepOverTheLimitFailsWholeAndAlone(t *testing.T) {
	for name, define := range map[string]func(stream) stream{
		"to a topic":       expand,
		"to a repartition": func(s stream) stream { return expand(s).Repartition("moved", codec.String, codec.String) },
		"to a combiner":    func(s stream) stream { return processor.Aggregate(expand(s), store("longest"), longest) },
		"to calls": func(s stream) stream {
			return processor.Async(expand(s), processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String},
				func(_ context.Context, _, value string) (string, error) { return value, nil })
		},
		"of a call's result": func(s stream) stream {
			return expand(processor.Async(s, processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String},
				func(_ context.Context, _, value string) (string, error) { return value, nil }))
		},
		"in a flush": func(s stream) stream { return expand(s.Latest(codec.String)) },
		"to a store": func(s stream) stream {
			rows := store("rows")
			return handler(s, func(c *processor.Context, emit processor.Emit[string, string]) func(int) {
				opened := rows.Open(c)
				return func(n int) {
					for i := range n {
						opened.Put(strconv.Itoa(i), kilobyte)
					}
					emitMany(emit, 1)
				}
			}, rows)
		},
		"of a timer": func(s stream) stream {
			alarms := processor.NewTimerSet("alarms", codec.Int64, processor.WallClock)
			return handler(s, func(c *processor.Context, emit processor.Emit[string, string]) func(int) {
				timers := alarms.Open(c, func(n, _ int64) error {
					emitMany(emit, int(n))
					return nil
				})
				return func(n int) { timers.Set(int64(n), 0) }
			}, alarms)
		},
		"of a batch": func(s stream) stream {
			return windows.Batch(s, store("batches"), windows.Batches{Size: 1}, windows.Each(func(w *windows.Window[string, string], emit func(string, string)) error {
				for in := range w.All() {
					n, _ := strconv.Atoi(in.Value)
					for range n {
						emit("k", kilobyte)
					}
				}
				return nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, func(t *processor.Topology) { define(topic("left").Read(t)).To(topic("out")) })
			r.send("left", "a", "1", 0)
			r.send("left", "b", "40000", 0)
			r.send("left", "c", "1", 0)
			r.run()
			r.expect(2, 1)
			if reasons := r.reasons(); len(reasons) > 0 && !strings.Contains(reasons[0], "more than 4 MiB") || !strings.Contains(strings.Join(reasons, ""), "raise --memory") {
				t.Errorf("the reasons are %q", reasons)
			}
		})
	}
}

func TestOnePairOverTheLimitFailsAlone(t *testing.T) {
	r := newRig(t, 1, func(t *processor.Topology) {
		left, right := sides(t)
		pairs, _ := windows.Join(left, right, store("l"), store("r"), anHour, func(_, l, _ string) (string, error) { return l, nil })
		expand(pairs).To(topic("out"))
	})
	for i, n := range []string{"100", "3000", "20000", "100"} {
		r.send("left", "k", n, i)
	}
	r.send("right", "k", "", 10)
	r.run()
	r.expect(3200, 1)
}

func TestOneLargeValueDoesNotFailAStepThatWritesSmallOnes(t *testing.T) {
	rows := store("rows")
	r := newRig(t, 1, func(t *processor.Topology) {
		handler(topic("left").Read(t), func(c *processor.Context, emit processor.Emit[string, string]) func(int) {
			opened := rows.Open(c)
			return func(n int) {
				opened.Put("large", padded(n, 900_000))
				for i := range n {
					opened.Put(strconv.Itoa(i), "small")
				}
				emitMany(emit, 1)
			}
		}, rows).To(topic("out"))
	})
	r.send("left", "a", "1000", 0)
	r.send("left", "a", "2000", 0)
	r.run()
	r.expect(2, 0)
}

func TestReadsInOneStepDoNotFillTheCache(t *testing.T) {
	const keys = 3000
	decoded := 0
	rows := kstore.Define("rows", codec.Int64, codec.Func(codec.String.Append, func(src []byte) (string, error) {
		decoded++
		return string(src), nil
	}))
	r := newRig(t, 1, func(t *processor.Topology) {
		handler(topic("left").Read(t), func(c *processor.Context, _ processor.Emit[string, string]) func(int) {
			opened := rows.Open(c)
			return func(n int) {
				if n >= 0 {
					opened.Put(int64(n), padded(n, 5000))
					return
				}
				for range 2 {
					decoded = 0
					for i := range keys {
						if value, _ := opened.Get(int64(i)); value != padded(i, 5000) {
							panic("a value is wrong")
						}
					}
				}
			}
		}, rows)
	})
	for i := range keys {
		r.send("left", "k", strconv.Itoa(i), 0)
	}
	r.run()
	r.close()
	r.send("left", "k", "-1", 0)
	r.run()
	if r.check(r.stopped); decoded < keys*9/10 || len(r.reasons()) > 0 {
		t.Errorf("the cache has kept %d of %d values, and the letters say %q", keys-decoded, keys, r.reasons())
	}
}

func TestLargeStepsOfManyTasksTakeTurns(t *testing.T) {
	const tasks = 12
	r := newRig(t, tasks, func(t *processor.Topology) { expand(topic("left").Read(t)).To(topic("out")) })
	for p := range tasks {
		r.sendTo("left", p, "k", "3000", 0)
	}
	r.run()
	r.expect(tasks*3000, 0)
}

// The second task runs inside the first's handler, as it might on another thread.
func TestOneStepAtATimeIsLarge(t *testing.T) {
	var (
		r     *rig
		other task.Status
	)
	r = newRig(t, 2, func(t *processor.Topology) {
		handler(topic("left").Read(t), func(c *processor.Context, emit processor.Emit[string, string]) func(int) {
			return func(n int) {
				emitMany(emit, n)
				if number, _ := c.Task(); number == 0 {
					var err error
					other, err = r.cluster.Run(r.graph, r.tasks[1], task.Unlimited)
					r.check(err)
				}
			}
		}).To(topic("out"))
	})
	r.sendTo("left", 0, "k", "3000", 0)
	r.sendTo("left", 1, "k", "3000", 0)
	r.run()
	r.expect(6000, 0)
	if other.Full || !other.Behind {
		t.Errorf("the second task has not waited: %+v", other)
	}
}

func TestTasksKeepNoMemoryOfStepsThatWereTooLarge(t *testing.T) {
	const tasks = 12
	r := newRig(t, tasks, func(t *processor.Topology) { expand(topic("left").Read(t)).To(topic("out")) })
	r.settings.OnError = config.StopOnError // so that no epoch takes the buffers away
	for p := range tasks {
		r.sendTo("left", p, "k", "5000", 0)
	}
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	r.run()
	if kept := live() - before; kept > stepLimit || r.stopped == nil {
		t.Errorf("the tasks keep %d bytes, and the app ends with %.100v", kept, r.stopped)
	}
}

func TestTheDriverHasTheLimit(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { expand(topic("left").Read(t)).To(topic("out")) }, processortest.TinyCaches())
	processortest.Send(d, topic("left"), text{Value: "20000"}, text{Value: "40000"})
	d.Advance(time.Second)
	if outputs, letters := processortest.Read(d, topic("out")), processortest.Read(d, processortest.DeadLetters); len(outputs) != 20000 || len(letters) != 1 {
		t.Errorf("there are %d outputs and %d letters", len(outputs), len(letters))
	}
}

func TestTheDriverGoesOnWithATaskThatHasWaitedForMemory(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { expand(topic("left").Read(t)).To(topic("out")) }, processortest.TinyCaches(), processortest.Partitions(2))
	d.Together(func() {
		processortest.SendTo(d, topic("left"), 0, text{Value: "1"}, text{Value: "1"})
		processortest.SendTo(d, topic("left"), 1, text{Value: "20000"})
	})
	if outputs := processortest.Read(d, topic("out")); len(outputs) != 20002 {
		t.Errorf("there are %d outputs", len(outputs))
	}
}
