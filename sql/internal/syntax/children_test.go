package syntax

import "slices"

// Children returns the expressions directly within one, in a list that the caller may change.
// Those of a subquery's Query are not among them, as they have a scope of their own.
func Children(e Expr) []Expr {
	var children []Expr
	switch e := e.(type) {
	case *Field:
		children = append(children, e.Expr)
	case *Cast:
		children = append(children, e.Expr)
	case *Subquery:
		children = append(children, e.Operand)
	case *Call:
		children = append(append(children, e.Args...), e.Filter)
		if e.Over != nil {
			children = append(children, e.Over.PartitionBy...)
			for _, ordering := range e.Over.OrderBy {
				children = append(children, ordering.Expr)
			}
			children = append(children, e.Over.Preceding)
		}
	}
	return slices.DeleteFunc(children, func(child Expr) bool { return child == nil })
}
