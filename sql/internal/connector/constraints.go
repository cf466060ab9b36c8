package connector

import (
	"slices"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A query sees to its sink's columns that are NOT NULL. The fields within them are checked here,
// or a table would be written records that it refuses to read.

// constrains reports whether a type has, at any depth, a field that is NOT NULL.
func constrains(t *types.Type) bool {
	if t.Element != nil {
		return constrains(t.Element)
	}
	return slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.NotNull || constrains(f.Type) })
}

func checkWithin(t *types.Type, v types.Value) error {
	var elements types.List
	switch {
	case v.Null, !constrains(t):
		return nil
	case t.Kind == types.RowKind:
		return checkFields(t, t.Layout.Unpack(nil, types.Row(v.S)))
	case t.Kind == types.Array:
		elements = t.Elements(v)
	default:
		_, elements = t.Entries(v)
	}
	for i := range elements.Len() {
		if err := checkWithin(t.Element, elements.At(i)); err != nil {
			return format.InElement(i, err)
		}
	}
	return nil
}

func checkFields(row *types.Type, values []types.Value) error {
	for i, f := range row.Fields {
		if err := checkWithin(f.Type, values[i]); err != nil {
			return format.InField(f.Name, err)
		}
	}
	return format.CheckNotNull(row, values)
}

func (s *sink) checkConstraints(row []types.Value) error {
	for _, i := range s.constrained {
		c := &s.table.Columns[i]
		if err := checkWithin(c.Type, row[i]); err != nil {
			return format.InField(c.Name, err)
		}
	}
	return nil
}
