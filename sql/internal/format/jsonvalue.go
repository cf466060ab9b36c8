package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	errNotObject = errors.New("it is not a JSON object")
	errOtherKind = errors.New("it is another kind of value: declare that, or a STRING, which takes any")
)

// anyValue reads every spelling of every type.
func (r *jsonReader) anyValue(n *node, s string, i int) (v types.Value, end int) {
	switch first := scan.At(s, i); {
	case first == 'n':
		return types.Null, scan.Word(s, i, "null")
	case n.t.IsComposite() && first == bracketOf(n.t):
		return r.composite(n, s, i)
	case n.t.IsComposite():
		v = types.Null
		end = r.translated(n, s, i, func(raw string) (end int) {
			v, end = r.composite(n, raw, 0)
			return end
		})
		return v, end
	}
	raw, end := r.cut(n, s, i)
	if end < 0 {
		return v, end
	}
	v, err := r.scalar(n.t, raw)
	if err != nil {
		return v, r.stop(misfitJSON(n.t, raw, err))
	}
	return v, end
}

// cut returns the next value, as the format json would have it.
func (r *jsonReader) cut(n *node, s string, i int) (raw string, end int) {
	end = scan.Value(s, i)
	switch {
	case end < 0:
		return "", end
	case n.translate == nil:
		return s[i:end], end
	}
	raw, err := n.translate(s[i:end])
	if err != nil {
		return "", r.stop(misfitJSON(n.t, s[i:end], err))
	}
	return raw, end
}

func bracketOf(composite *types.Type) byte {
	if composite.Kind == types.Array {
		return '['
	}
	return '{'
}

// translated reads a composite that does not begin with its bracket, which only a dialect can mend.
func (r *jsonReader) translated(n *node, s string, i int, read func(raw string) int) int {
	raw, end := r.cut(n, s, i)
	switch {
	case end < 0, raw == "null":
		return end
	case raw[0] == bracketOf(n.t):
		if read(raw) < 0 {
			return scan.Stop // as it is valid JSON
		}
		return end
	case n.t.Kind == types.Array:
		return r.stop(misfitJSON(n.t, raw, errNotArray))
	}
	return r.stop(misfitJSON(n.t, raw, errNotObject))
}

func (r *jsonReader) scalar(t *types.Type, raw string) (types.Value, error) {
	switch first := raw[0]; {
	case first == '"':
		text, err := scan.Unquote(raw)
		if err != nil || t.IsText() {
			return types.Value{S: text}, err
		}
		return parseScalar(t, text, r.zone)
	case t.IsText():
		return compact(raw)
	case first == '{', first == '[', t.IsBytes():
		return types.Null, errOtherKind
	case scan.IsNumber(first) && t.Kind >= types.Date && t.Kind <= types.TimestampLTZ:
		return types.Null, ErrNoUnit
	}
	return parseScalar(t, raw, r.zone)
}

func compact(raw string) (types.Value, error) {
	switch {
	case raw[0] != '{' && raw[0] != '[':
		return types.Value{S: raw}, nil
	case !utf8.ValidString(raw):
		return types.Null, scan.ErrNotText
	}
	var text bytes.Buffer
	err := json.Compact(&text, []byte(raw))
	return types.Value{S: types.Borrow(text.Bytes())}, err
}

// composite reads one from its bracket.
func (r *jsonReader) composite(n *node, s string, i int) (types.Value, int) {
	switch n.t.Kind {
	case types.RowKind:
		SetNull(n.object.values)
		end := r.object(n.object, s, i, n.object.values)
		return n.t.RowValue(n.object.values...), end
	case types.Array:
		return r.array(n, s, i)
	default:
		return r.entries(n, s, i)
	}
}

func (r *jsonReader) array(n *node, s string, i int) (types.Value, int) {
	elements := make([]types.Value, 0, 8)
	end := scan.Elements(s, i, func(at int) int {
		v, end := r.value(n.element, s, at)
		if end == scan.Stop {
			r.err = InElement(len(elements), r.err)
		}
		elements = append(elements, v)
		return end
	})
	if end < 0 {
		return types.Null, end
	}
	return n.t.ArrayValue(elements), end
}

func (r *jsonReader) entries(n *node, s string, i int) (types.Value, int) {
	var entries []types.Entry
	end := scan.Members(s, i, func(quoted string, at int) int {
		name, err := scan.Unquote(quoted)
		if err != nil {
			return r.stop(misfitJSON(n.t.Key, quoted, err))
		}
		key, err := n.key(name)
		if err != nil {
			return r.stop(err)
		}
		v, end := r.value(n.element, s, at)
		if end == scan.Stop {
			r.err = InEntry(name, r.err)
		}
		entries = append(entries, types.Entry{Key: key, Value: v})
		return end
	})
	if end < 0 {
		return types.Null, end
	}
	return n.t.MapValue(entries), end
}
