// Package debezium has the formats debezium-json and debezium-avro-confluent.
//
// Both are read as the JSON of Kafka Connect's converter, with a schema or with none, as package
// cdc has it. The rows in it go to the format json's own reader, in a dialect that the schema gives.
package debezium

import (
	"bytes"

	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/internal/schemas/cdc"
	"github.com/weirstream/weir/internal/schemas/cdc/avrocdc"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/confluent"
	"github.com/weirstream/weir/sql/internal/types"
)

// An event is a record's JSON, and its schema if it has one.
type event struct {
	payload []byte
	schema  *cdc.Schema
}

func eventOf(payload []byte, schema *cdc.Schema) (event, error) { return event{payload, schema}, nil }

type changelog struct {
	row     *types.Type
	options format.JSONOptions
	// envelopes writes the rows of envelopeOf.
	envelopes format.Plain
	// newOpener returns what finds the events in one task's records.
	newOpener func() func(src []byte) (event, error)
}

// envelopeOf returns what Flink writes.
func envelopeOf(row *types.Type) *types.Type {
	return types.RowOf(types.Field{Name: "before", Type: row}, types.Field{Name: "after", Type: row}, types.Field{Name: "op", Type: types.StringType})
}

// JSON returns the format debezium-json. It reads records with a schema and without.
func JSON(row *types.Type, o format.JSONOptions) format.Changelog {
	unwrap := cdc.FromJSON(eventOf)
	open := func(src []byte) (event, error) {
		if !bytes.Contains(src, []byte(`"payload"`)) { // which spares it a pass
			return event{payload: src}, nil
		}
		return unwrap(src)
	}
	return &changelog{row, o, o.Of(envelopeOf(row)), func() func([]byte) (event, error) { return open }}
}

// Avro returns the format debezium-avro-confluent. It fails as [confluent.Open] does.
func Avro(row *types.Type, o confluent.Options) (format.Changelog, error) {
	envelopes, err := confluent.Open(envelopeOf(row), o)
	if err != nil {
		return nil, err
	}
	return &changelog{row, format.JSONOptions{Zone: o.Zone}, envelopes, func() func([]byte) (event, error) { return avroOpener(envelopes) }}, nil
}

func avroOpener(f *confluent.Format) func([]byte) (event, error) {
	decoders := map[*avrobind.Schema]func([]byte) (event, error){}
	return func(src []byte) (event, error) {
		body, err := f.Body(src)
		if err != nil {
			return event{}, err
		}
		decode := decoders[body.Schema]
		if decode == nil {
			decode, err = avrocdc.Decoder(body.Schema.Library(), eventOf)
			if err != nil {
				return event{}, err
			}
			decoders[body.Schema] = decode
		}
		return decode(body.Bytes)
	}
}

func (c *changelog) CanWrite() error { return c.envelopes.CanWrite() }

func (c *changelog) NewChangeWriter(subject string) format.ChangeWriter {
	return &writer{c.row, c.envelopes.NewWriter(subject)}
}

type writer struct {
	row       *types.Type
	envelopes format.Writer
}

func (w *writer) Append(dst []byte, before, after []types.Value) ([]byte, error) {
	op := "u"
	switch {
	case before == nil:
		op = "c"
	case after == nil:
		op = "d"
	}
	return w.envelopes.Append(dst, []types.Value{w.pack(before), w.pack(after), {S: op}})
}

func (w *writer) pack(fields []types.Value) types.Value {
	if fields == nil {
		return types.Null
	}
	return w.row.RowValue(fields...)
}
