package relation

import (
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// OptionalOf is the codec of a processor.Optional. It writes 0 for nothing, and else 1 and the value.
func OptionalOf[O ~optional[V], V any](values codec.Codec[V]) codec.Codec[O] {
	return encoding.Attach(encoding.Compose("optional", encoding.Of(values)), codec.Func(func(dst []byte, o O) ([]byte, error) {
		if v := optional[V](o); v.Present {
			return values.Append(append(dst, 1), v.Value)
		}
		return append(dst, 0), nil
	}, func(src []byte) (_ O, err error) {
		var v optional[V]
		if len(src) == 0 || src[0] > 1 {
			return O(v), errNotOptional
		}
		if v.Present = src[0] == 1; v.Present {
			v.Value, err = values.Decode(src[1:])
		}
		return O(v), err
	}))
}

type optional[V any] = struct {
	Value   V
	Present bool
}

var errNotOptional = errors.New("the bytes do not begin with 0 or 1: were they written with another codec?")
