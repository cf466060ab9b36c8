package cdc

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// A kind is what a column's value means.
type kind uint8

const (
	kindBool         kind = iota
	kindNumber            // in plain decimal notation; or NaN, Infinity or -Infinity
	kindText              // which a tag has vouched for
	kindString            // text, or a decimal or bytes that the connector has spelled out
	kindJSON              // a document
	kindBytes             // not spelled at all
	kindBits              // bytes, the lowest first
	kindInstant           // a date or a timestamp, in ISO 8601; or infinity or -infinity
	kindSpan              // a time of day or an interval, in ISO 8601
	kindUnsureNumber      // of JSON, with no schema: it may count any unit
	kindUnsureString      // of JSON, with no schema: it may be base64
)

// A datum is one value, exactly.
type datum struct {
	kind kind
	text string
}

// advice has the name of each kind, and the types that take it.
var advice = [...]struct{ noun, types string }{
	kindBool:         {"a boolean", "a bool"},
	kindNumber:       {"a number", "an integer, a float, a *big.Rat, a json.Number or a string"},
	kindText:         {"text", "a string"},
	kindString:       {"text", "a string"},
	kindJSON:         {"JSON", "a json.RawMessage, a string, or a type of its shape"},
	kindBytes:        {"binary", "a []byte"},
	kindBits:         {"a bit string", "an unsigned integer, a *big.Int or a []byte"},
	kindInstant:      {"a date or a timestamp", "a time.Time or a string"},
	kindSpan:         {"a time of day or an interval", "a time.Duration or a string"},
	kindUnsureNumber: {"a number with no schema", "an integer or a float, or a time.Time or time.Duration with a tag such as `debezium:\"micros\"`"},
	kindUnsureString: {"a string with no schema", "a string"},
}

func (d datum) misfit() error {
	return fmt.Errorf("it is %s: read it into %s", advice[d.kind].noun, advice[d.kind].types)
}

func (d datum) isString() bool {
	return d.kind == kindText || d.kind == kindString || d.kind == kindUnsureString
}

// Spell returns the JSON of a decimal, a bit string, a date or a time as exact text: a number in
// plain notation, or ISO 8601.
func Spell(raw []byte, schema *Schema) (string, error) {
	d, err := datumOf(raw, schema)
	if err == nil && d.kind == kindBits {
		return d.whole()
	}
	return d.text, err
}

// datumOf interprets a value that is not null.
func datumOf(raw []byte, schema *Schema) (datum, error) {
	switch {
	case raw[0] == '[':
		return datum{}, errors.New("it is an array: read it into a slice")
	case isObject(raw):
		return datumOfObject(raw)
	case isNumber(raw):
		return datumOfNumber(string(raw), schema)
	case isString(raw):
		text, err := unquote(raw)
		if err != nil {
			return datum{}, err
		}
		return datumOfString(text, schema)
	}
	return datum{kindBool, string(raw)}, nil
}

// datumOfObject reads a decimal that brings its own scale, and so needs no schema.
func datumOfObject(raw []byte) (datum, error) {
	var scale, value []byte
	columns := columnsOf(raw)
	for _, c := range columns {
		switch string(c.name) {
		case "scale":
			scale = c.raw
		case "value":
			value = c.raw
		}
	}
	n, ok := integerOf(scale)
	if !ok || !isString(value) || len(columns) != 2 {
		return datum{}, errors.New("it has parts: read it into a struct or a map")
	}
	return datumOf(value, &Schema{Type: Bytes, Name: Decimal, Scale: int(max(min(n, maxScale+1), -maxScale-1))})
}

func datumOfNumber(text string, schema *Schema) (_ datum, err error) {
	if schema == nil {
		return datum{kindUnsureNumber, text}, nil
	}
	if c, ok := counters[schema.Name]; ok {
		return c.datumOf(text)
	}
	switch {
	case schema.IsTime():
		err = fmt.Errorf("it is a number of the unknown type %.80s: choose another time.precision.mode", schema.Name)
	case schema.Type == Float32:
		text, err = shortest(text, 32)
	case schema.Type == Float64:
		text, err = shortest(text, 64)
	case schema.Type == Integer, schema.Name == Decimal:
		text, err = plain(text)
	default:
		err = errors.New("it is a number, and its schema or tag says otherwise")
	}
	return datum{kindNumber, text}, err
}

func datumOfString(text string, schema *Schema) (datum, error) {
	switch {
	case schema == nil:
		return datum{kindUnsureString, text}, nil
	case schema.Name == Decimal:
		unscaled, err := fromBase64(text)
		if err != nil {
			return datum{}, fmt.Errorf("%w, as a decimal with a scale is: if decimal.handling.mode is string, the tag is `debezium:\"text\"`", err)
		}
		text, err = scaled(unscaled, schema.Scale)
		return datum{kindNumber, text}, err
	case schema.Name == BitString:
		bits, err := fromBase64(text)
		return datum{kindBits, string(bits)}, err
	case schema.Type == Bytes, schema.Name == base64Text:
		binary, err := fromBase64(urlAlphabet.Replace(text))
		return datum{kindBytes, string(binary)}, err
	case schema.Name == hexText:
		binary, err := hex.DecodeString(text)
		return datum{kindBytes, string(binary)}, err
	case (schema.Type == Float32 || schema.Type == Float64) && nonFinite[text] != "":
		return datum{kindNumber, nonFinite[text]}, nil
	case schema.Type != String:
		return datum{}, errors.New("it is a string, and its schema or tag says otherwise")
	case schema.Name == jsonDocument:
		return datum{kindJSON, text}, nil
	case schema.Name == "":
		return datum{kindString, text}, nil
	}
	return datumOfNamedString(text, schema.Name), nil
}

var (
	strictBase64 = base64.StdEncoding.Strict()
	urlAlphabet  = strings.NewReplacer("-", "+", "_", "/")
)

func fromBase64(text string) ([]byte, error) {
	decoded, err := strictBase64.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not base64", text)
	}
	return decoded, nil
}

func isBase64(text string) bool {
	if len(text)%4 != 0 {
		return false
	}
	_, err := strictBase64.DecodeString(text)
	return err == nil
}
