package processortest

import (
	"errors"
	"math/rand/v2"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/task"
)

// settle runs and commits until nothing changes.
func (d *Driver) settle() {
	d.t.Helper()
	for progress := !d.holding; progress; progress = progress || d.cluster.Stale {
		if d.cluster.Stale {
			d.readmit()
			return
		}
		for _, loader := range d.globals {
			if !d.load(loader) {
				return
			}
		}
		if d.options.shuffle != nil {
			d.runShuffled(d.options.shuffle)
		}
		progress, d.calling = false, false
		for _, t := range d.tasks {
			progress = d.runEpoch(t, task.Unlimited) || progress
		}
		if !progress && (d.calling || len(d.woken) > 0) { // one may have waited for memory
			<-d.woken
			progress = true
		}
	}
}

// load reports whether a global store holds all of its topic. One that must wait to try a
// record again does so at the next call of the driver.
func (d *Driver) load(loader *restore.Global) (loaded bool) {
	for {
		switch wait, err := loader.Load(); {
		case errors.Is(err, restore.ErrStale):
			d.stopped = err
			return false
		case err != nil, wait > 0:
			d.check(err)
			return wait == host.Forever
		}
	}
}

// runShuffled has tasks commit a few records at a time, until none can. Their speeds
// differ widely, so that one may get through all of its backlog before another begins.
func (d *Driver) runShuffled(random *rand.Rand) {
	d.t.Helper()
	pause, nextTurn := make([]float64, len(d.tasks)), make([]float64, len(d.tasks))
	for i := range pause {
		pause[i] = float64(int(1) << random.IntN(8))
		nextTurn[i] = pause[i] * random.ExpFloat64()
	}
	stuck := make([]bool, len(d.tasks))
	for {
		next := -1
		for i := range d.tasks {
			if !stuck[i] && (next < 0 || nextTurn[i] < nextTurn[next]) {
				next = i
			}
		}
		if next < 0 {
			return
		}
		now := nextTurn[next]
		nextTurn[next] += pause[next] * random.ExpFloat64()
		if !d.runEpoch(d.tasks[next], 1<<random.IntN(4)) {
			stuck[next] = true
			continue
		}
		for i := range stuck { // what it has written may be their input
			if stuck[i] {
				stuck[i], nextTurn[i] = false, now+pause[i]*random.ExpFloat64()
			}
		}
	}
}

func (d *Driver) runEpoch(t *task.Task, quota int64) (progress bool) {
	d.t.Helper()
	run := func() task.Status {
		status, err := d.cluster.Run(d.env.Graph, t, quota)
		d.check(err)
		return status
	}
	status := run()
	if status.Idle {
		t.Follow(d.idler.Targets(d.snapshot(), d.Now()))
		status = run()
	}
	d.calling = d.calling || status.Calling
	if status.Stopped != nil {
		d.stopped = status.Stopped
	}
	if !status.Changed {
		return false
	}
	epoch, err := t.Seal(d.Now())
	d.check(err)
	if epoch != nil {
		d.check(d.cluster.Commit(epoch))
		t.Committed(epoch, d.Now())
		d.note(epoch)
	}
	return true
}

func (d *Driver) snapshot() grouptime.Snapshot {
	snapshot, err := d.cluster.Snapshot(d.env.Graph)
	d.check(err)
	return snapshot
}
