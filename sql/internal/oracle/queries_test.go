package oracle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// largest is the size past which a relation is cut down before it is used again.
const largest = 100

// query returns any relation.
func (g *generator) query() relation {
	if len(g.relations) > 0 && g.oneIn(8) {
		return g.small(pick(g, g.relations...))
	}
	if !g.spend() {
		return g.scan(pick(g, g.choices...), false)
	}
	if slices.Contains(g.choices, ticks) && g.oneIn(3) {
		return g.small(g.timed())
	}
	return g.small(pick(g, g.projection, g.projection, g.subqueryColumns, g.subqueryColumns, g.grouping, g.grouping, g.groupingSets,
		g.setOperation, g.setOperation, g.topN, g.limit, g.using, g.unnest, g.changingWindows)())
}

func (g *generator) small(r relation) relation {
	if r.size <= largest {
		return r
	}
	from, columns := g.open(r)
	keys := g.some(columns, 1, 2)
	return g.selecting(append(keys, value{"COUNT(*)", number}), from+" GROUP BY "+list(keys), 12)
}

func (g *generator) joinKind() string {
	return pick(g, " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ")
}

// rows returns a FROM of one or more relations, and perhaps a WHERE.
func (g *generator) rows() (rest string, columns []value, size int) {
	first := g.query()
	rest, columns = g.open(first)
	for size = first.size; size < largest && g.oneIn(2) && g.spend(); {
		other := g.query()
		from, more := g.open(other)
		switch how, on := g.joinKind(), g.ties(columns, more); {
		case g.oneIn(10):
			rest += " CROSS JOIN " + from
		case how == " JOIN " && g.oneIn(5):
			rest += how + from + " ON " + allOf(append(on, g.predicate(withSubqueries(slices.Concat(columns, more))))...)
		default:
			rest += how + from + " ON " + allOf(on...)
		}
		columns, size = append(columns, more...), size*other.size/2
	}
	return rest + g.where(3, withSubqueries(columns)), columns, size
}

func (g *generator) projection() relation {
	rest, columns, size := g.rows()
	items := g.expressions(withSubqueries(columns), 1, 4)
	return g.define("SELECT "+g.sometimes(4, "DISTINCT ")+named(items)+" FROM "+rest, kindsOf(items), size)
}

// subqueryColumns shows a subquery's result for every row, where a filter would hide much of it.
func (g *generator) subqueryColumns() relation {
	in := g.query()
	from, columns := g.open(in)
	return g.selecting(append(g.some(columns, 1, 2), g.subqueryColumn(columns)), from, in.size)
}

func (g *generator) subqueryColumn(outer []value) value {
	if g.oneIn(2) {
		return value{g.scalarSubquery(number, outer), number}
	}
	return value{"CAST(" + g.subqueryTest(withSubqueries(outer)) + " AS INT)", number}
}

// having returns that clause. In a stream, an aggregate of no rows has no row.
func (g *generator) having(groups scope) string {
	if g.oneIn(3) {
		condition := g.predicate(groups)
		return " HAVING " + either(condition, "COUNT(*) > 0 AND "+condition)
	}
	return either("", " HAVING COUNT(*) > 0")
}

func (g *generator) grouping() relation {
	rest, columns, _ := g.rows()
	keys := g.some(columns, 0, 2)
	groups := scope{outer: slices.Clone(keys)}
	if len(keys) > 0 && g.oneIn(4) {
		computed := pick(g, columns...)
		keys = append(keys, value{fmt.Sprintf("COALESCE(%s, %s)", computed.text, g.leaf(computed.kind, columns)), computed.kind})
	}
	if len(keys) > 0 {
		rest += " GROUP BY " + list(keys)
	}
	calls := g.aggregates(withSubqueries(columns), 1)
	groups.values = slices.Concat(keys, calls)
	items := slices.Concat(g.some(keys, 1, 3), calls[:1], g.expressions(groups, 0, 2))
	return g.selecting(items, rest+g.having(groups), 8)
}

