package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
)

func (r *run) rescaleAmidStorm() {
	r.stopForMove()
	r.insist(order{name: "rescale", do: r.rescale(r.Random.Int32N(6)), stopped: true, optional: true})
	r.awaitCommands()
	r.resume()
}

func (r *run) restoreAmidStorm() {
	v := r.newVault()
	if r.Chance(0.2) {
		r.interrupt(false)
	} else {
		r.keepBusy(r.Within(3 * time.Second))
	}
	r.insist(order{name: "save", do: v.save})
	r.awaitCommands()
	r.resume()
	if len(v.blobs) == 0 { // the app has yet to run
		return
	}
	r.keepBusy(r.Within(time.Second))
	r.Run(r.Within(2 * time.Second))
	if r.Chance(0.15) {
		r.rescaleAmidStorm()
	}
	r.stopForMove()
	restore := order{name: "restore", do: v.restore(move.Options{Rescale: r.Chance(0.3), Partitions: r.Random.Int32N(4)}), stopped: true, optional: true}
	if !r.app.repaired && r.Chance(0.3) { // another ID would not resend this one's letters
		r.changeID()
		restore.optional = false
	}
	restore.instead = v.restore(move.Options{})
	for again := true; again; again = len(r.problems) == 0 && r.unfinished() {
		r.insist(restore)
		r.awaitCommands()
	}
	v.settle()
	r.resume()
}

// keepBusy sends an event every now and then, for a while.
func (r *run) keepBusy(d time.Duration) {
	for at := time.Duration(0); at < d; at += r.Within(200 * ms) {
		r.After(at, func() {
			if r.stormy {
				r.send(1)
			}
		})
	}
}

// stopForMove lets the inputs grow only if no instance is left that has seen them narrower.
func (r *run) stopForMove() {
	grows := r.Chance(0.6)
	r.interrupt(!grows && r.guarantee == config.ExactlyOnce)
	if grows {
		r.grow()
	}
}

// interrupt catches the app with work in hand. It may leave zombies, which wake after their sessions.
func (r *run) interrupt(zombies bool) {
	r.send(1 + r.Random.IntN(20))
	r.Run(r.Within(oneOf(r.World, 30*ms, 300*ms)))
	r.halt(zombies)
}

func (r *run) halt(zombies bool) {
	r.halted = true
	var stopping []*node
	for _, n := range r.nodes {
		switch {
		case !n.running():
		case zombies && r.Chance(0.3):
			n.client.Freeze(r.absenceFor(n, "becomes a zombie", 2*sessionTimeout+r.Within(3*sessionTimeout)))
		case r.Chance(0.5):
			r.crash(n)
		default:
			n.stop()
			stopping = append(stopping, n)
		}
	}
	r.await("every instance to stop", func() bool { return !slices.ContainsFunc(stopping, (*node).running) })
}

func (r *run) awaitEmptyGroup() {
	r.RunUntil(3*sessionTimeout, func() bool { return len(r.kafka.Members()) == 0 && r.kafka.Quiet() })
}

func (r *run) resume() {
	r.halted = false
	for _, n := range r.nodes {
		if !n.running() {
			r.start(n)
		}
	}
}

// changeID retires the app for good, in favour of one that has its inputs and outputs.
func (r *run) changeID() {
	r.halt(false)
	r.await("the old ID to be gone", func() bool {
		return r.commands == 0 && r.kafka.Quiet() && len(r.kafka.Members()) == 0 && !r.kafka.InTransaction()
	})
	r.kafka.ChangeGroup()
	r.id += "x"
}

// An order is a command that an operator gives until it is carried out.
type order struct {
	name string
	// instead, if set, is done where the state has work half done, which no run could finish first.
	do, instead job
	// stopped says that the app must be, and optional that it may go on after a command was killed.
	stopped, optional bool
}

// The first tries of an order may meet a mishap, and the last have a sound network.
const unluckyTries, stormyTries, maxTries = 2, 4, 12

// setbacks are the failures that say nothing against the command, given what else goes on.
var setbacks = []string{
	errKilled.Error(), simkafka.ErrConnection.Error(), "is running", "has been started",
	"compaction may have changed", // an erasure has set max.compaction.lag.ms to a second
}

func (r *run) insist(o order) {
	defer func() { r.kafka.Faults = r.network }()
	for try := 0; len(r.problems) == 0; try++ {
		if try == stormyTries {
			r.kafka.Faults = simkafka.Faults{}
		}
		if o.stopped {
			r.awaitEmptyGroup()
		}
		c, frozen := r.launch(o.name, o.do), false
		if try < unluckyTries && r.Chance(0.6) {
			c.unlucky, c.mishap = 1+r.Random.IntN(oneOf(r.World, 60, 150)), oneOf(r.World, (*command).die, (*command).die, (*command).race, func(c *command) {
				r.Note(c.Name, "is frozen at step %d", c.steps)
				c.Freeze(r.Within(5 * time.Second))
				frozen = true
			})
		}
		r.await(o.name+" to end", func() bool { return c.Dead() || frozen })
		if c.err == nil || o.optional && try < unluckyTries && r.Chance(0.2) {
			return
		}
		says := func(phrase string) bool { return strings.Contains(c.err.Error(), phrase) }
		switch {
		case says("no app with the ID"), says("run the app first"): // it was stopped before it had begun
			return
		case r.app == rejectingSink && says("has gone past records"): // its letters would be closed, and it would not get their records
			return
		case try == maxTries, !says("--until-end") && !slices.ContainsFunc(setbacks, says):
			r.fail("%s failed: %v", o.name, c.err)
		case says("--until-end") && o.instead != nil:
			o.do, o.instead = o.instead, nil
		case says("--until-end"):
			r.runToEnd()
		case o.stopped:
			r.halt(false)
		}
	}
}

// race starts an instance beside the command, unless that is what begins the app's ID.
func (c *command) race() {
	r := c.run
	if n := oneOf(r.World, r.nodes...); !n.running() && r.started == r.id {
		r.Note(n.name, "races with %s", c.Name)
		r.start(n)
	}
}

// runToEnd is the fix for work that no move can take along half done.
func (r *run) runToEnd() {
	r.halt(false)
	r.until, r.kafka.Faults = config.UntilEnd, simkafka.Faults{} // or it could take minutes
	r.start(r.nodes[0])
	r.await("the run to the end", r.stopped)
	r.until = config.UntilCancelled
}
