package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// grouping is a block's GROUP BY, and the aggregates that it has met.
type grouping struct {
	// keys are as they were written, and keyValues as the node has them.
	keys, keyValues []*scalar.Expr
	// sets has the keys of each grouping set. There is usually one.
	sets        [][]int
	groupWindow *groupWindow
	calls       []logical.Use
	// ordered is one of them that needs rows which only append.
	ordered *syntax.Call
	// flags has the keys that each call of GROUPING asks about.
	flags   [][]int
	grouped bool
}

const maxGroupingSets = 64

func (b *block) groupBy(s *syntax.Select) (err error) {
	b.sets = [][]int{nil}
	for _, e := range s.GroupBy {
		alternatives, err := b.groupingSets(e, s.Items)
		if err != nil {
			return err
		}
		if len(alternatives)*len(b.sets) > maxGroupingSets {
			return syntax.Errorf(e, "a query may have up to %d grouping sets", maxGroupingSets)
		}
		var sets [][]int
		for _, set := range b.sets {
			for _, more := range alternatives {
				sets = append(sets, slices.Concat(set, more))
			}
		}
		b.sets = sets
	}
	b.keyValues, err = b.place(b.keys...)
	if err == nil && b.groupWindow != nil {
		err = b.addGroupWindow()
	}
	return err
}

func (b *block) groupingSets(e syntax.Expr, items []syntax.Item) (sets [][]int, err error) {
	call, isCall := e.(*syntax.Call)
	switch {
	case isCall && isGroupWindow(call.Name):
		if b.groupWindow != nil {
			return nil, syntax.Errorf(call, "GROUP BY may have one window")
		}
		b.groupWindow, err = b.groupWindowOf(call)
		return [][]int{nil}, err
	case !isCall || !slices.Contains([]string{"ROW", "ROLLUP", "CUBE", "GROUPING SETS"}, call.Name):
		key, err := b.groupKey(e, items)
		return [][]int{{key}}, err
	}
	for _, arg := range call.Args {
		more, err := b.groupingSets(arg, items)
		if err != nil {
			return nil, err
		}
		if len(more) != 1 && call.Name != "GROUPING SETS" {
			return nil, syntax.Errorf(arg, "only GROUPING SETS may hold other sets")
		}
		sets = append(sets, more...)
	}
	return combineSets(call.Name, sets), nil
}

func combineSets(how string, parts [][]int) (sets [][]int) {
	switch how {
	case "ROW":
		return [][]int{slices.Concat(parts...)}
	case "ROLLUP":
		for n := range min(len(parts), maxGroupingSets) + 1 {
			sets = append(sets, slices.Concat(parts[:n]...))
		}
		return sets
	case "CUBE":
		sets = [][]int{nil}
		for i := 0; i < len(parts) && len(sets) <= maxGroupingSets; i++ {
			for _, set := range sets {
				sets = append(sets, slices.Concat(set, parts[i]))
			}
		}
		return sets
	}
	return parts
}

// groupKey also takes an item's number, or its alias if no column has that name.
func (b *block) groupKey(e syntax.Expr, items []syntax.Item) (int, error) {
	in, item := place{name: "GROUP BY"}, ordinal(e, len(items))
	key, err := b.expr(e, in)
	if written, isName := e.(*syntax.Name); isName && err != nil && len(written.Parts) == 1 {
		if found, _ := b.matching(written.Parts); found == nil {
			item = slices.IndexFunc(items, func(i syntax.Item) bool { return i.Alias.Name == written.Parts[0].Name })
		}
	}
	if item >= 0 {
		key, err = b.expr(items[item].Expr, in)
	}
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(b.keys, key.Equal) {
		b.keys = append(b.keys, key)
	}
	if len(b.keys) > maxColumns {
		return 0, syntax.Errorf(e, "GROUP BY may have up to %d expressions", maxColumns)
	}
	return slices.IndexFunc(b.keys, key.Equal), nil
}

// use checks a call of an aggregate function, with or without OVER.
func (b *block) use(call *syntax.Call, in place) (u logical.Use, err error) {
	written := slices.DeleteFunc(slices.Clone(call.Args), func(arg syntax.Expr) bool {
		_, isClause := arg.(*syntax.Symbol) // which the function reads from the call
		return isClause
	})
	if len(written) == 1 && call.Name == "COUNT" && !call.Distinct {
		if star, isStar := written[0].(*syntax.Star); isStar && star.Qualifier == nil {
			written = nil
		}
	}
	args, err := b.exprs(written, in)
	if err == nil && call.Filter != nil {
		in.name = "FILTER"
		u.Filter, err = b.condition(call.Filter, in)
	}
	if err == nil {
		u.Function, u.Value, err = aggregate.Resolve(&b.scope, call, args)
	}
	u.Distinct = call.Distinct && u.Value != nil
	return u, err
}

