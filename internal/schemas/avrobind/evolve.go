package avrobind

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// A conversion gives a scalar's exact equal in another type, or an error.
type conversion func(scalar) (scalar, error)

func unchanged(s scalar) (scalar, error) { return s, nil }

func incompatible(w, r *node) error {
	if w.kind == nullKind {
		return fmt.Errorf("a null was written, and the reader's schema has %v: make it a union with null", r)
	}
	if w.kind == r.kind && w.name != "" && !r.answersTo(w.name) {
		return fmt.Errorf("the writer's %v is not the reader's %v: give the reader's an alias if it was renamed", w, r)
	}
	return fmt.Errorf("the writer's %v cannot be read as %v: give the reader's schema the writer's type", w, r)
}

// answersTo reports whether a reader's type takes a writer's name. Namespaces do not count.
func (n *node) answersTo(name string) bool {
	_, name = splitName(name)
	matches := func(own string) bool {
		_, own = splitName(own)
		return own == name
	}
	return matches(n.name) || slices.ContainsFunc(n.aliases, matches)
}

// sameScalar reports whether two scalar types give the same bytes the same meaning.
func sameScalar(w, r *node) bool {
	return w.kind == r.kind && r.answersTo(w.name) && w.logical == r.logical && w.size == r.size &&
		w.precision == r.precision && w.scale == r.scale && slices.Equal(w.symbols, r.symbols)
}

// convert returns nil if no value of the writer's scalar type is one of the reader's. The
// result has still to pass the reader's check.
func convert(w, r *node) conversion {
	isText := func(n *node) bool { return n.kind == stringKind || n.kind == bytesKind && n.logical == "" }
	switch {
	case sameScalar(w, r):
		return unchanged
	case w.isDecimal() && r.isDecimal():
		return convertDecimal(w, r)
	case w.logical == "uuid" && r.logical == "uuid" && w.kind != r.kind:
		return map[kind]conversion{stringKind: formatUUID, fixedKind: parseUUID}[r.kind]
	case isText(w) && isText(r):
		return unchanged
	case w.kind == fixedKind && r.kind == fixedKind && w.size == r.size && r.answersTo(w.name) && w.logical+r.logical == "uuid":
		return unchanged
	case w.logical != "" || r.logical != "": // a plain number has no unit to convert
		return convertTime(w, r)
	case w.kind == enumKind && r.kind == enumKind && r.answersTo(w.name):
		return convertEnum(w, r)
	case w.kind == intKind && r.kind == longKind, w.kind == floatKind && r.kind == doubleKind:
		return unchanged
	case w.isInteger() && r.isFloat():
		return integerToFloat
	}
	return nil
}

func convertEnum(w, r *node) conversion {
	indexes := r.symbolIndexes()
	return func(s scalar) (scalar, error) {
		i, ok := indexes[w.symbols[s.n]]
		if !ok {
			i, ok = indexes[r.fallback]
		}
		if !ok {
			return s, unknownSymbol(r, w.symbols[s.n])
		}
		return scalar{n: i}, nil
	}
}

// branchesFor returns the branches of a reader's union that may take a writer's type, the
// nearest first. Only a scalar has more than one.
func branchesFor(w, union *node) (found []*node) {
	if i := slices.IndexFunc(union.branches, func(r *node) bool { return w.kind == r.kind && w.name == r.name && w.logical == r.logical }); i >= 0 {
		return union.branches[i : i+1]
	}
	for _, r := range union.branches {
		if w.isScalar() && r.isScalar() && convert(w, r) != nil || w.kind == recordKind && r.kind == recordKind && r.answersTo(w.name) {
			found = append(found, r)
		}
	}
	if !w.isScalar() {
		return found[:min(len(found), 1)]
	}
	slices.SortStableFunc(found, func(a, b *node) int { return trueFirst(a.kind == w.kind, b.kind == w.kind) })
	return found
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// sources returns, for each field of the reader's record, the index of the writer's field
// of its name or else of an alias, or -1.
func sources(w, r *node) []int {
	unclaimed := make(map[string]int, len(w.fields))
	for i, f := range w.fields {
		unclaimed[f.Name] = i
	}
	found := slices.Repeat([]int{-1}, len(r.fields))
	claim := func(i int, name string) {
		if source, ok := unclaimed[name]; ok && found[i] < 0 {
			found[i] = source
			delete(unclaimed, name)
		}
	}
	for i, f := range r.fields {
		claim(i, f.Name)
	}
	for i, f := range r.fields {
		for _, alias := range f.Aliases {
			claim(i, alias)
		}
	}
	return found
}

const maxDefaultBytes = 16 << 20

var errDefault = errors.New("its default is endless, too large, or not of its type")

// encodedDefault returns the bytes of a field's default.
func (f field) encodedDefault() ([]byte, error) {
	bounds := inputOf(nil) // defaults may be made of other defaults
	return appendDefault(nil, f.node, f.Default, &bounds)
}

// appendDefault takes a value as the library gives it, which has no logical types.
func appendDefault(dst []byte, n *node, value any, bounds *input) (_ []byte, err error) {
	list, isList := value.([]any)
	entries, isObject := value.(object)
	switch {
	case len(dst) > maxDefaultBytes:
	case n.kind == unionKind:
		for i, branch := range n.branches {
			if out, err := appendDefault(binary.AppendVarint(dst, int64(i)), branch, value, bounds); err == nil {
				return out, nil
			}
		}
	case value == nil:
		if n.kind == nullKind {
			return dst, nil
		}
	case n.kind == arrayKind && isList:
		return appendElements(dst, len(list), func(dst []byte, i int) ([]byte, error) { return appendDefault(dst, n.element, list[i], bounds) })
	case n.kind == mapKind && isObject:
		keys := slices.Sorted(maps.Keys(entries))
		return appendElements(dst, len(keys), func(dst []byte, i int) ([]byte, error) {
			return appendDefault(appendSized(dst, keys[i]), n.element, entries[keys[i]], bounds)
		})
	case n.kind == recordKind && isObject:
		err = bounds.enter()
		for _, f := range n.fields {
			part, given := entries[f.Name]
			if !given {
				part = f.Default
			}
			if err == nil {
				dst, err = appendDefault(dst, f.node, part, bounds)
			}
		}
		bounds.depth--
		return dst, err
	case n.isScalar():
		// The library's Go type tells which branch of a union it chose.
		plain, v := &node{kind: n.kind, size: n.size, symbols: n.symbols}, reflect.ValueOf(value)
		get := bind(plain, v.Type()).get
		if get != nil && v.CanFloat() == n.isFloat() && (v.Kind() == reflect.String) == (n.kind == stringKind || n.kind == enumKind) {
			if s, err := get(v); err == nil {
				return appendScalar(dst, plain, s)
			}
		}
	}
	return dst, errDefault
}
