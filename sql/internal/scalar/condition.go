package scalar

import (
	"fmt"

	"github.com/weirstream/weir/sql/internal/types"
)

var conditionRules = map[string]rule{
	"CASE":     taking(choose, aValue, repeated(aValue)),
	"CASE OF":  taking(chooseByValue, aValue, aValue, repeated(aValue)),
	"IF":       taking(choose, aCondition, aValue, aValue),
	"COALESCE": taking(coalesce, aValue, repeated(aValue)),
	"IFNULL":   taking(coalesce, aValue, aValue),
	"NVL":      taking(coalesce, aValue, aValue),
	"NULLIF":   taking(nullIf, aValue, aValue),
	"GREATEST": taking(extreme(+1), aValue, repeated(aValue)),
	"LEAST":    taking(extreme(-1), aValue, repeated(aValue)),
	"TYPEOF": taking(func(c *call) (*Expr, error) {
		return Constant(textValue(c.args[0].Type.String()), types.StringType), nil
	}, aValue, optional(aCondition)),
}

// choose takes conditions and results in turn, and then the result for when none holds.
func choose(c *call) (*Expr, error) {
	last := len(c.args) - 1
	if last%2 == 1 {
		return nil, c.refuse("pairs of a condition and a result, and one more result")
	}
	for i := 0; i < last; i += 2 {
		if t := c.args[i].Type; !assignable(t, types.BooleanType) {
			return nil, fmt.Errorf("WHEN takes a condition, not %v", t)
		}
		c.args[i] = c.coerce(c.args[i], types.BooleanType)
	}
	result, err := c.unite(func(i int) bool { return i%2 == 1 || i == last })
	if err != nil {
		return nil, err
	}
	c.name = "CASE"
	return c.build(result, func(args []Eval) Eval {
		return func(in *Input) (value, error) {
			for i := 0; i < last; i += 2 {
				holds, err := args[i](in)
				if err != nil {
					return types.Null, err
				}
				if holds.IsTrue() {
					return args[i+1](in)
				}
			}
			return args[last](in)
		}
	}), nil
}

func chooseByValue(c *call) (*Expr, error) {
	subject, searched := c.args[0], c.call("CASE", c.args[1:]...)
	for i := 0; i < len(searched.args)-1; i += 2 {
		matches, err := c.equals(subject, searched.args[i])
		if err != nil {
			return nil, err
		}
		searched.args[i] = matches
	}
	return choose(searched)
}

func nullIf(c *call) (*Expr, error) {
	same, err := c.compare("=", c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return choose(c.call("CASE", same, Constant(types.Null, types.NullType), c.args[0]))
}

func coalesce(c *call) (*Expr, error) {
	result, err := c.unite(every)
	if err != nil {
		return nil, err
	}
	c.name = "COALESCE"
	return c.build(result, func(args []Eval) Eval {
		return func(in *Input) (value, error) {
			for _, arg := range args {
				v, err := arg(in)
				if err != nil || !v.Null {
					return v, err
				}
			}
			return types.Null, nil
		}
	}), nil
}

func extreme(direction int) rule {
	return func(c *call) (*Expr, error) {
		t, err := c.unite(every)
		if err != nil {
			return nil, err
		}
		return c.strict(t, func(o *operands) (value, error) { return furthest(t, o.values, direction), nil }), nil
	}
}

// furthest returns the greatest or the least of the values that are not NULL.
func furthest(t *types.Type, values []value, direction int) value {
	best := types.Null
	for _, v := range values {
		if !v.Null && (best.Null || t.Compare(v, best) == direction) {
			best = v
		}
	}
	return best
}
