package task

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/spare"
)

// An Epoch is a task's work between two seals. It commits whole or not at all.
type Epoch struct {
	Task    plan.TaskID
	Records []plan.Out // outputs, repartition packs and letters
	Changes []plan.Out
	Backups []plan.Out // of its positions
	// Announcements must be written after Records.
	Announcements []Announcement
	// Positions has every input, moved or not: committing them is what fences a
	// zombie.
	Positions []Position
	Counts    Counts
	// Bytes estimates what it writes.
	Bytes int64
	// FirstRead is when the epoch took its first record; zero if it took none.
	// FirstTime is that record's event time.
	FirstRead, FirstTime time.Time
	// ChangelogEnds is filled in by the commit, with the offset after the last
	// change to each changelog.
	ChangelogEnds map[*plan.Topic]int64

	buffers [][]byte // that its records' bytes lie in
}

// Release drops the records of an epoch that has been committed, and has their memory used again.
func (e *Epoch) Release() {
	for _, buffer := range e.buffers {
		spare.Give(buffer)
	}
	e.Records, e.Changes, e.Backups, e.buffers = nil, nil, nil, nil
}

// A Position is how far one input has been processed.
type Position struct {
	Topic *plan.Topic
	wire.Position
}

// An openEpoch is how far the task's work is from being committed.
type openEpoch struct {
	// saved is set while an undo point holds work that is not sealed, and inFlight
	// while the epoch before is sealed and not committed. An undo point waits for
	// inFlight to clear, and writing back waits for both.
	saved, inFlight bool
	// firstRead is when it took its first record, or 0, and firstTime is that record's event time.
	firstRead, firstTime int64
}

func (o *openEpoch) noteRecord(now, eventTime int64) {
	if o.firstRead == 0 {
		o.firstRead, o.firstTime = now, eventTime
	}
}

func (o *openEpoch) seal(into *Epoch) {
	if o.firstRead != 0 {
		into.FirstRead, into.FirstTime = time.UnixMilli(o.firstRead), time.UnixMilli(o.firstTime)
	}
	*o = openEpoch{inFlight: true}
}

// Seal ends the open epoch, and returns it unless it is empty. The one before
// must have been committed.
func (t *Task) Seal(now time.Time) (*Epoch, error) {
	t.clock.now, t.step = now.UnixMilli(), step{}
	t.step.guard(t.prepare)
	if t.step.failure != nil {
		// What was saved before can still go, and Run will find the step to blame.
		if err := t.handleFailure(); err != nil {
			return nil, err
		}
		return t.Seal(now)
	}
	t.save()
	epoch := &Epoch{Task: t.ID, Bytes: t.work.bytes(), Announcements: t.announcer.take(t.clock.now)}
	t.refreshPositions()
	changed := t.epoch.saved || len(epoch.Announcements) > 0 || t.inputs.changed()
	epoch.Positions = t.inputs.seal()
	if !changed {
		return nil, nil
	}
	if t.work.take(epoch); !t.room.borrowed {
		t.work.out.prepareLike(epoch)
	}
	// Work that has had no effect can be done again, so only the rest needs its position kept.
	if backups := t.env.Graph.Backups; backups != nil && len(epoch.Records)+len(epoch.Changes)+len(epoch.Announcements) > 0 {
		epoch.Backups = t.inputs.backups(backups)
	}
	if t.env.Policy.StampInputTime {
		t.inputs.stamps.apply(epoch, t.announcer.pending())
	}
	t.epoch.seal(epoch)
	t.allowance.repay()
	t.allowance.Seal()
	return epoch, nil
}

// Committed says that the last sealed epoch was committed, by a commit that
// began at that time.
func (t *Task) Committed(epoch *Epoch, began time.Time) {
	t.epoch.inFlight, t.allowance.committed = false, true
	t.work.stores.committed(epoch.ChangelogEnds, began)
}

// Settled reports whether all saved changes are committed. Only then can they
// be written back or shown to a query.
func (t *Task) Settled() bool { return !t.epoch.saved && !t.epoch.inFlight }

// WriteBack moves committed changes to the local copies, and reports whether it
// wrote anything. The task must be Settled.
func (t *Task) WriteBack() (wrote bool, err error) { return t.work.stores.writeBack() }

// Snapshot returns a store as it was last written back, and a watermark that none of
// its operators had passed by then.
func (t *Task) Snapshot(ctx context.Context, store *plan.Store) (_ *state.Snapshot, watermark int64) {
	return t.env.DB.Snapshot(ctx, store.Name, t.ID.Partition), t.operators.watermarkAt(store)
}
