package cdc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// FromJSON returns the decoder of what Connect's JsonConverter writes, with schemas or without.
func FromJSON[T any](read Reader[T]) func([]byte) (T, error) {
	known := new(schemas)
	return func(src []byte) (none T, _ error) {
		payload, schema, err := known.unwrap(bytes.Trim(src, space))
		if err != nil {
			return none, err
		}
		return read(payload, schema)
	}
}

// maxSchemaBytes bounds the text of the schemas that one codec remembers.
const maxSchemaBytes = 4 << 20

// schemas has the schemas that records have brought, by their text. A schema is most of its
// record, so one that is known is neither parsed nor checked again.
type schemas struct {
	mu     sync.RWMutex
	byText map[string]*Schema
	size   int
}

func (c *schemas) unwrap(src []byte) (payload []byte, _ *Schema, _ error) {
	if text, payload, ok := cutAsWritten(src); ok {
		if schema := c.lookUp(text); schema != nil && json.Valid(payload) {
			return payload, schema, nil
		}
	}
	if !json.Valid(src) {
		return nil, nil, notJSON(src)
	}
	text, payload := cutWrapper(src)
	if isNull(text) {
		return payload, nil, nil
	}
	if schema := c.lookUp(text); schema != nil {
		return payload, schema, nil
	}
	schema, err := parseSchema(text)
	if err != nil {
		return nil, nil, fmt.Errorf("the record's schema is not Kafka Connect's: %w", err)
	}
	c.remember(text, schema)
	return payload, schema, nil
}

func notJSON(src []byte) error {
	if len(src) > 0 && src[0] == 0 {
		return errors.New("the record is not JSON, and may be Avro: read it with registry.Debezium")
	}
	return fmt.Errorf("the record is not JSON: %w", json.Unmarshal(src, new(json.RawMessage)))
}

// cutAsWritten guesses at the two parts, by the way in which Connect spells them.
func cutAsWritten(src []byte) (schema, payload []byte, ok bool) {
	rest, opens := bytes.CutPrefix(src, []byte(`{"schema":`))
	rest, closes := bytes.CutSuffix(rest, []byte(`}`))
	if !opens || !closes {
		return nil, nil, false
	}
	schema, payload, ok = bytes.Cut(rest, []byte(`,"payload":`))
	return schema, bytes.Trim(payload, space), ok
}

// cutWrapper takes all of a record for its payload, unless it is just a schema and a payload.
func cutWrapper(src []byte) (schema, payload []byte) {
	if !isObject(src) {
		return nil, src
	}
	for name, value := range members(src) {
		switch {
		case string(name) == "schema" && (isObject(value) || isNull(value)):
			schema = value
		case string(name) == "payload":
			payload = value
		default:
			return nil, src
		}
	}
	if schema == nil || payload == nil {
		return nil, src
	}
	return schema, payload
}

func (c *schemas) lookUp(text []byte) *Schema {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byText[string(text)]
}

func (c *schemas) remember(text []byte, schema *Schema) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText == nil || c.size+len(text) > maxSchemaBytes {
		c.byText, c.size = map[string]*Schema{}, 0
	}
	c.byText[string(text)] = schema
	c.size += len(text)
}

// A jsonSchema is a schema as the converter spells it.
type jsonSchema struct {
	Type, Name, Field string
	Parameters        struct{ Scale string }
	Fields            []jsonSchema
	Items, Values     *jsonSchema
}

var jsonTypes = map[string]Type{
	"int8": Integer, "int16": Integer, "int32": Integer, "int64": Integer,
	"float": Float32, "double": Float64, "string": String, "bytes": Bytes,
}

func parseSchema(text []byte) (*Schema, error) {
	var spelled jsonSchema
	if err := json.Unmarshal(text, &spelled); err != nil {
		return nil, err
	}
	return spelled.schema(0)
}

func (j *jsonSchema) schema(depth int) (_ *Schema, err error) {
	s := &Schema{Type: jsonTypes[j.Type], Name: j.Name}
	switch {
	case depth > maxDepth:
		err = errTooDeep
	case j.Type == "":
		err = errors.New("it has no type")
	case j.Name == Decimal:
		s.Scale, err = ParseScale(j.Parameters.Scale)
	case j.Items != nil:
		s.Elem, err = j.Items.schema(depth + 1)
	case j.Values != nil:
		s.Elem, err = j.Values.schema(depth + 1)
	case j.Fields != nil:
		s.Fields = make(map[string]*Schema, len(j.Fields))
		for _, field := range j.Fields {
			if s.Fields[field.Field], err = field.schema(depth + 1); err != nil {
				return nil, fmt.Errorf("field %.80s: %w", field.Field, err)
			}
		}
	}
	return s, err
}
