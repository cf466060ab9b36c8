package sim

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

const (
	appID = "sim"
	// storm is how long the faults last, and patience how long an app has to recover.
	storm, patience = 5 * time.Second, 90 * time.Second
	// No record is further than lag behind an earlier one, in milliseconds.
	lag = 20
)

// A run is one seed's.
type run struct {
	*simhost.World
	*scenario
	kafka *simkafka.Cluster
	nodes []*node
	// until is given to each instance that starts; with restarts, one that ends is replaced.
	until    config.Until
	restarts bool
	started  string // the ID of the last instance
	halted   bool   // for a move: only that starts or strikes an instance
	stormy   bool
	absences int // instances that are frozen or cut off
	// commands are running, and repairs counts the resends.
	commands, repairs int
	launched          []*command
	erasedAfter       int   // events
	grownAfter        []int // likewise

	rule config.Partitioner // the producers'
	sent []batch.Event
	leap int64 // is added to their times
	// undone has the times from each cut to its restore. What was committed then is given again.
	undone   []simkafka.Period
	journal  journal
	problems []string
}

func simulate(seed uint64, recording bool) *run {
	w := simhost.New(seed)
	w.Recording = recording
	s := chooseScenario(w)
	if seed%*moveEvery == 0 {
		s.moves = oneOf(w, 1, 1, 2)
	}
	s.sorts = seed%4 == 3
	w.Note("seed", "%d: %s", seed, s)
	return play(w, s, (*run).weatherStorm)
}

// play has an app go through something, and then checks all that it has written.
func play(w *simhost.World, s *scenario, ordeal func(*run)) (r *run) {
	r = &run{World: w, scenario: s, kafka: simkafka.New(w), restarts: true}
	r.journal = journal{
		offsets: map[processor.Cursor]int64{}, rejected: map[processor.Cursor][]processor.Rejection{},
		fails: func() bool { return r.stormy && r.Chance(0.05) },
	}
	defer w.Close()
	defer func() {
		if p := recover(); p != nil {
			r.fail("panic: %v\n%s", p, debug.Stack())
		}
	}()
	r.rule = oneOf(w, config.Murmur2, config.Murmur2, config.CRC32, config.FNV)
	r.kafka.EpochPerTransaction, r.kafka.DeleteRetention = r.epochPerTransaction, r.deleteRetention
	r.kafka.Refuses = r.app.refused
	for _, input := range r.app.inputs {
		r.kafka.Create(topic(input), int32(r.partitions), false)
	}
	for _, phase := range []func(){func() { ordeal(r) }, r.catchUp, r.rest, r.stopAll, r.repair, r.drain, func() { r.app.check(r) }} {
		phase()
		r.problems = append(r.problems, r.kafka.Violations...)
		if len(r.problems) > 0 {
			break
		}
	}
	return r
}

func topic(name string) string { return appID + "-" + name }

func (r *run) fail(format string, args ...any) {
	r.problems = append(r.problems, fmt.Sprintf(format, args...))
	r.Note("WRONG", format, args...)
}

func (r *run) await(what string, met func() bool) {
	if !r.RunUntil(patience, func() bool { return len(r.problems) > 0 || met() }) {
		r.fail("waited %v for %s", patience, what)
	}
}

// send has a producer write some events. Now and then it holds a transaction open, or
// aborts one.
func (r *run) send(n int) {
	for range n {
		id := int64(len(r.sent) + 1)
		e := batch.Event{Key: oneOf(r.World, "k0", "k0", "k1", "k2", "k3", "k4"), ID: id, Time: 1000 + 4*id + r.Random.Int64N(lag)}
		if r.app.rising {
			e.Time = 1000 + 4*id
		}
		e.Time += r.leap
		if r.app.straggles && r.Chance(0.1) {
			e.Time -= 3 * lag
		}
		if e.Right = r.Random.IntN(len(r.app.inputs)) == 1; r.app.onTables {
			r.changeARow(&e)
		}
		name := topic(r.app.inputs[0])
		if e.Right {
			name = topic(r.app.inputs[1])
			e.Time += r.app.rightAhead.Milliseconds()
		}
		r.sent = append(r.sent, e)

		value, _ := codec.Int64.Append(nil, id)
		raw := record.Raw{Key: []byte(e.Key), Value: value, Time: e.Time}
		to := r.partitionFor(name, raw.Key)
		r.Note("input", "%s/%d gets %s=%d at %d", name, to, e.Key, e.ID, e.Time)
		if r.app.truncates && isTruncate(id) {
			raw.Key = nil
			r.Note("input", "that is a truncate")
		}
		if e.Deletes {
			raw.Value = nil
			r.Note("input", "that is a tombstone")
		}
		switch {
		case r.app.unsettled && r.app.rising:
		case r.stormy && r.Chance(0.02):
			r.kafka.AppendHeld(name, to, raw, r.Within(time.Second), true)
			continue
		case r.stormy && r.Chance(0.02):
			r.kafka.AppendHeld(name, to, raw, r.Within(time.Second), false)
		}
		r.kafka.Append(name, to, raw)
	}
}

