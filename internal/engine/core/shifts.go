package core

import (
	"cmp"
	"slices"
	"time"
)

// Shifts
//
// A buffer absorbs repeated keys only if it is large, and with hundreds of tasks an equal share
// is not. So where many are crowded, having a backlog and filling their buffers, they work in
// shifts: a few at a time have the shares of all, and the others rest. A shift ends with a
// seal, which frees that memory for the next. A task that keeps up never rests.

const (
	// There are no shifts unless there would be the least of these. A task rests for
	// at most the others, each of which lasts longestShift, or as long as a commit if that is longer.
	leastShifts, mostShifts = 4, 48
	longestShift            = 250 * time.Millisecond
	// A shift none of whose tasks has had anything to do for this long is waiting for a broker.
	shiftPatience = 50 * time.Millisecond
)

// A rota chooses the shifts.
type rota struct {
	threads       int
	shift         int64 // counts them
	began, busyAt time.Time
	members       []*entry // none while there are no shifts
}

// A duty is a task's part in them.
type duty struct {
	crowded, resting bool
	lastShift        int64
	borrowed         int64 // shares of others
}

func (d *duty) note(full, behind bool) {
	d.crowded = (d.crowded || full) && behind
	d.resting = d.resting && d.crowded
}

// change gives the next shift to those that have rested longest. Every buffer must be empty, or
// about to be sealed.
func (r *rota) change(entries []*entry, a *alarm) {
	var crowded []*entry
	for _, e := range entries {
		e.resting, e.borrowed = false, 0
		if e.crowded && e.phase == assigned {
			crowded = append(crowded, e)
		}
	}
	size := max(2*r.threads, (len(crowded)+mostShifts-1)/mostShifts)
	if r.members = nil; len(crowded) < leastShifts*size {
		return
	}
	slices.SortStableFunc(crowded, func(a, b *entry) int { return cmp.Compare(a.lastShift, b.lastShift) })
	r.shift, r.began, r.busyAt, r.members = r.shift+1, a.now, a.now, slices.Clip(crowded[:size])
	a.set(a.now.Add(shiftPatience))
	for _, e := range r.members {
		e.lastShift, e.borrowed = r.shift, int64(len(crowded)/size-1)
	}
	for _, e := range crowded[size:] {
		e.resting = true
	}
}

// shiftIsOver also holds when those that are left of it cannot keep the threads busy.
func (r *rota) shiftIsOver(a *alarm) bool {
	left := 0
	for _, e := range r.members {
		if e.crowded && e.phase == assigned {
			left++
		}
		if e.lent || e.woken || e.status.More {
			r.busyAt = a.now
		}
	}
	return r.members != nil && (left < r.threads || a.due(r.began.Add(longestShift)) || a.due(r.busyAt.Add(shiftPatience)))
}
