package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// A scope is what an expression can be made of.
type scope struct {
	values []value
	// outer has the columns that a subquery may use. With none, there are no subqueries.
	outer []value
}

func plainly(values []value) scope { return scope{values: values} }

func withSubqueries(columns []value) scope { return scope{columns, columns} }

func ofKind(k kind, values []value) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind != k })
}

// untimed leaves out times, a condition on which could change what kind of join Weir makes.
func untimed(values []value) []value {
	return slices.Concat(ofKind(number, values), ofKind(word, values))
}

func (g *generator) constant(k kind) string {
	switch k {
	case number:
		return pick(g, "0", "1", "1", "2", "3", "(-1)")
	case word:
		return pick(g, "''", "'x'", "'y'")
	default:
		return either("TIMESTAMP '1970-01-01 00:00:00.000'", "0")
	}
}

// leaf is one of the values, if any is of the kind.
func (g *generator) leaf(k kind, values []value) string {
	if values = ofKind(k, values); len(values) > 0 {
		return pick(g, values...).text
	}
	return g.constant(k)
}

func (g *generator) kindIn(values []value) kind {
	if len(values) == 0 {
		return number
	}
	return pick(g, values...).kind
}

func (g *generator) expression(k kind, s scope) string {
	leaf := g.leaf(k, s.values)
	switch choice := g.IntN(20); {
	case choice == 0:
		return fmt.Sprintf("COALESCE(%s, %s)", leaf, g.operand(k, s))
	case choice == 1:
		return fmt.Sprintf("NULLIF(%s, %s)", leaf, g.constant(k))
	case choice == 2:
		return fmt.Sprintf("CASE WHEN %s THEN %s%s END", g.predicate(s), leaf, g.sometimes(2, " ELSE "+g.constant(k)))
	case choice <= 4 && k == number:
		return fmt.Sprintf("(%s %s %s)", leaf, pick(g, "+", "-"), g.operand(k, s))
	case choice == 5 && k == number:
		return fmt.Sprintf("(%s %s 2)", leaf, pick(g, "*", "/", "%"))
	case choice == 6 && k == number:
		return fmt.Sprintf("CAST(%s AS INT)", g.predicate(s))
	case choice == 3 && k == word:
		return fmt.Sprintf("(%s || %s)", leaf, g.operand(k, s))
	case choice == 7 && s.outer != nil && g.spend():
		return g.scalarSubquery(k, s.outer)
	}
	return leaf
}

func (g *generator) operand(k kind, s scope) string {
	if g.oneIn(2) {
		return g.constant(k)
	}
	return g.expression(k, s)
}

func (g *generator) expressions(s scope, least, most int) (values []value) {
	for range least + g.IntN(most-least+1) {
		k := g.kindIn(s.values)
		values = append(values, value{g.expression(k, s), k})
	}
	return values
}

