package check

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A subquery is a join that a block's node has yet to be given: a mark for IN and EXISTS, and a
// left join for a value.
type subquery struct {
	kind  join.Kind
	right *logical.Node
	// on is over the block's columns, and the right ones in innerSpace.
	on []*scalar.Expr
	// first is the column of the node at which it has been added.
	first int
	added bool
}

// A subqueryColumn is one of those that a subquery adds.
type subqueryColumn struct {
	of     *subquery
	column int
}

func (b *block) columnOfSubquery(s *subquery, column int, t *types.Type) *scalar.Expr {
	b.subqueries = append(b.subqueries, subqueryColumn{s, column})
	return scalar.Column(subquerySpace+len(b.subqueries)-1, t)
}

// outward turns a subquery's conditions into those of the block around it.
func outward(correlation []*scalar.Expr) (on []*scalar.Expr) {
	for _, condition := range correlation {
		on = append(on, moved(condition, map[int]int{fromSpace: innerSpace, outerSpace: fromSpace}))
	}
	return on
}

func inner(n *logical.Node, column int) *scalar.Expr { return logical.Shift(n.Ref(column), innerSpace) }

func (b *block) mark(right *logical.Node, on []*scalar.Expr) *scalar.Expr {
	return b.columnOfSubquery(&subquery{kind: join.Mark, right: right, on: on}, 0, types.BooleanType)
}

func (b *block) attach(s *subquery) error {
	if s.added {
		return nil
	}
	err := b.joinSubquery(s, s.kind)
	s.added = true
	return err
}

func (b *block) joinSubquery(s *subquery, kind join.Kind) error {
	on, err := b.place(s.on...)
	for i, condition := range on {
		if condition.Has(scalar.Volatile) {
			return errors.New("what ties a subquery to the rows around it cannot use the clock or a random number")
		}
		on[i] = moved(condition, map[int]int{innerSpace: b.node.Width()})
	}
	s.first, b.node = b.node.Width(), b.Join(kind, b.node, s.right, on...)
	return cmp.Or(err, b.Err())
}

func (b *block) rowsOf(s *syntax.Subquery) (rows, error) {
	q := *s.Query
	if s.Exists && q.Offset == nil && ordinal(q.Limit, math.MaxInt) >= 0 { // one row is as good as all
		q.Limit, q.OrderBy = nil, nil
	}
	return b.query(&q, within{catalog: b.within.catalog, outer: b, correlates: true, unordered: true})
}

func (b *block) subquery(s *syntax.Subquery, in place) (*scalar.Expr, error) {
	if s.Operand != nil {
		found, unknown, err := b.in(s, in)
		if err != nil || unknown == nil {
			return found, err
		}
		return b.Apply("OR", found, b.Apply("AND", unknown, logical.NullOf(types.BooleanType))), nil
	}
	r, err := b.rowsOf(s)
	switch {
	case err != nil:
		return nil, err
	case s.Exists && r.ifEmpty != nil:
		return logical.True, nil
	case s.Exists:
		return b.mark(r.node, outward(r.correlation)), nil
	case len(r.names) != 1:
		return nil, syntax.Errorf(s, "a subquery that stands for a value has one column, and this has %d", len(r.names))
	}
	return b.valueOf(s, r)
}

// in returns whether the operand is among the rows, and whether a NULL leaves that unknown if
// it is not. The latter is nil if none can.
func (b *block) in(s *syntax.Subquery, in place) (found, unknown *scalar.Expr, _ error) {
	r, err := b.rowsOf(s)
	if err != nil {
		return nil, nil, err
	}
	written := []syntax.Expr{s.Operand}
	if row, isCall := s.Operand.(*syntax.Call); isCall && row.Name == "ROW" && len(r.names) > 1 {
		written = row.Args
	}
	if len(written) != len(r.names) {
		return nil, nil, syntax.Errorf(s, "the subquery has %d columns, and what is looked for in it has %d", len(r.names), len(written))
	}
	if s.Comparison != "" && len(written) > 1 {
		return nil, nil, syntax.Errorf(s, "only IN, = ANY and <> ALL take several columns: write EXISTS")
	}
	comparison := cmp.Or(s.Comparison, "=")
	in.name, in.outers, in.overs = "what IN looks for", false, false
	operands, err := b.exprs(written, in)
	if err != nil {
		return nil, nil, err
	}
	if r.ifEmpty != nil { // there is always just one row
		value, err := b.valueOf(s, r)
		if err == nil {
			found, err = b.scope.Apply(comparison, operands[0], value)
		}
		return found, nil, at(s, err)
	}
	var equal []*scalar.Expr
	nullable := false
	for i, operand := range operands {
		test, err := b.scope.Apply(comparison, operand, inner(r.node, i))
		if err != nil {
			return nil, nil, at(written[i], err)
		}
		equal, nullable = append(equal, test), nullable || !b.isNotNull(operand) || !r.node.Columns[i].NotNull
	}
	if nullable {
		unknown = b.unknownIn(r, operands, equal)
	}
	return b.mark(r.node, append(outward(r.correlation), equal...)), unknown, nil
}

func (b *block) isNotNull(e *scalar.Expr) bool {
	column := logical.ColumnOf(e)
	return column >= 0 && column < spaceSize && !b.grouped && len(b.sets) < 2 && b.node.Columns[column].NotNull
}

