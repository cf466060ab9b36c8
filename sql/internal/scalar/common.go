package scalar

import (
	"fmt"

	"github.com/weirstream/weir/sql/internal/types"
)

// Common returns the type of a UNION, a CASE or a COALESCE of two, or nil if they have none.
// Assign casts either to it, and such a cast cannot fail.
func Common(a, b *types.Type) *types.Type {
	switch {
	case b.Kind == types.NullKind, a == b:
		return a
	case a.Kind == types.NullKind:
		return b
	case a.IsNumber() && b.IsNumber():
		return commonNumber(a, b)
	case a.IsText() && b.IsText(), a.IsBytes() && b.IsBytes():
		if a.Equal(b) {
			return a
		}
		return varying(a, max(a.Precision, b.Precision))
	case isDated(a) && isDated(b):
		return types.Sized(max(a.Kind, b.Kind), max(a.Precision, b.Precision))
	case a.Kind != b.Kind:
		return nil
	case a.IsComposite():
		return commonComposite(a, b)
	case a.Precision < b.Precision:
		return b
	}
	return a
}

func commonNumber(a, b *types.Type) *types.Type {
	if a.Kind < b.Kind {
		a, b = b, a
	}
	switch {
	case a.IsFloat() && b.Kind == types.Decimal:
		return types.DoubleType
	case a.Kind == types.Decimal:
		whole := max(wholeDigits(a), wholeDigits(b))
		scale := min(max(a.Scale, b.Scale), types.MaxDecimalDigits-whole)
		return types.DecimalOf(whole+scale, scale)
	}
	return a
}

// digits returns the precision of an exact number. An integer counts as a decimal that holds it.
func digits(t *types.Type) int {
	if t.IsInteger() {
		return [...]int{3, 5, 10, 19}[t.Kind-types.TinyInt]
	}
	return t.Precision
}

func wholeDigits(t *types.Type) int { return digits(t) - t.Scale }

// partsOf returns the types that a composite is made of.
func partsOf(t *types.Type) []*types.Type {
	switch t.Kind {
	case types.Array:
		return []*types.Type{t.Element}
	case types.Map, types.Multiset:
		return []*types.Type{t.Key, t.Element}
	default:
		return t.FieldTypes()
	}
}

func commonComposite(a, b *types.Type) *types.Type {
	parts, others := partsOf(a), partsOf(b)
	if len(parts) != len(others) {
		return nil
	}
	for i := range parts {
		parts[i] = Common(parts[i], others[i])
		if parts[i] == nil {
			return nil
		}
	}
	switch a.Kind {
	case types.Array:
		return types.ArrayOf(parts[0])
	case types.RowKind:
		fields := make([]types.Field, len(parts))
		for i, t := range parts {
			fields[i] = types.Field{Name: a.Fields[i].Name, Type: t}
		}
		return types.RowOf(fields...)
	default:
		return &types.Type{Kind: a.Kind, Key: parts[0], Element: parts[1]}
	}
}

// unite casts some of the arguments to their common type, and returns that.
func (c *call) unite(among func(i int) bool) (*types.Type, error) {
	common := types.NullType
	for i, arg := range c.args {
		if !among(i) {
			continue
		}
		wider := Common(common, arg.Type)
		if wider == nil {
			return nil, fmt.Errorf("%s needs values of one type, but has %v and %v: CAST one of them", c.name, common, arg.Type)
		}
		common = wider
	}
	for i, arg := range c.args {
		if among(i) {
			c.args[i] = c.coerce(arg, common)
		}
	}
	return common, nil
}

func every(int) bool { return true }

// assignable reports whether a cast may be implicit.
func assignable(from, to *types.Type) bool {
	switch {
	case from.Kind == types.NullKind:
		return true
	case to.IsInteger():
		return from.IsInteger()
	case to.IsNumber():
		return from.IsNumber()
	case isString(to):
		return isString(from) && from.IsText() == to.IsText()
	case isMoment(to):
		return from.Kind == to.Kind || from.IsTimestamp() || from.Kind == types.Date && to.IsTimestamp()
	case from.Kind != to.Kind:
		return false
	}
	parts, wanted := partsOf(from), partsOf(to)
	fits := len(parts) == len(wanted)
	for i := 0; fits && i < len(parts); i++ {
		fits = assignable(parts[i], wanted[i])
	}
	return fits
}
