package task

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// Mending says what becomes of timers that fail, where firing them again later would not
// do. Any function may be nil. The first three are called after the rollback, on an
// operator that is closed and stores that are not.
type Mending struct {
	// Split reports whether the operator will do the timer's work in smaller parts, so
	// that it can be dropped with no letter.
	Split func(key []byte, at int64) bool
	// Park keeps what Again will need, in the letter or in the stores.
	Park func(l *letter.Letter) error
	// Dropped is told of each timer that is removed because it failed.
	Dropped func(at int64)
	// Again takes the place of the timer's function when its letter comes back, to be
	// processed or discarded.
	Again func(l *letter.Letter) error
}

// Mend sets the mending of one of the operator's sets of timers, which must be open.
func (op *Op) Mend(store string, m Mending) {
	for _, timers := range op.time.timers {
		if timers.store == store {
			timers.mending = m
		}
	}
}

// A Handle is embedded in the public context. That lets Weir's own operators reach the
// Op, while users see no method for it.
type Handle struct{ op *Op }

// Handle returns the operator's.
func (op *Op) Handle() Handle { return Handle{op} }

func (h Handle) operator() *Op { return h.op }

// OpOf returns the operator of a processor's context.
func OpOf(context interface{ operator() *Op }) *Op { return context.operator() }

func (ts *Timers) entry() plan.Entry { return plan.Entry{Kind: plan.TimerEntry, Name: ts.store} }

// Letter describes the timer that last fired.
func (ts *Timers) Letter() letter.Letter {
	return ts.letterOf(record.Raw{Key: ts.firing[timerKeyStart:], Time: ts.timeOf(ts.firing)})
}

func (ts *Timers) letterOf(raw record.Raw) letter.Letter {
	l := ts.op.task.letterFrom(ts.store, raw)
	l.Step = ts.entry().String()
	return l
}

// letterFrom returns one of what a store has led to.
func (t *Task) letterFrom(store string, raw record.Raw) letter.Letter {
	raw.Offset = letter.NoOffset
	return letter.Letter{Raw: raw, Topic: t.env.Graph.Store(store).Changelog.Kafka, Partition: t.ID.Partition}
}

// AsRead is Letter, as no record sets a timer off.
func (ts *Timers) AsRead() letter.Letter { return ts.Letter() }

// Discard removes the timer that last fired.
func (ts *Timers) Discard() {
	ts.erase(ts.firing)
	if ts.mending.Dropped != nil {
		ts.mending.Dropped(ts.timeOf(ts.firing))
	}
}

func (ts *Timers) splits(failed *step) bool {
	split := ts.mending.Split
	return split != nil && failed.resent == nil && split(ts.firing[timerKeyStart:], ts.timeOf(ts.firing))
}

func (ts *Timers) park(l *letter.Letter) {
	if ts.mending.Park != nil {
		ts.op.Fail(ts.mending.Park(l))
	}
}

func (ts *Timers) again(l *letter.Letter) {
	ts.op.task.step.timers, ts.op.task.clock.moved = ts, true
	ts.firing = append(ts.firing[:0], ts.key(l.Key, l.Time)...)
	switch {
	case ts.mending.Again != nil:
		ts.op.Fail(ts.mending.Again(l))
	case l.Action != letter.Discard:
		ts.fire(l.Key, l.Time)
	}
}
