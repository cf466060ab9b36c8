package value

import (
	"math"
	"reflect"
	"unicode/utf8"
)

// nonFinite returns a function that reports whether a value has a NaN or an infinity, or
// nil if the type has no place for one.
func nonFinite[T any]() func(T) bool {
	t := reflect.TypeFor[T]()
	if !hasFloats(t, map[reflect.Type]bool{}) {
		return nil
	}
	if plain, ok := any(notFinite).(func(T) bool); ok {
		return plain
	}
	return func(v T) bool {
		return search(reflect.ValueOf(v), func(part reflect.Value) bool { return part.CanFloat() && notFinite(part.Float()) })
	}
}

func notFinite(f float64) bool { return math.IsNaN(f) || math.IsInf(f, 0) }

func hasFloats(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if hasFloats(f.Type, seen) {
				return true
			}
		}
		return false
	case reflect.Array, reflect.Slice, reflect.Map, reflect.Pointer:
		return hasFloats(t.Elem(), seen)
	default:
		return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64
	}
}

// HasInvalidText reports whether a value has a string that is not UTF-8.
func HasInvalidText[T any](v T) bool {
	return search(reflect.ValueOf(v), func(part reflect.Value) bool {
		return part.Kind() == reflect.String && !utf8.ValidString(part.String())
	})
}

// FindBoxed returns a value that is in an interface somewhere in v, and matches.
func FindBoxed[T, B any](v T, match func(B) bool) (boxed B, found bool) {
	found = search(reflect.ValueOf(&v).Elem(), func(part reflect.Value) (ok bool) {
		if part.Kind() == reflect.Interface && part.CanInterface() {
			boxed, ok = part.Interface().(B)
		}
		return ok && match(boxed)
	})
	return boxed, found
}

// search reports whether any scalar or interface in a value matches.
func search(v reflect.Value, match func(reflect.Value) bool) bool {
	s := searcher{match: match}
	return s.in(v)
}

type searcher struct {
	match    func(reflect.Value) bool
	followed map[place]bool
}

func (s *searcher) in(v reflect.Value) (found bool) {
	switch v.Kind() {
	case reflect.Invalid:
	case reflect.Struct:
		for i := 0; i < v.NumField() && !found; i++ {
			found = s.in(v.Field(i))
		}
	case reflect.Array, reflect.Slice:
		for i := 0; i < v.Len() && !found; i++ {
			found = s.in(v.Index(i))
		}
	case reflect.Map:
		for entries := v.MapRange(); !found && entries.Next(); {
			found = s.in(entries.Key()) || s.in(entries.Value())
		}
	case reflect.Interface:
		found = s.match(v) || s.in(v.Elem())
	case reflect.Pointer:
		found = s.follow(v) && s.in(v.Elem())
	default:
		found = s.match(v)
	}
	return found
}

func (s *searcher) follow(pointer reflect.Value) bool {
	if s.followed[placeOf(pointer)] || isLive(pointer.Type().Elem()) {
		return false
	}
	if s.followed == nil {
		s.followed = map[place]bool{}
	}
	s.followed[placeOf(pointer)] = true
	return true
}
