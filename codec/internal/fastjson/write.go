package fastjson

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/value"
)

// ErrInvalidText refuses text that encoding/json would change, or write so that it is no JSON.
var ErrInvalidText = errors.New("a string is not valid UTF-8, and JSON would change it: use []byte, or strings.ToValidUTF8")

// Append adds what json.Marshal gives for a pointer to v, which is addressable. It fails
// where that does, if in other words, and with [ErrInvalidText] or [ErrTooDeep].
func (p *Plan) Append(dst []byte, v reflect.Value) ([]byte, error) {
	out, err := p.write(dst, v, 0)
	switch {
	case err != nil:
		return dst, err
	case TooDeep(out[len(dst):]): // with the parts that others wrote
		return dst, ErrTooDeep
	}
	return out, nil
}

// write keeps v addressable just where encoding/json does, since that decides whether a
// pointer's marshaler runs. The depth counts the arrays and objects around v.
func (p *Plan) write(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	switch p.form {
	case boolean:
		return strconv.AppendBool(dst, v.Bool()), nil
	case signed:
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case unsigned:
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case float:
		return writeFloat(dst, v, p.bits)
	case text:
		return appendQuoted(dst, v.String())
	case instant:
		at, _ := reflect.TypeAssert[time.Time](v)
		out, err := at.AppendText(append(dst, '"'))
		return append(out, '"'), err
	case marshaled:
		return writeMarshaled(dst, v)
	case array:
		return p.writeElements(dst, v, depth+1)
	case object:
		return p.writeFields(dst, v, depth+1)
	case delegated:
		return delegate(dst, v)
	default:
		return p.writeNullable(dst, v, depth)
	}
}

func (p *Plan) writeNullable(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	switch {
	case v.IsNil():
		return append(dst, "null"...), nil
	case p.form == pointer:
		return p.elem.write(dst, v.Elem(), depth)
	case p.form == slice:
		return p.writeElements(dst, v, depth+1)
	case p.form == dictionary:
		return p.writeEntries(dst, v, depth+1)
	case p.form == base64Text:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"'), nil
	}
	return writeBoxed(dst, v.Interface(), depth)
}

func writeFloat(dst []byte, v reflect.Value, bits int) ([]byte, error) {
	// Near these bounds an exponent begins, and beyond them are NaN and the infinities.
	if size := math.Abs(v.Float()); size == 0 || 1e-5 < size && size < 1e20 {
		return strconv.AppendFloat(dst, v.Float(), 'f', -1, bits), nil
	}
	return delegate(dst, v)
}

// writeMarshaled calls a MarshalText itself, to see the text before it is changed.
func writeMarshaled(dst []byte, v reflect.Value) ([]byte, error) {
	own := receiver(v)
	_, writesJSON := own.(json.Marshaler)
	marshaler, writesText := own.(encoding.TextMarshaler)
	if writesJSON || !writesText {
		return delegate(dst, v)
	}
	written, err := marshaler.MarshalText()
	if err != nil {
		return nil, err
	}
	return appendQuoted(dst, string(written))
}

// receiver returns what has the methods that encoding/json would call on v.
func receiver(v reflect.Value) any {
	switch {
	case v.CanAddr():
		return v.Addr().Interface()
	case v.Kind() == reflect.Interface: // its own methods count, not those of what it holds
		held := reflect.New(v.Type())
		held.Elem().Set(v)
		return held.Interface()
	}
	return v.Interface()
}

// replacement is what encoding/json writes for a byte that is not UTF-8.
var replacement = []byte(`\ufffd`)

func delegate(dst []byte, v reflect.Value) ([]byte, error) {
	written, err := json.Marshal(receiver(v))
	switch {
	case err != nil:
		return nil, err
	case !utf8.Valid(written), bytes.Contains(written, replacement) && value.HasInvalidText(v.Interface()):
		return nil, ErrInvalidText
	}
	return append(dst, written...), nil
}

func (p *Plan) writeElements(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range v.Len() {
		dst, err = p.elem.write(dst, v.Index(i), depth)
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, ']'), nil
}

// closeWith ends an array or an object, in place of the comma after its last member.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (p *Plan) writeEntries(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	type entry struct {
		key  string
		elem reflect.Value
	}
	entries, key := make([]entry, 0, v.Len()), reflect.New(v.Type().Key()).Elem()
	for each := v.MapRange(); each.Next(); {
		key.SetIterKey(each)
		entries = append(entries, entry{keyText(key), each.Value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for _, e := range entries {
		dst, err = appendQuoted(dst, e.key)
		if err == nil {
			dst, err = p.elem.write(append(dst, ':'), e.elem, depth)
		}
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, '}'), nil
}

func keyText(key reflect.Value) string {
	switch {
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10)
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return key.String()
}

func (p *Plan) writeFields(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := range p.fields {
		f := &p.fields[i]
		part := v.FieldByIndex(f.index)
		if f.omitEmpty && isEmpty(part) || f.omitZero && f.isZero(part) {
			continue
		}
		dst, err = f.plan.write(f.quote(append(dst, f.opening...)), part, depth)
		if err != nil {
			return nil, f.blame(err)
		}
		dst = append(f.quote(dst), ',')
	}
	return closeWith(dst, '}'), nil
}

func (f *field) quote(dst []byte) []byte {
	if f.quoted {
		return append(dst, '"')
	}
	return dst
}

func (f *field) blame(err error) error {
	if errors.Is(err, ErrTooDeep) { // its path would have hundreds of names
		return err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

func (f *field) isZero(v reflect.Value) bool {
	if f.plan.form == instant {
		at, _ := reflect.TypeAssert[time.Time](v)
		return at.IsZero()
	}
	return v.IsZero()
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice, reflect.String:
		return v.Len() == 0
	case reflect.Struct, reflect.Complex64, reflect.Complex128, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return false
	default:
		return v.IsZero()
	}
}
