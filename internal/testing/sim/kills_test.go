package sim

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
)

// A trial has a command killed at one step, and perhaps given again. It reports whether the
// command had that many.
type trial func(r *run, step int, again bool) (killed bool)

// Each trial goes the same way up to its kill, so together they leave out no step.
func TestACommandIsCutShortAtEachOfItsSteps(t *testing.T) {
	for name, try := range map[string]trial{"rescale": killRescale, "save": killSave, "restore": killRestore} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			step := 0
			for killed := true; killed; {
				step++
				for _, again := range []bool{false, true} {
					r := calmly(false, func(r *run) { killed = try(r, step, again) })
					if len(r.problems) > 0 {
						r = calmly(true, func(r *run) { try(r, step, again) })
						t.Fatalf("%s\nstep %d, again: %v\n%s", strings.Join(r.Transcript, "\n"), step, again, strings.Join(r.problems, "\n"))
					}
				}
			}
			if step < 5 {
				t.Errorf("the command has ended after %d steps", step-1)
			}
		})
	}
}

// calmly plays an app with calls, sums and a table behind repartitions, and no fault but the ordeal's.
func calmly(recording bool, ordeal func(*run)) *run {
	w := simhost.New(1)
	w.Recording = recording
	s := &scenario{id: appID, app: lookups, guarantee: config.ExactlyOnce, partitions: 2, threads: 1, memory: 64 << 20, deleteRetention: time.Hour}
	return play(w, s, func(r *run) {
		r.addNode()
		r.work()
		ordeal(r)
		r.resume()
	})
}

// work returns once the app has committed a part of some new input.
func (r *run) work() {
	had := len(r.records("out"))
	r.send(30)
	r.await("some results", func() bool { return len(r.records("out")) > had })
}

func (r *run) crashForMove() {
	r.halted = true
	r.crash(r.nodes[0])
	r.awaitEmptyGroup()
}

func (r *run) killAt(step int, again bool, do job) (killed bool) {
	c := r.launch("command", do)
	c.unlucky, c.mishap, c.skipsReads = step, (*command).die, true
	r.awaitCommands()
	if killed = c.steps >= step; killed && (again || r.unfinished()) {
		r.carryOut(do)
	} else if !killed && c.err != nil {
		r.fail("the command failed: %v", c.err)
	}
	return killed
}

func (r *run) carryOut(do job) {
	c := r.launch("command", do)
	r.awaitCommands()
	if c.err != nil {
		r.fail("the command failed: %v", c.err)
	}
}

func killRescale(r *run, step int, again bool) bool {
	r.crashForMove()
	r.grow()
	return r.killAt(step, again, r.rescale(3))
}

// killSave restores whatever the storage then lists.
func killSave(r *run, step int, again bool) bool {
	v := r.newVault()
	killed := r.killAt(step, again, v.save)
	r.work()
	listed, err := savepoint.List(context.Background(), v.blobs)
	switch {
	case err != nil, len(listed) == 0 && (again || !killed):
		r.fail("the storage lists %v: %v", listed, err)
	case len(listed) > 0:
		r.crashForMove()
		r.carryOut(v.restore(move.Options{}))
		v.settle()
	}
	return killed
}

func killRestore(r *run, step int, again bool) bool {
	v := r.newVault()
	r.carryOut(v.save)
	r.work()
	r.crashForMove()
	defer v.settle()
	return r.killAt(step, again, v.restore(move.Options{}))
}
