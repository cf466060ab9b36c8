package logical

import (
	"math"

	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// Copies is INTERSECT ALL, or EXCEPT ALL. It counts each row on both sides, and repeats it.
func (p *Planner) Copies(left, right *Node, except bool) *Node {
	width := left.Width()
	both := p.Union(p.Extend(left, True), p.Extend(right, scalar.Constant(types.BoolValue(false), types.BooleanType)))
	onLeft, onRight := p.use("COUNT"), p.use("COUNT")
	onLeft.Filter, onRight.Filter = both.Ref(width), p.Apply("NOT", both.Ref(width))
	counted := p.Aggregate(both, both.Refs(0, width), []Use{onLeft, onRight})
	count := p.Apply("LEAST", counted.Refs(width, width+2)...)
	if except {
		count = p.Apply("-", counted.Ref(width), count)
	}
	repeated := p.Unnest(counted, scalar.New("COPIES", "", copiesType, scalar.MayFail, copies, count), false, false)
	return p.Project(repeated, repeated.Refs(0, width)...)
}

// use is for an aggregate that is known to be right.
func (p *Planner) use(name string, args ...*scalar.Expr) Use {
	function, value, err := aggregate.Resolve(p.Scope, &syntax.Call{Name: name, Args: []syntax.Expr{&syntax.Star{}}}, args)
	if err != nil {
		p.fail(err)
	}
	return Use{Function: function, Value: value}
}

var copiesType = types.MultisetOf(types.BooleanType)

// copies makes a multiset with so many elements.
func copies(args []scalar.Eval) scalar.Eval {
	return func(in *scalar.Input) (types.Value, error) {
		count, err := args[0](in)
		switch {
		case err != nil || count.N <= 0:
			return types.Null, err
		case count.N > math.MaxInt32:
			return types.Null, types.OverflowError{Type: types.IntType}
		}
		return copiesType.MapValue([]types.Entry{{Key: True.Value, Value: count}}), nil
	}
}
