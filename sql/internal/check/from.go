package check

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func (b *block) source(table syntax.Table) (source, error) {
	switch t := table.(type) {
	case *syntax.Named:
		if t.AsOf != nil {
			return source{}, syntax.Errorf(t.AsOf, "FOR SYSTEM_TIME AS OF stands on the right side of an inner or left join")
		}
		return b.named(t)
	case *syntax.Derived:
		r, err := b.query(t.Query, b.nested())
		if err != nil {
			return source{}, err
		}
		return b.withAlias(r, t.Alias, "")
	case *syntax.Windowing:
		return b.windowing(t)
	case *syntax.Join:
		return b.join(t)
	}
	return source{}, syntax.Errorf(table, "UNNEST follows the table that has its collection, as in FROM t CROSS JOIN UNNEST(t.tags) AS u (tag)")
}

func (b *block) named(t *syntax.Named) (source, error) {
	r, in := b.within.catalog.find(t.Name)
	if in == nil {
		return source{}, syntax.Errorf(t, "there is no table or view %q%s", t.Name, syntax.Suggest(t.Name, b.within.catalog.names()))
	}
	if r.constants != nil {
		return source{}, syntax.Errorf(t, noStream)
	}
	if table := b.tables[t.Name]; table != nil && in.outer == nil {
		if err := table.CanRead(); err != nil {
			return source{}, at(t, err)
		}
	}
	return b.withAlias(r, t.Alias, t.Name)
}

func (b *block) withAlias(r rows, alias syntax.Alias, otherwise string) (_ source, err error) {
	if alias.Name.Name != "" {
		otherwise = alias.Name.Name
	}
	r.names, err = renamed(r.names, alias)
	return b.aliased(r, otherwise), err
}

// beside returns a block that sees a source's columns.
func (b *block) beside(s source) *block {
	other := b.newBlock(b.apart())
	other.from(s)
	return other
}

func (b *block) join(j *syntax.Join) (source, error) {
	listed, table, err := b.constantTable(j.Left, b.within.catalog)
	if err != nil {
		return source{}, err
	}
	if listed != nil {
		return b.joinToConstants(j, listed, table)
	}
	left, err := b.source(j.Left)
	if err != nil || b.Err() != nil {
		return left, cmp.Or(err, b.Err())
	}
	if t, isDerived := j.Right.(*syntax.Derived); isDerived && t.Lateral {
		return b.lateral(j, left, t)
	}
	listed, table, err = b.constantTable(j.Right, b.within.catalog)
	if err != nil {
		return left, err
	}
	if listed != nil {
		return b.joinConstants(j, left, listed, table)
	}
	var right source
	switch t := j.Right.(type) {
	case *syntax.Unnest:
		collection, err := b.beside(left).expr(t.Expr, place{name: "UNNEST"})
		if err != nil {
			return left, err
		}
		return b.unnest(j, left, collection, t)
	case *syntax.Named:
		right, err = b.named(t)
	default:
		right, err = b.source(t)
	}
	if err != nil {
		return right, err
	}
	both, on, err := b.joinCondition(j, left, right, b.Join(join.Inner, left.node, right.node))
	if err != nil {
		return left, err
	}
	err = both.joinOn(j, left, right, on)
	return source{both.node, both.names}, err
}

// joinCondition returns a block that sees both sides' columns, and has all their pairs as its node.
func (b *block) joinCondition(j *syntax.Join, left, right source, pairs *logical.Node) (both *block, on []*scalar.Expr, err error) {
	both = b.beside(source{pairs, slices.Clone(left.names)})
	for _, n := range right.names {
		if n.table != "" && slices.ContainsFunc(left.names, func(other name) bool { return other.table == n.table }) {
			return nil, nil, syntax.Errorf(j.Right, "this FROM has two tables named %q: give one another name with AS", n.table)
		}
		n.value = logical.Shift(n.value, left.node.Width())
		both.names = append(both.names, n)
	}
	if len(both.names) > 2*maxColumns {
		return nil, nil, syntax.Errorf(j, "a FROM may have up to %d columns", 2*maxColumns)
	}
	if j.Natural || j.Using != nil {
		on, err = both.using(j, len(left.names))
	} else {
		on, err = both.conditions(j.On, place{name: "the ON of an outer or temporal join", subqueries: j.Kind == "INNER" && asOf(j) == nil})
	}
	return both, on, err
}

func asOf(j *syntax.Join) syntax.Expr {
	if named, isNamed := j.Right.(*syntax.Named); isNamed {
		return named.AsOf
	}
	return nil
}

var joinKinds = map[string]join.Kind{"INNER": join.Inner, "LEFT": join.LeftOuter, "FULL": join.FullOuter}

