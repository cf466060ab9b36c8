package fastjson

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
)

// Read fills v, which is zero and addressable, as json.Unmarshal would. The text is UTF-8
// and not [TooDeep]. If Read declines, it may have set parts of v.
func (p *Plan) Read(src []byte, v reflect.Value) bool {
	rest, ok := p.read(skipSpace(src), v)
	return ok && len(skipSpace(rest)) == 0
}

// read takes the value that begins a text. If a name is repeated, v is not zero, and
// encoding/json merges the two values in ways that are declined here.
func (p *Plan) read(src []byte, v reflect.Value) (rest []byte, ok bool) {
	switch {
	case len(src) == 0:
		return nil, false
	case p.form == delegated, p.form == marshaled, p.form == instant:
		return p.readByOthers(src, v)
	case src[0] == 'n':
		rest, ok = cutWord(src, "null")
		return rest, ok && v.IsZero()
	}
	switch p.form {
	case boolean:
		v.SetBool(src[0] == 't')
		return cutWord(src, strconv.FormatBool(src[0] == 't'))
	case signed, unsigned, float:
		n := numberLength(src)
		return src[n:], p.setNumber(src[:n], v)
	case text:
		content, rest, ok := unquote(src)
		v.SetString(string(content))
		return rest, ok
	case base64Text:
		content, rest, ok := unquote(src)
		decoded, err := base64.StdEncoding.AppendDecode([]byte{}, content)
		v.SetBytes(decoded)
		return rest, ok && err == nil
	case array:
		return p.readArray(src, v)
	case object:
		return p.readFields(src, v)
	default:
		return p.readNullable(src, v)
	}
}

func (p *Plan) readNullable(src []byte, v reflect.Value) (rest []byte, ok bool) {
	switch {
	case !v.IsNil():
		return nil, false
	case p.form == pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return p.elem.read(src, v.Elem())
	case p.form == slice:
		return p.readSlice(src, v)
	case p.form == dictionary:
		return p.readEntries(src, v)
	}
	held, rest, ok := readBoxed(src)
	if ok {
		v.Set(reflect.ValueOf(held))
	}
	return rest, ok
}

func (p *Plan) readByOthers(src []byte, v reflect.Value) (rest []byte, ok bool) {
	// Whether encoding/json sees the methods of a struct with no name depends on what holds it.
	if p.form == marshaled && !p.named {
		return nil, false
	}
	rest, ok = skipValue(src)
	if !ok {
		return nil, false
	}
	n, into := len(src)-len(rest), v.Addr().Interface()
	switch own := into.(type) {
	case json.Unmarshaler:
		return rest, own.UnmarshalJSON(src[:n:n]) == nil
	case encoding.TextUnmarshaler:
		content, _, isString := unquote(src)
		return rest, isString && own.UnmarshalText(content) == nil
	}
	return rest, json.Unmarshal(src[:n], into) == nil
}

func (p *Plan) setNumber(number []byte, v reflect.Value) bool {
	switch p.form {
	case signed:
		n, err := strconv.Atoi(string(number)) // the quickest; where an int is too small, it declines
		v.SetInt(int64(n))
		return err == nil && v.Int() == int64(n)
	case unsigned:
		n, err := strconv.ParseUint(string(number), 10, p.bits)
		v.SetUint(n)
		return err == nil
	default:
		n, err := strconv.ParseFloat(string(number), p.bits)
		v.SetFloat(n)
		return err == nil
	}
}

func (p *Plan) readArray(src []byte, v reflect.Value) (rest []byte, ok bool) {
	n := 0
	rest, ok = eachMember(src, '[', ']', func(src []byte) ([]byte, bool) {
		if n == v.Len() {
			return nil, false
		}
		n++
		return p.elem.read(src, v.Index(n-1))
	})
	return rest, ok && n == v.Len()
}

func (p *Plan) readSlice(src []byte, v reflect.Value) (rest []byte, ok bool) {
	rest, ok = eachMember(src, '[', ']', func(src []byte) ([]byte, bool) {
		n := v.Len()
		v.Grow(1)
		v.SetLen(n + 1)
		return p.elem.read(src, v.Index(n))
	})
	if v.IsNil() {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	return rest, ok
}

func (p *Plan) readEntries(src []byte, v reflect.Value) (rest []byte, ok bool) {
	t := v.Type()
	v.Set(reflect.MakeMap(t))
	keys, key, elem := For(t.Key()), reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	return eachMember(src, '{', '}', func(src []byte) ([]byte, bool) {
		name, rest, ok := cutKey(src)
		if keys.form == text {
			key.SetString(string(name))
		} else {
			ok = ok && keys.setNumber(name, key)
		}
		if !ok {
			return nil, false
		}
		elem.SetZero()
		rest, ok = p.elem.read(rest, elem)
		v.SetMapIndex(key, elem)
		return rest, ok
	})
}

// readFields expects the fields in the order in which they are written.
func (p *Plan) readFields(src []byte, v reflect.Value) (rest []byte, ok bool) {
	next := 0
	return eachMember(src, '{', '}', func(src []byte) (rest []byte, ok bool) {
		if next < len(p.fields) {
			rest, ok = cutWord(src, p.fields[next].opening)
		}
		if !ok {
			name, afterKey, valid := cutKey(src)
			if !valid {
				return nil, false
			}
			found := p.find(name)
			if found < 0 {
				return skipValue(afterKey)
			}
			next, rest = found, afterKey
		}
		f := &p.fields[next]
		next++
		if f.quoted {
			return f.readQuoted(skipSpace(rest), v.FieldByIndex(f.index))
		}
		return f.plan.read(skipSpace(rest), v.FieldByIndex(f.index))
	})
}

func (f *field) readQuoted(src []byte, v reflect.Value) (rest []byte, ok bool) {
	content, rest, ok := unquote(src)
	if ok {
		content, ok = f.plan.read(content, v)
	}
	return rest, ok && len(content) == 0
}

// find returns the position of a field, or -1.
func (p *Plan) find(name []byte) int {
	if i, exact := p.byName[string(name)]; exact {
		return i
	}
	return p.findFolded(name)
}

func (p *Plan) findFolded(name []byte) int {
	return slices.IndexFunc(p.fields, func(f field) bool { return bytes.EqualFold(f.name, name) })
}
