package debezium

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/weirstream/weir/internal/schemas/cdc"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

const keepSchemas = "set the connector's value.converter.schemas.enable=true"

var (
	errNoUnit = errors.New("no schema says what the number counts: " + keepSchemas + " or its time.precision.mode=isostring, or declare a BIGINT")
	errBase64 = errors.New("it may be a decimal in base64, and no schema gives its scale: " + keepSchemas +
		"; or set its decimal.handling.mode=string, and for a column with no fraction declare a BIGINT, or a STRING to CAST")
	errHex = errors.New("it may be hex or base64: leave the connector's binary.handling.mode at bytes")

	days = &cdc.Schema{Type: cdc.Integer, Name: cdc.Date}
)

// A dialect is how Debezium spells the values of a schema, which is nil if the record has none.
type dialect struct{ schema *cdc.Schema }

func (d dialect) Field(name string) format.Dialect { return dialect{d.schema.Field(name)} }
func (d dialect) Element() format.Dialect          { return dialect{d.schema.Element()} }

func (d dialect) Translator(t *types.Type) func(raw string) (string, error) {
	var s cdc.Schema
	if d.schema != nil {
		s = *d.schema
	}
	switch isTime := t.Kind >= types.Date && t.Kind <= types.TimestampLTZ || t.Kind == types.DayTime; {
	case t.IsComposite():
		return unwrapDocument
	case t.IsBytes() && s.Type == cdc.String:
		return refuseHex
	case t.IsBytes():
		return nil
	case s.Name == cdc.Decimal, s.Name == cdc.VariableScaleDecimal, s.Name == cdc.BitString, s.IsTime() && (isTime || t.IsText()):
		return func(raw string) (string, error) { return spell(t, raw, d.schema) }
	case isTime:
		return func(raw string) (string, error) { return d.unnamedTime(t, raw) }
	case t.Kind == types.Boolean:
		return bit
	case t.IsNumber() && d.schema == nil:
		return func(raw string) (string, error) { return unsureNumber(t, raw) }
	}
	return nil
}

func spell(t *types.Type, raw string, schema *cdc.Schema) (string, error) {
	text, err := cdc.Spell([]byte(raw), schema)
	// Debezium gives a time that has no zone as if it were in UTC.
	if t.Kind == types.Timestamp && schema.Name != cdc.ZonedTimestamp {
		text = strings.TrimSuffix(text, "Z")
	}
	if t.Kind == types.Boolean {
		text, _ = bit(text)
	}
	quoted, _ := scan.AppendQuoted(nil, text)
	return string(quoted), err
}

func (d dialect) unnamedTime(t *types.Type, raw string) (string, error) {
	switch {
	case !scan.IsNumber(raw[0]):
		return raw, nil
	case t.Kind == types.Date:
		return spell(t, raw, days)
	case d.schema != nil:
		return "", format.ErrNoUnit
	}
	return "", errNoUnit
}

// bit reads MySQL's booleans.
func bit(raw string) (string, error) {
	switch raw {
	case "0":
		return "false", nil
	case "1":
		return "true", nil
	}
	return raw, nil
}

// unsureNumber reads one that has no schema. A string is a number's text unless it could as well
// be the base64 of a decimal that fits the column.
func unsureNumber(t *types.Type, raw string) (string, error) {
	if isObject(raw) && memberOf(raw, "scale") != "" { // it brings its own
		return spell(t, raw, nil)
	}
	if raw[0] != '"' {
		return raw, nil
	}
	text := raw[1 : len(raw)-1]
	unscaled, notBase64 := base64.StdEncoding.DecodeString(text)
	_, notNumber := format.NewParser(t, nil)(text)
	// The decimal that a number's text would stand for has over two digits for each byte.
	if len(unscaled) > 0 && notBase64 == nil && (notNumber != nil || t.Kind == types.Decimal && 2*len(unscaled) < t.Precision) {
		return "", errBase64
	}
	return raw, nil
}

func refuseHex(raw string) (string, error) {
	if decoded, err := hex.DecodeString(strings.Trim(raw, `"`)); err == nil && len(decoded) > 0 {
		return "", errHex
	}
	return raw, nil
}

// unwrapDocument reads a column of json, jsonb or hstore, which is JSON in a string.
func unwrapDocument(raw string) (string, error) {
	if raw[0] != '"' {
		return raw, nil
	}
	document, err := scan.Unquote(raw)
	if err != nil || !scan.Valid(document) {
		return raw, err
	}
	return strings.TrimSpace(document), nil
}