func (g *generator) groupingSets() relation {
	rest, columns, _ := g.rows()
	keys, calls := g.some(columns, 2, 2), g.aggregates(plainly(columns), 1)
	first, last := keys[:1], keys[len(keys)-1:]
	clause, sets := fmt.Sprintf("GROUPING SETS ((%s), (%s), ())", list(first), list(last)), [][]value{first, last, nil}
	if len(keys) == 2 && g.oneIn(2) {
		clause, sets = "ROLLUP ("+list(keys)+")", [][]value{keys, first, nil}
		if g.oneIn(2) {
			clause, sets = "CUBE ("+list(keys)+")", append(sets, last)
		}
	}
	having := g.having(plainly(calls))
	var branches []string
	var extra []value
	if g.oneIn(3) && g.spend() {
		extra = []value{g.subqueryColumn(keys)}
	}
	for _, set := range sets {
		items, flags, groupBy := slices.Concat(keys, extra), 0, ""
		for _, key := range keys {
			flags *= 2
			if !slices.Contains(set, key) {
				for j := range items {
					items[j].text = regexp.MustCompile(key.text+`\b`).ReplaceAllString(items[j].text, "NULL")
				}
				flags++
			}
		}
		if set != nil {
			groupBy = " GROUP BY " + list(set)
		}
		branches = append(branches, "SELECT "+named(slices.Concat(items, calls, []value{{fmt.Sprint(flags), number}}))+" FROM "+rest+groupBy+having)
	}
	items := slices.Concat(keys, extra, calls, []value{{"GROUPING(" + list(keys) + ")", number}})
	return g.define(either("SELECT "+named(items)+" FROM "+rest+" GROUP BY "+clause+having, strings.Join(branches, " UNION ALL ")), kindsOf(items), 16)
}

func (g *generator) setOperation() relation {
	left, leftColumns, leftSize := g.rows()
	right, rightColumns, rightSize := g.rows()
	items := g.expressions(plainly(leftColumns), 1, 3)
	others := slices.Clone(items)
	for i, item := range items {
		others[i].text = g.expression(item.kind, plainly(rightColumns))
	}
	operator := pick(g, "UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT")
	return g.selecting(items, fmt.Sprintf("%s %s SELECT %s FROM %s", left, operator, list(others), right), leftSize+rightSize)
}

func rowNumber(partition []value, order string) value {
	return value{"ROW_NUMBER() " + over(partition, order), number}
}

func over(partition []value, order string) string {
	if len(partition) == 0 {
		return "OVER (ORDER BY " + order + ")"
	}
	return "OVER (PARTITION BY " + list(partition) + " ORDER BY " + order + ")"
}

// ranked keeps the rows whose numbers meet a bound, with or without those numbers.
func (g *generator) ranked(from string, columns []value, numbering value, bound string, size int) relation {
	items := append(slices.Clone(columns), numbering)
	query := "(SELECT " + named(items) + " FROM " + from + ")"
	from, columns = g.open(relation{from: query, kinds: kindsOf(items)})
	last := len(columns) - 1
	return g.selecting(columns[:last+g.IntN(2)], from+" WHERE "+columns[last].text+bound, size)
}

func (g *generator) bound() string {
	return pick(g, " = 1", " <= 1", " <= 2", " < 4", " = 2", " BETWEEN 2 AND 3", " IN (1, 3)")
}

func (g *generator) topN() relation {
	in := g.query()
	from, columns := g.open(in)
	return g.ranked(from+g.where(4, withSubqueries(columns)), columns, rowNumber(g.some(columns, 0, 2), g.totalOrder(columns)), g.bound(), in.size)
}

func (g *generator) limit() relation {
	rest, columns, _ := g.rows()
	columns = g.some(columns, 1, 4)
	rest += fmt.Sprintf(" ORDER BY %s LIMIT %d%s", g.totalOrder(columns), 1+g.IntN(5), g.sometimes(3, " OFFSET 2"))
	items := g.some(columns, 1, 4)
	return g.selecting(items, rest, 5)
}

func (g *generator) using() relation {
	left, right := g.query(), g.query()
	leftFrom, leftColumns := g.open(left)
	rightFrom, rightColumns := g.open(right)
	var shared []value
	for i, k := range left.kinds[:min(len(left.kinds), len(right.kinds))] {
		if k == right.kinds[i] && (shared == nil || g.oneIn(3)) {
			shared = append(shared, value{fmt.Sprint("c", i), k})
		}
	}
	if shared == nil {
		return left
	}
	columns := slices.Concat(shared, leftColumns, rightColumns)
	rest := leftFrom + g.joinKind() + rightFrom + " USING (" + list(shared) + ")" + g.where(3, plainly(columns))
	return g.selecting(append(shared, g.expressions(plainly(columns), 1, 3)...), rest, left.size*right.size/2)
}

func (g *generator) unnest() relation {
	in := g.query()
	from, columns := g.open(in)
	k := pick(g, number, word)
	elements := g.expression(k, plainly(columns)) + ", " + g.expression(k, plainly(columns))
	array := fmt.Sprintf("CASE WHEN %s THEN %s END", g.predicate(plainly(columns)), either("ARRAY["+elements+"]", "json_array("+elements+")"))
	from += pick(g, " JOIN ", " LEFT JOIN ") + either("UNNEST("+array+") WITH ORDINALITY AS u (element, place)", "json_each("+array+") AS u") + " ON TRUE"
	added := []value{{either("u.element", "u.value"), k}, {either("u.place", "(u.key + 1)"), number}}
	return g.selecting(append(g.some(columns, 1, 2), g.some(added, 1, 2)...), from+g.where(3, plainly(append(columns, added...))), 2*in.size)
}
