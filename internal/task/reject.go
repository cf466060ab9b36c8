package task

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A ruling is what the error policy makes of one failure.
type ruling struct {
	// stop has the advice that the app stops with, if it must.
	stop string
	// wait holds the task, as it is too early to say.
	wait bool
}

func (r ruling) goesOn() bool { return r.stop == "" && !r.wait }

func (t *Task) rule(l *letter.Letter) ruling {
	entry := plan.ParseEntry(l.Step)
	if t.step.stop != "" { // a letter for all of the step would lose its other results too
		return ruling{stop: t.step.stop}
	}
	switch t.env.Policy.OnError {
	case config.StopOnError:
		return ruling{stop: "mend the cause, or run with --on-error dlq or skip to go past it"}
	case config.DeadLetter, config.SkipOnError:
		return ruling{}
	case config.AutoOnError:
	}
	switch {
	case t.step.resent != nil: // the user has already chosen to do without it for now
		return ruling{}
	case t.entrance(entry).FeedsTable && !isSinkEntry(entry):
		return ruling{stop: "a table would miss this change, and give stale answers from then on: " +
			"mend the cause, or run with --on-error dlq to set the change aside"}
	case entry.Kind == plan.TimerEntry, entry.Kind == plan.ResultEntry, entry.Kind == plan.RowEntry:
		return ruling{}
	}
	t.inputs.reportPasses(&t.env.Trials)
	outcome := t.env.Trials.Fail(l.Step, t.clock.now)
	if outcome == trial.Condemned {
		return ruling{stop: fmt.Sprintf("the first %d records at %s have all failed under this version, so the fault is likely the app's: "+
			"mend it and resend the dead letters, or run with --on-error dlq to go on", trial.Length, l.Step)}
	}
	return ruling{wait: outcome == trial.Doubtful}
}

// entrance remembers its last answer, as failures come in runs.
func (t *Task) entrance(entry plan.Entry) plan.Entrance {
	if last := &t.lastEntrance; last.entry != entry {
		last.entry, last.Entrance = entry, t.env.Graph.Entrance(entry)
	}
	return t.lastEntrance.Entrance
}

const indispensable = "the table that this change comes from has already taken it, so no error policy can set it aside: " +
	"mend the cause and start again, and nothing is lost"

// isIndispensable reports whether later changes will take back what the step adds, or
// rely on what it takes back.
func (s *step) isIndispensable() bool {
	switch job := s.job.(type) {
	case *Timers:
		return job.expires
	case *remainder:
		return job.pauser.op.node.Temper == plan.Nets
	}
	return s.input != nil && s.input.topic.Withdraws
}

// applyPolicy disposes of a whole step.
func (t *Task) applyPolicy(cause error) {
	if _, erases := t.step.job.(*erasure); erases || t.step.input != nil && t.step.input.erases {
		t.recovery.stopped = fmt.Errorf("erasing a key in task %s: %w; no error policy can set that aside: mend the cause and start again", t.ID, cause)
		return
	}
	l := t.deadLetter()
	if t.step.isIndispensable() {
		t.recovery.stopped = fmt.Errorf("%s: %w; %s", describe(&l), cause, indispensable)
		return
	}
	switch r := t.rule(&l); {
	case r.wait:
		t.holdStep(cause)
	case r.stop != "":
		t.recovery.stopped = fmt.Errorf("%s: %w; %s", describe(&l), cause, r.stop)
	default:
		if t.env.Policy.OnError != config.SkipOnError {
			t.park(&l)
		}
		if t.step.failure != nil {
			t.recovery.stopped = fmt.Errorf("%s: %w; %w", describe(&l), cause, t.step.failure)
			return
		}
		t.reject(&l, cause)
		if in := t.step.input; in != nil {
			in.noteFailure()
		}
		t.dropStep()
	}
}

// park fails the step if no letter can stand for its job.
func (t *Task) park(l *letter.Letter) {
	switch job := t.step.job.(type) {
	case *Timers:
		t.step.guard(func() { job.park(l) })
	case *remainder:
		t.step.fail(errHalfDone)
	}
}

func (t *Task) reject(l *letter.Letter, cause error) {
	if t.env.Policy.OnError == config.SkipOnError {
		t.work.tally.count(Event{Kind: Skipped})
	} else {
		t.work.tally.count(Event{Kind: Dead})
		cmp.Or(t.step.input, t.inputs.all[0]).position.Dead++
		t.postDead(l, cause)
	}
	t.work.tally.complain(fmt.Errorf("%s: %w", describe(l), cause))
}

// Reject applies the error policy to a job whose work has failed outside the task. If
// the task can go on, that costs no rollback.
func (op *Op) Reject(cause error) {
	t := op.task
	l := t.deadLetter()
	if Fatal(cause) || !t.rule(&l).goesOn() {
		op.Fail(cause)
	} else {
		t.reject(&l, fmt.Errorf("%s: %w", op.node.Label, cause))
	}
}

// RejectRow applies the error policy to one row of a node with a RowEntry. The step goes on
// without it, so the node must leave the row out when it is withdrawn too.
func (op *Op) RejectRow(row []byte, cause error) {
	t := op.task
	if t.step.failure != nil {
		return
	}
	l := letter.Letter{Raw: record.Raw{Value: row, Time: t.step.time, Offset: letter.NoOffset}, Partition: t.ID.Partition, Step: op.node.RowEntry.String()}
	t.step.stop = t.rule(&l).stop
	if Fatal(cause) || t.step.stop != "" {
		op.Fail(cause)
		return
	}
	t.step.effects++
	t.reject(&l, cause)
}

// Passed notes that work has entered and has not failed.
func (op *Op) Passed(entry plan.Entry) { op.task.env.Trials.Pass(entry.String()) }
