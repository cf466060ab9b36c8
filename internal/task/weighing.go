package task

import "github.com/weirstream/weir/internal/plan"

// Weighing returns a resource for an operator that opens a store whose values may be much
// larger in memory than as bytes. The cache then measures them.
func Weighing(store string) plan.Resource {
	return plan.Declare(func(_ *plan.Graph, n *plan.Node) {
		open := n.Open
		n.Open = func(operator plan.Operator) error {
			err := open(operator)
			operator.(*Op).Store(store).Weigh()
			return err
		}
	})
}
