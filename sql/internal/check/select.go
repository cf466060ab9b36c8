package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
)

var (
	inWhere  = place{name: "WHERE", subqueries: true, outers: true}
	inHaving = place{name: "HAVING", subqueries: true, aggregates: true}
	inSelect = place{name: "SELECT", subqueries: true, aggregates: true, overs: true}
)

func (b *block) check(s *syntax.Select, order []syntax.Ordering) (r rows, _ error) {
	if s.From == nil {
		return r, syntax.Errorf(s, "a SELECT needs a FROM, as its rows come from a stream")
	}
	from, err := b.source(s.From)
	if err != nil {
		return r, err
	}
	b.from(from)
	where, err := b.conditions(s.Where, inWhere)
	if err == nil {
		err = b.filter(where)
	}
	if err == nil {
		err = b.groupBy(s)
	}
	if err != nil {
		return r, err
	}
	return b.project(s, order)
}

// project checks and applies all that follows GROUP BY.
func (b *block) project(s *syntax.Select, order []syntax.Ordering) (r rows, err error) {
	b.windows = s.Windows
	exprs, err := b.items(s.Items, &r)
	if err == nil {
		exprs, err = b.orderBy(order, s.Distinct, exprs, &r)
	}
	if err != nil {
		return r, err
	}
	having, err := b.conditions(s.Having, inHaving)
	if err != nil {
		return r, err
	}
	qualify, err := b.qualify(s, exprs, r.names)
	if err != nil {
		return r, err
	}
	if s.GroupBy != nil || s.Having != nil || len(b.calls) > 0 || len(b.flags) > 0 {
		if s.GroupBy == nil {
			r.single, r.ifEmpty = true, b.overNoRows(exprs, slices.Concat(having, qualify))
		}
		err = b.group()
	}
	if err == nil && r.single && r.ifEmpty == nil && b.correlates {
		b.addEmptyGroups()
	}
	if err == nil {
		err = b.filter(having)
	}
	if err == nil {
		err = b.addOvers()
	}
	if err == nil {
		err = b.filter(qualify)
	}
	if err == nil {
		exprs, err = b.place(exprs...)
	}
	if err != nil {
		return r, err
	}
	exprs, r.correlation = b.withCorrelated(exprs)
	r.node = b.Project(b.node, exprs...)
	if s.Distinct {
		r.node = b.Distinct(r.node)
	}
	return r, nil
}

// qualify checks a QUALIFY, which may use an item's alias if no column has that name.
func (b *block) qualify(s *syntax.Select, items []*scalar.Expr, aliases []string) ([]*scalar.Expr, error) {
	if s.Qualify == nil {
		return nil, nil
	}
	columns := b.names
	b.names = slices.Clone(columns)
	for i, alias := range aliases {
		if !slices.ContainsFunc(columns, func(n name) bool { return n.column == alias }) {
			b.names = append(b.names, name{column: alias, value: items[i]})
		}
	}
	conditions, err := b.conditions(s.Qualify, place{name: "QUALIFY", subqueries: true, aggregates: true, overs: true})
	b.names = columns
	if err == nil && len(b.overs) == 0 {
		err = syntax.Errorf(s.Qualify, "QUALIFY filters by a call with OVER, and there is none: write WHERE or HAVING")
	}
	return conditions, err
}

func (b *block) items(items []syntax.Item, r *rows) (exprs []*scalar.Expr, _ error) {
	used := map[string]bool{}
	for _, item := range items {
		found, err := b.item(item, len(exprs))
		if err != nil {
			return nil, err
		}
		if len(exprs)+len(found) > maxColumns {
			return nil, syntax.Errorf(item.Expr, "a query may have up to %d columns", maxColumns)
		}
		for _, n := range found {
			if _, isStar := item.Expr.(*syntax.Star); isStar {
				n.column = unusedName(n.column, used)
			}
			used[n.column] = true
			exprs, r.names, r.places = append(exprs, n.value), append(r.names, n.column), append(r.places, item.Expr)
		}
	}
	if len(exprs) == 0 {
		return nil, syntax.Errorf(items[0].Expr, "there are no columns here")
	}
	return exprs, nil
}

func (b *block) item(item syntax.Item, position int) (_ []name, err error) {
	n := name{column: fmt.Sprint("EXPR$", position)}
	switch e := item.Expr.(type) {
	case *syntax.Star:
		return b.expand(e)
	case *syntax.Name:
		n.column = e.Parts[len(e.Parts)-1].Name
	case *syntax.Field:
		n.column = e.Name
	}
	if item.Alias.Name != "" {
		n.column = item.Alias.Name
	}
	n.value, err = b.expr(item.Expr, inSelect)
	return []name{n}, err
}

// ordinal returns the column that a number stands for, from 0, or -1.
func ordinal(e syntax.Expr, columns int) int {
	if literal, isLiteral := e.(*syntax.Literal); isLiteral && literal.Kind == syntax.NumberLiteral {
		if n, err := strconv.Atoi(literal.Text); err == nil && n >= 1 && n <= columns {
			return n - 1
		}
	}
	return -1
}

// orderBy adds to the items what they lack of an order.
func (b *block) orderBy(order []syntax.Ordering, distinct bool, exprs []*scalar.Expr, r *rows) ([]*scalar.Expr, error) {
	if len(order) > maxColumns {
		return nil, syntax.Errorf(order[maxColumns].Expr, "ORDER BY may have up to %d terms", maxColumns)
	}
	for _, term := range order {
		column := ordinal(term.Expr, len(r.names))
		if written, isName := term.Expr.(*syntax.Name); isName && len(written.Parts) == 1 {
			column = slices.Index(r.names, written.Parts[0].Name)
		}
		if column < 0 {
			e, err := b.expr(term.Expr, inSelect)
			switch {
			case err != nil:
				return nil, err
			case e.Op == scalar.ConstantOp:
				return nil, syntax.Errorf(term.Expr, "a constant orders nothing: name a column, or give its number, from 1 to %d", len(r.names))
			case slices.ContainsFunc(exprs, e.Equal):
			case distinct:
				return nil, syntax.Errorf(term.Expr, "with DISTINCT, ORDER BY can use only what is selected")
			default:
				exprs = append(exprs, e)
			}
			column = slices.IndexFunc(exprs, e.Equal)
		}
		r.order = append(r.order, sortOf(term, column))
	}
	return exprs, nil
}

// sortOf has NULL lowest, unless the term says otherwise.
func sortOf(term syntax.Ordering, column int) logical.Sort {
	return logical.Sort{Column: column, Descending: term.Descending, NullsLast: term.NullsLast || term.Descending && !term.NullsFirst}
}
