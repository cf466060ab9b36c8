package task

import (
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Epoch is a task's work between two seals. It commits whole or not at all.
type Epoch struct {
	Task    plan.TaskID
	Records []plan.Out // outputs, repartition packs and letters
	Changes []plan.Out
	// Announcements must be written after Records.
	Announcements []Announcement
	// Positions has every input, moved or not: committing them is what fences a
	// zombie.
	Positions []Position
	Counts    Counts
	// FirstRead is when the epoch took its first record; zero if it took none.
	// FirstTime is that record's event time.
	FirstRead, FirstTime time.Time
	// ChangelogEnds is filled in by the commit, with the offset after the last
	// change to each changelog.
	ChangelogEnds map[*plan.Topic]int64
}

// An Announcement is a watermark for every partition of a repartition topic.
type Announcement struct {
	Topic *plan.Topic
	wire.Announcement
	// Time is the Kafka timestamp to send it with, or record.NoTime.
	Time int64
}

// A Position is how far one input has been processed.
type Position struct {
	Topic *plan.Topic
	wire.Position
}

// prepare flushes the operators and encodes the stores' changes. It is the half
// of a savepoint that can fail, and it can be rolled back.
func (t *Task) prepare() {
	t.step.effects++
	time, origin := t.step.time, t.step.origin
	for _, op := range t.ops {
		for _, flush := range op.onFlush {
			t.step.time, t.step.origin = op.watermark, op.passed
			flush()
		}
	}
	t.step.time, t.step.origin = time, origin
	if t.step.failure == nil {
		t.Fail(t.stores.prepare())
	}
}

// keep is the other half: a rollback now returns to here.
func (t *Task) keep() {
	t.propagate(true)
	t.stores.savepoint(&t.out, t.ID.Partition)
	t.out.savepoint()
	for _, in := range t.inputs {
		in.saved.CopyFrom(&in.position)
		in.op.In, in.taken = in.taken, 0
	}
	for _, op := range t.clock.background {
		op.Background.Saved()
	}
	t.counts.absorb(t)
	t.saved = t.saved || t.steps > 0 || t.out.bytes > 0
	t.steps = 0
}

// Seal ends the open epoch, and returns it unless it is empty. The one before
// must have been committed.
func (t *Task) Seal(now time.Time) (*Epoch, error) {
	t.now, t.step = now.UnixMilli(), step{}
	t.guard(t.prepare)
	if t.step.failure != nil {
		// What was saved before can still go, and Run will find the culprit.
		if err := t.handleFailure(); err != nil {
			return nil, err
		}
		return t.Seal(now)
	}
	t.keep()
	epoch := &Epoch{Task: t.ID, Announcements: t.takeAnnouncements()}
	t.updateStatus()
	changed := t.saved || len(epoch.Announcements) > 0
	for _, in := range t.inputs {
		changed = changed || !in.position.Equal(&in.sealed)
		in.sealed.CopyFrom(&in.position)
		sealed := Position{Topic: in.topic}
		sealed.CopyFrom(&in.position)
		epoch.Positions = append(epoch.Positions, sealed)
	}
	if !changed {
		return nil, nil
	}
	epoch.Records, epoch.Changes = t.out.take(t.stage)
	if t.env.Policy.StampInputTime {
		t.stamps.apply(epoch, t.announcementPending())
	}
	epoch.Counts, t.counts = t.counts, Counts{}
	epoch.Counts.CacheHits, epoch.Counts.CacheMisses = t.stores.Hits, t.stores.Misses
	if t.firstRead != 0 {
		epoch.FirstRead, epoch.FirstTime = time.UnixMilli(t.firstRead), time.UnixMilli(t.firstTime)
	}
	t.saved, t.inFlight, t.firstRead, t.stores.Hits, t.stores.Misses = false, true, 0, 0, 0
	return epoch, nil
}

// Committed says that the last sealed epoch was committed, by a commit that
// began at that time.
func (t *Task) Committed(epoch *Epoch, began time.Time) {
	t.inFlight = false
	t.stores.committed(epoch.ChangelogEnds, began)
}

// announcers yields the operators whose watermark a downstream stage has not had.
func (t *Task) announcers(yield func(*Op)) {
	for _, op := range t.clock.timed {
		if op.node.Kind != plan.Sink || op.passed == record.NoTime && len(op.parents) > 0 {
			continue
		}
		if last, ok := t.announced[op.node.Topic]; !ok || op.announcement() > last {
			yield(op)
		}
	}
}

// announcement is the end of time from a task in which no input feeds the sink.
func (op *Op) announcement() int64 {
	if len(op.parents) == 0 {
		return -record.NoTime
	}
	return op.passed
}

func (t *Task) announcementPending() (pending bool) {
	t.announcers(func(*Op) { pending = true })
	return pending
}

func (t *Task) announcementDue() bool {
	return t.now >= t.clock.nextAnnounceAt && t.announcementPending()
}

func (t *Task) takeAnnouncements() (announcements []Announcement) {
	if !t.announcementDue() {
		return nil
	}
	t.announcers(func(op *Op) {
		t.announced[op.node.Topic] = op.announcement()
		announcements = append(announcements, Announcement{op.node.Topic, wire.Announcement{Task: t.ID.Partition, Watermark: op.announcement()}, record.NoTime})
	})
	if every := t.env.AnnounceInterval.Milliseconds(); every > 0 {
		// On a grid, so that an instance's tasks share one record.
		t.clock.nextAnnounceAt = t.now - t.now%every + every
	}
	return announcements
}
