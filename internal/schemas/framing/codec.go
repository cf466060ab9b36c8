package framing

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A Reader is a codec with no schema of its own.
type Reader[T any] struct {
	*Decoder[T]
	// Body names the encoding of what follows the ID.
	Body encoding.Name
}

var errNoSchema = errors.New("the codec has no schema of its own, so it only reads: to write, make one with a subject and a schema")

// Append fails.
func (r Reader[T]) Append(dst []byte, _ T) ([]byte, error) { return dst, errNoSchema }

// Encoding names the codec.
func (r Reader[T]) Encoding() encoding.Name { return encoding.Compose("registry", r.Body) }

// A Writing is a schema of the user's, and how values are written with it.
type Writing[T any] struct {
	Subject, Text string
	References    []Reference
	// Record is the name of what is written, if it has one.
	Record string
	// Fingerprint stands for what decides the bytes of a body.
	Fingerprint string
	// Index is what lies between the ID and the body, and ReleasedIndex what release 1687e09 put there.
	Index, ReleasedIndex []byte
	// IndexIn returns the Index under another schema, or why our bodies are not that schema's.
	IndexIn func(other Schema) ([]byte, error)
	Append  func(dst []byte, v T) ([]byte, error)
	// Err, if set, is why nothing can be written.
	Err error
}

// Check returns why nothing can be written, if that is so.
func (w Writing[T]) Check() error {
	switch {
	case w.Err != nil:
		return w.Err
	case w.Record == "" && strings.Contains(w.Subject, RecordName):
		return errors.New("the subject has RecordName in it, and the schema has no name: give it one, which in JSON Schema is its title")
	}
	return nil
}

// A Codec reads what any schema wrote, and writes with its own.
//
// A schema gets a new ID for a change that leaves its bytes alone, such as a new doc. But the
// ID is part of a key's bytes, which find its state and its partition. So the ID is a dialect,
// in the sense of [encoding.Dialects], and a key's codec is told to keep the first.
type Codec[T any] struct {
	*Decoder[T]
	body    encoding.Name
	own     Writing[T]
	dialect atomic.Pointer[dialect]
	// indexes has indexIn by ID, since an upgrade asks Released about every stored key.
	indexes sync.Map // of func() ([]byte, error)
}

type dialect struct {
	// kept is an ID in decimal, or empty for that of our own schema. If release 1687e09 wrote
	// keys with another index than the schema's, a plus and that index in hex follow.
	kept   string
	header atomic.Pointer[[]byte] // nil until the registry has confirmed it
}

// NewCodec returns a codec. The body names the encoding of what follows the ID.
func NewCodec[T any](d *Decoder[T], body encoding.Name, own Writing[T]) *Codec[T] {
	own.Err = own.Check()
	own.Subject = strings.ReplaceAll(own.Subject, RecordName, own.Record)
	body.Spelling = cmp.Or(own.Fingerprint, body.Spelling)
	c := &Codec[T]{Decoder: d, body: body, own: own}
	c.dialect.Store(new(dialect))
	return c
}

// Record returns the name of what the codec writes.
func (c *Codec[T]) Record() string { return c.own.Record }

// Encoding has the schema only as a spelling, since each value names its own.
func (c *Codec[T]) Encoding() encoding.Name {
	name := encoding.Compose("registry", c.body)
	if c.own.Err == nil {
		name.Dialects = c
	}
	return name
}

// Append writes a framed value.
func (c *Codec[T]) Append(dst []byte, v T) ([]byte, error) {
	header, err := c.header()
	if err != nil {
		return dst, err
	}
	out, err := c.own.Append(append(dst, header...), v)
	if err != nil {
		return dst, err
	}
	return out, nil
}

func (c *Codec[T]) header() ([]byte, error) {
	d := c.dialect.Load()
	if header := d.header.Load(); header != nil {
		return *header, nil
	}
	if c.own.Err != nil {
		return nil, c.own.Err
	}
	return share(c.client, fmt.Sprintf("%p", d), func() ([]byte, error) {
		if header := d.header.Load(); header != nil { // a flight has just ended
			return *header, nil
		}
		header, err := c.askHeader(d.kept)
		if err == nil {
			d.header.Store(&header)
		}
		return header, err
	})
}

func (c *Codec[T]) askHeader(kept string) ([]byte, error) {
	if kept == "" {
		id, err := c.client.idOf(c.format, c.own.Subject, c.own.Text, c.own.References)
		return append(prefixOf(id), c.own.Index...), err
	}
	header, err := c.confirm(kept)
	if err != nil && !MayPass(err) {
		err = wait("the keys of %s are stored under schema ID %s, which cannot be written now: %w: restore that ID in the registry, or replay the app", c.own.Subject, kept, err)
	}
	return header, err
}

// confirm asks afresh, so that it sees an ID that has been restored.
func (c *Codec[T]) confirm(kept string) ([]byte, error) {
	number, suffix, released := strings.Cut(kept, "+")
	id, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return nil, err
	}
	schema, err := c.client.fetch(schemaID{c.context, int32(id)})
	if err != nil {
		return nil, err
	}
	index, err := c.indexIn(schema)
	if err == nil && released {
		index, err = hex.DecodeString(suffix)
	}
	return append(prefixOf(int32(id)), index...), err
}

func (c *Codec[T]) indexIn(other Schema) ([]byte, error) {
	if err := c.format.admit(other); err != nil {
		return nil, err
	}
	return c.own.IndexIn(other)
}

// Family implements [encoding.Dialects].
func (c *Codec[T]) Family() string {
	return strings.TrimSpace("registry " + strings.ToLower(string(c.format)) + " " + c.own.Fingerprint)
}

// Own implements [encoding.Dialects].
func (c *Codec[T]) Own() (string, error) {
	if kept := c.dialect.Load().kept; kept != "" {
		return kept, nil
	}
	header, err := c.header()
	if err != nil {
		return "", err
	}
	id, _, err := cutPrefix(header)
	return fmt.Sprint(id), err
}

// Released implements [encoding.Dialects].
func (c *Codec[T]) Released(key []byte) (string, error) {
	id, body, unframed := cutPrefix(key)
	if unframed != nil {
		return "", nil
	}
	var index []byte
	schema, err := c.client.schemaOf(schemaID{c.context, id})
	if err == nil {
		parsed, _ := c.indexes.LoadOrStore(id, sync.OnceValues(func() ([]byte, error) { return c.indexIn(schema) }))
		index, err = parsed.(func() ([]byte, error))()
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("the keys of %s are stored under schema ID %d: %w", c.own.Subject, id, err)
	case bytes.HasPrefix(body, index):
		return fmt.Sprint(id), nil
	case bytes.HasPrefix(body, c.own.ReleasedIndex):
		return fmt.Sprintf("%d+%x", id, c.own.ReleasedIndex), nil
	}
	return "", fmt.Errorf("the keys of %s are stored as another message of schema %d than %s", c.own.Subject, id, c.own.Record)
}

// Keep implements [encoding.Dialects].
func (c *Codec[T]) Keep(kept string) bool {
	for {
		d := c.dialect.Load()
		if d.kept != "" {
			return d.kept == kept
		}
		if c.dialect.CompareAndSwap(d, &dialect{kept: kept}) {
			return true
		}
	}
}
