// Package raw is the format whose record is the bytes of one column.
package raw

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

// Options are the format's.
type Options struct {
	// Charset is nil for UTF-8.
	Charset      encoding.Encoding
	LittleEndian bool
}

var sizes = map[types.Kind]int{types.Boolean: 1, types.TinyInt: 1, types.SmallInt: 2, types.Int: 4, types.BigInt: 8, types.Float: 4, types.Double: 8}

// Holds reports whether the format can have a column of a type.
func Holds(t *types.Type) bool { return t.IsText() || t.IsBytes() || sizes[t.Kind] > 0 }

// Of returns the format of a column that it holds.
func (o Options) Of(column types.Field) format.Plain {
	return rawFormat{Options: o, Field: column, size: sizes[column.Type.Kind]}
}

type rawFormat struct {
	Options
	types.Field
	size   int
	unused bool
}

func (rawFormat) CanWrite() error                  { return nil }
func (f rawFormat) NewWriter(string) format.Writer { return f }

func (f rawFormat) NewReader(paths []format.Path) format.Reader {
	f.unused = len(paths) == 0
	return f
}

func (f rawFormat) Read(src []byte, into []types.Value) (err error) {
	switch {
	case f.unused:
	case f.size > 0:
		into[0], err = f.number(src)
	case f.Type.IsText():
		into[0], err = f.text(types.Borrow(src))
	default:
		into[0] = types.Value{S: types.Borrow(src)}
	}
	if err != nil {
		return format.InField(f.Name, format.Misfit(f.Type, string(src), err))
	}
	return nil
}

// shift returns where in a number one of its bytes is.
func (f rawFormat) shift(i int) int {
	if f.LittleEndian {
		return 8 * i
	}
	return 8 * (f.size - 1 - i)
}

func (f rawFormat) number(src []byte) (types.Value, error) {
	if len(src) != f.size {
		return types.Null, fmt.Errorf("it has %d bytes, and not %d: if it is text, declare a STRING", len(src), f.size)
	}
	var bits uint64
	for i, b := range src {
		bits |= uint64(b) << f.shift(i)
	}
	switch f.Type.Kind {
	case types.Boolean:
		if bits > 1 {
			return types.Null, errNotBit
		}
		return types.BoolValue(bits == 1), nil
	case types.Float:
		return types.FloatValue(float64(math.Float32frombits(uint32(bits)))), nil
	case types.Double:
		return types.FloatValue(math.Float64frombits(bits)), nil
	default:
		unused := 64 - 8*f.size
		return types.Value{N: int64(bits) << unused >> unused}, nil
	}
}

var (
	errNotBit     = errors.New("its byte is neither 0 nor 1")
	errNotCharset = errors.New("it is not text in the format's 'charset'")
)

func (f rawFormat) text(src string) (types.Value, error) {
	if f.Charset == nil {
		if !utf8.ValidString(src) {
			return types.Null, fmt.Errorf("%w: set the format's 'charset', or declare BYTES", scan.ErrNotText)
		}
		return types.Value{S: src}, nil
	}
	text, err := f.Charset.NewDecoder().String(src)
	if err == nil && strings.ContainsRune(text, utf8.RuneError) { // which may stand for bytes that mean nothing
		if back, _ := f.Charset.NewEncoder().String(text); back != src {
			err = errNotCharset
		}
	}
	return types.Value{S: text}, err
}

func (f rawFormat) Append(dst []byte, row []types.Value) ([]byte, error) {
	v := row[0]
	if dst == nil {
		dst = []byte{}
	}
	switch {
	case v.Null:
		return nil, nil
	case f.Type.Kind == types.Float:
		v.N = int64(math.Float32bits(float32(v.Float())))
	case f.Type.IsText() && f.Charset != nil:
		encoded, err := f.Charset.NewEncoder().String(v.S)
		if err != nil {
			return dst, format.InField(f.Name, fmt.Errorf("%.60q has a character that the format's 'charset' lacks", v.S))
		}
		v.S = encoded
	}
	for i := range f.size {
		dst = append(dst, byte(v.N>>f.shift(i)))
	}
	return append(dst, v.S...), nil
}
