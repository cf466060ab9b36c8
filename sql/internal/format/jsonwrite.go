package format

import (
	"cmp"
	"errors"
	"math"

	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

var errNullKey = errors.New("a map has a key that is NULL: set the format's 'map-null-key.mode' to 'DROP' or 'LITERAL'")

// showing are the options under which any value can be written.
var showing = JSONOptions{NullKeys: RenameNullKeys, NullKey: "null"}

// AppendJSON writes any value as the format json does by default. Where that would fail, a
// map's key that is NULL is "null", and what is not UTF-8 is U+FFFD.
func AppendJSON(dst []byte, t *types.Type, v types.Value) []byte {
	dst, _ = showing.appendValue(dst, t, v)
	return dst
}

type jsonWriter struct {
	*jsonFormat
	// prefixes has each field's name, with its quotes and its colon.
	prefixes []string
}

func newJSONWriter(f *jsonFormat) *jsonWriter {
	w := &jsonWriter{jsonFormat: f}
	for _, field := range f.row.Fields {
		quoted, _ := scan.AppendQuoted(nil, field.Name)
		w.prefixes = append(w.prefixes, string(quoted)+":")
	}
	return w
}

func (w *jsonWriter) Append(dst []byte, row []types.Value) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, f := range w.row.Fields {
		if row[i].Null && w.OmitNulls {
			continue
		}
		dst, err = w.appendValue(append(dst, w.prefixes[i]...), f.Type, row[i])
		if err != nil {
			return dst, InField(f.Name, err)
		}
		dst = append(dst, ',')
	}
	return closeList(dst, '}'), nil
}

// closeList takes the place of the last comma.
func closeList(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

// appendValue writes JSON even if it fails.
func (o *JSONOptions) appendValue(dst []byte, t *types.Type, v types.Value) ([]byte, error) {
	switch {
	case v.Null:
		return append(dst, "null"...), nil
	case t.IsText():
		return appendQuoted(dst, v.S)
	case t.Kind == types.RowKind:
		return o.appendRow(dst, t, v)
	case t.Kind == types.Array:
		return o.appendArray(dst, t, v)
	case t.IsComposite():
		return o.appendMap(dst, t, v)
	case t.Kind >= types.Binary && t.Kind <= types.TimestampLTZ, t.IsFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return append(appendScalar(append(dst, '"'), t, v, o.separator()), '"'), nil
	}
	return appendScalar(dst, t, v, o.separator()), nil
}

func (o *JSONOptions) separator() byte {
	if o.ISO {
		return 'T'
	}
	return ' '
}

func appendQuoted(dst []byte, text string) ([]byte, error) {
	dst, valid := scan.AppendQuoted(dst, text)
	if !valid {
		return dst, scan.ErrNotText
	}
	return dst, nil
}

func (o *JSONOptions) appendRow(dst []byte, t *types.Type, v types.Value) (_ []byte, first error) {
	dst = append(dst, '{')
	for i, f := range t.Fields {
		field := t.Field(v, i)
		if field.Null && o.OmitNulls {
			continue
		}
		named, _ := scan.AppendQuoted(dst, f.Name)
		written, err := o.appendValue(append(named, ':'), f.Type, field)
		if err != nil && first == nil {
			first = InField(f.Name, err)
		}
		dst = append(written, ',')
	}
	return closeList(dst, '}'), first
}

func (o *JSONOptions) appendArray(dst []byte, t *types.Type, v types.Value) (_ []byte, first error) {
	dst = append(dst, '[')
	for elements, i := t.Elements(v), 0; i < elements.Len(); i++ {
		written, err := o.appendValue(dst, t.Element, elements.At(i))
		dst, first = append(written, ','), cmp.Or(first, err)
	}
	return closeList(dst, ']'), first
}

func (o *JSONOptions) appendMap(dst []byte, t *types.Type, v types.Value) (_ []byte, first error) {
	dst = append(dst, '{')
	keys, values := t.Entries(v)
	for i := range keys.Len() {
		key := keys.At(i)
		switch {
		case key.Null && o.NullKeys == RenameNullKeys:
			key.S = o.NullKey
		case key.Null && o.NullKeys == RefuseNullKeys:
			first = errNullKey
			continue
		case key.Null:
			continue
		case !t.Key.IsText():
			key.S = types.Borrow(AppendText(nil, t.Key, key))
		}
		named, keyErr := appendQuoted(dst, key.S)
		written, err := o.appendValue(append(named, ':'), t.Element, values.At(i))
		dst, first = append(written, ','), cmp.Or(first, keyErr, err)
	}
	return closeList(dst, '}'), first
}