func (b *block) unknownIn(r rows, operands, equal []*scalar.Expr) *scalar.Expr {
	on := outward(r.correlation)
	if len(operands) > 1 {
		for _, test := range equal {
			on = append(on, b.Apply("NOT", b.Apply("IS FALSE", test)))
		}
		return b.mark(r.node, on)
	}
	// All that matters of the rows is whether there are any with a NULL, and any without.
	kinds := b.Distinct(b.Project(r.node, append([]*scalar.Expr{b.Apply("IS NULL", r.node.Ref(0))}, r.node.Refs(1, r.node.Width())...)...))
	if b.isNotNull(operands[0]) {
		return b.mark(kinds, append(on, inner(kinds, 0)))
	}
	return b.mark(kinds, append(on, b.Apply("OR", inner(kinds, 0), b.Apply("IS NULL", operands[0]))))
}

// valueOf returns the first column of a subquery's only row.
func (b *block) valueOf(at syntax.Node, r rows) (*scalar.Expr, error) {
	t := r.node.Columns[0].Type
	if r.ifEmpty != nil {
		s := &subquery{kind: join.LeftOuter, right: b.Extend(r.node, logical.True), on: outward(r.correlation)}
		return b.Apply("CASE", b.columnOfSubquery(s, r.node.Width(), types.BooleanType), b.columnOfSubquery(s, 0, t), r.ifEmpty), nil
	}
	if r.single || r.node.Key != nil && len(r.node.Key) == 0 {
		return b.columnOfSubquery(&subquery{kind: join.LeftOuter, right: r.node, on: outward(r.correlation)}, 0, t), nil
	}
	var calls [2]logical.Use
	for i, name := range []string{"COUNT", "MIN"} {
		var err error
		calls[i].Function, calls[i].Value, err = aggregate.Resolve(&b.scope, &syntax.Call{Pos: at.At(), Name: name, Args: []syntax.Expr{&syntax.Star{}}}, r.node.Refs(0, i))
		if err != nil {
			return nil, err
		}
	}
	node, keys, correlation := b.decorrelate(r.node, r.correlation, b)
	s := &subquery{kind: join.LeftOuter, right: b.Aggregate(node, keys, calls[:]), on: outward(correlation)}
	return scalar.New("SINGLE_VALUE", "", t, scalar.MayFail, onlyValue, b.columnOfSubquery(s, len(keys), types.BigIntType), b.columnOfSubquery(s, len(keys)+1, t)), nil
}

var errManyRows = errors.New("a subquery that stands for a value has more than one row")

// onlyValue takes a count and a value.
func onlyValue(args []scalar.Eval) scalar.Eval {
	return func(in *scalar.Input) (types.Value, error) {
		if count, err := args[0](in); err != nil || count.N > 1 {
			return types.Null, errManyRows
		}
		return args[1](in)
	}
}

// conditions checks a WHERE or the like, which may be missing, as what must all be true.
func (b *block) conditions(e syntax.Expr, in place) (all []*scalar.Expr, _ error) {
	test, negated := e, false
	switch call, _ := e.(*syntax.Call); {
	case e == nil:
		return nil, nil
	case call != nil && call.Name == "AND":
		for _, arg := range call.Args {
			some, err := b.conditions(arg, in)
			if err != nil {
				return nil, err
			}
			all = append(all, some...)
		}
		return all, nil
	case call != nil && call.Name == "NOT":
		test, negated = call.Args[0], true
	}
	s, isSubquery := test.(*syntax.Subquery)
	if !isSubquery || s.Operand == nil || !in.subqueries {
		condition, err := b.condition(e, in)
		if err != nil {
			return nil, err
		}
		return logical.Conjuncts(condition), nil
	}
	// Here a row is dropped whether IN is false or unknown, so each test is a join of its own.
	found, unknown, err := b.in(s, in)
	switch {
	case err != nil:
		return nil, err
	case !negated:
		return []*scalar.Expr{found}, nil
	case unknown != nil:
		all = append(all, b.Apply("NOT", unknown))
	}
	return slices.Insert(all, 0, b.Apply("NOT", found)), nil
}

// filter keeps the node's rows that meet conditions, and notes those that wait for an outer row.
func (b *block) filter(conditions []*scalar.Expr) error {
	isPlain := func(e *scalar.Expr) bool { return !uses(e, subquerySpace) && !uses(e, outerSpace) }
	plain, rest := logical.Split(conditions, isPlain)
	plain, err := b.place(plain...)
	b.node = b.Filter(b.node, plain...)
	for i := 0; i < len(rest) && err == nil; i++ {
		err = b.filterBy(rest[i])
	}
	return err
}

func (b *block) filterBy(condition *scalar.Expr) error {
	test, kind := condition, join.Semi
	if test.Op == "NOT" {
		test, kind = test.Args[0], join.Anti
	}
	if space, index := spaceOf(test); test.Op == scalar.ColumnOp && space == subquerySpace && b.subqueries[index].of.kind == join.Mark {
		return b.joinSubquery(b.subqueries[index].of, kind)
	}
	placed, err := b.place(condition)
	if uses(condition, outerSpace) {
		b.correlation = append(b.correlation, placed...)
	} else {
		b.node = b.Filter(b.node, placed...)
	}
	return err
}
