package task

import (
	"math"
	"sync/atomic"
	"time"
)

// A step handles one input record, or runs one job.
type step struct {
	input *input
	job   Job
	// time is the event time, and origin the watermark where the record came from.
	time, origin int64
	effects      int
	reportedLate bool
	failure      error
}

// A Slice bounds one call of Run.
type Slice struct {
	Now time.Time
	// Yield, once set by another goroutine, ends the slice after the current step.
	Yield *atomic.Bool
	// Quota is how many records may be taken from the app's inputs. Run lowers it.
	Quota int64
}

// Unlimited is the Quota of an instance with no rate limit.
const Unlimited = math.MaxInt64

// Status says why Run returned, and what the task needs.
type Status struct {
	More      bool // it could go on at once
	Throttled bool // it could with more quota
	Full      bool // it cannot until it has been sealed and committed
	Behind    bool // an input has a backlog
	Changed   bool // Seal has something to give
	Idle      bool // an input is idle, and needs Follow
	Calling   bool // a call is out, and the task will be woken for its outcome
	// WakeAt, unless zero, is when it needs a Run though nothing arrives.
	WakeAt time.Time
	// Stopped is the record's failure that the error policy stops at. What came
	// before it may still be committed.
	Stopped error
}

// Run does steps until the slice ends or nothing can be done. After an error the
// task can only be closed.
func (t *Task) Run(slice *Slice) (status Status, err error) {
	t.now = slice.Now.UnixMilli()
	t.stores.seeGlobals(t.env)
	for {
		t.guard(func() { err = t.work(slice, &status) })
		if err == nil && t.step.failure != nil {
			if err = t.handleFailure(); err == nil {
				continue
			}
		}
		if err == nil {
			t.describe(&status)
		}
		return status, err
	}
}

func (t *Task) work(slice *Slice, status *Status) error {
	bufferBytes, cacheBytes := t.env.BufferBytes.Load(), t.env.CacheBytes.Load()
	for t.step.failure == nil && t.recovery.stopped == nil && t.now >= t.recovery.retryAt {
		t.step = (step{})
		if t.ops == nil {
			if err := t.openOps(); err != nil {
				return err
			}
			continue
		}
		if t.stores.CachedBytes > cacheBytes {
			if err := t.relieve(cacheBytes); err != nil {
				return err
			}
		}
		status.Full = t.out.size()+t.stores.DirtyBytes > bufferBytes || t.stores.CachedBytes > cacheBytes ||
			t.inFlight && t.recovery.due()
		if status.More = !status.Full && slice.Yield.Load(); status.Full || status.More {
			return nil
		}
		if job := t.nextJob(); job != nil {
			t.perform(nil, job)
			continue
		}
		in, err := t.oldest(slice.Quota > 0, status)
		switch {
		case err != nil:
			return err
		case t.step.failure != nil:
		case in == nil && !t.clock.moved:
			return nil
		case in != nil && !t.timersComeFirst(in):
			t.perform(in, nil)
			if !in.packed {
				slice.Quota--
			}
		}
	}
	return nil
}

// oldest returns the input whose next record is the oldest. It returns nil
// while an input with a backlog has nothing loaded, as that may be older still.
func (t *Task) oldest(quota bool, status *Status) (oldest *input, err error) {
	if t.clock.backgroundFull() {
		return nil, nil
	}
	for _, in := range t.inputs {
		if err := t.load(in); err != nil {
			return nil, err
		}
		if in.followed > in.position.Watermark && in.position.Offset >= in.followedAt {
			t.raise(in, in.followed)
		}
		if in.head == nil || in.stopped() {
			if in.behind() && !in.topic.Feedback {
				return nil, nil
			}
			continue
		}
		if !in.decoded {
			t.step.input = in // so that a codec's panic is blamed on the record
			in.op.Fail(t.decode(in))
			if t.step.failure != nil {
				return nil, nil
			}
			t.step.input = nil
		}
		if oldest == nil || in.headTime < oldest.headTime || in.headTime == oldest.headTime && in.topic.WinsTies {
			oldest = in
		}
	}
	if oldest != nil && !oldest.packed && !quota {
		status.Throttled = true
		return nil, nil
	}
	return oldest, nil
}

// perform does one step. With care, it takes a savepoint before the step and after it, so
// that a failure is this step's alone, even one that shows only when encoding.
func (t *Task) perform(in *input, job Job) {
	careful := t.recovery.due()
	if careful {
		t.prepare()
		if t.step.failure != nil {
			return
		}
		t.keep()
	}
	t.step = step{input: in, job: job}
	if in != nil {
		t.step.time, t.step.origin = in.headTime, in.position.Watermark
		if in.packed {
			t.step.origin = in.unpacker.Origin
		}
		in.op.Source.Emit()
	} else {
		t.step.effects, t.clock.moved = 1, true
		job.Run()
	}
	if careful && t.step.failure == nil {
		t.prepare()
	}
	if t.step.failure != nil {
		return
	}
	t.finishStep()
	t.recovery.passed()
	if careful {
		t.keep()
	}
}

func (t *Task) finishStep() {
	t.steps++
	if in := t.step.input; in != nil {
		in.advance()
		t.stamps.note(in.sentAt)
		in.taken++
		in.position.Taken++
		in.heardAt, in.position.Idle = t.now, false
		if t.firstRead == 0 {
			t.firstRead, t.firstTime = t.now, t.step.time
		}
	}
}

// guard runs user code, and turns its panic into the step's failure.
func (t *Task) guard(f func()) {
	defer func() {
		if value := recover(); value != nil {
			// An earlier error must not hide a panic that stops the instance.
			if err := Recovered(value); t.step.failure == nil || Fatal(err) && !Fatal(t.step.failure) {
				t.step.failure = err
			}
		}
	}()
	f()
}

func (t *Task) describe(status *Status) {
	wakeAt := t.updateStatus()
	status.Stopped = t.recovery.stopped
	status.Changed = t.steps > 0 || t.saved || t.stores.DirtyBytes > 0 || t.announcementDue()
	held := t.recovery.retryAt > t.now
	for _, in := range t.inputs {
		status.Behind = status.Behind || in.behind()
		status.Idle = status.Idle || in.position.Idle
		status.Changed = status.Changed || !in.position.Equal(&in.sealed)
	}
	for _, op := range t.clock.background {
		status.Calling = status.Calling || op.Background.Progress().Calling && !held && status.Stopped == nil
	}
	if held { // nothing else can run before then
		wakeAt = t.recovery.retryAt
	}
	// A backlog that the task cannot work off is no reason for long epochs.
	status.Behind = status.Behind && !held && !status.Throttled && !t.clock.backgroundFull()
	if wakeAt != never && !status.Full && status.Stopped == nil {
		status.WakeAt = time.UnixMilli(wakeAt)
	}
}
