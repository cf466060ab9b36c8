package codec

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"

	"github.com/weirstream/weir/codec/internal/flatjson"
	"github.com/weirstream/weir/internal/value"
)

// MaxJSONDepth is how deeply the arrays and objects of a [JSON] value may nest.
const MaxJSONDepth = 256

var (
	errJSONEncoding = errors.New("the JSON is not valid UTF-8")
	errJSONText     = errors.New("a string is not valid UTF-8, and JSON would change it: use []byte, or strings.ToValidUTF8")
	errJSONTooDeep  = fmt.Errorf("the JSON nests more than %d deep", MaxJSONDepth)
	errJSONTrailing = errors.New("the JSON value is followed by more text")
)

// JSON returns a codec that follows the rules and struct tags of encoding/json,
// except that it writes <, > and & as they are, and refuses input that is not
// UTF-8 or nests deeper than [MaxJSONDepth]. Map keys are written in order.
//
// It also refuses what encoding/json would change: to write a string that is not UTF-8,
// and to read into an interface an integer that a float64 cannot hold.
func JSON[T any]() Codec[T] {
	c := &jsonCodec[T]{scratch: sync.Pool{New: func() any {
		s := new(scratch[T])
		s.flat = flatjson.Bind(&s.value)
		return s
	}}}
	c.mayRound = c.Encoding().MayLose()
	return c
}

type jsonCodec[T any] struct {
	scratch  sync.Pool
	mayRound bool // T may have an interface
}

// replacement is what is written for a byte that is not UTF-8.
var replacement = []byte(`\ufffd`)

// The parsers take pointers, and one to a local variable would cost an allocation for
// each record. A scratch value is zero between uses.
type scratch[T any] struct {
	value T
	flat  *flatjson.Decoder // nil unless T is flat
}

func (c *jsonCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	held := c.borrow()
	held.value = v
	out, err := json.Append(dst, &held.value, json.SortMapKeys)
	c.release(held)
	switch {
	case err != nil:
		return dst, err
	case tooDeep(out[len(dst):]): // it could not be read back
		return dst, errJSONTooDeep
	case bytes.Contains(out[len(dst):], replacement) && value.HasInvalidText(v):
		return dst, errJSONText
	}
	return out, nil
}

func (c *jsonCodec[T]) Decode(src []byte) (v T, err error) {
	if !utf8.Valid(src) {
		return v, errJSONEncoding
	}
	held := c.borrow()
	if held.flat == nil || !held.flat.Decode(src) {
		held.value = v
		err = parse(src, &held.value)
	}
	if err == nil && c.mayRound && hasDigits(src, inexactDigits) {
		err = refuseRounding[T](src)
	}
	if err == nil {
		v = held.value
	}
	c.release(held)
	return v, err
}

func parse[T any](src []byte, into *T) error {
	switch {
	case tooDeep(src):
		return errJSONTooDeep
	case hasDigits(src, wrappingDigits):
		return stdjson.Unmarshal(src, into)
	}
	rest, err := json.Parse(src, into, 0)
	if err == nil && len(rest) > 0 {
		return errJSONTrailing
	}
	return err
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

// The fast parser lets some integers of this length wrap around, where encoding/json
// reports the overflow.
const wrappingDigits = 20

// hasDigits finds a run of digits that is at least so long.
func hasDigits(text []byte, long int) bool {
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && text[i]-'0' < 10 }
	for probe := long - 1; probe < len(text); probe += long {
		if !isDigit(probe) {
			continue
		}
		from, to := probe, probe+1
		for isDigit(from - 1) {
			from--
		}
		for to-from < long && isDigit(to) {
			to++
		}
		if to-from >= long {
			return true
		}
	}
	return false
}

// tooDeep guards the recursive parser. Most texts are cleared by their length
// or by counting their brackets, without a look at their structure.
func tooDeep(text []byte) bool {
	if len(text) <= MaxJSONDepth || bytes.Count(text, []byte{'['})+bytes.Count(text, []byte{'{'}) <= MaxJSONDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxJSONDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MaxJSONDepth
}
