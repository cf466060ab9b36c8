package task

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Op is one node as it runs in one task. The node's Open fills in the hooks.
type Op struct {
	// Handler is the typed function that takes the node's records. Only the
	// processor package, which knows the types, reads it.
	Handler any
	// Source is set by a node that reads a topic.
	Source Source
	// Hold maps the incoming watermark to the oldest time that the operator may
	// still emit.
	Hold func(watermark int64) int64
	// Background is set by an operator with work outside the task. After a
	// rollback, Open finds it as it was left.
	Background Background
	// FlushesToStore says that the operator's flush emits nothing, so it holds no watermark back.
	FlushesToStore bool
	// In and Out count records since the last undo point.
	In, Out int64

	task             *Task
	node             *plan.Node
	time             opTime
	onFlush, onClose []func()
	downstream       []Background // those that its records reach
	turns            uint64
	keyWatermark     int64  // how far the timers of the record's key have fired early
	carried          []byte // Carry's memory
	entries          map[plan.Entry]func(*letter.Letter)
}

// A Source turns a topic's records into typed ones.
type Source struct {
	// Decode keeps the typed record for Emit, and returns its event time.
	Decode func(*record.Raw) (int64, error)
	Emit   func()
	// Forget, if set, lets go of the typed record.
	Forget func()
	// Spell returns the key that was last decoded, as the topic's plan.Home spells it.
	Spell func(asRead []byte) ([]byte, error)
	// Lag is how far the watermark stays behind the highest event time.
	Lag int64
	// SetsWatermark means that only Op.Advance moves the watermark.
	SetsWatermark bool
	// SetsTime means that the app reads event times, even if it has no timers.
	SetsTime bool
}

// A MessageID says where a task read a record.
type MessageID struct {
	Topic     string
	Partition int32
	Offset    int64
	Index     int
}

// Node returns the node that the operator runs.
func (op *Op) Node() *plan.Node { return op.node }

// Child returns a child's operator, which is already open.
func (op *Op) Child(node *plan.Node) *Op { return op.task.operators.byNode[node] }

// Partition returns the task's number.
func (op *Op) Partition() int32 { return op.task.ID.Partition }

// Policy returns the instance's policy.
func (op *Op) Policy() *Policy { return &op.task.env.Policy }

// Now returns the wall clock in milliseconds.
func (op *Op) Now() int64 { return op.task.clock.now }

// Host returns what runs goroutines for the operator.
func (op *Op) Host() host.Host { return op.task.env.Host }

// Wake asks for the task to be run. Any goroutine may call it.
func (op *Op) Wake() { op.task.wake() }

// Fail fails the step, unless err is nil.
func (op *Op) Fail(err error) {
	if err != nil {
		op.task.step.fail(fmt.Errorf("%s: %w", cmp.Or(op.node.PartOf, op.node).Label, err))
	}
}

// Failed reports whether the step has failed.
func (op *Op) Failed() bool { return op.task.step.failure != nil }

// MessageID returns the ID of the record being handled, if there is one. That of a letter
// is the one that it first had.
func (op *Op) MessageID() (MessageID, bool) {
	s := &op.task.step
	if l := s.resent; l != nil {
		return MessageID{l.Topic, l.Partition, l.Offset, l.Index}, l.Offset != letter.NoOffset
	}
	if in := s.input; in != nil {
		return in.id(), true
	}
	if s.ofRecord() {
		l := &s.paused.read
		return MessageID{l.Topic, l.Partition, l.Offset, l.Index}, true
	}
	return MessageID{}, false
}

// Input returns where the task has read the step's record, which for a letter is a topic
// of the app's own, and its size. The step must have one.
func (op *Op) Input() (topic *plan.Topic, offset int64, size int) {
	in := op.task.step.input
	return in.topic, in.position.Offset, in.head.Size()
}

// CallIndex returns an index of its own for each call that one record leads to, given
// that of the record or the call that the step is for. Only the first keeps it.
func (op *Op) CallIndex(index int) int {
	s := &op.task.step
	s.calls++
	noJob := s.job == nil || s.ofRecord()
	if s.calls == 1 && noJob {
		return index
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, index, s.calls, noJob)
	return int(uint(hash.Sum64()) >> 1)
}

// App returns the app that the task is part of.
func (op *Op) App() plan.App { return op.task.env.Graph.App }

// Turn counts its own calls, from the task's number. A rollback does not reset it,
// or a run of bad records would have all the good ones dealt to one task.
func (op *Op) Turn() uint64 {
	op.turns++
	return op.turns + uint64(op.Partition())
}

// Count counts an event. The count is undone with the step.
func (op *Op) Count(kind EventKind, reason string) { op.CountMany(kind, reason, 1) }

// CountMany is Count for several at once.
func (op *Op) CountMany(kind EventKind, reason string, n int64) {
	op.task.step.effects++
	op.task.work.tally.events[Event{Kind: kind, Step: op.node.Label, Reason: reason}] += n
}

// Reserve tells the task of memory that the operator holds until its next flush.
func (op *Op) Reserve(bytes int) {
	op.task.work.out.reserved += int64(bytes)
	op.task.work.stores.Meter.Charge(int64(bytes))
}

// ReserveAbout is Reserve for a guess, which must not make a step fail.
func (op *Op) ReserveAbout(bytes int) {
	op.task.work.out.reserved += int64(bytes)
	op.task.step.guessed += int64(bytes)
}

// ReserveLikeInput is ReserveAbout for a value of which nothing is known but the record that it came of.
func (op *Op) ReserveLikeInput() {
	if in := op.task.step.input; in != nil && in.head != nil {
		op.ReserveAbout(len(in.head.Value))
	}
}

// BufferBytes returns the task's share of the memory for records on their way.
func (op *Op) BufferBytes() int64 { return op.task.env.BufferBytes.Load() }

// Store returns a store that the node has declared.
func (op *Op) Store(name string) *state.Store {
	named := func(s *plan.Store) bool { return s.Name == name }
	if !slices.ContainsFunc(op.node.Stores, named) && !slices.ContainsFunc(op.node.Globals, named) {
		panic(Mistake(fmt.Sprintf("%q is opened but not declared: list it among the resources that the processor uses", name)))
	}
	return op.task.work.stores.named(name)
}
