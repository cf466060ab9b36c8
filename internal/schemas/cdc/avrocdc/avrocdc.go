// Package avrocdc reads what Connect's Avro converters write, by rewriting each value as the
// JSON converter would have written it.
//
// The Avro library's own decoder will not do. It turns logical types into Go's by its own
// rules, and most of Debezium's are no logical types of Avro's.
package avrocdc

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"github.com/weirstream/weir/internal/schemas/cdc"
)

// Decoder returns the decoder of values that were written with a schema.
func Decoder[T any](writer *avro.Schema, read cdc.Reader[T]) (func([]byte) (T, error), error) {
	root := writer.Root().ExpandReferences()
	schema, err := schemaOf(root)
	if err != nil {
		return nil, err
	}
	return func(src []byte) (none T, _ error) {
		payload, err := rewrite(root, src)
		if err != nil {
			return none, err
		}
		return read(payload, schema)
	}, nil
}

var (
	types = map[string]cdc.Type{
		"null": cdc.Other, "boolean": cdc.Other, "record": cdc.Other, "array": cdc.Other, "map": cdc.Other,
		"int": cdc.Integer, "long": cdc.Integer, "float": cdc.Float32, "double": cdc.Float64,
		"string": cdc.String, "enum": cdc.String, "bytes": cdc.Bytes, "fixed": cdc.Bytes,
	}
	// logicalTypes are for a converter that leaves Connect's own names out.
	logicalTypes = map[string]string{
		"decimal": cdc.Decimal, "date": cdc.Date, "time-millis": cdc.Time, "time-micros": cdc.MicroTime,
		"timestamp-millis": cdc.Timestamp, "timestamp-micros": cdc.MicroTimestamp, "timestamp-nanos": cdc.NanoTimestamp,
		"local-timestamp-millis": cdc.Timestamp, "local-timestamp-micros": cdc.MicroTimestamp, "local-timestamp-nanos": cdc.NanoTimestamp,
	}
)

func schemaOf(node *avro.SchemaNode) (_ *cdc.Schema, err error) {
	if node.Type == "union" {
		return schemaOfOptional(node.Branches)
	}
	typ, ok := types[node.Type]
	if !ok {
		return nil, fmt.Errorf("the type %.80s holds itself, or is repeated too often, to be a table's", node.Type)
	}
	name, _ := node.Props["connect.name"].(string)
	s := &cdc.Schema{Type: typ, Name: cmp.Or(name, logicalTypes[node.LogicalType]), Scale: node.Scale}
	switch {
	case s.Name == cdc.Decimal && node.LogicalType != "decimal":
		parameters, _ := node.Props["connect.parameters"].(map[string]any)
		scale, _ := parameters["scale"].(string)
		s.Scale, err = cdc.ParseScale(scale)
	case node.Type == "array":
		s.Elem, err = schemaOf(node.Items)
	case node.Type == "map":
		s.Elem, err = schemaOf(node.Values)
	case node.Type == "record":
		s.Fields = make(map[string]*cdc.Schema, len(node.Fields))
		for _, f := range node.Fields {
			if s.Fields[f.Name], err = schemaOf(&f.Type); err != nil {
				return nil, fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
	}
	return s, err
}

// schemaOfOptional takes null in either place: it is second if the column has a default.
func schemaOfOptional(branches []avro.SchemaNode) (*cdc.Schema, error) {
	switch {
	case len(branches) == 1, len(branches) == 2 && branches[1].Type == "null":
		return schemaOf(&branches[0])
	case len(branches) == 2 && branches[0].Type == "null":
		return schemaOf(&branches[1])
	}
	return nil, errors.New("it is a union of several types, which no column is")
}
