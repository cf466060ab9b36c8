package scalar

import (
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/sql/internal/types"
)

var arrayRules = map[string]rule{
	"ELEMENT":        taking(soleElement, anArray),
	"ARRAY_MIN":      taking(furthestElement(-1), anArray),
	"ARRAY_MAX":      taking(furthestElement(+1), anArray),
	"ARRAY_JOIN":     taking(joinElements, anArray, aText, optional(aText)),
	"ARRAY_CONCAT":   taking(concatenateParts, anArray, repeated(anArray)),
	"ARRAY_DISTINCT": taking(rearranging(func(t *types.Type, elements []value, _ *operands) []value { return distinct(t, elements) }), anArray),
	"ARRAY_REVERSE": taking(rearranging(func(_ *types.Type, elements []value, _ *operands) []value {
		slices.Reverse(elements)
		return elements
	}), anArray),
	"ARRAY_SLICE": taking(rearranging(slice), anArray, anInteger, optional(anInteger)),
	"ARRAY_SORT":  taking(rearranging(sorted), anArray, optional(aCondition), optional(aCondition)),

	"ARRAY_UNION":     growing(ofTwoArrays(func(t *types.Type, a, b []value) []value { return distinct(t, append(a, b...)) })),
	"ARRAY_INTERSECT": ofTwoArrays(intersection),
	"ARRAY_EXCEPT":    ofTwoArrays(difference),

	"ARRAY_CONTAINS": withElement(givesBoolean, func(t *types.Type, array, v value) value { return types.BoolValue(indexOf(t, array, v) >= 0) }),
	"ARRAY_POSITION": withElement(givesInt, func(t *types.Type, array, v value) value {
		if v.Null {
			return v
		}
		return integerValue(indexOf(t, array, v) + 1)
	}),
	"ARRAY_REMOVE": withElement(givesFirst, func(t *types.Type, array, v value) value {
		return pack(t, slices.DeleteFunc(unpack(t, array), func(element value) bool { return t.Element.Compare(element, v) == 0 }))
	}),
	"ARRAY_APPEND":  growing(withElement(givesFirst, func(t *types.Type, array, v value) value { return pack(t, append(unpack(t, array), v)) })),
	"ARRAY_PREPEND": growing(withElement(givesFirst, func(t *types.Type, array, v value) value { return pack(t, slices.Insert(unpack(t, array), 0, v)) })),
}

func soleElement(c *call) (*Expr, error) {
	t := c.args[0].Type
	c.failsIf(true)
	return c.unary(t.Element, func(array value) (value, error) {
		switch elements := t.Elements(array); elements.Len() {
		case 0:
			return types.Null, nil
		case 1:
			return elements.At(0), nil
		}
		return types.Null, errNotOneElement
	}), nil
}

func furthestElement(direction int) rule {
	return func(c *call) (*Expr, error) {
		t := c.args[0].Type
		return c.unary(t.Element, func(array value) (value, error) { return furthest(t.Element, unpack(t, array), direction), nil }), nil
	}
}

// joinElements skips NULL, unless it is given a text to put in its place.
func joinElements(c *call) (*Expr, error) {
	c.args[0] = c.coerce(c.args[0], textArrayType)
	c.failsIf(true)
	return c.strict(types.StringType, func(o *operands) (value, error) {
		elements := unpack(textArrayType, o.values[0])
		for i := range elements {
			if elements[i].Null && o.has(2) {
				elements[i] = o.values[2]
			}
		}
		return join(elements, o.text(1), o.room())
	}), nil
}

// rearranging is the rule of a function that gives some of an array's elements.
func rearranging(f func(element *types.Type, elements []value, o *operands) []value) rule {
	return func(c *call) (*Expr, error) {
		t := c.args[0].Type
		return c.strict(t, func(o *operands) (value, error) { return pack(t, f(t.Element, unpack(t, o.values[0]), o)), nil }), nil
	}
}

// slice includes both ends. It takes 0 for 1, and counts a negative position from the end.
func slice(_ *types.Type, elements []value, o *operands) []value {
	count := int64(len(elements))
	position := func(n int64) int64 {
		if n < 0 {
			return n + count + 1
		}
		return max(n, 1)
	}
	first, last := max(position(o.integer(1)), 1), min(position(o.integerOr(2, math.MaxInt64)), count)
	if first > last {
		return nil
	}
	return elements[first-1 : last]
}

// sorted takes whether to ascend, and whether NULL comes first, which by default it does only then.
func sorted(t *types.Type, elements []value, o *operands) []value {
	ascending := o.integerOr(1, 1)
	nullsFirst := o.integerOr(2, ascending)
	slices.SortStableFunc(elements, func(a, b value) int {
		if a.Null || b.Null {
			return int(2*nullsFirst-1) * t.Compare(a, b)
		}
		return int(2*ascending-1) * t.Compare(a, b)
	})
	return elements
}

// A tally counts values of one type, with NULL as one of them.
type tally struct {
	t      *types.Type
	counts map[string]int
}

func newTally(t *types.Type, values []value) tally {
	counted := tally{t, map[string]int{}}
	for _, v := range values {
		counted.add(v, 1)
	}
	return counted
}

// add returns the count from before.
func (t tally) add(v value, n int) int {
	key := string(t.t.AppendKey(nil, v))
	t.counts[key] += n
	return t.counts[key] - n
}

func distinct(t *types.Type, values []value) []value {
	seen := newTally(t, nil)
	return slices.DeleteFunc(values, func(v value) bool { return seen.add(v, 1) > 0 })
}

func intersection(t *types.Type, a, b []value) []value {
	others := newTally(t, b)
	return slices.DeleteFunc(distinct(t, a), func(v value) bool { return others.add(v, 0) == 0 })
}

func difference(t *types.Type, a, b []value) []value {
	seen := newTally(t, b)
	return slices.DeleteFunc(a, func(v value) bool { return seen.add(v, 1) > 0 })
}

func ofTwoArrays(f func(element *types.Type, a, b []value) []value) rule {
	return taking(func(c *call) (*Expr, error) {
		t, err := c.unite(every)
		if err != nil {
			return nil, err
		}
		return c.strict(t, func(o *operands) (value, error) {
			return pack(t, f(t.Element, unpack(t, o.values[0]), unpack(t, o.values[1]))), nil
		}), nil
	}, anArray, anArray)
}

// withElement is the rule of a function of an array, and a value that may be NULL.
func withElement(result typing, f func(t *types.Type, array, v value) value) rule {
	return taking(func(c *call) (*Expr, error) {
		element := Common(c.args[0].Type.Element, c.args[1].Type)
		if element == nil {
			return nil, fmt.Errorf("%s has an array of %v, but a value of %v: CAST one of them", c.name, c.args[0].Type.Element, c.args[1].Type)
		}
		t := types.ArrayOf(element)
		c.args[0], c.args[1] = c.coerce(c.args[0], t), c.coerce(c.args[1], element)
		return c.variadic(result(c.args), 1, func(o *operands) (value, error) { return f(t, o.values[0], o.values[1]), nil }), nil
	}, anArray, aValue)
}

func indexOf(t *types.Type, array, v value) int {
	elements := t.Elements(array)
	for i := range elements.Len() {
		if t.Element.Compare(elements.At(i), v) == 0 {
			return i
		}
	}
	return -1
}
