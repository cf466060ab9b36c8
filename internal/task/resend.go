package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A letter that is resent comes by a topic of the app's own, which is one more input of
// the task. So it is taken exactly once, as any record is, and no other app sees it. It is
// handed to the operator at its entry, and moves no watermark. If it fails again, the
// same letter is written anew.

// OnResend sets what takes the letters of one of the operator's entries.
func (op *Op) OnResend(entry plan.Entry, take func(*letter.Letter)) {
	if op.entries == nil {
		op.entries = map[plan.Entry]func(*letter.Letter){}
	}
	op.entries[entry] = take
}

// takeLetter is the step of a record in a plan.Return.
func (t *Task) takeLetter(raw *record.Raw) {
	l := letter.Parse(raw)
	t.step.resent, t.step.effects = &l, 1
	entry := plan.ParseEntry(l.Step)
	op := t.operators.byNode[t.entrance(entry).Node]
	if op == nil {
		t.step.fail(fmt.Errorf("this task has no step %q", l.Step))
		return
	}
	taken := l
	taken.Headers, t.step.change = changeOfLetter(&l)
	op.Resume(l.Time, op.time.incoming)
	switch take := op.entries[entry]; {
	case l.Action == letter.Discard && entry.Kind != plan.TimerEntry:
	case take != nil:
		take(&taken)
	case isSinkEntry(entry):
		t.step.fail(op.resendToSink(entry, &taken))
	case entry.Kind == plan.CarriedEntry && slices.ContainsFunc(op.node.Edges, leadsToSink): // they had it before it was carried
		t.step.fail(op.resendBy(slices.DeleteFunc(slices.Clone(op.node.Edges), leadsToSink), &taken))
	case op.node.Kind == plan.Source && op.time.input != nil:
		op.Fail(op.time.input.takeLetter(&taken, t))
	default:
		op.Fail(fmt.Errorf("this task has no step %q", l.Step))
	}
}

var errMovedOn = errors.New("the table may have had a newer change since this letter was resent: stop the app, and resend it again")

func (in *input) takeLetter(l *letter.Letter, t *Task) (err error) {
	if l.Checked > 0 && in.position.Offset > l.Checked {
		return errMovedOn
	}
	in.decoded = false // the source has room for one record
	t.step.time, err = in.typed(&l.Raw, &t.clock)
	if err == nil && in.checked {
		t.inputs.stray, err = in.strayOf(&l.Raw, l.Offset)
	}
	switch {
	case err != nil:
		return err
	case t.inputs.stray != nil:
		return errHomeUnknown
	}
	in.op.Source.Emit()
	return nil
}
