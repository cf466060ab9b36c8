package task

import "github.com/weirstream/weir/internal/wire/record"

// updateStatus refreshes what the positions tell the group, and returns when
// the wall clock will next matter.
func (t *Task) updateStatus() (wakeAt int64) {
	wakeAt = never
	busy := t.announcementPending()
	if busy && t.now < t.clock.nextAnnounceAt {
		wakeAt = t.clock.nextAnnounceAt
	}
	busy = busy || t.ops == nil // the stores may hold work
	for _, op := range t.clock.background {
		progress := op.Background.Progress()
		busy, wakeAt = busy || progress.Pending, min(wakeAt, progress.WakeAt)
	}
	for _, timers := range t.clock.timers {
		if timers.wall && !timers.op.blocked() {
			wakeAt = min(wakeAt, timers.next)
		}
		busy = busy || (!timers.wall || timers.Awaited) && timers.due()
	}
	var short int64
	if t.inputs[0].position.Draining {
		short = t.short()
	}
	timeout := t.env.Policy.IdleTimeout.Milliseconds()
	for _, in := range t.inputs {
		in.position.Busy, in.position.Short = busy, short
		if in.timed && !in.packed && timeout > 0 && !in.position.Idle && !in.behind() {
			if in.position.Idle = t.now-in.heardAt >= timeout; !in.position.Idle {
				wakeAt = min(wakeAt, in.heardAt+timeout)
			}
		}
	}
	return wakeAt
}

// short returns how far event time is from the last timer that a drain must fire.
func (t *Task) short() (short int64) {
	for _, timers := range t.clock.timers {
		last, ok := timers.lastToDrain()
		switch watermark := timers.op.watermark; {
		case !ok:
		case watermark == record.NoTime:
			short = max(short, 1)
		default:
			short = max(short, last-watermark)
		}
	}
	return short
}

// Drain turns draining on or off. A draining task takes no more input from outside the
// app, and reports how far time must move to close its windows.
func (t *Task) Drain(on bool) {
	for _, in := range t.inputs {
		in.position.Draining = on
	}
}

// Follow moves the watermarks of idle or draining inputs up to those given for
// their clocks.
func (t *Task) Follow(clocks map[int]int64) {
	for _, in := range t.inputs {
		resting := in.position.Draining || in.position.Idle && !in.behind()
		if watermark, ok := clocks[in.topic.Clock]; ok && resting && !in.packed {
			in.followed, in.followedAt = max(in.followed, watermark), in.position.Offset
			t.raise(in, watermark)
		}
	}
}
