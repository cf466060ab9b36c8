package task

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire/record"
)

// rounds is a task's part in the erasures that commands ask for. Package plan has the protocol.
type rounds struct {
	known *plan.Erasures // nil while none is pending
	// erased is the last round that has been swept. Each step of that has been saved.
	erased int
}

func (r *rounds) open(inputs []*input) {
	for _, in := range inputs {
		r.erased = max(r.erased, in.position.Erased)
	}
}

func (r *rounds) hear(env *Env) {
	r.known = nil
	if env.Erasures == nil {
		return
	}
	if known := env.Erasures(); known.Pending() {
		r.known = known
	}
}

func (r *rounds) halted() bool { return r.known != nil && len(r.known.Asked) > 0 }

func (r *rounds) owesSweep() bool {
	return r.known != nil && len(r.known.Rounds) > 0 && r.erased < r.known.Begun
}

// next returns the erasure of all the rounds that are yet to be swept, or nil.
func (r *rounds) next(t *Task) *erasure {
	if !r.owesSweep() {
		return nil
	}
	e := &erasure{task: t, round: r.known.Begun, time: t.clock.now, origin: record.NoTime, ticket: t.merge.current}
	for _, round := range r.known.Rounds {
		if round.Number > r.erased {
			e.keys = append(e.keys, round.Keys...)
		}
	}
	return e
}

// endIn returns the offset below which an input's records are from before a round.
func endIn(round *plan.Round, in *input) int64 {
	if ends := round.Ends[in.topic.Entry().String()]; in.packed && int(in.partition) < len(ends) {
		return ends[in.partition]
	}
	return 0
}

func (r *rounds) lastEndIn(in *input) int64 {
	if r.known == nil || len(r.known.Rounds) == 0 {
		return 0
	}
	return endIn(&r.known.Rounds[len(r.known.Rounds)-1], in)
}

// sifts reports whether the input's head was on its way when its key was erased.
func (r *rounds) sifts(in *input) bool {
	if r.known == nil || !in.packed || in.ticket.offset >= r.lastEndIn(in) {
		return false
	}
	owners, erasable := in.topic.Erasable()
	key, owned := sweep.OwnerOf(owners.At, in.head.Key)
	if !erasable || !owned {
		return false
	}
	key, place := in.spelt(key), in.topic.Entry().String()
	for i := range r.known.Rounds {
		round := &r.known.Rounds[i]
		if in.ticket.offset >= endIn(round, in) {
			continue
		}
		for _, erased := range round.Keys {
			if encoded, there := erased[place]; there && bytes.Equal(in.spelt(encoded), key) {
				return true
			}
		}
	}
	return false
}

// spelt returns a carried input's key as its home spells it, and any other as it is.
func (in *input) spelt(key []byte) []byte {
	if carried := in.topic.Carries; carried != nil {
		if spelt, err := carried.Spell(key); err == nil {
			return spelt
		}
	}
	return key
}

// isSifting reports whether an input may still have records from before a round.
func (r *rounds) isSifting(in *input) bool {
	end := r.lastEndIn(in)
	return in.position.Offset < end || end > 0 && in.shelf != nil && (in.shelf.stale ||
		slices.ContainsFunc(in.shelf.lanes, func(l *lane) bool { return l.pack != nil && l.pack.Offset < end }))
}

// noteErasures sets what the positions say of them, and reports whether the task has halted.
func (t *Task) noteErasures() (halted bool) {
	e := &t.eraser
	halted = e.halted() && !e.owesSweep() && e.job == nil && !t.pauses.any() && t.operators.open != nil
	for _, in := range t.inputs.all {
		in.position.Erased, in.position.Halted, in.position.Sifting = e.erased, halted, e.erased > 0 && e.isSifting(in)
	}
	return halted
}

// RollKey is in no store, so to delete it writes to a changelog and changes nothing.
const RollKey = "\x00weir: a new segment\x00\xff"

// Roll has the next epoch write to each changelog. A broker compacts all of a log but its newest
// segment, and begins another only as something is written.
func (t *Task) Roll() { t.work.rolls = len(t.work.stores.own) > 0 }

func (w *work) roll() {
	for _, store := range w.stores.own {
		w.out.addChange(store.changelog, store.Copy.Partition, RollKey, nil)
	}
	w.rolls = false
}
