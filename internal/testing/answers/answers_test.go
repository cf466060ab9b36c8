package answers

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var (
	seeds     = flag.Int("seeds", 120, "how many topologies to try")
	firstSeed = flag.Uint64("seed", 0, "the first")
)

// rareSeeds are always tried. In 1633, a watermark rises while older calls are pending.
var rareSeeds = []uint64{1633}

// The wall clock stands still here, and the idle timeout is off. These answers hang on it,
// and so are left out: timers and TTLs on the wall clock, idle partitions, records stamped in
// the future, global stores that are changing, and what the app reads back from its own output.

var producers = []string{"murmur2", "crc32", "fnv", "mixed", "round robin", "spaced keys", "changing its rule", "growing"}

// A way is how one run differs from another of the same topology and input.
type way struct {
	seed       uint64
	detours    bool
	partitions map[string]int
	producers  map[string]string
	pace       string
}

func (w way) String() string {
	return fmt.Sprintf("%s, partitions %v, producers %v, detours %t", w.pace, w.partitions, w.producers, w.detours)
}

func someWay(g *grower) way {
	w := way{seed: g.Uint64(), detours: g.IntN(3) > 0, partitions: map[string]int{}, producers: map[string]string{}}
	partitions, producer, alike := 1+g.IntN(5), g.oneOf(producers...), g.IntN(2) == 0
	for _, input := range g.inputs {
		if !alike {
			partitions, producer = 1+g.IntN(5), g.oneOf(producers...)
		}
		w.partitions[input], w.producers[input] = partitions, producer
	}
	return w
}

func someEvents(g *grower) (events []event) {
	time := int64(1000)
	for range 20 + g.IntN(40) {
		time += 1 + g.Int64N(span/2)
		events = append(events, event{g.oneOf(g.inputs...), record{Key: newKey(g.Int64N(5)), Value: 1 + g.Int64N(99), Time: time}})
	}
	return events
}

// A run is a topology on a driver, and its producers.
type run struct {
	way
	*processortest.Driver
	random *rand.Rand
	define func(*processor.Topology)
	width  map[string]int
	later  bool // the second half of the input has begun
}

func (r *run) send(e event) {
	rule, width := config.Murmur2, r.width[e.topic]
	switch producer := r.producers[e.topic]; {
	case producer == "mixed":
		rule = config.Partitioner(r.random.IntN(3))
	case producer == "spaced keys":
		e.Key += strings.Repeat(" ", r.random.IntN(3))
	case producer == "crc32", producer == "changing its rule" && r.later:
		rule = config.CRC32
	case producer == "fnv":
		rule = config.FNV
	}
	to := int(partition.Of(rule, []byte(e.Key), int32(width)))
	if r.producers[e.topic] == "round robin" {
		to = r.random.IntN(width)
	}
	processortest.SendTo(r.Driver, processor.NewTopic(e.topic, codec.String, codec.Int64), to, e.record)
}

func (r *run) feed(events []event) {
	for len(events) > 0 {
		n := map[string]int{"record by record": 1, "as a backlog": len(events), "in bursts": min(len(events), 1+r.random.IntN(12))}[r.pace]
		r.Together(func() {
			for _, e := range events[:n] {
				r.send(e)
			}
			if r.pace == "in bursts" && r.random.IntN(6) == 0 {
				r.Crash()
			}
		})
		events = events[n:]
	}
}

// grow adds partitions, which may find a backlog unread.
func (r *run) grow() {
	var options []processortest.Option
	for input, producer := range r.producers {
		if producer == "growing" {
			r.width[input]++
			options = append(options, processortest.Partitions(r.width[input], input))
		}
	}
	if r.later = true; len(options) > 0 {
		r.Upgrade(r.define, options...)
	}
}

func answer(t *testing.T, top *step, events []event, w way) []string {
	r := &run{way: w, random: rand.New(rand.NewPCG(w.seed, 1)), width: map[string]int{}}
	r.define = func(topology *processor.Topology) {
		b := &builder{topology: topology, read: map[string]stream{}}
		if w.detours {
			b.detours = rand.New(rand.NewPCG(w.seed, 2))
		}
		w.write(b.build(top))
		t.Log(w.pace, "with the detours", b.taken)
	}
	options := []processortest.Option{processortest.Shuffled(w.seed)}
	for input, n := range w.partitions {
		r.width[input], options = n, append(options, processortest.Partitions(n, input))
	}
	if w.seed%4 == 0 {
		options = append(options, processortest.TinyCaches())
	}
	r.Driver = processortest.New(t, r.define, options...)
	all := func() {
		r.feed(events[:len(events)/2])
		r.grow()
		r.feed(events[len(events)/2:])
	}
	if w.pace == "as a backlog" {
		r.Together(all)
	} else {
		all()
	}
	if top.kind == "tumbling" || top.kind == "session" || slices.Contains(timeoutLikes, top.kind) || accumulatesInWindows(top.kind) {
		r.Drain()
	}
	r.closeGrids(top)
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return final(top, r.results())
}

func eachSeed(t *testing.T, shares bool, check func(t *testing.T, g *grower, top *step, events []event)) {
	tried := slices.Clone(rareSeeds)
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds); seed++ {
		tried = append(tried, seed)
	}
	for _, seed := range tried {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &grower{Rand: rand.New(rand.NewPCG(seed, 0)), shares: shares}
			if !slices.Contains(rareSeeds, seed) { // those must stay the topologies that they were
				g.variants = rand.New(rand.NewPCG(seed, 3))
			}
			top := g.topology()
			check(t, g, top, someEvents(g))
		})
	}
}

func TestEveryWayGivesWhatAPlainRecomputationDoes(t *testing.T) {
	eachSeed(t, false, func(t *testing.T, g *grower, top *step, events []event) {
		want := final(top, recompute(top, events))
		for _, pace := range []string{"record by record", "as a backlog", "in bursts"} {
			w := someWay(g)
			w.pace = pace
			if got := answer(t, top, events, w); !slices.Equal(got, want) {
				t.Fatalf("%v, %v:\n got %v\nwant %v", top, w, got, want)
			}
		}
	})
}

// Where one record reaches an operator by two ways, the topology says which is first.
func TestABacklogGivesWhatRecordByRecordDoesWhereATopicMeetsItself(t *testing.T) {
	eachSeed(t, true, func(t *testing.T, g *grower, top *step, events []event) {
		w := someWay(g)
		for input, producer := range w.producers { // or the topology would change on the way
			if producer != "crc32" && producer != "fnv" {
				w.producers[input] = "murmur2"
			}
		}
		for input := range w.producers {
			w.producers[input] = w.producers[g.inputs[0]]
		}
		w.pace = "record by record"
		want := answer(t, top, events, w)
		w.pace = "as a backlog"
		if got := answer(t, top, events, w); !slices.Equal(got, want) {
			t.Fatalf("%v, %v:\n got %v\nwant %v", top, w, got, want)
		}
	})
}
