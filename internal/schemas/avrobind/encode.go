package avrobind

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// An encoder appends a value that lies within so many records.
type encoder func(dst []byte, v reflect.Value, depth int) ([]byte, error)

var errNil = errors.New("it is nil: give it a value, or make it a union with null in the schema")

// encoders compiles the encoders of one codec.
type encoders struct {
	// mu guards the rest once the codec is in use, when interfaces bring new types.
	mu       sync.Mutex
	compiled map[encoderKey]*compiled[encoder]
	loss     encoding.Loss
}

type encoderKey struct {
	node *node
	t    reflect.Type
}

// A compiled is an encoder or a decoder. It is empty while it is being compiled.
type compiled[F encoder | decoder] struct {
	run F
	err error
}

func newEncoders() *encoders { return &encoders{compiled: map[encoderKey]*compiled[encoder]{}} }

// of returns an encoder even with an error, which each value then gets.
func (e *encoders) of(n *node, t reflect.Type) (encoder, error) {
	c := e.compiled[encoderKey{n, t}]
	if c == nil {
		c = new(compiled[encoder])
		e.compiled[encoderKey{n, t}] = c
		c.run, c.err = e.compile(n, t)
		if c.err != nil {
			c.run = func(dst []byte, _ reflect.Value, _ int) ([]byte, error) { return dst, c.err }
		}
	}
	if c.run == nil { // a recursive type
		return func(dst []byte, v reflect.Value, depth int) ([]byte, error) { return c.run(dst, v, depth) }, nil
	}
	return c.run, c.err
}

func (e *encoders) compile(n *node, t reflect.Type) (encoder, error) {
	switch k := t.Kind(); {
	case k == reflect.Interface:
		return e.dynamic(n), nil
	case n.kind == unionKind:
		return e.union(n, t)
	case n.kind == nullKind && (encoding.CanBeNil(t) || t.Size() == 0):
		return encodeNull, nil
	case k == reflect.Pointer:
		return e.pointer(n, t)
	case n.isScalar():
		return e.scalar(n, t)
	case n.kind == arrayKind && k == reflect.Slice:
		return e.array(n, t)
	case n.kind == mapKind && k == reflect.Map && bindKey(t.Key()).get != nil:
		return e.entries(n, t)
	case n.kind == recordKind && k == reflect.Struct:
		return e.structRecord(n, t)
	case n.kind == recordKind && hasStringKeys(t):
		return e.mapRecord(n, t)
	}
	return nil, mismatch(n, t)
}

func encodeNull(dst []byte, v reflect.Value, _ int) ([]byte, error) {
	if !v.IsZero() {
		return dst, errors.New("the schema has only null for it: make it a union")
	}
	return dst, nil
}

// dynamic compiles an encoder for each type that it finds in an interface.
func (e *encoders) dynamic(n *node) encoder {
	e.loss.Possible = true
	var known sync.Map
	return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
		if v.IsNil() {
			return appendNil(dst, n)
		}
		t := v.Elem().Type()
		found, ok := known.Load(t)
		if !ok {
			if pointee(t).Kind() == reflect.Interface { // it could point to itself
				return dst, mismatch(n, t)
			}
			e.mu.Lock()
			found, _ = e.of(n, t)
			e.mu.Unlock()
			known.Store(t, found)
		}
		return found.(encoder)(dst, v.Elem(), depth)
	}
}

func (e *encoders) pointer(n *node, t reflect.Type) (encoder, error) {
	encode, err := e.of(n, t.Elem())
	return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
		if v.IsNil() {
			return appendNil(dst, n)
		}
		return encode(dst, v.Elem(), depth)
	}, err
}

func (e *encoders) scalar(n *node, t reflect.Type) (encoder, error) {
	if n.kind == stringKind && isPlainString(t) { // with no copy
		return func(dst []byte, v reflect.Value, _ int) ([]byte, error) { return appendString(dst, v.String()) }, nil
	}
	b := bind(n, t)
	if b.get == nil {
		return nil, mismatch(n, t)
	}
	e.loss.Possible = e.loss.Possible || b.coarse
	return func(dst []byte, v reflect.Value, _ int) ([]byte, error) {
		s, err := b.get(v)
		if err != nil {
			return dst, err
		}
		return appendScalar(dst, n, s)
	}, nil
}

