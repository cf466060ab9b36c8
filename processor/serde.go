package processor

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// serde turns records into bytes and back.
type serde[K, V any] struct {
	keys   codec.Codec[K]
	values codec.Codec[V]
}

func (s serde[K, V]) check(t *Topology, what, name string) {
	if s.keys == nil || s.values == nil {
		t.graph().Refuse("%s %q needs a codec for its keys and one for its values", what, name)
	}
}

func (s serde[K, V]) decode(raw *record.Raw, r *Record[K, V]) (err error) {
	*r = Record[K, V]{Time: raw.Time, Headers: record.CloneHeaders(raw.Headers), NullKey: raw.Key == nil, NullValue: raw.Value == nil}
	if !r.NullKey {
		if r.Key, err = s.keys.Decode(raw.Key); err != nil {
			return fmt.Errorf("decoding the key: %w", err)
		}
	}
	if !r.NullValue {
		if r.Value, err = s.values.Decode(raw.Value); err != nil {
			return fmt.Errorf("decoding the value: %w", err)
		}
	}
	return nil
}

// tryEncode returns a record in memory of its own, or nil.
func (s serde[K, V]) tryEncode(r *Record[K, V]) *record.Raw {
	raw := &record.Raw{Time: r.Time, Headers: r.Headers}
	var keyErr, valueErr error
	if !r.NullKey {
		raw.Key, keyErr = s.keys.Append([]byte{}, r.Key)
	}
	if !r.NullValue {
		raw.Value, valueErr = s.values.Append([]byte{}, r.Value)
	}
	if keyErr != nil || valueErr != nil {
		return nil
	}
	return raw
}

// An encoder reuses its memory, so each result is valid until the next.
type encoder[K, V any] struct {
	serde[K, V]
	op         *task.Op
	key, value []byte
	raw        record.Raw
}

// encode returns nil if it has failed the step.
func (e *encoder[K, V]) encode(r *Record[K, V]) *record.Raw {
	if e.op.Failed() {
		return nil
	}
	e.raw = record.Raw{Time: r.Time, Headers: r.Headers}
	if !r.NullKey {
		e.raw.Key = appendOrFail(e.op, &e.key, e.keys, r.Key)
	}
	if !r.NullValue {
		e.raw.Value = appendOrFail(e.op, &e.value, e.values, r.Value)
	}
	if e.op.Failed() {
		return nil
	}
	if len(e.raw.Value) > record.Large {
		raw := e.raw
		e.raw, e.value = record.Raw{}, nil
		return &raw
	}
	return &e.raw
}

// appendOrFail encodes into a reused buffer. The result is never nil, which would
// make an empty value null.
func appendOrFail[T any](op *task.Op, buffer *[]byte, c codec.Codec[T], v T) []byte {
	encoded, err := c.Append((*buffer)[:0], v)
	if err != nil {
		op.Fail(fmt.Errorf("encoding: %w", err))
	}
	if encoded == nil {
		encoded = []byte{}
	}
	*buffer = encoded
	return encoded
}

var errNotFlag = errors.New("the bytes do not begin with 0 or 1: were they written with another codec?")

var flag = codec.Func(func(dst []byte, set bool) ([]byte, error) {
	if set {
		return append(dst, 1), nil
	}
	return append(dst, 0), nil
}, func(src []byte) (bool, error) {
	if len(src) != 1 || src[0] > 1 {
		return false, errNotFlag
	}
	return src[0] == 1, nil
})
