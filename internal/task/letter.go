package task

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// asRead returns the record that set the step off. It shares that record's memory.
func (t *Task) asRead() letter.Letter {
	switch s := &t.step; {
	case s.resent != nil:
		return *s.resent
	case s.input != nil:
		return s.input.letter()
	case s.job != nil:
		return s.job.AsRead()
	}
	return letter.Letter{Raw: record.Raw{Offset: letter.NoOffset}, Partition: t.ID.Partition}
}

// deadLetter returns what the step was given, and its entry.
func (t *Task) deadLetter() letter.Letter {
	switch s := &t.step; {
	case s.job != nil:
		return s.job.Letter()
	case s.resent != nil:
		return *s.resent
	}
	in := t.step.input
	l := in.letter()
	l.Step = in.topic.Entry().String()
	if in.change != nil {
		l.Raw = *l.WithHeader(changeHeader, in.change)
	}
	return l
}

func describe(l *letter.Letter) string {
	if entry := plan.ParseEntry(l.Step); l.Offset == letter.NoOffset {
		return fmt.Sprintf("the %s of %q with the key %.100q, in partition %d", entry.Kind, entry.Name, l.Key, l.Partition)
	}
	return fmt.Sprintf("the record in %s, partition %d, offset %d", l.Topic, l.Partition, l.Offset)
}

// AsRead returns the step's record as it was read, in memory of its own.
func (op *Op) AsRead() letter.Letter {
	l := op.task.asRead()
	return letter.Letter{Raw: *cloneRaw(&l.Raw), Topic: l.Topic, Partition: l.Partition, Index: l.Index}
}

// Late sends the step's record to the late topic, once however many of the
// records made from it are late.
func (op *Op) Late() {
	t := op.task
	if t.env.Graph.Late == nil {
		panic(Mistake(op.node.Label + " reports a late record, but nothing in the topology uses event time: list processor.ReportsLate among its resources"))
	}
	if t.step.reportedLate && t.step.ofRecord() && t.step.timers == nil {
		return
	}
	t.step.reportedLate = true
	op.Count(Late, "")
	read := t.asRead()
	t.post(t.env.Graph.Late, &letter.Letter{
		Raw: read.Raw, Topic: read.Topic, Partition: read.Partition,
		Reason: fmt.Sprintf("late for %s: event time %d, watermark %d", op.node.Label, t.step.time, op.RecordWatermark()),
	})
}

// postDead writes a dead letter that can be resent.
func (t *Task) postDead(l *letter.Letter, cause error) {
	g, entry := t.env.Graph, plan.ParseEntry(l.Step)
	l.Reason, l.Writer, l.Action = cause.Error(), g.App.Writer(), ""
	l.Task = t.ID.Partition
	if elsewhere, ok := errors.AsType[elsewhereError](cause); ok {
		l.Task = elsewhere.home
	}
	if entry.Kind != plan.InputEntry {
		l.Encoding = g.Entrance(entry).Encoding()
	}
	t.post(g.DeadLetters, l)
}

func (t *Task) post(topic *plan.Topic, l *letter.Letter) {
	raw := l.Record(topic.MaxRecordBytes)
	t.work.out.add(topic, t.ID.Partition%topic.Partitions, &raw)
}
