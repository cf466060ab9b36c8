package check

import (
	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// lateral joins a subquery whose WHERE may use the left side's columns.
func (b *block) lateral(j *syntax.Join, left source, t *syntax.Derived) (source, error) {
	if j.Kind != "INNER" && j.Kind != "LEFT" {
		return left, syntax.Errorf(j, "a join with a LATERAL subquery is inner or left")
	}
	outer := b.beside(left)
	r, err := outer.rowsOf(&syntax.Subquery{Pos: t.Pos, Query: t.Query})
	if err != nil {
		return left, err
	}
	if r.ifEmpty != nil {
		return outer.lateralValue(j, left, t, r)
	}
	right, err := b.withAlias(r, t.Alias, "")
	if err != nil {
		return left, err
	}
	both, on, err := b.joinCondition(j, left, right, b.Join(join.Inner, left.node, right.node))
	if err != nil {
		return left, err
	}
	for _, tie := range outward(r.correlation) {
		on = append(on, moved(tie, map[int]int{innerSpace: left.node.Width()}))
	}
	err = both.joinOn(j, left, right, on)
	return source{both.node, both.names}, err
}

// lateralValue is for an aggregate that has just one value for each left row.
func (b *block) lateralValue(j *syntax.Join, left source, t *syntax.Derived, r rows) (source, error) {
	names, err := renamed(r.names, t.Alias)
	if err != nil {
		return left, err
	}
	value, err := b.valueOf(t, r)
	if err != nil {
		return left, err
	}
	placed, err := b.place(value)
	if err != nil {
		return left, err
	}
	both, on, err := b.elementsBeside(j, left, b.Project(b.node, append(left.node.All(), placed...)...), t.Alias.Name.Name, names)
	if err != nil {
		return left, err
	}
	if j.Kind == "LEFT" && len(logical.Conjuncts(on...)) > 0 {
		return left, syntax.Errorf(j, "a LATERAL aggregate takes an inner join, or LEFT JOIN … ON TRUE")
	}
	err = both.filter(on)
	return source{both.node, both.names}, err
}
