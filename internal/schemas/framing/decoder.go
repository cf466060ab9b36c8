package framing

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
)

const prefixSize = 5

var (
	errUnframed = errors.New("not in the schema registry's format, which begins with a zero byte and a schema's ID: " +
		"if the writer puts a GUID in the header __value_schema_id or __key_schema_id instead, set its schema ID serializer to the prefix one")
	errNoID = errors.New("not in the schema registry's format: the schema's ID is negative")
)

func prefixOf(id int32) []byte {
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
}

func cutPrefix(src []byte) (id int32, body []byte, err error) {
	if len(src) < prefixSize || src[0] != 0 {
		return 0, nil, errUnframed
	}
	id = int32(binary.BigEndian.Uint32(src[1:]))
	if id < 0 {
		return 0, nil, errNoID
	}
	return id, src[prefixSize:], nil
}

// A Reading reads what follows the ID of one schema.
type Reading[T any] struct {
	Decode func(body []byte) (T, error)
	// Record returns the name of the record in a body. It is empty if the schema gives none.
	Record func(body []byte) string
}

// A Decoder keeps a Reading for each ID.
type Decoder[T any] struct {
	client  *Client
	format  Type
	context string
	bind    func(writer Schema) (Reading[T], error)

	binding sync.Mutex
	bound   atomic.Pointer[map[int32]bound[T]] // never changed in place
}

// bound has the error too, as a schema that cannot be read never will be.
type bound[T any] struct {
	Reading[T]
	err error
}

// NewDecoder returns a decoder for the IDs of a subject's context. The subject may be empty.
func NewDecoder[T any](c *Client, format Type, subject string, bind func(writer Schema) (Reading[T], error)) *Decoder[T] {
	d := &Decoder[T]{client: c, format: format, context: contextOf(subject), bind: bind}
	d.bound.Store(new(map[int32]bound[T]))
	return d
}

// Decode reads a framed value.
func (d *Decoder[T]) Decode(src []byte) (v T, err error) {
	reading, body, err := d.open(src)
	if err != nil {
		return v, err
	}
	return reading.Decode(body)
}

// RecordIn returns the name of the record in a framed value, if it has one.
func (d *Decoder[T]) RecordIn(src []byte) (string, error) {
	reading, body, err := d.open(src)
	if reading.Record == nil {
		return "", err
	}
	return reading.Record(body), nil
}

func (d *Decoder[T]) open(src []byte) (Reading[T], []byte, error) {
	id, body, err := cutPrefix(src)
	if err != nil {
		return Reading[T]{}, nil, err
	}
	b, known := (*d.bound.Load())[id]
	if !known {
		b = d.learn(id)
	}
	return b.Reading, body, b.err
}

func (d *Decoder[T]) learn(id int32) bound[T] {
	writer, err := d.client.schemaOf(schemaID{d.context, id})
	if err != nil {
		return bound[T]{err: err}
	}
	d.binding.Lock()
	defer d.binding.Unlock()
	all := *d.bound.Load()
	b, known := all[id]
	if known {
		return b
	}
	b.err = d.format.admit(writer)
	if b.err == nil {
		b.Reading, b.err = d.bind(writer)
	}
	if b.err != nil {
		b.err = fmt.Errorf("schema %d: %w", id, b.err)
	}
	d.bound.Store(new(with(maps.Clone(all), id, b)))
	return b
}

func (t Type) admit(s Schema) error {
	if s.Type != t {
		return fmt.Errorf("its format is %.20s, and the codec's is %s", s.Type, t)
	}
	return nil
}
