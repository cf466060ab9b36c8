package task

import "github.com/weirstream/weir/internal/plan"

// work is what the steps have made, and with the inputs' positions it is the unit of rollback.
type work struct {
	stores stores
	out    output
	tally  tally
	steps  int  // since the last undo point
	rolls  bool // see Task.Roll
}

func (w *work) open(env *Env, id plan.TaskID, s *step) error {
	w.tally.events, w.out.places = map[Event]int64{}, map[*plan.Topic][]int32{}
	w.stores.Fail, w.stores.Touches, w.out.meter = s.fail, &s.effects, &w.stores.Meter
	return w.stores.open(env, id)
}

// bytes estimates what a seal would give.
func (w *work) bytes() int64 { return w.out.size() + w.stores.DirtyBytes }

func (w *work) changed() bool { return w.steps > 0 || w.stores.DirtyBytes > 0 || w.rolls }

// save reports whether there is anything to commit. The stores must be prepared.
func (w *work) save(ops *operators) (saved bool) {
	w.stores.save(&w.out)
	if w.rolls {
		w.roll()
	}
	w.out.save()
	w.tally.save(ops)
	saved, w.steps = w.steps > 0 || w.out.bytes > 0, 0
	return saved
}

func (w *work) rollback() {
	w.stores.rollback()
	w.out.rollback()
	w.tally.rollback()
	w.steps = 0
}

// take moves all that is saved into an epoch.
func (w *work) take(into *Epoch) {
	w.out.take(into)
	into.Counts, w.tally.saved = w.tally.saved, Counts{}
	into.Counts.CacheHits, into.Counts.CacheMisses = w.stores.Hits, w.stores.Misses
	w.stores.Hits, w.stores.Misses = 0, 0
}

// prepare flushes the operators and encodes the stores' changes. It is the half
// of an undo point that can fail, and it can be rolled back.
func (t *Task) prepare() {
	t.step.effects++
	t.inputs.noteShelves()
	t.flushAndEncode(func(op *Op) bool { return !op.node.Commits })
	// Last, since no rollback takes back what an outside store has been sent.
	if t.commits() && t.step.failure == nil {
		t.flushAndEncode(func(op *Op) bool { return op.node.Commits })
	}
}

func (t *Task) flushAndEncode(which func(*Op) bool) {
	meter := &t.work.stores.Meter
	meter.Start(-2*t.work.bytes(), t.allowance.small)
	t.operators.flush(&t.step, which)
	meter.Stop()
	t.pauses.note(&t.step)
	if t.step.failure == nil {
		t.step.fail(t.work.stores.prepare())
	}
}

// save is the other half: a rollback now returns to here.
func (t *Task) save() {
	t.clock.propagate(true)
	t.inputs.save()
	t.inputs.reportPasses(&t.env.Trials)
	t.jobs.save()
	if t.work.save(&t.operators) {
		t.epoch.saved = true
	}
}

// rollback returns to the last undo point. The operators are opened afresh, so that
// what they keep in memory goes too; meanwhile, if set, runs just before that.
func (t *Task) rollback(meanwhile func()) error {
	if err := t.closeOperators(); err != nil {
		return err
	}
	t.work.rollback()
	t.inputs.rollback(t.env.BufferBytes.Load() / 2)
	if meanwhile != nil {
		meanwhile()
	}
	return t.openOperators()
}
