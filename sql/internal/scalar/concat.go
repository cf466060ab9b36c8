package scalar

import "github.com/weirstream/weir/sql/internal/types"

// concatenate joins text, or else bytes. The operator's result has the sum of their lengths.
func concatenate(c *call) (*Expr, error) {
	if !c.fits(repeated(aText)) && !c.fits(repeated(someBytes)) {
		return nil, c.refuse("text alone or bytes alone (CAST other values to STRING)")
	}
	a, b := c.args[0].Type, c.args[len(c.args)-1].Type
	result := varying(a, types.Unbounded)
	if c.name == "||" {
		result = givesBoth(c.args)
	}
	if a.Kind == b.Kind && result.Precision < types.Unbounded {
		result = types.Sized(a.Kind, result.Precision)
	}
	c.failsIf(true)
	return c.strict(result, func(o *operands) (value, error) { return join(o.values, "", o.room()) }), nil
}

func concatenateWith(c *call) (*Expr, error) {
	c.failsIf(true)
	return c.variadic(types.StringType, 1, func(o *operands) (value, error) { return join(o.values[1:], o.text(0), o.room()) }), nil
}

// join skips NULL.
func join(values []value, separator string, room int) (value, error) {
	size := -len(separator)
	for _, v := range values {
		if !v.Null {
			size += len(separator) + len(v.S)
		}
	}
	if size > room {
		return types.Null, errTooLong
	}
	joined, before := make([]byte, 0, max(size, 0)), ""
	for _, v := range values {
		if !v.Null {
			joined, before = append(append(joined, before...), v.S...), separator
		}
	}
	return ownedText(joined), nil
}
