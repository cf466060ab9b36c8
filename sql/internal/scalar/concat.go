package scalar

import "github.com/weirstream/weir/sql/internal/types"

// concatenate joins bytes, or else text. It writes any other value but a composite as a cast does.
func concatenate(c *call) (*Expr, error) {
	like, fixedKind := types.StringType, types.Char
	if c.args[0].Type.IsBytes() && c.fits(repeated(someBytes)) {
		like, fixedKind = types.BytesType, types.Binary
	}
	for _, arg := range c.args {
		if arg.Type.IsComposite() || arg.Type.IsBytes() != like.IsBytes() {
			return nil, c.refuse("text, or else bytes alone")
		}
	}
	length, fixed := 0, true
	for i, arg := range c.args {
		if !isString(arg.Type) {
			c.args[i] = c.coerce(arg, like)
		}
		t := c.args[i].Type
		length, fixed = min(length+t.Precision, types.Unbounded), fixed && t.Kind == fixedKind
	}
	result := varying(like, length)
	if fixed {
		result = types.Sized(fixedKind, length)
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