func (g *generator) comparison() string {
	return pick(g, "=", "<>", "<>", "<", "<=", "<=", ">", ">=", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")
}

func (g *generator) predicate(s scope) string {
	k := g.kindIn(s.values)
	switch choice := g.IntN(16); {
	case choice <= 1:
		return fmt.Sprintf("(%s %s %s)", g.predicate(s), pick(g, "AND", "OR", "OR"), g.predicate(s))
	case choice == 2:
		return fmt.Sprintf(pick(g, "(NOT %s)", "(%s IS NOT TRUE)", "(%s IS NOT FALSE)"), g.predicate(s))
	case choice <= 4:
		return fmt.Sprintf("(%s IS %s)", g.expression(k, s), pick(g, "NULL", "NOT NULL", "NOT NULL"))
	case choice == 5:
		return fmt.Sprintf("(%s %s (%s, %s))", g.expression(k, s), pick(g, "IN", "NOT IN"), g.constant(k), g.operand(k, s))
	case choice <= 9 && s.outer != nil && g.spend():
		return g.subqueryTest(s)
	}
	return fmt.Sprintf("(%s %s %s)", g.expression(k, s), g.comparison(), g.operand(k, s))
}

func (g *generator) where(oneIn int, s scope) string {
	if !g.oneIn(oneIn) {
		return ""
	}
	return " WHERE " + g.predicate(s)
}

// ties returns conditions between two sets of columns: mostly equalities.
func (g *generator) ties(left, right []value) (all []string) {
	for range pick(g, 1, 1, 1, 2) {
		k := g.kindIn(left)
		if len(ofKind(k, right)) == 0 {
			k = number
		}
		sides := shuffled(g, []string{g.expression(k, plainly(left)), g.expression(k, plainly(right))})
		tie := fmt.Sprintf("(%s %s %s)", sides[0], pick(g, "=", "=", "=", "=", "IS NOT DISTINCT FROM", g.comparison()), sides[1])
		if g.oneIn(12) {
			tie = fmt.Sprintf("(%s OR %s)", tie, g.predicate(plainly(slices.Concat(left, right))))
		}
		all = append(all, tie)
	}
	if g.oneIn(4) {
		all = append(all, g.predicate(plainly(pick(g, left, right, slices.Concat(left, right)))))
	}
	return all
}

func allOf(conditions ...string) string { return strings.Join(conditions, " AND ") }

// aggregate returns a call, with what follows it, such as an OVER.
func (g *generator) aggregate(s scope, mayBeDistinct bool, suffix string) value {
	function, k, distinct := pick(g, "COUNT", "COUNT", "SUM", "AVG", "MIN", "MAX"), g.kindIn(s.values), ""
	if mayBeDistinct {
		distinct = g.sometimes(4, "DISTINCT ")
	}
	if function == "SUM" || function == "AVG" {
		k = number
	}
	if g.oneIn(5) {
		suffix = " FILTER (WHERE " + g.predicate(plainly(s.values)) + ")" + suffix
	}
	if function == "COUNT" && g.oneIn(2) {
		return value{"COUNT(*)" + suffix, number}
	}
	switch call := fmt.Sprintf("%s(%s%s)%s", function, distinct, g.expression(k, s), suffix); function {
	case "COUNT":
		return value{call, number}
	case "AVG":
		return value{either(call, "CAST("+call+" AS INT)"), number}
	default:
		return value{call, k}
	}
}

func (g *generator) aggregates(s scope, least int) (calls []value) {
	for range least + g.IntN(3) {
		calls = append(calls, g.aggregate(s, true, ""))
	}
	return calls
}

// subqueryRows returns a FROM and a WHERE, which is often correlated.
func (g *generator) subqueryRows(outer []value) (rest string, columns []value) {
	rest, columns = g.open(g.query())
	var conditions []string
	if !g.oneIn(3) {
		conditions = g.ties(outer, columns)
	}
	if g.oneIn(3) {
		conditions = append(conditions, g.predicate(withSubqueries(columns)))
	}
	if conditions != nil {
		rest += " WHERE " + allOf(conditions...)
	}
	return rest, columns
}

func (g *generator) subqueryTest(s scope) string {
	rest, columns := g.subqueryRows(s.outer)
	items := g.expressions(plainly(columns), 1, pick(g, 1, 1, 2))
	switch g.IntN(6) {
	case 0: // it has a row even if there are none to aggregate
		items = g.aggregates(plainly(columns), 2)[:len(items)]
		rest += g.sometimes(2, " HAVING "+g.predicate(plainly(g.aggregates(plainly(columns), 1))))
	case 1:
		keys := g.some(columns, 1, 2)
		groups := slices.Concat(keys, g.aggregates(plainly(columns), 1))
		items = g.some(groups, 1, 1)
		rest += " GROUP BY " + list(keys) + g.sometimes(2, " HAVING "+g.predicate(plainly(groups)))
	}
	subquery := fmt.Sprintf("(SELECT %s%s FROM %s)", g.sometimes(8, "DISTINCT "), list(items), rest)
	if g.oneIn(3) {
		return fmt.Sprintf("(%sEXISTS %s)", g.sometimes(2, "NOT "), subquery)
	}
	for i, item := range items {
		items[i].text = g.expression(item.kind, plainly(s.values))
	}
	return fmt.Sprintf("((%s) %sIN %s)", list(items), g.sometimes(2, "NOT "), subquery)
}

// scalarSubquery never has more than one row.
func (g *generator) scalarSubquery(k kind, outer []value) string {
	if g.oneIn(4) {
		from, columns := g.open(g.query())
		if key := columns[0]; g.oneIn(2) {
			return fmt.Sprintf("(SELECT MAX(%s) FROM %s WHERE %s = %s GROUP BY %[3]s)", g.leaf(k, columns), from, key.text, g.leaf(key.kind, outer))
		}
		return fmt.Sprintf("(SELECT %s FROM %s ORDER BY %s LIMIT 1)", g.leaf(k, columns), from, g.totalOrder(columns))
	}
	rest, columns := g.subqueryRows(outer)
	calls := g.aggregates(plainly(columns), 1)
	if len(ofKind(k, calls)) == 0 {
		calls = append(calls, value{"MIN(" + g.leaf(k, columns) + ")", k})
	}
	item := g.leaf(k, calls)
	switch choice := g.IntN(8); {
	case choice == 0 && g.spend():
		item = fmt.Sprintf("NULLIF(%s, %s)", item, g.scalarSubquery(k, nil))
	case choice == 1:
		item = fmt.Sprintf("COALESCE(%s, %s)", item, g.constant(k))
	}
	return fmt.Sprintf("(SELECT %s FROM %s%s)", item, rest, g.sometimes(4, " HAVING "+g.predicate(plainly(calls))))
}

// totalOrder leaves ties only between rows that are equal.
func (g *generator) totalOrder(columns []value) string {
	terms := shuffled(g, columns)
	for i := range terms {
		terms[i].text += g.sometimes(2, " DESC") + pick(g, "", "", " NULLS FIRST", " NULLS LAST")
	}
	return list(terms)
}