func (b *block) joinOn(j *syntax.Join, left, right source, on []*scalar.Expr) error {
	switch {
	case asOf(j) != nil:
		return b.joinAsOf(j, left, right, on)
	case j.Kind == "INNER":
		return b.filter(on)
	case slices.ContainsFunc(on, func(e *scalar.Expr) bool { return e.Has(scalar.Volatile) }):
		return syntax.Errorf(j, "the ON of an outer join must give the same whenever it is tried, so it cannot use the clock or a random number")
	case j.Kind == "RIGHT":
		b.node = b.RightJoin(left.node, right.node, on...)
	default:
		b.node = b.Join(joinKinds[j.Kind], left.node, right.node, on...)
	}
	return nil
}

func (b *block) joinAsOf(j *syntax.Join, left, right source, on []*scalar.Expr) error {
	if j.Kind != "INNER" && j.Kind != "LEFT" {
		return syntax.Errorf(j, "a join FOR SYSTEM_TIME AS OF is inner or left")
	}
	time, err := b.beside(left).expr(asOf(j), place{name: "FOR SYSTEM_TIME AS OF"})
	if err != nil {
		return err
	}
	column, err := timeColumn(left.node, time, "FOR SYSTEM_TIME AS OF")
	if err != nil {
		return at(asOf(j), err)
	}
	b.node, err = b.JoinAsOf(joinKinds[j.Kind], left.node, right.node, column, on...)
	return at(j.Right, err)
}

// using sets the named columns of both sides equal, and makes one of each pair, which comes first.
func (b *block) using(j *syntax.Join, leftCount int) (on []*scalar.Expr, _ error) {
	sides := [2][]name{b.names[:leftCount], b.names[leftCount:]}
	find := func(side int, column string) int {
		return slices.IndexFunc(sides[side], func(n name) bool { return n.column == column && !n.merged })
	}
	columns := j.Using
	for _, n := range sides[join.Left] {
		if j.Natural && !n.merged && find(join.Right, n.column) >= 0 {
			columns = append(columns, syntax.Ident{Pos: j.Pos, Name: n.column})
		}
	}
	var merged []name
	for _, column := range columns {
		var pair []*scalar.Expr
		for side := range sides {
			i := find(side, column.Name)
			if i >= 0 {
				sides[side][i].merged, pair = true, append(pair, sides[side][i].value)
			}
			if i < 0 || find(side, column.Name) >= 0 {
				return nil, syntax.Errorf(column, "each side of the join must have just one column named %q", column.Name)
			}
		}
		equal, err := b.scope.Apply("=", pair...)
		if err == nil {
			pair, err = b.unite(pair)
		}
		if err != nil {
			return nil, at(column, err)
		}
		values := map[string]*scalar.Expr{"INNER": pair[0], "LEFT": pair[0], "RIGHT": pair[1], "FULL": b.Apply("COALESCE", pair...)}
		on, merged = append(on, equal), append(merged, name{column: column.Name, value: values[j.Kind]})
	}
	b.names = append(merged, b.names...)
	return on, nil
}

func (b *block) unnest(j *syntax.Join, left source, collection *scalar.Expr, u *syntax.Unnest) (source, error) {
	if kind := collection.Type.Kind; kind != types.Array && kind != types.Map && kind != types.Multiset {
		return left, syntax.Errorf(u, "UNNEST takes an ARRAY, a MAP or a MULTISET, and this is %v", collection.Type)
	}
	names, err := renamed(types.RowOf(logical.ElementFields(collection.Type, u.Ordinality)...).FieldNames(), u.Alias)
	if err != nil {
		return left, err
	}
	if slices.Equal(names, []string{"EXPR$0"}) && u.Alias.Name.Name != "" {
		names[0] = u.Alias.Name.Name
	}
	both, on, err := b.elementsBeside(j, left, b.Unnest(left.node, collection, j.Kind == "LEFT", u.Ordinality), u.Alias.Name.Name, names)
	if err != nil {
		return left, err
	}
	if j.Kind != "INNER" && (j.Kind != "LEFT" || len(logical.Conjuncts(on...)) > 0) {
		return left, syntax.Errorf(j, "UNNEST takes an inner join, or LEFT JOIN … ON TRUE")
	}
	err = both.filter(on)
	return source{both.node, both.names}, err
}

// elementsBeside is joinCondition for the columns that an Unnest has added.
func (b *block) elementsBeside(j *syntax.Join, left source, node *logical.Node, table string, names []string) (*block, []*scalar.Expr, error) {
	var right source
	for i, column := range names {
		right.names = append(right.names, name{table: table, column: column, value: logical.Shift(node.Ref(left.node.Width()+i), -left.node.Width())})
	}
	return b.joinCondition(j, left, right, node)
}