func (e *encoders) array(n *node, t reflect.Type) (encoder, error) {
	encode, err := e.of(n.element, t.Elem())
	return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
		return appendElements(dst, v.Len(), func(dst []byte, i int) ([]byte, error) { return encode(dst, v.Index(i), depth) })
	}, err
}

// entries writes a map in the order of its keys, so that equal values give equal bytes.
func (e *encoders) entries(n *node, t reflect.Type) (encoder, error) {
	type entry struct {
		key   scalar
		value int
	}
	getKey, keyNode, valuesType := bindKey(t.Key()).get, &node{kind: stringKind}, reflect.SliceOf(t.Elem())
	encode, err := e.of(n.element, t.Elem())
	return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
		entries := make([]entry, 0, v.Len())
		key, values := reflect.New(t.Key()).Elem(), reflect.MakeSlice(valuesType, v.Len(), v.Len())
		for at := v.MapRange(); at.Next(); {
			key.SetIterKey(at)
			values.Index(len(entries)).SetIterValue(at)
			text, err := getKey(key)
			if err != nil {
				return dst, err
			}
			entries = append(entries, entry{text, len(entries)})
		}
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key.b, b.key.b) })
		return appendElements(dst, len(entries), func(dst []byte, i int) ([]byte, error) {
			dst, err := appendScalar(dst, keyNode, entries[i].key)
			if err != nil {
				return dst, err
			}
			return encode(dst, values.Index(entries[i].value), depth)
		})
	}, err
}

// record takes an encoder for each field, which is given the whole record.
func record(n *node, fields []encoder) encoder {
	return func(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
		if depth >= maxDepth {
			return dst, errDeep
		}
		for i, encode := range fields {
			dst, err = encode(dst, v, depth+1)
			if err != nil {
				return dst, &fieldError{n.fields[i].Name, err}
			}
		}
		return dst, nil
	}
}

// absent writes a field that the value lacks.
func absent(f field, t reflect.Type) (encoder, error) {
	var encoded []byte
	err := fmt.Errorf("the %v lacks it: add it there, or give it a default in the schema", t)
	if f.HasDefault {
		encoded, err = f.encodedDefault()
	}
	return func(dst []byte, _ reflect.Value, _ int) ([]byte, error) { return append(dst, encoded...), err }, err
}

func (e *encoders) structRecord(n *node, t reflect.Type) (_ encoder, failure error) {
	matched, left := match(n, t, false)
	if i := slices.IndexFunc(left, func(m member) bool { return !m.expendable }); i >= 0 {
		e.loss.Certain = cmp.Or(e.loss.Certain, fmt.Sprintf("Avro loses %v.%s: export it and give it a field of its own in the record %s, %s",
			t, left[i].Name, n.name, encoding.OrTagIt))
	}
	fields := make([]encoder, len(n.fields))
	for i, f := range n.fields {
		var err error
		if matched[i] == nil {
			fields[i], err = absent(f, t)
		} else {
			fields[i], err = e.member(f.node, matched[i])
		}
		if err != nil && failure == nil {
			failure = &fieldError{f.Name, err}
		}
	}
	return record(n, fields), failure
}

func (e *encoders) member(n *node, m *member) (encoder, error) {
	encode, err := e.of(n, m.Type)
	return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
		v, err := v.FieldByIndexErr(m.Index)
		if err != nil {
			return dst, errors.New("the embedded struct that has it is nil")
		}
		return encode(dst, v, depth)
	}, err
}

func (e *encoders) mapRecord(n *node, t reflect.Type) (encoder, error) {
	e.loss.Possible = true // the map may have other keys
	fields := make([]encoder, len(n.fields))
	for i, f := range n.fields {
		key := reflect.ValueOf(f.Name).Convert(t.Key())
		otherwise, _ := absent(f, t) // only a map that lacks it fails
		encode, err := e.of(f.node, t.Elem())
		if err != nil {
			return nil, &fieldError{f.Name, err}
		}
		fields[i] = func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
			if value := v.MapIndex(key); value.IsValid() {
				return encode(dst, value, depth)
			}
			return otherwise(dst, v, depth)
		}
	}
	return record(n, fields), nil
}