func (b *block) aggregate(call *syntax.Call) (*scalar.Expr, error) {
	u, err := b.use(call, place{name: "another aggregate", subqueries: true})
	if err != nil {
		return nil, err
	}
	if !u.Retracts && u.Extreme == 0 {
		b.ordered = call
	}
	same := func(a, b *scalar.Expr) bool { return a == b || a != nil && b != nil && a.Equal(b) }
	i := slices.IndexFunc(b.calls, func(other logical.Use) bool {
		return other.Name == u.Name && other.Detail == u.Detail && other.Distinct == u.Distinct && same(other.Value, u.Value) && same(other.Filter, u.Filter)
	})
	if i < 0 {
		i, b.calls = len(b.calls), append(b.calls, u)
	}
	if i >= maxColumns {
		return nil, syntax.Errorf(call, "a query may have up to %d aggregates", maxColumns)
	}
	return scalar.Column(aggregateSpace+i, u.Type), nil
}

func (b *block) groupingFlags(call *syntax.Call) (*scalar.Expr, error) {
	args, err := b.exprs(call.Args, place{name: "GROUPING"})
	if err != nil {
		return nil, err
	}
	var keys []int
	for _, arg := range args {
		keys = append(keys, slices.IndexFunc(b.keys, arg.Equal))
	}
	if len(keys) == 0 || len(keys) > 62 || slices.Contains(keys, -1) || call.Distinct || call.Filter != nil {
		return nil, syntax.Errorf(call, "GROUPING takes expressions of the GROUP BY")
	}
	b.flags = append(b.flags, keys)
	return scalar.Column(groupingSpace+len(b.flags)-1, types.BigIntType), nil
}

// group adds the aggregate. The node's columns are then the keys, the calls and the flags.
func (b *block) group() error {
	calls := slices.Clone(b.calls)
	for i := range calls {
		for _, e := range []**scalar.Expr{&calls[i].Value, &calls[i].Filter} {
			if *e == nil {
				continue
			}
			placed, err := b.place(*e)
			if err != nil {
				return err
			}
			*e = placed[0]
		}
	}
	var correlated []*scalar.Expr
	b.node, correlated, b.correlation = b.decorrelate(b.node, b.correlation, b.outer)
	if b.node.Changes && b.ordered != nil {
		return syntax.Errorf(b.ordered, "rows that change have no order, so %s of them is not supported: pick one with ROW_NUMBER, MIN or MAX", b.ordered.Name)
	}
	branches := make([]*logical.Node, len(b.sets))
	for i, set := range b.sets {
		branches[i] = b.groupingSet(slices.Compact(slices.Sorted(slices.Values(set))), correlated, calls)
	}
	b.node, b.grouped = b.Union(branches...), true
	for i, condition := range b.correlation {
		b.correlation[i] = moved(condition, map[int]int{fromSpace: b.node.Width() - len(correlated)})
	}
	return nil
}

// groupingSet also groups by the correlated keys, and puts those last.
func (b *block) groupingSet(set []int, correlated []*scalar.Expr, calls []logical.Use) *logical.Node {
	var keys, exprs []*scalar.Expr
	for _, key := range set {
		keys = append(keys, b.keyValues[key])
	}
	n := b.Aggregate(b.node, append(keys, correlated...), calls)
	for key, e := range b.keys {
		exprs = append(exprs, logical.NullOf(e.Type))
		if i := slices.Index(set, key); i >= 0 {
			exprs[key] = n.Ref(i)
		}
	}
	exprs = append(exprs, n.Refs(n.Width()-len(calls), n.Width())...)
	for _, asked := range b.flags {
		var bits int64
		for _, key := range asked {
			bits = bits<<1 | types.BoolValue(!slices.Contains(set, key)).N
		}
		exprs = append(exprs, scalar.Constant(types.Value{N: bits}, types.BigIntType))
	}
	return b.Project(n, append(exprs, n.Refs(len(set), len(set)+len(correlated))...)...)
}

// regroup returns an expression over the groups, if there are any yet.
func (b *block) regroup(e *scalar.Expr) (_ *scalar.Expr, err error) {
	if !b.grouped {
		return e, nil
	}
	e = e.Rewrite(func(part *scalar.Expr) *scalar.Expr {
		if key := slices.IndexFunc(b.keys, part.Equal); key >= 0 {
			return b.node.Ref(key)
		}
		switch space, index := spaceOf(part); {
		case part.Op != scalar.ColumnOp:
			return nil
		case space == aggregateSpace:
			return b.node.Ref(len(b.keys) + index)
		case space == groupingSpace:
			return b.node.Ref(len(b.keys) + len(b.calls) + index)
		case space == fromSpace && err == nil:
			err = b.notGrouped(part)
		}
		return part
	})
	return e, err
}

func (b *block) notGrouped(column *scalar.Expr) error {
	const fix = "is neither in GROUP BY nor inside an aggregate: add it to GROUP BY, or take its MIN or MAX"
	written := b.written[column]
	if written == nil {
		i := slices.IndexFunc(b.names, func(n name) bool { return n.value.Equal(column) })
		return fmt.Errorf("the column %s %s", b.names[max(i, 0)], fix)
	}
	var parts []string
	for _, part := range written.Parts {
		parts = append(parts, part.Name)
	}
	return syntax.Errorf(written, "%s %s", strings.Join(parts, "."), fix)
}
