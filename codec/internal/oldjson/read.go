package oldjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// MayBeOverlooked reports whether encoding/json could read a text with no error, and yet
// leave out a part that the release wrote.
func (s *Spelling) MayBeOverlooked(src []byte) bool {
	return slices.ContainsFunc(s.overlooked, func(name []byte) bool { return bytes.Contains(src, name) })
}

// Reread gives a text a second reading, after encoding/json has filled v or refused it
// with some error. That verdict stands unless the text has the release's spellings. The
// numbers in interfaces may be kept as json.Numbers.
func (s *Spelling) Reread(src []byte, v reflect.Value, verdict error, keepNumbers bool) error {
	doubted := verdict != nil && s.refused || s.MayBeOverlooked(src)
	if !doubted || !json.Valid(src) {
		return verdict
	}
	r, again := reader{keepNumbers: keepNumbers, fields: map[reflect.Type][]field{}}, reflect.New(v.Type()).Elem()
	r.open(src)
	err := r.read(again)
	if !r.respelled {
		return verdict
	}
	v.Set(again)
	return err
}

// A reader walks through the arrays and objects of a valid text, and leaves each other
// value to encoding/json unless it is one that the release spelled otherwise. Its parser
// is not the release's, which lets integers wrap around.
type reader struct {
	src         []byte
	tokens      *json.Decoder
	keepNumbers bool
	fields      map[reflect.Type][]field
	respelled   bool // it has met what encoding/json refuses or overlooks
}

func (r *reader) open(src []byte) {
	r.src, r.tokens = src, json.NewDecoder(bytes.NewReader(src))
	if r.keepNumbers {
		r.tokens.UseNumber()
	}
}

// peek returns the first byte of the next value.
func (r *reader) peek() byte {
	return bytes.TrimLeft(r.src[r.tokens.InputOffset():], " \t\r\n,:")[0]
}

func (r *reader) skip() error { return r.tokens.Decode(new(json.RawMessage)) }

func (r *reader) read(v reflect.Value) error {
	t, kind, next := v.Type(), v.Kind(), r.peek()
	r.respelled = r.respelled || hidesItsReader(t)
	switch {
	case next == 'n', readsItself(t):
	case t == duration && next == '"':
		return r.readDuration(v)
	case kind == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return r.read(v.Elem())
	case kind == reflect.Struct && next == '{':
		return r.eachMember(func(name string) error { return r.readField(v, name) })
	case kind == reflect.Map && next == '{':
		v.Set(reflect.MakeMap(t))
		return r.eachMember(func(name string) error { return r.readEntry(v, name) })
	case (kind == reflect.Slice || kind == reflect.Array) && next == '[':
		return r.readElements(v)
	}
	if !v.CanInterface() { // it is embedded, and not exported
		return r.tokens.Decode(new(struct{}))
	}
	return r.tokens.Decode(v.Addr().Interface())
}

func (r *reader) readDuration(v reflect.Value) error {
	var text string
	if err := r.tokens.Decode(&text); err != nil {
		return err
	}
	d, err := time.ParseDuration(text)
	v.SetInt(int64(d))
	r.respelled = r.respelled || err == nil
	return err
}

// enclosed calls read for each member of the array or object that comes next.
func (r *reader) enclosed(read func() error) error {
	_, err := r.tokens.Token()
	for err == nil && r.tokens.More() {
		err = read()
	}
	if err == nil {
		_, err = r.tokens.Token()
	}
	return err
}

func (r *reader) eachMember(read func(name string) error) error {
	return r.enclosed(func() error {
		token, err := r.tokens.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		return read(name)
	})
}

func (r *reader) readElements(v reflect.Value) error {
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	n := 0
	return r.enclosed(func() error {
		n++
		if v.Kind() == reflect.Slice {
			v.Grow(1)
			v.SetLen(n)
		}
		if n > v.Len() {
			return r.skip()
		}
		return r.read(v.Index(n - 1))
	})
}

func (r *reader) readField(v reflect.Value, name string) (err error) {
	if r.fields[v.Type()] == nil {
		r.fields[v.Type()] = fieldsOf(v.Type(), nil)
	}
	f, known := find(r.fields[v.Type()], name)
	if !known {
		return r.skip()
	}
	r.respelled = r.respelled || f.inlined
	switch part := f.in(v); {
	case !part.IsValid():
		err = fmt.Errorf("json: cannot set an embedded field of %v that is not exported", v.Type())
	case f.isQuoted():
		err = r.readQuoted(f, part)
	default:
		err = r.read(part)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

// readQuoted reads a field with the option "string".
func (r *reader) readQuoted(f field, v reflect.Value) error {
	var raw json.RawMessage
	if err := r.tokens.Decode(&raw); err != nil {
		return err
	}
	var content string
	isString := raw[0] == '"' && json.Unmarshal(raw, &content) == nil
	switch {
	case f.isQuotedOtherwise():
		if isString && r.readApart([]byte(content), v) == nil {
			return nil
		}
		return r.readApart(raw, v) // as encoding/json writes it, though it cannot read it
	case pointee(f.Type) == duration && isString && content != "" && content[0] == '"':
		return r.readApart([]byte(content), v)
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: f.Type, Tag: `json:",string"`}}))
	err := json.Unmarshal(fmt.Appendf(nil, `{"Value":%s}`, raw), holder.Interface())
	v.Set(holder.Elem().Field(0))
	return err
}

// readApart reads a scalar from a text of its own.
func (r *reader) readApart(src []byte, v reflect.Value) error {
	if !json.Valid(src) {
		return json.Unmarshal(src, new(json.RawMessage))
	}
	apart := *r
	apart.open(src)
	v.SetZero()
	err := apart.read(v)
	r.respelled = apart.respelled || err == nil
	return err
}

func (r *reader) readEntry(v reflect.Value, name string) error {
	key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	err := r.readKey(name, key)
	if err == nil {
		err = r.read(elem)
	}
	if err == nil {
		v.SetMapIndex(key, elem)
	}
	return err
}

func (r *reader) readKey(name string, key reflect.Value) error {
	t := key.Type()
	if own, ok := reflect.TypeAssert[encoding.TextUnmarshaler](key.Addr()); ok {
		r.respelled = r.respelled || isKeyInDoubt(t)
		return own.UnmarshalText([]byte(name))
	}
	wroteJSON := t == duration && name != "" && name[0] == '"' || t.Implements(reflect.TypeFor[json.Marshaler]()) && has[json.Unmarshaler](t)
	switch {
	case t.Kind() == reflect.String:
		key.SetString(name)
		return nil
	case !key.CanInt() && !key.CanUint():
		return &json.UnsupportedTypeError{Type: t}
	case wroteJSON && r.readApart([]byte(name), key) == nil:
		return nil
	case key.CanInt():
		n, err := strconv.ParseInt(name, 10, t.Bits())
		key.SetInt(n)
		return err
	}
	n, err := strconv.ParseUint(name, 10, t.Bits())
	key.SetUint(n)
	return err
}
