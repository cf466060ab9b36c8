package scalar

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/scalar/jsonpath"
	"github.com/weirstream/weir/sql/internal/types"
)

var errNullKey = errors.New("a key cannot be NULL")

var jsonWriteRules = map[string]rule{
	"JSON_STRING": growing(taking(func(c *call) (*Expr, error) {
		write := argumentWriter(c)
		return c.strict(types.StringType, func(o *operands) (value, error) { return ownedText(write(nil, o, 0)), nil }), nil
	}, aValue)),
	"JSON_QUOTE": partial(givesText, jsonQuote, aText),
	"JSON": nestable(partial(givesText, func(o *operands) (value, error) {
		n, ok := jsonpath.Parse(o.text(0))
		switch {
		case ok:
			return ownedText(n.Append(nil)), nil
		case strings.TrimSpace(o.text(0)) == "":
			return types.Null, nil
		}
		return types.Null, errNotJSON
	}, aText)),
	"JSON_ARRAY":  nestable(jsonArray),
	"JSON_OBJECT": nestable(jsonObject),
}

// jsonQuote escapes slashes too, and all that is not ASCII, as Flink does.
func jsonQuote(o *operands) (value, error) {
	var quoted []byte
	for _, unit := range utf16.Encode([]rune(string(jsonpath.AppendString(nil, o.text(0))))) {
		switch {
		case unit == '/':
			quoted = append(quoted, `\/`...)
		case unit < utf8.RuneSelf:
			quoted = append(quoted, byte(unit))
		default:
			quoted = fmt.Appendf(quoted, `\u%04x`, unit)
		}
	}
	return ownedText(quoted), nil
}

// nestable is the rule of a function whose result goes into other JSON as it is.
func nestable(check rule) rule {
	return func(c *call) (*Expr, error) {
		c.failsIf(true)
		e, err := check(c)
		if err == nil {
			e.json = true
		}
		return e, err
	}
}

// argumentWriter returns what writes one of the call's arguments, and notes which are JSON already.
func argumentWriter(c *call) func(dst []byte, o *operands, i int) []byte {
	var nested []string
	for i, arg := range c.args {
		if arg.json {
			nested = append(nested, strconv.Itoa(i))
		}
	}
	if nested != nil {
		c.note = "JSON at " + strings.Join(nested, " ")
	}
	return func(dst []byte, o *operands, i int) []byte {
		if c.args[i].json && !o.values[i].Null {
			return append(dst, o.text(i)...)
		}
		return appendJSON(dst, c.args[i].Type, o.values[i])
	}
}

func jsonArray(c *call) (*Expr, error) {
	write, keepsNulls := argumentWriter(c), c.word() == "NULL ON NULL"
	return c.withNulls(types.StringType, func(o *operands) (value, error) {
		if o.bytes() > o.room() {
			return types.Null, errTooLong
		}
		text := []byte("[")
		for i, v := range o.values {
			if !v.Null || keepsNulls {
				text = write(jsonpath.Separate(text, len(text)-1), o, i)
			}
		}
		return ownedText(append(text, ']')), nil
	}), nil
}

func jsonObject(c *call) (*Expr, error) {
	for i := 0; i < len(c.args); i += 2 {
		if !c.args[i].Type.IsText() || i+1 == len(c.args) {
			return nil, c.refuse("pairs of a text and a value")
		}
	}
	write, keepsNulls := argumentWriter(c), c.word() != "ABSENT ON NULL"
	return c.withNulls(types.StringType, func(o *operands) (value, error) {
		if o.bytes() > o.room() {
			return types.Null, errTooLong
		}
		members := map[string]int{}
		for i := 0; i < len(o.values); i += 2 {
			if o.values[i].Null {
				return types.Null, errNullKey
			}
			if !o.values[i+1].Null || keepsNulls {
				members[o.text(i)] = i + 1
			}
		}
		return ownedText(appendObject(nil, members, func(dst []byte, i int) []byte { return write(dst, o, i) })), nil
	}), nil
}

// appendObject writes members in the order of their keys.
func appendObject(dst []byte, members map[string]int, write func(dst []byte, member int) []byte) []byte {
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(members)) {
		dst = write(append(jsonpath.AppendString(jsonpath.Separate(dst, i), key), ':'), members[key])
	}
	return append(dst, '}')
}

// appendJSON writes a value as Flink's functions do, which is not quite as its json format does.
func appendJSON(dst []byte, t *types.Type, v value) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.Kind == types.Boolean:
		return strconv.AppendBool(dst, v.IsTrue())
	case isExact(t), t.IsFloat() && isFinite(v.Float()):
		return append(dst, jsonpath.Canonical(string(appendText(nil, t, v, time.UTC)))...)
	case t.IsText():
		return jsonpath.AppendString(dst, v.S)
	case t.IsBytes():
		return fmt.Appendf(dst, `"%s"`, base64.StdEncoding.EncodeToString([]byte(v.S)))
	case t.Kind == types.Timestamp:
		return append(types.AppendTimestamp(append(dst, '"'), v, 'T', 0), '"')
	case t.Kind == types.TimestampLTZ:
		return append(types.AppendTimestamp(append(dst, '"'), v, 'T', 0), `Z"`...)
	case !t.IsComposite():
		return append(appendText(append(dst, '"'), t, v, time.UTC), '"')
	}
	parts, members := unpack(t, v), map[string]int{}
	switch t.Kind {
	case types.Array:
		dst = append(dst, '[')
		for i, element := range parts {
			dst = appendJSON(jsonpath.Separate(dst, i), t.Element, element)
		}
		return append(dst, ']')
	case types.RowKind:
		for i, f := range t.Fields {
			members[f.Name] = i
		}
		return appendObject(dst, members, func(dst []byte, i int) []byte { return appendJSON(dst, t.Fields[i].Type, parts[i]) })
	default:
		for i := 0; i < len(parts); i += 2 {
			members[string(appendText(nil, t.Key, parts[i], time.UTC))] = i + 1
		}
		return appendObject(dst, members, func(dst []byte, i int) []byte { return appendJSON(dst, t.Element, parts[i]) })
	}
}
