package answers

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// An erasure reaches all that follows it at once, so these topologies are one line of steps,
// and are recomputed a record at a time.

func someLine(g *grower) (line []*step) {
	g.inputs = []string{"in", "requests"}
	for range g.IntN(4) {
		line = append(line, g.step(g.oneOf("filter", "rekey", "rekey", "sum", "fold", "dedupe")))
	}
	return append(line, g.step("fold"))
}

func recomputeErasing(line []*step, events []event) (results []string) {
	state := map[*step]map[string]int64{}
	for _, s := range line {
		state[s] = map[string]int64{}
	}
	pass := func(s *step, r *record) (goesOn bool) {
		last, found := state[s][r.Key]
		switch s.kind {
		case "filter":
			return keeps(r.Value)
		case "rekey":
			r.Key = newKey(r.Value)
		case "sum":
			r.Value += last
			state[s][r.Key] = r.Value
		case "fold":
			r.Value = chain(last, r.Value)
			state[s][r.Key] = r.Value
		case "dedupe":
			if found && r.Time < last+span {
				return false
			}
			state[s][r.Key] = r.Time
		}
		return true
	}
	for _, e := range events {
		if e.topic == "requests" {
			for _, keys := range state {
				delete(keys, e.Key)
			}
		} else if !slices.ContainsFunc(line, func(s *step) bool { return !pass(s, &e.record) }) {
			results = append(results, fmt.Sprint(e.Key, "=", e.Value))
		}
	}
	slices.Sort(results)
	return results
}

func TestEveryWayErasesAKeyAtTheSamePlace(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds/4); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &grower{Rand: rand.New(rand.NewPCG(seed, 4))}
			line := someLine(g)
			events := someEvents(g)
			for i := range events {
				events[i].topic = g.oneOf("in", "in", "in", "requests")
			}
			want := recomputeErasing(line, events)
			for _, pace := range []string{"record by record", "as a backlog", "in bursts"} {
				w := someWay(g)
				w.pace = pace
				if got := answerErasing(t, line, events, w); !slices.Equal(got, want) {
					t.Fatalf("%v, %v:\n got %v\nwant %v", line, w, got, want)
				}
			}
		})
	}
}

// answerErasing makes no detour through a call, which an erasure would find pending or done.
func answerErasing(t *testing.T, line []*step, events []event, w way) []string {
	r := &run{way: w, random: rand.New(rand.NewPCG(w.seed, 1)), width: w.partitions}
	options := []processortest.Option{processortest.Shuffled(w.seed), processortest.TinyCaches()}[:1+w.seed%2]
	for input, n := range w.partitions {
		options = append(options, processortest.Partitions(n, input))
	}
	r.Driver = processortest.New(t, func(topology *processor.Topology) {
		var everywhere []processor.Reach
		for _, next := range line {
			if next.kind != "filter" && next.kind != "rekey" {
				everywhere = append(everywhere, processor.AlsoIn(next.name))
			}
		}
		s := processor.Erase(numbers("in").Read(topology), numbers("requests").Read(topology), everywhere...)
		for i, next := range line {
			b := &builder{topology: topology, read: map[string]stream{"last": s}, names: 2 * i}
			if w.detours && (w.seed>>i)%2 == 0 {
				b.read["last"] = b.repartition(s)
			}
			s = b.build(&step{kind: next.kind, name: next.name, from: []*step{{kind: "read", name: "last"}}})
		}
		processor.Process(s, "every version", func(_ *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(r record) error {
				emit(r)
				return nil
			}, nil
		}, plan.Asking(plan.Versions, plan.Relays)).To(numbers("out"))
	}, options...)
	r.feed(events)
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return final(&step{}, processortest.Read(r.Driver, numbers("out")))
}
