package sim

import (
	"context"
	"fmt"
	"hash/fnv"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// repaired is an app in which any step may fail a record during the storm, while an
// operator resends letters and tries to replay. Each event becomes two items, which cross
// a repartition, a call, a timer and a topic that the app reads back.
var repaired = &app{
	name: "failures, resends and replays", inputs: one, repaired: true,
	define: func(t *processor.Topology, s surroundings) {
		items := processor.FlatMap(s.failing(read(t, s, "left"), "read"), func(_ string, id int64, emit func(string, int64)) error {
			emit(batch.Bucket(id), 2*id)
			emit(batch.Bucket(id), 2*id+1)
			return nil
		})
		moved := s.failing(s.failing(items, "split").Repartition("items", codec.String, codec.Int64), "moved")
		called := processor.Async(moved, processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 5},
			func(_ context.Context, _ string, item int64) (int64, error) {
				return item, processor.Permanent(s.fault("call", item))
			})
		s.failing(s.held(s.failing(called, "called")), "released").To(simrig.Numbers("loop"))
		s.signed(simrig.Numbers("loop").Read(t)).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		generation, want := fmt.Sprint(r.generation()), batch.Rows{}
		for _, e := range r.sent {
			want.Add(generation, 2*e.ID)
			want.Add(generation, 2*e.ID+1)
		}
		r.expectRowsWhere("out", want, func(n number) bool { return n.Key == generation })
	},
}

// fault fails some items at each step. Which ones changes with each resend.
func (s surroundings) fault(step string, item int64) error {
	hash := fnv.New32a()
	fmt.Fprint(hash, step, item, s.run.repairs)
	if s.run.stormy && hash.Sum32()>>8%12 == 0 {
		return errPoison
	}
	return nil
}

// failing fails a record after it has been passed on.
func (s surroundings) failing(in numbers, step string) numbers {
	return processor.Process(in, step, func(_ *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		return func(r number) error {
			emit(r)
			return s.fault(step, r.Value)
		}, nil
	}, processor.KeepsKey)
}

// held keeps each key's items until a timer, which may fail as a whole.
func (s surroundings) held(in numbers) numbers {
	waiting := kstore.Define("waiting", codec.String, codec.JSON[[]int64]())
	alarms := processor.NewTimerSet("alarms", codec.String, processor.EventTime)
	return processor.Process(in, "hold", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		store := waiting.Open(c)
		timers := alarms.Open(c, func(key string, at int64) error {
			items, _ := store.Get(key)
			store.Delete(key)
			for _, item := range items {
				emit(number{Key: key, Value: item, Time: at})
			}
			return s.fault("timer", at)
		})
		return func(r number) error {
			items, _ := store.Get(r.Key)
			store.Put(r.Key, append(items, r.Value))
			timers.Set(r.Key, r.Time-r.Time%20+20)
			return nil
		}, nil
	}, waiting, alarms, processor.KeepsKey)
}

// signed keys each result by the generation in which its state began.
func (s surroundings) signed(in numbers) numbers {
	return processor.Process(in, "sign", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		return func(r number) error {
			app := task.OpOf(c).App()
			emit(number{Key: fmt.Sprint(app.Generation - app.Moved), Value: r.Value})
			return s.fault("sign", r.Value)
		}, nil
	})
}

func (r *run) generation() (generation int) {
	r.operate("status", func(ctx context.Context, client *simkafka.Client, g *plan.Graph) error {
		stored, err := manifest.Read(ctx, client, g.App)
		if err == nil {
			generation = stored.Generation - stored.Moved
		}
		return err
	})
	r.await("the command to end", func() bool { return r.commands == 0 })
	return generation
}

func (r *run) resend() {
	r.repairs++
	r.operate("resend", func(ctx context.Context, client *simkafka.Client, g *plan.Graph) error {
		return deadletter.Repair{}.Do(ctx, client, g, func(letters []deadletter.Letter) error {
			for _, l := range letters {
				r.Note("resend", "%s %s is %s", l.ID, l.Step, l.State)
				if l.State != deadletter.Resent {
					r.fail("the letter %s is %s", l.ID, l.State)
				}
			}
			return nil
		})
	})
}

func (r *run) replay() {
	r.operate("replay", func(ctx context.Context, client *simkafka.Client, g *plan.Graph) error {
		planned, err := replay.Prepare(ctx, client, r.settings(""), g, replay.Options{})
		if err == nil {
			err = planned.Execute(ctx)
		}
		if err == nil {
			r.Note("replay", "has switched the generation")
		}
		return err
	})
}

// replayAmidRestarts has every instance away for about a session, and replays as they come back.
func (r *run) replayAmidRestarts(*node) {
	for _, n := range r.nodes {
		switch {
		case !n.running():
		case r.Chance(0.3):
			n.client.Freeze(r.absence(n, "freezes"))
		default:
			n.stop()
		}
	}
	for range 4 {
		r.After(r.Within(2*sessionTimeout), func() {
			if r.stormy {
				r.replay()
			}
		})
	}
}

// repair ends a run's failures, with every instance stopped.
func (r *run) repair() {
	if !r.app.repaired {
		return
	}
	r.await("the commands to end", func() bool { return r.commands == 0 && r.kafka.Quiet() })
	r.resend()
	r.await("the resend to end", func() bool { return r.commands == 0 })
}
