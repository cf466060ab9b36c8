package confluent

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A reading reads one of the writer's values. If that is wanted whole, it returns it. If not,
// it sets the slots of what is wanted inside, and its result only says whether it is NULL.
//
// Types that do not match are an error of the values that show it, since a union's other
// branches may never be written.
type reading func(in *avrobind.Input, into []types.Value) (types.Value, error)

// A place is one in the row type.
type place struct {
	t      *types.Type
	wanted format.Selection
	// own is what the table's 'schema' has here, if it has one.
	own  avrobind.Type
	zone *time.Location
}

var whole = format.Selection{Whole: true}

// top lets a table of one column read a bare value, as keys often are.
func (p place) top(writer avrobind.Type) reading {
	isRecord := func(t avrobind.Type) bool { return t.Kind() == "record" }
	switch {
	case slices.ContainsFunc(writer.Branches(), isRecord):
		return p.reading(writer)
	case len(p.t.Fields) != 1:
		return failing(fmt.Errorf("the record's schema is Avro's %v, and not a record", writer))
	}
	return p.record([]avrobind.Field{{Name: p.t.Fields[0].Name, Type: writer}})
}

func failing(err error) reading {
	return func(*avrobind.Input, []types.Value) (types.Value, error) { return types.Null, err }
}

func null(*avrobind.Input, []types.Value) (types.Value, error) { return types.Null, nil }

func mismatch(t *types.Type, writer avrobind.Type) error {
	return fmt.Errorf("cannot read Avro's %v as %v: declare the type that it has", writer, t)
}

func (p place) reading(writer avrobind.Type) reading {
	switch kind := writer.Kind(); {
	case kind == "null":
		return null
	case kind == "union":
		return p.union(writer)
	case kind == "record" && p.t.Kind == types.RowKind && p.wanted.Whole:
		return p.row(writer)
	case kind == "record" && p.t.Kind == types.RowKind:
		return p.record(writer.Fields())
	case !p.wanted.Whole && len(p.wanted.Slots) == 0:
		return skipping(writer)
	case kind == "array" && p.t.Kind == types.Array:
		return p.array(writer)
	case kind == "map" && p.t.Key != nil:
		return p.entries(writer)
	case kind == "record", kind == "array", kind == "map", !p.wanted.Whole:
		return failing(mismatch(p.t, writer))
	}
	convert := conversionOf(p.t, writer, p.zone)
	return func(in *avrobind.Input, _ []types.Value) (types.Value, error) {
		s, err := in.Scalar(writer)
		if err != nil {
			return types.Null, err
		}
		return convert(s)
	}
}

func skipping(writer avrobind.Type) reading {
	return func(in *avrobind.Input, _ []types.Value) (types.Value, error) { return types.Value{}, in.Skip(writer) }
}

// union plans a branch when it first meets it, as unions within unions multiply.
func (p place) union(writer avrobind.Type) reading {
	branches := writer.Branches()
	readings := make([]reading, len(branches))
	return func(in *avrobind.Input, into []types.Value) (types.Value, error) {
		i, err := in.Branch(writer)
		if err != nil {
			return types.Null, err
		}
		if readings[i] == nil {
			readings[i] = p.reading(branches[i])
		}
		return readings[i](in, into)
	}
}

// ownAs returns the branch of the table's own schema that has a kind, or the zero Type.
func (p place) ownAs(kind string) avrobind.Type {
	for _, branch := range p.own.Branches() {
		if branch.Kind() == kind {
			return branch
		}
	}
	return avrobind.Type{}
}

func (p place) row(writer avrobind.Type) reading {
	p.wanted = format.Select(format.Every(p.t))
	read, fields := p.record(writer.Fields()), make([]types.Value, len(p.t.Fields))
	return func(in *avrobind.Input, _ []types.Value) (types.Value, error) {
		format.SetNull(fields)
		_, err := read(in, fields)
		return p.t.RowValue(fields...), err
	}
}

// A step reads one field.
type step struct {
	types.Field
	read   reading
	wanted format.Selection
}

func (p place) record(written []avrobind.Field) reading {
	steps := p.steps(written)
	return func(in *avrobind.Input, into []types.Value) (types.Value, error) {
		for i := range steps {
			s := &steps[i]
			v, err := s.read(in, into)
			switch {
			case err != nil:
				return v, format.InField(s.Name, err)
			case v.Null && s.NotNull:
				return v, format.InField(s.Name, format.ErrNull)
			case s.wanted.Whole:
				into[s.wanted.Slots[0]] = v
			}
		}
		return types.Value{}, nil
	}
}

// steps has one for each of the writer's fields, and then one for each that the writer lacks.
func (p place) steps(written []avrobind.Field) []step {
	steps, names := make([]step, 0, len(written)), map[string]int{}
	for i, w := range written {
		steps, names[w.Name] = append(steps, step{Field: types.Field{Name: w.Name}, read: skipping(w.Type)}), i
	}
	owns := map[string]avrobind.Field{}
	for _, own := range p.ownAs("record").Fields() {
		owns[own.Name] = own
	}
	for i, f := range p.t.Fields {
		own := owns[f.Name]
		inner := place{f.Type, p.wanted.Field(i), own.Type, p.zone}
		at, found := names[f.Name]
		for _, alias := range own.Aliases {
			if !found && !slices.Contains(p.t.FieldNames(), alias) {
				at, found = names[alias]
			}
		}
		if found {
			steps[at] = step{f, inner.reading(written[at].Type), inner.wanted}
		} else {
			steps = append(steps, step{f, inner.absent(own.Default), inner.wanted})
		}
	}
	return steps
}

func (p place) absent(fallback []byte) reading {
	if fallback == nil {
		return null
	}
	read := p.reading(p.own)
	return func(_ *avrobind.Input, into []types.Value) (types.Value, error) {
		return read(new(avrobind.NewInput(fallback)), into)
	}
}

func (p place) element(writer avrobind.Type) reading {
	return place{p.t.Element, whole, p.ownAs(writer.Kind()).Element(), p.zone}.reading(writer.Element())
}

func (p place) array(writer avrobind.Type) reading {
	read := p.element(writer)
	return func(in *avrobind.Input, _ []types.Value) (types.Value, error) {
		var elements []types.Value
		err := in.Elements(func() error {
			v, err := read(in, nil)
			if err != nil {
				return format.InElement(len(elements), err)
			}
			elements = append(elements, v)
			return nil
		})
		return p.t.ArrayValue(elements), err
	}
}

func (p place) entries(writer avrobind.Type) reading {
	read, parse := p.element(writer), format.NewParser(p.t.Key, p.zone)
	return func(in *avrobind.Input, _ []types.Value) (types.Value, error) {
		var entries []types.Entry
		err := in.Elements(func() error {
			name, err := in.Key()
			if err != nil {
				return err
			}
			key, err := parse(types.Borrow(name))
			if err != nil {
				return err
			}
			v, err := read(in, nil)
			if err != nil {
				return format.InEntry(string(name), err)
			}
			entries = append(entries, types.Entry{Key: key, Value: v})
			return nil
		})
		return p.t.MapValue(entries), err
	}
}
