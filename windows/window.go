package windows

import (
	"iter"

	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A Window is the records of one evaluation. They are read from the store as they
// are asked for, which can only be during the call.
type Window[K, V any] struct {
	// Start and End bound the records' times, on the window's own clock: (Start, End].
	// Where a count sets a bound, it is as tight as it can be.
	Start, End int64
	// Time is the event time of what is emitted, and is never late downstream. It is
	// End or, on the wall clock, the latest event time so far.
	Time int64
	// Number counts the task's evaluations, from 1.
	Number int64
	// Len is how many records there are. It is never zero.
	Len int
	// First and Last say where the first and the last record were read. That of a
	// record which a timer emitted is the zero ID.
	First, Last processor.MessageID

	entries        *kstore.Store[position, entry[K, V]]
	held, previous interval
}

// All yields the records, in order of time and then of arrival.
func (w *Window[K, V]) All() iter.Seq[processor.Record[K, V]] {
	return w.between(w.held.From, w.held.To)
}

// New yields those that were not in the previous evaluation.
func (w *Window[K, V]) New() iter.Seq[processor.Record[K, V]] {
	if w.held.From.before(w.previous.To) {
		return w.between(w.previous.To, w.held.To)
	}
	return w.All()
}

// Expired yields those of the previous evaluation that are not in this one.
// A batch has none.
func (w *Window[K, V]) Expired() iter.Seq[processor.Record[K, V]] {
	if w.held.From.before(w.previous.To) {
		return w.between(w.previous.From, w.held.From)
	}
	return w.between(w.previous.From, w.previous.To)
}

func (w *Window[K, V]) between(from, to position) iter.Seq[processor.Record[K, V]] {
	return func(yield func(processor.Record[K, V]) bool) {
		cloneKey, cloneValue := value.Cloner[K](), value.Cloner[V]()
		for _, e := range w.entries.Range(from, to) {
			if cloneKey != nil {
				e.Key = cloneKey(e.Key)
			}
			if cloneValue != nil {
				e.Value = cloneValue(e.Value)
			}
			e.Headers = record.CloneHeaders(e.Headers)
			if !yield(e.Record) {
				return
			}
		}
	}
}

// An Evaluator is opened for each task, as a processor is, and returns the function
// that is given each window. What it emits has the window's Time.
//
// If that function fails, what it did is undone and the error policy applies. The
// dead letter names the first and the last record, and later windows still come. The
// records are kept until the letter is resent, which evaluates them again, or discarded.
type Evaluator[K, V, K2, V2 any] = func(c *processor.Context, emit func(K2, V2)) (func(*Window[K, V]) error, error)

// Each is the [Evaluator] for a function that needs no state of its own.
func Each[K, V, K2, V2 any](evaluate func(w *Window[K, V], emit func(K2, V2)) error) Evaluator[K, V, K2, V2] {
	return func(_ *processor.Context, emit func(K2, V2)) (func(*Window[K, V]) error, error) {
		return func(w *Window[K, V]) error { return evaluate(w, emit) }, nil
	}
}

func openEvaluator[K, V, K2, V2 any](c *processor.Context, open Evaluator[K, V, K2, V2], emit processor.Emit[K2, V2]) (func(*Window[K, V]) error, error) {
	var time int64
	evaluate, err := open(c, func(key K2, value V2) { emit(processor.Record[K2, V2]{Key: key, Value: value, Time: time}) })
	return func(w *Window[K, V]) error {
		time = w.Time
		return evaluate(w)
	}, err
}
