package format

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/types"
)

// RowCodec returns the codec that writes a row's own bytes. People see and type a JSON object.
func RowCodec(row *types.Type) codec.Codec[types.Row] { return rowCodec{row} }

// KeyCodec returns that of keys that have each of a row's fields in turn. People see and type a
// JSON object or, if there is one field, its bare value.
func KeyCodec(row *types.Type) codec.Codec[types.Key] { return keyCodec{row: row} }

// Identities is the codec of keys that mean nothing but which row it is. People see them in hex.
var Identities codec.Codec[types.Key] = identityCodec{}

// encodingOf leaves out the names of the row's own fields, which an edit may change.
func encodingOf(format string, row *types.Type) encoding.Name {
	name := encoding.Compose(format)
	for _, f := range row.Fields {
		name.Parts = append(name.Parts, encoding.Compose(f.Type.String()))
	}
	return name
}

type rowCodec struct{ row *types.Type }

var errOtherRow = errors.New("the bytes are not a row of the query's")

func (c rowCodec) Encoding() encoding.Name { return encodingOf("sql-row", c.row) }

func (rowCodec) Append(dst []byte, r types.Row) ([]byte, error) { return append(dst, r...), nil }

func (c rowCodec) Decode(src []byte) (types.Row, error) {
	r := types.Row(src)
	if !c.row.Layout.Fits(r) {
		return "", errOtherRow
	}
	return r, nil
}

func (c rowCodec) Present(src []byte) (json.RawMessage, error) {
	r, err := c.Decode(src)
	if err != nil {
		return nil, err
	}
	return AppendJSON(nil, c.row, types.Value{S: string(r)}), nil
}

func (c rowCodec) Parse(text string) ([]byte, error) {
	v, err := parseRow(c.row, text)
	return []byte(v.S), err
}

// parseRow needs every field, so that a misspelled one is not taken for NULL.
func parseRow(row *types.Type, text string) (types.Value, error) {
	v, err := (&JSONOptions{Unchecked: true, FailOnMissing: true}).parser(row)(text)
	if err == nil && !v.Null {
		return v, nil
	}
	shape := fmt.Sprintf("%.100q is not a JSON object with the fields %s", text, strings.Join(row.FieldNames(), ", "))
	if err == nil || errors.Is(err, errMissing) {
		return types.Null, errors.New(shape)
	}
	return types.Null, fmt.Errorf("%s: %w", shape, err)
}

type keyBytes struct{}

func (keyBytes) Append(dst []byte, k types.Key) ([]byte, error) { return append(dst, k...), nil }
func (keyBytes) Decode(src []byte) (types.Key, error)           { return types.Key(src), nil }

type keyCodec struct {
	keyBytes
	row *types.Type
}

func (c keyCodec) Encoding() encoding.Name { return encodingOf("sql-key", c.row) }

func (c keyCodec) Present(src []byte) (json.RawMessage, error) {
	fields, err := c.row.UnpackKey(nil, src)
	switch {
	case err != nil:
		return nil, err
	case len(fields) == 1:
		return AppendJSON(nil, c.row.Fields[0].Type, fields[0]), nil
	}
	return AppendJSON(nil, c.row, c.row.RowValue(fields...)), nil
}

func (c keyCodec) Parse(text string) ([]byte, error) {
	if len(c.row.Fields) == 1 {
		return parseBareKey(c.row.Fields[0].Type, text)
	}
	v, err := parseRow(c.row, cmp.Or(text, "{}"))
	key := []byte{}
	for i, f := range c.row.Fields {
		key = f.Type.AppendKey(key, c.row.Field(v, i))
	}
	return key, err
}

// parseBareKey takes text as it stands, and any other value with the quotes of its JSON or without.
func parseBareKey(t *types.Type, text string) ([]byte, error) {
	parse := NewParser(t, nil)
	if !t.IsText() && (text == "null" || strings.HasPrefix(text, `"`)) {
		parse = new(JSONOptions).parser(t)
	}
	v, err := parse(text)
	if err != nil {
		return nil, err
	}
	return t.AppendKey(nil, v), nil
}

type identityCodec struct{ keyBytes }

func (identityCodec) Encoding() encoding.Name { return encoding.Compose("sql-identity") }

func (identityCodec) Present(src []byte) (json.RawMessage, error) {
	return fmt.Appendf(nil, `"%x"`, src), nil
}

func (identityCodec) Parse(text string) ([]byte, error) {
	key, err := hex.DecodeString(strings.Trim(text, `"`))
	if err != nil {
		return nil, fmt.Errorf("%.100q is not a row's identity, which is in hex", text)
	}
	return key, nil
}
