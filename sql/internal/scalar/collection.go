package scalar

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/weirstream/weir/sql/internal/types"
)

var (
	errNotOneElement  = errors.New("the array has more than one element")
	errUnequalLengths = errors.New("the arrays differ in length")
)

var collectionRules = map[string]rule{
	"ROW":   newRow,
	"ARRAY": newArray,
	"MAP":   newMap,
	"[]":    subscript,
	"CARDINALITY": taking(cardinality, parameter{
		name: "array, map or multiset", takes: func(t *types.Type) bool { return t.Element != nil }, usual: anArray.usual,
	}),
	"MAP_KEYS":        ofMap(func(t *types.Type) *types.Type { return t.Key }, func(_ *types.Type, key, _ value) value { return key }),
	"MAP_VALUES":      ofMap(func(t *types.Type) *types.Type { return t.Element }, func(_ *types.Type, _, v value) value { return v }),
	"MAP_ENTRIES":     ofMap(entryType, func(entry *types.Type, key, v value) value { return entry.RowValue(key, v) }),
	"MAP_FROM_ARRAYS": taking(mapFromArrays, anArray, anArray),
	"MAP_UNION":       taking(concatenateParts, aMap, repeated(aMap)),
}

// construct returns a call that packs its arguments.
func (c *call) construct(t *types.Type) *Expr {
	c.failsIf(slices.ContainsFunc(c.args, func(arg *Expr) bool { return isString(arg.Type) || arg.Type.IsComposite() }))
	limited := c.traits&MayFail != 0
	return c.withNulls(t, func(o *operands) (value, error) {
		if limited && o.bytes() > o.room() {
			return types.Null, errTooLong
		}
		return pack(t, o.values), nil
	})
}

func newRow(c *call) (*Expr, error) {
	fields := make([]types.Field, len(c.args))
	for i, arg := range c.args {
		fields[i] = types.Field{Name: "EXPR$" + strconv.Itoa(i), Type: arg.Type}
	}
	return c.construct(types.RowOf(fields...)), nil
}

func newArray(c *call) (*Expr, error) {
	element, err := c.unite(every)
	if err != nil {
		return nil, err
	}
	return c.construct(types.ArrayOf(element)), nil
}

func newMap(c *call) (*Expr, error) {
	if len(c.args)%2 == 1 {
		return nil, c.refuse("a value after each key")
	}
	key, err := c.unite(func(i int) bool { return i%2 == 0 })
	if err != nil {
		return nil, err
	}
	element, err := c.unite(func(i int) bool { return i%2 == 1 })
	if err != nil {
		return nil, err
	}
	return c.construct(types.MapOf(key, element)), nil
}

func subscript(c *call) (*Expr, error) {
	switch {
	case c.fits(anArray, anInteger):
		return arrayElement(c)
	case len(c.args) != 2:
	case c.args[0].Type.Key != nil:
		return mapElement(c)
	case c.args[0].Type.Kind == types.RowKind:
		return rowElement(c)
	}
	return nil, c.refuse("an array and an integer, or a map and a key")
}

func arrayElement(c *call) (*Expr, error) {
	if index, ok := c.constant(1); ok && index.N < 1 {
		return nil, fmt.Errorf("an array has no element %d: its first is 1", index.N)
	}
	t := c.args[0].Type
	return c.binary(t.Element, func(array, index value) (value, error) {
		elements := t.Elements(array)
		if index.N < 1 || index.N > int64(elements.Len()) {
			return types.Null, nil
		}
		return elements.At(int(index.N - 1)), nil
	}), nil
}

func mapElement(c *call) (*Expr, error) {
	t, given := c.args[0].Type, c.args[1].Type
	// Text and integers are found as they are. For others, the map and the key get one type.
	if alike := t.Key.IsText() && given.IsText() || t.Key.IsInteger() && given.IsInteger(); !alike {
		key := Common(t.Key, given)
		if key == nil {
			return nil, fmt.Errorf("the map's keys are %v, not %v", t.Key, given)
		}
		t = &types.Type{Kind: t.Kind, Key: key, Element: t.Element}
		c.args[0], c.args[1] = c.coerce(c.args[0], t), c.coerce(c.args[1], key)
	}
	return c.binary(t.Element, func(m, key value) (value, error) {
		keys, values := t.Entries(m)
		i, found := sort.Find(keys.Len(), func(i int) int { return t.Key.Compare(key, keys.At(i)) })
		if !found {
			return types.Null, nil
		}
		return values.At(i), nil
	}), nil
}

func rowElement(c *call) (*Expr, error) {
	row, by := c.args[0], c.args[1].Type
	switch v, known := c.constant(1); {
	case known && by.IsText():
		return FieldNamed(row, v.S)
	case known && by.IsInteger() && v.N >= 1 && v.N <= int64(len(row.Type.Fields)):
		return fieldAt(row, int(v.N-1)), nil
	}
	return nil, fmt.Errorf("a row's field is picked by a constant: its name, or a number from 1 to %d", len(row.Type.Fields))
}

func cardinality(c *call) (*Expr, error) {
	t := c.args[0].Type
	return c.unary(types.IntType, func(v value) (count value, _ error) {
		if t.Kind == types.Array {
			return integerValue(t.Elements(v).Len()), nil
		}
		_, values := t.Entries(v)
		if t.Kind == types.Map {
			return integerValue(values.Len()), nil
		}
		for i := range values.Len() {
			count.N += values.At(i).N
		}
		return count, nil
	}), nil
}

func entryType(t *types.Type) *types.Type {
	return types.RowOf(types.Field{Name: "key", Type: t.Key}, types.Field{Name: "value", Type: t.Element})
}

// ofMap is the rule of a function that gives an element for each entry.
func ofMap(elementType func(*types.Type) *types.Type, element func(t *types.Type, key, v value) value) rule {
	return taking(func(c *call) (*Expr, error) {
		t := c.args[0].Type
		result := types.ArrayOf(elementType(t))
		return c.unary(result, func(m value) (value, error) {
			keys, values := t.Entries(m)
			elements := make([]value, keys.Len())
			for i := range elements {
				elements[i] = element(result.Element, keys.At(i), values.At(i))
			}
			return result.ArrayValue(elements), nil
		}), nil
	}, aMap)
}

func mapFromArrays(c *call) (*Expr, error) {
	first, second := c.args[0].Type, c.args[1].Type
	t := types.MapOf(first.Element, second.Element)
	c.failsIf(true)
	return c.strict(t, func(o *operands) (value, error) {
		keys, values := first.Elements(o.values[0]), second.Elements(o.values[1])
		if keys.Len() != values.Len() {
			return types.Null, errUnequalLengths
		}
		entries := make([]types.Entry, keys.Len())
		for i := range entries {
			entries[i] = types.Entry{Key: keys.At(i), Value: values.At(i)}
		}
		return t.MapValue(entries), nil
	}), nil
}

// concatenateParts joins arrays, or maps.
func concatenateParts(c *call) (*Expr, error) {
	t, err := c.unite(every)
	if err != nil {
		return nil, err
	}
	c.failsIf(true)
	return c.strict(t, func(o *operands) (value, error) {
		if o.bytes() > o.room() {
			return types.Null, errTooLong
		}
		var parts []value
		for _, v := range o.values {
			parts = append(parts, unpack(t, v)...)
		}
		return pack(t, parts), nil
	}), nil
}
