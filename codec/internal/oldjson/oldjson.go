// Package oldjson has the JSON of release 1687e09, which is not quite that of encoding/json.
// The keys that it stored can be found only by their very bytes, so it is still written;
// and any of its values may still be stored, so it is still read.
//
// It differs in these ways:
//   - <, > and & are not escaped, and what a marshaler returns keeps its spaces.
//   - A time.Duration is a string, such as "1.5s".
//   - The option "omitzero" does nothing, and "string" also quotes a nil, what a marshaler
//     returns, and what is behind a named pointer.
//   - A map's key is written by its MarshalJSON if it is an integer, and by its MarshalText
//     even if it is a string.
//   - Embedded fields follow other rules, where names clash or a tag is not valid.
package oldjson

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	segmentio "github.com/segmentio/encoding/json"
)

// Append writes an addressable value with the release's own encoder. That overflows the
// stack on some cycles, so the caller must have ruled them out.
func Append(dst []byte, v reflect.Value) ([]byte, error) {
	out, err := segmentio.Append(dst, v.Addr().Interface(), segmentio.SortMapKeys)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// A Spelling is how the release's JSON of one type compares with that of encoding/json.
type Spelling struct {
	// Differs is false if every value has the same bytes in both.
	Differs bool
	// refused means that encoding/json cannot read all that the release could.
	refused bool
	// overlooked has the names of members that encoding/json would skip in silence.
	overlooked [][]byte
}

// Of returns the spelling of a type.
func Of(t reflect.Type) Spelling {
	s := survey{seen: map[reflect.Type]bool{}}
	s.visit(t)
	s.Differs = s.Differs || s.refused
	return s.Spelling
}

type survey struct {
	Spelling
	seen map[reflect.Type]bool
}

var duration = reflect.TypeFor[time.Duration]()

func (s *survey) visit(t reflect.Type) {
	if s.seen[t] || t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[json.Number]() {
		return
	}
	s.seen[t] = true
	kind := t.Kind()
	s.Differs = s.Differs || kind == reflect.String || kind == reflect.Interface || writesItself(t)
	s.refused = s.refused || t == duration || hidesItsReader(t)
	switch {
	case readsItself(t):
		s.Differs = s.Differs || !writesItself(t)
	case kind == reflect.Struct:
		s.visitFields(t)
	case kind == reflect.Map:
		s.refused = s.refused || isKeyInDoubt(t.Key())
		s.Differs = s.Differs || t.Key().Kind() == reflect.String
		s.visit(t.Key())
		s.visit(t.Elem())
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
		s.visit(t.Elem())
	}
}

func (s *survey) visitFields(t reflect.Type) {
	names := map[string]bool{}
	for _, f := range fieldsOf(t, nil) {
		s.Differs = s.Differs || f.Anonymous && !isPlainlyEmbedded(f)
		if f.name == "" {
			continue
		}
		s.Differs = s.Differs || names[f.name] || strings.ContainsAny(f.name, "<>&") ||
			slices.Contains(f.options, "omitzero") || f.isQuoted() && f.Type.Kind() == reflect.Pointer
		s.refused = s.refused || f.isQuotedOtherwise()
		if f.inlined {
			s.overlooked = append(s.overlooked, []byte(`"`+f.name+`":`))
		}
		names[f.name] = true
		s.visit(f.Type)
	}
}

// isPlainlyEmbedded rules out a pointer, behind which the release mistook what is empty,
// and a struct that may lead back to itself, whose fields it could leave out.
func isPlainlyEmbedded(f field) bool {
	return f.name == "" && f.Type.Kind() == reflect.Struct && !slices.ContainsFunc(fieldsOf(f.Type, nil), func(part field) bool {
		return part.name != "" && !isScalar(part.Type) && part.Type != reflect.TypeFor[time.Time]()
	})
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func writesItself(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[encoding.TextMarshaler](t)
}

func readsItself(t reflect.Type) bool {
	return has[json.Unmarshaler](t) || has[encoding.TextUnmarshaler](t)
}

// hidesItsReader finds a type whose unmarshaler the release called, and encoding/json misses.
func hidesItsReader(t reflect.Type) bool {
	return t.Name() == "" && readsItself(t) || isNamedPointer(t) && readsItself(t.Elem())
}

// isKeyInDoubt finds a map's key that the two may read with different methods.
func isKeyInDoubt(t reflect.Type) bool {
	return has[json.Unmarshaler](t) && t != reflect.TypeFor[time.Time]()
}

func isNamedPointer(t reflect.Type) bool { return t.Kind() == reflect.Pointer && t.Name() != "" }

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
