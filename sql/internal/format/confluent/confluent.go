// Package confluent is the format avro-confluent: Avro in the schema registry's framing.
package confluent

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/internal/schemas/framing"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// Options are the format's.
type Options struct {
	Registry *framing.Client
	// Subject wins over a writer's.
	Subject string
	// Schema is written in place of one that is derived from the row type. In reading, it has
	// the defaults and the aliases.
	Schema string
	Zone   *time.Location
}

// A Format is a [format.Plain].
type Format struct {
	options Options
	row     *types.Type
	bodies  *framing.Decoder[Body]
	// given is the zero Type unless the options have a schema.
	given avrobind.Type

	schema     string
	write      writing
	unwritable error
	// framers has a codec for each subject, so that all tasks share one request for its ID.
	mu      sync.Mutex
	framers map[string]codec.Codec[[]types.Value]
}

// A Body is what follows the ID in a record.
type Body struct {
	Schema *avrobind.Schema
	Bytes  []byte
}

// Open fails only if the options' schema does not parse.
func Open(row *types.Type, o Options) (*Format, error) {
	f := &Format{options: o, row: row, framers: map[string]codec.Codec[[]types.Value]{}}
	f.bodies = framing.NewDecoder(o.Registry, framing.Avro, o.Subject, bind)
	if o.Schema == "" {
		f.unwritable = f.derive()
		return f, nil
	}
	given, err := avrobind.Parse(o.Schema)
	if err != nil {
		return nil, err
	}
	f.schema, f.given = o.Schema, given.Root()
	f.write, f.unwritable = writingOf(row, f.given)
	if f.unwritable != nil {
		f.unwritable = fmt.Errorf("its rows do not fit the format's 'schema': %w", f.unwritable)
	}
	return f, nil
}

func (f *Format) derive() (err error) {
	f.schema, err = schemaOf(f.row)
	if err != nil {
		return err
	}
	derived, err := avrobind.Parse(f.schema)
	if err != nil {
		return err
	}
	f.write, err = writingOf(f.row, derived.Root())
	return err
}

func bind(schema framing.Schema) (framing.Reading[Body], error) {
	var imports []string
	for _, imported := range schema.Imports {
		imports = append(imports, imported.Text)
	}
	parsed, err := avrobind.ParseWriter(schema.Text, imports...)
	return framing.Reading[Body]{Decode: func(body []byte) (Body, error) { return Body{parsed, body}, nil }}, err
}

// Body finds a record's schema, which is the same pointer for each record with its ID.
func (f *Format) Body(src []byte) (Body, error) { return f.bodies.Decode(src) }

// CanWrite implements [format.Format].
func (f *Format) CanWrite() error { return f.unwritable }

// NewReader implements [format.Plain].
func (f *Format) NewReader(paths []format.Path) format.Reader {
	return &reader{f, format.Select(paths), map[*avrobind.Schema]reading{}}
}

type reader struct {
	*Format
	wanted   format.Selection
	readings map[*avrobind.Schema]reading
}

var errNullRecord = errors.New("the record is Avro's null, and not a row")

func (r *reader) Read(src []byte, into []types.Value) error {
	body, err := r.Body(src)
	if err != nil {
		return err
	}
	read := r.readings[body.Schema]
	if read == nil {
		read = place{t: r.row, wanted: r.wanted, own: r.given, zone: r.options.Zone}.top(body.Schema.Root())
		r.readings[body.Schema] = read
	}
	format.SetNull(into[:len(r.wanted.Slots)])
	in := avrobind.NewInput(body.Bytes)
	row, err := read(&in, into)
	switch {
	case err != nil:
		return err
	case row.Null:
		return errNullRecord
	}
	return in.End()
}

// NewWriter implements [format.Plain].
func (f *Format) NewWriter(subject string) format.Writer {
	subject = cmp.Or(f.options.Subject, subject)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.framers[subject] == nil {
		f.framers[subject] = framing.NewCodec(
			framing.NewDecoder[[]types.Value](f.options.Registry, framing.Avro, subject, nil), // which is never asked
			encoding.Compose("avro"),
			framing.Writing[[]types.Value]{Subject: subject, Text: f.schema, Err: f.unwritable, Append: f.appendRow})
	}
	return f.framers[subject]
}

func (f *Format) appendRow(dst []byte, row []types.Value) ([]byte, error) {
	return f.write(dst, f.row.RowValue(row...))
}