func (r *run) weatherStorm() {
	if r.app.onTables {
		r.send(orderKeys)
	}
	r.send(r.Random.IntN(30))
	r.stormy, r.Stalls, r.kafka.Faults = true, r.stalls, r.network
	for range r.instances {
		r.addNode()
	}
	for range 20 {
		r.After(r.Within(storm), func() { r.send(1 + r.Random.IntN(5)) })
	}
	for range min(len(r.mishaps), 1) * (1 + r.Random.IntN(8)) {
		mishap := oneOf(r.World, r.mishaps...)
		r.After(r.Within(storm), func() { r.strike(mishap) })
	}
	for range r.changes {
		r.After(r.Within(storm), r.unsettle)
	}
	for range r.resends {
		r.After(r.Within(storm), r.resend)
	}
	if r.app.amidStorm != nil {
		for range r.Random.IntN(4) {
			r.After(r.Within(storm), func() { r.app.amidStorm(r) })
		}
	}
	for range r.compactions {
		r.After(r.Within(storm), r.kafka.Compact)
	}
	over := r.Now().Add(storm)
	for range r.moves {
		r.Run(r.Within(storm / 2))
		oneOf(r.World, (*run).rescaleAmidStorm, (*run).restoreAmidStorm)(r)
	}
	r.Run(over.Sub(r.Now()))
	r.stormy, r.Stalls, r.kafka.Faults = false, 0, simkafka.Faults{}
	r.Note("seed", "the storm is over")
}

// strike often waits for the middle of a commit, where faults do the most harm.
func (r *run) strike(mishap func(*run, *node)) {
	befall := func() {
		if n := oneOf(r.World, r.nodes...); n.running() && r.stormy && !r.halted {
			mishap(r, n)
		}
	}
	if r.Chance(0.3) {
		befall()
		return
	}
	r.send(3)
	r.After(r.Within(20*time.Millisecond), befall)
}

func (r *run) catchUp() {
	r.await("the last fault to pass", func() bool { return r.absences == 0 && r.commands == 0 && r.kafka.Quiet() })
	r.Run(sessionTimeout / 2) // for every instance to hear what it has missed
	r.await("every instance to be ready, with its input committed", func() bool {
		return r.kafka.Quiet() && !slices.ContainsFunc(r.nodes, func(n *node) bool { return !n.ready }) &&
			!slices.ContainsFunc(r.app.inputs, func(input string) bool { return r.kafka.Lag(topic(input)) > 0 })
	})
}

func (r *run) rest() {
	if r.app.pause > 0 {
		r.Run(r.app.pause)
	}
}

func (r *run) stopAll() {
	r.restarts = false
	for _, n := range r.nodes {
		n.stop()
	}
	r.await("every instance to stop", r.stopped)
	if r.app.whileStopped != nil {
		r.app.whileStopped(r)
	}
}

// drain shows what the storm has left in the state, on the disks and in the changelogs.
func (r *run) drain() {
	r.kafka.Compact()
	r.Run(2 * time.Second)
	r.kafka.Compact()
	r.send(20)
	r.until, r.nodes = config.UntilDrained, r.nodes[:1+r.Random.IntN(len(r.nodes))]
	for _, n := range r.nodes {
		if r.Chance(0.5) {
			r.loseDisk(n)
		}
		r.start(n)
	}
	r.await("the drain to end", r.stopped)
}

func (r *run) stopped() bool {
	return r.kafka.Quiet() && !slices.ContainsFunc(r.nodes, (*node).running)
}
