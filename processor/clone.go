package processor

import (
	"reflect"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/task"
)

// cloner returns a function that copies values through their codec, or nil if
// assigning does as well. A merge may change its first argument, so an aggregate
// must not share that with the operators before or after it.
func cloner[V any](op *task.Op, values codec.Codec[V]) func(V) V {
	if !sharesMemory(reflect.TypeFor[V]()) {
		return nil
	}
	var buffer []byte
	return func(v V) V {
		clone, err := values.Decode(appendOrFail(op, &buffer, values, v))
		op.Fail(err)
		return clone
	}
}

// sharesMemory reports whether a copy of a value can be changed through the original.
func sharesMemory(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if sharesMemory(field.Type) {
				return true
			}
		}
		return false
	case reflect.Array:
		return sharesMemory(t.Elem())
	default:
		return t.Kind() > reflect.Complex128 && t.Kind() != reflect.String
	}
}
