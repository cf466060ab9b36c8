package tables_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var (
	randomSeeds     = flag.Uint64("seeds", 40, "how many random topologies to try")
	randomFirstSeed = flag.Uint64("seed", 0, "the first")
)

// TestRandomTopologies builds a topology from each seed, changes its inputs in rounds, and
// compares what it has written and stored with the model after each.
func TestRandomTopologies(t *testing.T) {
	randomRun(t, *randomSeeds, func(w *randomWorld) {
		w.start(w.grow)
		for range 6 {
			w.disturb()
			w.change()
			w.verify()
		}
		w.deleteAll()
		w.verify()
		w.verifyNothingIsLeft()
	})
}

func randomRun(t *testing.T, seeds uint64, run func(*randomWorld)) {
	for seed := *randomFirstSeed; seed < *randomFirstSeed+seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("to repeat: -seed %d -seeds 1", seed)
			run(&randomWorld{t: t, seed: seed, Rand: rand.New(rand.NewPCG(seed, 1))})
		})
	}
}

// A randomWorld is one seed's topology, its input so far, and the model's rows.
type randomWorld struct {
	*rand.Rand
	t    *testing.T
	seed uint64

	keys    int // that an input may have
	padding int // the longest filling of a key
	fanOut  int // about how many changes the joins and ranks so far can make of one
	// onKeysAlone keeps conditions from the joins.
	onKeysAlone bool

	topology *processor.Topology
	driver   *processortest.Driver
	names    int
	time     int64 // of the last record
	inputs   []*randomInput
	pool     []*randomPlain // what the next operator may take
	finish   []func()       // run once all operators are there
	models   []func()       // recompute the tables, each after those that it takes
	checks   []func()
}

func (w *randomWorld) oneIn(n int) bool { return w.IntN(n) == 0 }

func randomOf[T any](w *randomWorld, choices ...T) T { return choices[w.IntN(len(choices))] }

// name returns a new name, and tells what it is made of.
func (w *randomWorld) name(kind string, of ...any) string {
	w.names++
	name := fmt.Sprint(kind, w.names)
	w.t.Logf("%s of %v", name, of)
	return name
}

// key returns the nth key of all inputs, groups and joins, so that any two tables may meet.
func (w *randomWorld) key(n uint64) string {
	return fmt.Sprint("k", n) + strings.Repeat("_", int(randomHash(n)%uint64(w.padding+1)))
}

func randomHash(of ...any) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, of...)
	return h.Sum64() >> 16
}

func (w *randomWorld) start(define func()) {
	// Many keys, or long ones, take a group past the 1 KB of members that share an entry.
	size := randomOf(w, [2]int{4, 0}, [2]int{12, 0}, [2]int{12, 500}, [2]int{6, 1500}, [2]int{50, 80})
	w.keys, w.padding, w.fanOut = size[0], size[1], 1
	partitions, shuffled, tiny := 1+w.IntN(5), !w.oneIn(4), w.oneIn(3)
	w.t.Logf("%d keys of up to %d bytes, %d partitions, shuffled %t, tiny caches %t", w.keys, w.padding, partitions, shuffled, tiny)
	options := []processortest.Option{processortest.Partitions(partitions)}
	if w.oneIn(4) {
		other := 1 + w.IntN(5)
		w.t.Logf("input1 has %d partitions", other)
		options = append(options, processortest.Partitions(other, "input1"))
	}
	if shuffled {
		options = append(options, processortest.Shuffled(w.seed))
	}
	if tiny {
		options = append(options, processortest.TinyCaches())
	}
	w.driver = processortest.New(w.t, func(t *processor.Topology) {
		w.topology = t
		define()
		for _, finish := range w.finish {
			finish()
		}
	}, options...)
}

// grow adds inputs, and then operators that mostly take the newest tables.
func (w *randomWorld) grow() {
	for range 1 + w.IntN(3) {
		w.pool = append(w.pool, w.source(w.oneIn(4)))
	}
	for range 2 + w.IntN(6) {
		add := randomOf(w, w.view, w.view, w.regroup, w.regroup, w.regroup, w.join, w.join, w.join, w.joinByKey, w.groupEvents)
		table := add()
		if w.oneIn(6) && w.fanOut <= 30 { // nothing combines on the way to a lookup
			w.lookUp(table)
		}
		w.pool = append(w.pool, table)
	}
}

func (w *randomWorld) pick() *randomPlain {
	if w.oneIn(2) {
		return w.pool[len(w.pool)-1]
	}
	return randomOf(w, w.pool...)
}

func (w *randomWorld) disturb() {
	switch w.IntN(8) {
	case 0:
		w.t.Logf("crash")
		w.driver.Crash()
	case 1:
		w.t.Logf("restart")
		w.driver.Restart()
	case 2, 3:
		by := time.Duration(1+w.IntN(3)) * time.Hour
		w.t.Logf("advance %v", by)
		w.time += by.Milliseconds()
		w.driver.Advance(by)
		w.driver.AdvanceWatermark(w.time)
		for _, in := range w.inputs {
			in.expire(w.driver.Now())
		}
	}
}

func (w *randomWorld) verify() {
	if err := w.driver.Err(); err != nil {
		w.t.Fatalf("the app stopped: %v", err)
	}
	if letters := processortest.Read(w.driver, processortest.DeadLetters); len(letters) > 0 {
		w.t.Fatalf("%d dead letters, the first with the headers %s", len(letters), letters[0].Headers)
	}
	for _, recompute := range w.models {
		recompute()
	}
	for _, check := range w.checks {
		check()
	}
}

// verifyNothingIsLeft checks that state goes with the rows. Events cannot be taken back.
func (w *randomWorld) verifyNothingIsLeft() {
	for _, in := range w.inputs {
		if len(in.events) > 0 {
			return
		}
	}
	if n := w.driver.StoredEntries(); n > 0 {
		w.t.Fatalf("%d entries are stored when every table is empty", n)
	}
}
