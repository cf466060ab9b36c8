package task

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/wire/letter"
)

// A store rejects a record in a flush, when the record's step is over and its other branches
// have had it. So its letter has an entry of its own, the input's with the sink's name, by
// which it comes back to that sink alone. processor/rejection.go has the rest.

func isSinkEntry(e plan.Entry) bool { return e.Kind == plan.InputEntry && e.Output != "" }

// commits reports whether the task has a sink.
func (t *Task) commits() bool {
	return slices.ContainsFunc(t.operators.stage.Nodes, func(n *plan.Node) bool { return n.Commits })
}

// SinkEntry returns that of the operator, which commits to a store.
func (op *Op) SinkEntry() plan.Entry { return op.node.SinkEntry() }

// SinkLetter returns what the step's record would be set aside as, in memory of its own.
func (op *Op) SinkLetter() *letter.Letter {
	l := op.AsRead()
	l.Time = op.WrittenAt()
	return &l
}

// WrittenAt returns the Kafka timestamp of the step's record. That of a letter is the one
// that it first had.
func (op *Op) WrittenAt() int64 {
	s := &op.task.step
	if s.resent != nil {
		return s.resent.Time
	}
	return s.input.sentAt
}

// CommittedOffset returns an offset below which no task will read an input's records again.
func (op *Op) CommittedOffset(topic *plan.Topic) int64 {
	t := op.task
	i := slices.IndexFunc(t.inputs.all, func(in *input) bool { return in.topic == topic })
	if i < 0 || t.epoch.inFlight {
		return 0
	}
	return t.inputs.all[i].sealed.Offset
}

// HasRead reports whether the task is past an offset of one of its inputs.
func (op *Op) HasRead(topic *plan.Topic, offset int64) bool {
	return slices.ContainsFunc(op.task.inputs.all, func(in *input) bool { return in.topic == topic && in.position.Offset > offset })
}

// MaySetAside asks the error policy whether a sink may do without a record. If not, it returns
// the error for the flush to fail with, and the task then stops or waits at that record.
func (op *Op) MaySetAside(l *letter.Letter, cause error) error {
	l.Step = op.SinkEntry().String()
	switch r := op.task.rule(l); {
	case r.wait:
		return retryable.Error{Err: cause}
	case r.stop != "":
		op.task.step.stop = r.stop
		return cause
	}
	return nil
}

// SetAside disposes of a record that a sink's store has passed over. It is too late to stop
// at it, so it becomes a letter unless the policy is to skip.
func (op *Op) SetAside(l *letter.Letter, cause error) {
	l.Step = op.SinkEntry().String()
	op.task.reject(l, fmt.Errorf("%s: %w", op.node.Label, cause))
}

func leadsToSink(e plan.Edge) bool { return e.To.Commits }

func (op *Op) resendToSink(entry plan.Entry, l *letter.Letter) error {
	i := slices.IndexFunc(op.node.Edges, func(e plan.Edge) bool { return e.To.Commits && e.To.SinkEntry() == entry })
	if i < 0 {
		return fmt.Errorf("this task has no step %q", l.Step)
	}
	return op.resendBy(op.node.Edges[i:i+1], l)
}

// resendBy reads a letter through a copy of the source that has only some of its children.
func (op *Op) resendBy(edges []plan.Edge, l *letter.Letter) (err error) {
	node := *op.node
	node.Edges = edges
	source := &Op{task: op.task, node: &node, time: op.time}
	if err := node.Open(source); err != nil {
		return err
	}
	op.task.step.time, err = source.Source.Decode(&l.Raw)
	if err == nil {
		source.Source.Emit()
	}
	return err
}
