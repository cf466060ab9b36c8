package avrobind

import (
	"bytes"
	"encoding"
	"encoding/hex"
	"fmt"
	"reflect"
)

var (
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

func bindBytes(t reflect.Type) (b binding) {
	if !isBytes(t) {
		return b
	}
	b.get = func(v reflect.Value) (scalar, error) { return scalar{b: addressOf(v).Elem().Bytes()}, nil }
	b.set = func(v reflect.Value, s scalar) error {
		switch {
		case v.Kind() == reflect.Slice:
			v.SetBytes(append([]byte{}, s.b...)) // not nil, which would be written as null
		case v.Len() == len(s.b):
			copy(v.Bytes(), s.b)
		default:
			return fmt.Errorf("%d bytes do not fit the type %v: use []byte", len(s.b), t)
		}
		return nil
	}
	return b
}

// isPlainString reports whether a type is written as the string that it is.
func isPlainString(t reflect.Type) bool {
	return t.Kind() == reflect.String && !t.Implements(marshalerType)
}

// bindText binds a string or, if marshalers are wanted, a type that has them.
func bindText(t reflect.Type, marshalers bool) (b binding) {
	if t.Kind() == reflect.String {
		b.get = func(v reflect.Value) (scalar, error) { return scalar{b: []byte(v.String())}, nil }
		b.set = func(v reflect.Value, s scalar) error { v.SetString(string(s.b)); return nil }
	}
	if marshalers && reflect.PointerTo(t).Implements(marshalerType) && !isPlainString(t) {
		b.get = func(v reflect.Value) (s scalar, err error) {
			marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](addressOf(v))
			s.b, err = marshaler.MarshalText()
			return s, err
		}
	}
	if marshalers && reflect.PointerTo(t).Implements(unmarshalerType) {
		b.set = func(v reflect.Value, s scalar) error {
			unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
			return unmarshaler.UnmarshalText(bytes.Clone(s.b)) // it may keep them
		}
	}
	return b
}

// bindKey binds the key of a map.
func bindKey(t reflect.Type) binding {
	if t.Kind() != reflect.Pointer {
		return bindText(t, t.Kind() != reflect.String)
	}
	b := bindText(t.Elem(), true)
	if b.get == nil || b.set == nil {
		return binding{}
	}
	return binding{
		get: func(v reflect.Value) (scalar, error) {
			if v.IsNil() {
				return scalar{}, errNil
			}
			return b.get(v.Elem())
		},
		set: func(v reflect.Value, s scalar) error {
			v.Set(reflect.New(t.Elem()))
			return b.set(v.Elem(), s)
		},
	}
}

func (n *node) symbolIndexes() map[string]int64 {
	indexes := make(map[string]int64, len(n.symbols))
	for i, symbol := range n.symbols {
		indexes[symbol] = int64(i)
	}
	return indexes
}

func unknownSymbol(n *node, symbol string) error {
	return fmt.Errorf("the %v has no symbol %.64q: add it to the schema", n, symbol)
}

func bindEnum(n *node, text binding) binding {
	indexes, symbols := n.symbolIndexes(), make([][]byte, len(n.symbols))
	for i, symbol := range n.symbols {
		symbols[i] = []byte(symbol)
	}
	return text.through(func(s scalar) (scalar, error) {
		i, ok := indexes[string(s.b)]
		if !ok {
			return s, unknownSymbol(n, string(s.b))
		}
		return scalar{n: i}, nil
	}, func(s scalar) (scalar, error) { return scalar{b: symbols[s.n]}, nil })
}

func formatUUID(s scalar) (scalar, error) {
	if len(s.b) != 16 {
		return s, fmt.Errorf("%d bytes are no UUID", len(s.b))
	}
	return scalar{b: fmt.Appendf(nil, "%x-%x-%x-%x-%x", s.b[:4], s.b[4:6], s.b[6:8], s.b[8:10], s.b[10:])}, nil
}

func parseUUID(s scalar) (scalar, error) {
	id, err := hex.AppendDecode(nil, bytes.ReplaceAll(s.b, []byte("-"), nil))
	if err != nil || len(id) != 16 {
		return s, fmt.Errorf("%.64q is no UUID", s.b)
	}
	return scalar{b: id}, nil
}
