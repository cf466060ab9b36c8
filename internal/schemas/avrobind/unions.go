package avrobind

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A union has three forms in Go:
//
//   - bare: the value of a branch, and nil for null;
//   - labelled: a map[string]any whose one key is the branch's label;
//   - converted: a struct that is a converter.
//
// An interface is given the bare form if all of the branches are among selfEvident, and
// otherwise the labelled one. It may hold either when it is written.

// selfEvident has the branches that a Go type tells, in the order in which they are chosen.
var selfEvident = []string{
	"null", "int", "long", "float", "double", "string", "bytes", "boolean", "int.date", "int.time-millis",
	"long.timestamp-millis", "long.timestamp-micros", "long.timestamp-nanos", "long.time-micros", "bytes.decimal", "string.uuid",
}

type converter interface {
	FromAny(any) error
	ToAny() (any, error)
}

func converts(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[converter]())
}

func (n *node) nullBranch() int {
	return slices.IndexFunc(n.branches, func(branch *node) bool { return branch.kind == nullKind })
}

// isOptional reports whether a union has only one branch besides any null.
func (n *node) isOptional() bool {
	return len(n.branches) == 1 || len(n.branches) == 2 && n.nullBranch() >= 0
}

// pointsAtBranch reports whether a pointer is all of a union's form, so that what it points
// at is neither null nor labelled, even if it is a nil slice or a map.
func pointsAtBranch(t reflect.Type, union *node) bool {
	return t.Kind() == reflect.Pointer && union.isOptional() && !converts(t.Elem())
}

func appendNil(dst []byte, n *node) ([]byte, error) {
	if n.kind == nullKind {
		return dst, nil
	}
	if i := n.nullBranch(); i >= 0 {
		return binary.AppendVarint(dst, int64(i)), nil
	}
	return dst, errNil
}

func (e *encoders) union(n *node, t reflect.Type) (encoder, error) {
	switch {
	case pointsAtBranch(t, n):
		return e.bare(n, t), nil
	case t.Kind() == reflect.Pointer:
		encode, _ := e.pointer(n, t) // nil may be all that is ever written
		return encode, nil
	case converts(t):
		encode := e.dynamic(n)
		return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
			c, _ := reflect.TypeAssert[converter](addressOf(v))
			value, err := c.ToAny()
			if err != nil {
				return dst, err
			}
			return encode(dst, reflect.ValueOf(&value).Elem(), depth)
		}, nil
	case isObject(t):
		return e.labelled(n, t), nil
	}
	return e.bare(n, t), nil
}

// labelled takes a map that is not a label and its value for a bare record or map.
func (e *encoders) labelled(n *node, t reflect.Type) encoder {
	bare, labels, branches := e.bare(n, t), map[string]int{}, make([]encoder, len(n.branches))
	for i, branch := range n.branches {
		labels[branch.label()], branches[i] = i, e.dynamic(branch)
	}
	_, hasMap := labels["map"]
	return func(dst []byte, v reflect.Value, depth int) ([]byte, error) {
		if v.Len() == 0 && n.nullBranch() >= 0 && (v.IsNil() || !hasMap) {
			return appendNil(dst, n)
		}
		if at := v.MapRange(); v.Len() == 1 && at.Next() {
			if i, ok := labels[at.Key().String()]; ok {
				return branches[i](binary.AppendVarint(dst, int64(i)), at.Value(), depth)
			}
		}
		return bare(dst, v, depth)
	}
}

// bare writes the first of the candidates that takes the value.
func (e *encoders) bare(n *node, t reflect.Type) encoder {
	indexes, nullable := candidates(n, t), encoding.CanBeNil(t) && n.nullBranch() >= 0
	branches := make([]encoder, len(indexes))
	for i, index := range indexes {
		branches[i], _ = e.of(n.branches[index], t)
	}
	return func(dst []byte, v reflect.Value, depth int) (_ []byte, first error) {
		if nullable && v.IsNil() {
			return appendNil(dst, n)
		}
		for i, encode := range branches {
			out, err := encode(binary.AppendVarint(dst, int64(indexes[i])), v, depth)
			if err == nil {
				return out, nil
			}
			first = cmp.Or(first, err)
		}
		if first == nil {
			first = fmt.Errorf("the type %v does not tell a branch of the %v: put the value in a map[string]any, under the branch's name", t, n)
		}
		return dst, first
	}
}

