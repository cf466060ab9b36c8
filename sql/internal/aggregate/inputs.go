package aggregate

import (
	"errors"
	"slices"
	"strconv"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// packed makes one input of several arguments: a row of them if they count, and else NULL.
func packed(op, detail string, row *types.Type, traits scalar.Traits, counts func([]types.Value) (bool, error), args ...*scalar.Expr) *scalar.Expr {
	return scalar.New(op, detail, row, traits, func(evals []scalar.Eval) scalar.Eval {
		values := make([]types.Value, len(evals))
		return func(in *scalar.Input) (_ types.Value, err error) {
			for i, eval := range evals {
				values[i], err = eval(in)
				if err != nil {
					return types.Null, err
				}
			}
			if counted, err := counts(values); !counted {
				return types.Null, err
			}
			return row.RowValue(values...), nil
		}
	}, args...)
}

// rowOrNull is NULL if any of the arguments is.
func rowOrNull(row *types.Type, args []*scalar.Expr) *scalar.Expr {
	return packed("ROW_OR_NULL", "", row, 0, func(values []types.Value) (bool, error) {
		return !slices.Contains(values, types.Null), nil
	}, args...)
}

var errNullKey = errors.New("JSON_OBJECTAGG: a key is NULL: leave such rows out, or use COALESCE")

func memberOrNull(key, value *scalar.Expr, keepsNulls bool) *scalar.Expr {
	return packed("JSON_MEMBER", strconv.FormatBool(keepsNulls), member, scalar.MayFail, func(values []types.Value) (bool, error) {
		if values[0].Null {
			return false, errNullKey
		}
		return keepsNulls || !values[1].Null, nil
	}, key, value)
}
