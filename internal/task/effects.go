package task

import (
	"github.com/weirstream/weir/internal/task/combine"
	"github.com/weirstream/weir/internal/wire/record"
)

// A step that fails before it has had an effect needs no rollback. No operator reports
// its effects, as one that forgot would keep a failed record's work. Each way to keep
// something counts them itself: the stores, Op's methods, a Buffer, and Process. Only
// the last two come with a flush, without which records cannot be kept in memory.

// A Buffer holds a value for each key until the next flush.
type Buffer[V any] struct {
	effects *int
	values  *combine.Map[V]
}

// NewMap returns one that keeps no more memory than its task may.
func NewMap[V any](op *Op) *combine.Map[V] {
	m := combine.New[V]()
	m.Borrows = &op.task.room.borrowed
	return m
}

// NewBuffer returns a buffer whose keys are given to flush in the order first seen.
func NewBuffer[V any](op *Op, flush func(key []byte, value *V)) Buffer[V] {
	values := NewMap[V](op)
	op.onFlush = append(op.onFlush, func() {
		for key, value := range values.Drain() {
			flush(key, value)
		}
	})
	return Buffer[V]{&op.task.step.effects, values}
}

// Find is combine.Map's.
func (b Buffer[V]) Find(key []byte) (value *V, added int) {
	*b.effects++
	return b.values.Find(key)
}

// Hooks let a processor keep things in variables of its own.
type Hooks struct{ op *Op }

// OnFlush adds a hook that emits or stores what is in those variables. Until it has
// run, the operator's outgoing watermark stands still.
func (h Hooks) OnFlush(flush func() error) {
	h.op.onFlush = append(h.op.onFlush, func() { h.op.Fail(flush()) })
}

// OnClose adds a hook that runs when the operator is closed, as it is by a rollback.
func (h Hooks) OnClose(hook func()) { h.op.onClose = append(h.op.onClose, hook) }

// Record is processor.Record, which this package cannot import.
type Record[K, V any] = struct {
	Key                K
	Value              V
	Time               int64
	Headers            []record.Header
	NullKey, NullValue bool
}

// Process opens an operator whose variables the task cannot see, and returns its
// handler. Every record that reaches it counts as an effect.
func Process[K, V any, R ~Record[K, V]](op *Op, open func(Hooks) (func(R) error, error)) (func(R), error) {
	handle, err := open(Hooks{op})
	if handle == nil && err == nil {
		panic(Mistake("its open function returned no handler"))
	}
	if op.node.Defers() {
		handle = refusingDeferredChanges(op, handle)
	}
	step, lent := &op.task.step, &op.task.work.stores.Lent
	return func(r R) {
		op.In++
		if step.failure != nil {
			return
		}
		step.effects++
		outerTime, outerLent := step.time, *lent
		step.time, *lent = Record[K, V](r).Time, 0
		op.Fail(handle(r))
		step.time, *lent = outerTime, outerLent
	}, err
}