// candidates returns the branches that a type may be written as, the nearest first. At most
// one is not a scalar: records could be confused, and to try each at each depth has no end.
func candidates(n *node, t reflect.Type) []int {
	var scalars, others []int
	for i, branch := range n.branches {
		_, name := splitName(branch.name)
		switch k := t.Kind(); {
		case branch.kind == nullKind:
		case n.isOptional(), branch.kind == recordKind && k == reflect.Struct && strings.EqualFold(t.Name(), name):
			return []int{i}
		case branch.isScalar() && bind(branch, t).get != nil:
			scalars = append(scalars, i)
		case branch.kind == arrayKind && k == reflect.Slice, branch.kind == mapKind && k == reflect.Map,
			branch.kind == recordKind && (k == reflect.Struct || isObject(t)):
			others = append(others, i)
		}
	}
	slices.SortStableFunc(scalars, func(i, j int) int {
		a, b := n.branches[i], n.branches[j]
		rank := func(n *node) uint { return uint(slices.Index(selfEvident, n.label())) } // the others are last
		return cmp.Or(trueFirst(pointee(a.natural()) == t, pointee(b.natural()) == t), cmp.Compare(rank(a), rank(b)))
	})
	if len(others) == 1 && len(scalars) == 0 {
		return others
	}
	return scalars
}

// fromUnion fails only if no branch can be read. One that cannot is the error of its values.
func (d *decoders) fromUnion(w, r *node, t reflect.Type) (decoder, error) {
	var failure error
	branches, readable := make([]decoder, len(w.branches)), false
	for i, branch := range w.branches {
		var err error
		branches[i], err = d.of(branch, r, t)
		readable = readable || err == nil
		if failure == nil || branch.kind != nullKind {
			failure = err
		}
	}
	if !readable && failure != nil {
		return nil, failure
	}
	return func(in *input, v reflect.Value) error {
		i, err := in.choice(w)
		if err != nil {
			return err
		}
		return branches[i](in, v)
	}, nil
}

// intoUnion reads a value as the first of the reader's branches that takes it.
func (d *decoders) intoUnion(w, union *node, t reflect.Type) (decoder, error) {
	var branches []decoder
	var failure error
	for _, r := range branchesFor(w, union) {
		decode, err := d.branch(w, r, union, t)
		if err == nil {
			branches = append(branches, decode)
		}
		failure = cmp.Or(failure, err)
	}
	switch len(branches) {
	case 0:
		return nil, cmp.Or(failure, incompatible(w, union))
	case 1:
		return branches[0], nil
	}
	return func(in *input, v reflect.Value) (err error) {
		start := in.rest
		for _, decode := range branches {
			in.rest = start
			v.SetZero()
			err = decode(in, v)
			if err == nil {
				break
			}
		}
		return err
	}, nil
}

// branch reads into the form that a type has for a union.
func (d *decoders) branch(w, r, union *node, t reflect.Type) (decoder, error) {
	// With no schema, a field that the writer makes optional must keep its shape.
	bare := d.schemaless && union.isOptional() ||
		isAny(t) && !slices.ContainsFunc(union.branches, func(n *node) bool { return !slices.Contains(selfEvident, n.label()) })
	switch {
	case r.kind == nullKind, pointsAtBranch(t, union):
	case t.Kind() == reflect.Pointer:
		decode, err := d.branch(w, r, union, t.Elem())
		return allocating(t, decode), err
	case converts(t):
		decode, err := d.branch(w, r, union, anyType)
		return func(in *input, v reflect.Value) error {
			var value any
			if err := decode(in, reflect.ValueOf(&value).Elem()); err != nil {
				return err
			}
			c, _ := reflect.TypeAssert[converter](v.Addr())
			return c.FromAny(value)
		}, err
	case !bare && (isAny(t) || isObject(t)):
		if isAny(t) {
			t = objectType
		}
		decode, err := d.of(w, r, t.Elem())
		decode = underKey(t, r.label(), decode)
		return func(in *input, v reflect.Value) error {
			labelled := reflect.MakeMap(t)
			v.Set(labelled)
			return decode(in, labelled)
		}, err
	}
	return d.of(w, r, t)
}
