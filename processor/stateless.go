package processor

import (
	"errors"
	"strconv"

	"github.com/weirstream/weir/internal/task"
)

// Why the built-in operators ignore a record.
const (
	reasonNullKey   = "null key"
	reasonNullValue = "null value"
	reasonNoMatch   = "no match"
)

// Filter keeps the records that match, and all tombstones.
func (s Stream[K, V]) Filter(keep func(K, V) bool) Stream[K, V] {
	kept := transform(s, "filter", s.placement, func(op *task.Op, next Emit[K, V]) Emit[K, V] {
		return func(r Record[K, V]) {
			op.In++
			if r.NullValue || keep(r.Key, r.Value) {
				op.Out++
				next(r)
			}
		}
	})
	kept.node.Drops = true
	return kept
}

// Branch gives each record to the first case that matches it. It returns a stream
// for each case and one more for the rest. Tombstones go to all of them.
func (s Stream[K, V]) Branch(cases ...func(K, V) bool) []Stream[K, V] {
	split := transform(s, "branch", s.placement, func(op *task.Op, _ Emit[K, V]) Emit[K, V] {
		outputs := make([]Emit[K, V], len(cases)+1)
		for i := range outputs {
			outputs[i] = downstream[K, V](op, strconv.Itoa(i))
		}
		cloneKey := cloner[K](op, nil)
		return func(r Record[K, V]) {
			op.In++
			op.Out++
			for i, next := range outputs {
				if r.NullValue {
					next(ownTombstone(r, cloneKey))
				} else if i == len(cases) || cases[i](r.Key, r.Value) {
					next(r)
					return
				}
			}
		}
	})
	split.node.Drops = true
	branches := make([]Stream[K, V], len(cases)+1)
	for i := range branches {
		branches[i] = split
		branches[i].output = strconv.Itoa(i)
	}
	return branches
}

// MapValues changes each value, and keeps the key and so the partitioning.
func MapValues[K, V, V2 any](s Stream[K, V], f func(K, V) (V2, error)) Stream[K, V2] {
	return transform(s, "map-values", s.placement, func(op *task.Op, next Emit[K, V2]) Emit[K, V] {
		return func(r Record[K, V]) {
			op.In++
			if r.NullValue {
				op.Out++
				next(Tombstone[V2](r))
			} else if value, err := f(r.Key, r.Value); err != nil {
				op.Fail(err)
			} else {
				op.Out++
				next(WithValue(r, value))
			}
		}
	})
}

// Map changes each key and value.
func Map[K, V, K2, V2 any](s Stream[K, V], f func(K, V) (K2, V2, error)) Stream[K2, V2] {
	return flatMap(s, "map", func(key K, value V, emit func(K2, V2)) error {
		newKey, newValue, err := f(key, value)
		if err == nil {
			emit(newKey, newValue)
		}
		return err
	})
}

// KeyBy gives each record a new key.
func KeyBy[K, V, K2 any](s Stream[K, V], key func(K, V) K2) Stream[K2, V] {
	return flatMap(s, "key-by", func(old K, value V, emit func(K2, V)) error {
		emit(key(old, value), value)
		return nil
	})
}

// FlatMap turns each record into any number, which keep its time and headers.
func FlatMap[K, V, K2, V2 any](s Stream[K, V], f func(key K, value V, emit func(K2, V2)) error) Stream[K2, V2] {
	out := flatMap(s, "flat-map", f)
	out.node.Expands = true
	return out
}

func flatMap[K, V, K2, V2 any](s Stream[K, V], label string, f func(K, V, func(K2, V2)) error) Stream[K2, V2] {
	out := transform(s, label, scattered, func(op *task.Op, next Emit[K2, V2]) Emit[K, V] {
		var (
			time    int64
			headers []Header
		)
		emit := func(key K2, value V2) {
			op.Out++
			next(Record[K2, V2]{Key: key, Value: value, Time: time, Headers: headers})
		}
		return func(r Record[K, V]) {
			op.In++
			if r.NullValue {
				dropTombstone(op)
				return
			}
			time, headers = r.Time, r.Headers
			op.Fail(f(r.Key, r.Value, emit))
		}
	})
	out.node.Rekeys = true
	return out
}

var errLostTombstone = errors.New("a tombstone cannot pass this step, so the table after it would keep the deleted row: " +
	"make the table before the key is changed, or use Process, which sees tombstones")

// dropTombstone is for an operator that has nothing to make of one.
func dropTombstone(op *task.Op) {
	if op.Node().FeedsTable {
		op.Fail(errLostTombstone)
	} else {
		op.Count(task.Ignored, reasonNullValue)
	}
}
