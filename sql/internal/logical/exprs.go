package logical

import (
	"slices"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// True is the constant.
var True = scalar.Constant(types.BoolValue(true), types.BooleanType)

// NullOf returns a type's NULL.
func NullOf(t *types.Type) *scalar.Expr { return scalar.Constant(types.Null, t) }

// Conjuncts returns what must all be true for the conditions to be, in order.
func Conjuncts(conditions ...*scalar.Expr) (all []*scalar.Expr) {
	for _, c := range conditions {
		switch {
		case c.Op == "AND":
			all = append(all, Conjuncts(c.Args...)...)
		case c.Op != scalar.ConstantOp || !c.Value.IsTrue():
			all = append(all, c)
		}
	}
	return all
}

// ColumnOf returns the column whose very value an expression has, or -1.
func ColumnOf(e *scalar.Expr) int {
	for e.Op == scalar.RetypeOp {
		e = e.Args[0]
	}
	if e.Op != scalar.ColumnOp {
		return -1
	}
	return e.Index
}

// IsTrivial reports whether an expression costs no more than to read a column.
func IsTrivial(e *scalar.Expr) bool {
	for e.Op == scalar.RetypeOp || e.Op == scalar.FieldOp {
		e = e.Args[0]
	}
	return e.Op == scalar.ColumnOp || e.Op == scalar.ConstantOp
}

// Within reports whether all of an expression's columns are from one up to another.
func Within(e *scalar.Expr, from, to int) bool {
	for c := range e.Columns() {
		if c < from || c >= to {
			return false
		}
	}
	return true
}

// Shift moves an expression's columns.
func Shift(e *scalar.Expr, by int) *scalar.Expr {
	return e.Substitute(func(c *scalar.Expr) *scalar.Expr { return scalar.Column(c.Index+by, c.Type) })
}

// inline returns expressions over some others as expressions over those ones' input.
func inline(exprs, over []*scalar.Expr) []*scalar.Expr {
	inlined := make([]*scalar.Expr, len(exprs))
	for i, e := range exprs {
		inlined[i] = e.Substitute(func(c *scalar.Expr) *scalar.Expr { return over[c.Index] })
	}
	return inlined
}

// isMovable reports whether a condition may be tried on rows that would not have come to it.
func isMovable(e *scalar.Expr) bool { return !e.Has(scalar.MayFail | scalar.Volatile) }

// Split parts expressions by a test.
func Split(exprs []*scalar.Expr, test func(*scalar.Expr) bool) (passed, rest []*scalar.Expr) {
	for _, e := range exprs {
		if test(e) {
			passed = append(passed, e)
		} else {
			rest = append(rest, e)
		}
	}
	return passed, rest
}

// nonNullIn returns the columns that are not NULL in any row for which a condition is true.
func nonNullIn(e *scalar.Expr) (columns []int) {
	switch e.Op {
	case scalar.ColumnOp:
		return []int{e.Index}
	case "NOT":
		if e.Args[0].Op == "IS NULL" {
			return strictColumns(e.Args[0].Args[0])
		}
	case "IN", "LIKE":
		return strictColumns(e.Args[0])
	case "=", "<>", "<", "<=", ">", ">=":
		return slices.Concat(strictColumns(e.Args[0]), strictColumns(e.Args[1]))
	}
	return nil
}

// strictColumns returns those whose NULL would make an expression NULL.
func strictColumns(e *scalar.Expr) (columns []int) {
	switch e.Op {
	case scalar.ColumnOp:
		return []int{e.Index}
	case scalar.RetypeOp, scalar.FieldOp, "CAST", "+", "-", "*", "/":
		for _, arg := range e.Args {
			columns = append(columns, strictColumns(arg)...)
		}
	}
	return columns
}
