package processor

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// emitter returns one of a processor's outputs. The codecs, which may be nil, are for the
// dead letter of a result that fails alone, such as one that a timer emits.
func emitter[K, V any](op *task.Op, output string, codecs *task.ResultCodecs[K, V]) Emit[K, V] {
	next, inLetters := downstream[K, V](op, output), serde[K, V]{exactJSON[K]{}, exactJSON[V]{}}
	if codecs != nil {
		inLetters = serde[K, V]{codecs.Keys, codecs.Values}
	}
	passResult := func(r Record[K, V]) {
		op.PassResult(output, func() { next(r) }, func() *record.Raw { return inLetters.tryEncode(&r) })
	}
	separate := codecs != nil && codecs.OfRecords
	emit := func(r Record[K, V]) {
		op.Out++
		if op.Hold == nil && !separate && !op.Firing() {
			next(r)
			return
		}
		origin := op.BeginEmit()
		if separate || op.Firing() {
			passResult(r)
		} else {
			next(r)
		}
		op.EndEmit(origin)
	}
	op.OnResult(output, func(l *letter.Letter) {
		var r Record[K, V]
		op.Fail(inLetters.decode(&l.Raw, &r))
		if !op.Failed() {
			emit(r)
		}
	})
	return emit
}

// exactJSON is the codec of a value that has none. It refuses one that would not come
// back the same.
type exactJSON[T any] struct{}

func (c exactJSON[T]) Append(dst []byte, v T) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return dst, err
	}
	back, err := c.Decode(text)
	if err != nil || !reflect.DeepEqual(back, v) {
		return dst, errors.New("JSON cannot hold the value")
	}
	return append(dst, text...), nil
}

func (exactJSON[T]) Decode(src []byte) (v T, err error) {
	err = json.Unmarshal(src, &v)
	return v, err
}
