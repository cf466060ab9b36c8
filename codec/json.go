package codec

import (
	"encoding/json"
	"errors"
	"reflect"
	"sync"
	"unicode/utf8"

	"github.com/weirstream/weir/codec/internal/fastjson"
	"github.com/weirstream/weir/codec/internal/oldjson"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// MaxJSONDepth is how deeply the arrays and objects of a [JSON] value may nest.
const MaxJSONDepth = fastjson.MaxDepth

var errJSONEncoding = errors.New("the JSON is not valid UTF-8")

// JSON returns a codec that writes the bytes that json.Marshal gives for a pointer to the
// value, and reads what json.Unmarshal does. It also reads a time.Duration from a string,
// such as "1.5s".
//
// It refuses to nest deeper than [MaxJSONDepth], and refuses what encoding/json would
// change: text that is not UTF-8, half of a surrogate pair, and an integer that is read
// into an interface and does not fit a float64.
func JSON[T any]() Codec[T] {
	return &jsonCodec[T]{jsonType: newJSONType(reflect.TypeFor[T]()), scratch: sync.Pool{New: func() any {
		s := new(scratch[T])
		s.reflected = reflect.ValueOf(&s.value).Elem()
		return s
	}}}
}

type jsonCodec[T any] struct {
	*jsonType
	scratch sync.Pool
}

// Reflection needs a pointer, and one to a local variable would cost an allocation for
// each record. A scratch value is zero between uses.
type scratch[T any] struct {
	value     T
	reflected reflect.Value
}

func (c *jsonCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	held := c.borrow()
	held.value = v
	out, err := c.append(dst, held.reflected)
	c.release(held)
	return out, err
}

func (c *jsonCodec[T]) Decode(src []byte) (v T, err error) {
	held := c.borrow()
	err = c.decode(src, held.reflected)
	if err == nil {
		v = held.value
	}
	c.release(held)
	return v, err
}

func (c *jsonCodec[T]) borrow() *scratch[T] {
	held, _ := c.scratch.Get().(*scratch[T])
	return held
}

func (c *jsonCodec[T]) release(held *scratch[T]) {
	var zero T
	held.value = zero
	c.scratch.Put(held)
}

// A jsonType is all of the codec that is not generic, so that it can be tested on types
// that are made at run time. Its methods take addressable values.
type jsonType struct {
	typ      reflect.Type
	plan     *fastjson.Plan
	old      oldjson.Spelling
	dialect  jsonDialect
	mayRound bool // the type may have an interface
}

func newJSONType(t reflect.Type) *jsonType {
	return &jsonType{typ: t, plan: fastjson.For(t), old: oldjson.Of(t), mayRound: encoding.JSON(t).MayLose()}
}

func (j *jsonType) name() encoding.Name {
	name := encoding.JSON(j.typ)
	if j.old.Differs {
		name.Dialects = &j.dialect
	}
	return name
}

func (j *jsonType) append(dst []byte, v reflect.Value) ([]byte, error) {
	out, err := j.plan.Append(dst, v) // in any dialect, since this has the guards
	if err != nil {
		return dst, inStandardWords(err, v)
	}
	switch dialect := j.dialect.current(); dialect {
	case standardJSON:
		return out, nil
	case releasedJSON:
		return oldjson.Append(out[:len(dst)], v)
	default:
		return dst, unknownDialect(dialect)
	}
}

// inStandardWords prefers the error of encoding/json, which callers may know by its type.
func inStandardWords(err error, v reflect.Value) error {
	if errors.Is(err, fastjson.ErrTooDeep) { // encoding/json could overflow the stack
		return err
	}
	if _, standard := json.Marshal(v.Addr().Interface()); standard != nil {
		return standard
	}
	return err
}

// decode fills a zero value.
func (j *jsonType) decode(src []byte, v reflect.Value) error {
	switch {
	case !utf8.Valid(src):
		return errJSONEncoding
	case fastjson.TooDeep(src):
		return fastjson.ErrTooDeep
	}
	// The fast reader declines a lone surrogate, wherever it is.
	if j.old.MayBeOverlooked(src) || !j.plan.Read(src, v) {
		v.SetZero()
		if err := j.unmarshal(src, v); err != nil {
			return err
		}
		if err := j.refuseLoneSurrogates(src, v); err != nil {
			return err
		}
	}
	if j.mayRound && hasDigits(src, inexactDigits) {
		return j.refuseRounding(src)
	}
	return nil
}

func (j *jsonType) unmarshal(src []byte, v reflect.Value) error {
	verdict := json.Unmarshal(src, v.Addr().Interface())
	return j.old.Reread(src, v, verdict, false)
}
