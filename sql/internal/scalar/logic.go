package scalar

import "github.com/weirstream/weir/sql/internal/types"

var logicRules = map[string]rule{
	"AND":      taking(junction, aCondition, repeated(aCondition)),
	"OR":       taking(junction, aCondition, repeated(aCondition)),
	"NOT":      taking(not, aCondition),
	"IS NULL":  taking(isExactly(types.Null), aValue),
	"IS TRUE":  taking(isExactly(types.BoolValue(true)), aCondition),
	"IS FALSE": taking(isExactly(types.BoolValue(false)), aCondition),
}

func not(c *call) (*Expr, error) {
	return c.unary(types.BooleanType, func(v value) (value, error) { return value{N: v.N ^ 1}, nil }), nil
}

func junction(c *call) (*Expr, error) { return c.junction(c.name, c.args...), nil }

// junction returns the AND or the OR of conditions. It stops at the first that decides it.
func (s *Scope) junction(op string, conditions ...*Expr) *Expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	deciding := types.BoolValue(op == "OR").N
	return s.call(op, conditions...).build(types.BooleanType, func(args []Eval) Eval {
		return func(in *Input) (value, error) {
			result := value{N: deciding ^ 1}
			for _, arg := range args {
				v, err := arg(in)
				switch {
				case err != nil:
					return types.Null, err
				case v.Null:
					result = v
				case v.N == deciding:
					return v, nil
				}
			}
			return result, nil
		}
	})
}

func isExactly(wanted value) rule {
	return func(c *call) (*Expr, error) {
		return c.build(types.BooleanType, func(args []Eval) Eval {
			only := args[0]
			return func(in *Input) (value, error) {
				v, err := only(in)
				return types.BoolValue(v.Null == wanted.Null && v.N == wanted.N), err
			}
		}), nil
	}
}
