package oracle

import (
	"fmt"
	"slices"
)

// versioned returns a view with versions: their time, their key and two more columns. In SQLite it
// has them all, each with the time of its key's next.
func (g *generator) versioned() relation {
	t := pick(g, ticks, rates, versions)
	g.reads[t] = true
	key, rows, filter := "id", t.name, "TRUE"
	if t == ticks {
		key = pick(g, "id", "a")
		rows, filter = "(SELECT *, ROW_NUMBER() OVER (PARTITION BY "+key+" ORDER BY ts DESC) AS n FROM ticks)", either("n = 1", "TRUE")
	}
	columns := []value{{"ts", instant}, {key, number}, {"b", number}, {"s", word}}
	if g.oneIn(3) {
		filter = allOf(filter, g.predicate(plainly(columns[1:])))
	}
	columns[2].text = g.expression(number, plainly(columns[1:]))
	rows = either(rows, fmt.Sprintf("(SELECT *, LEAD(ts) OVER (PARTITION BY %s ORDER BY ts) AS next FROM %s)", key, t.name))
	r := g.define("SELECT "+named(columns)+either("", ", next AS c4")+" FROM "+rows+" WHERE "+filter, kindsOf(columns), 8)
	g.relations = g.relations[:len(g.relations)-1] // it means something else to any other reader
	return g.view(r)
}

func (g *generator) temporalJoin() relation {
	in, right := g.events(), g.versioned()
	from, columns := g.open(in)
	time := columns[0].text
	right.from += either(" FOR SYSTEM_TIME AS OF "+time, "")
	right.kinds = append(right.kinds, instant)
	rightFrom, others := g.open(right)
	on := fmt.Sprintf("%s = %s", others[1].text, g.expression(number, plainly(columns))) +
		either("", fmt.Sprintf(" AND %s >= %s AND (%[1]s < %[3]s OR %[3]s IS NULL)", time, others[0].text, others[4].text))
	both := slices.Concat(columns, others[:4])
	rest := from + pick(g, " JOIN ", " LEFT JOIN ") + rightFrom + " ON " + on + g.sometimes(3, " AND "+g.predicate(plainly(both))) + g.where(5, plainly(both))
	r := g.selecting(slices.Concat(columns[:1], g.some(columns, 0, 2), g.some(others[:4], 1, 3)), rest, in.size)
	r.distinctTimes = in.distinctTimes
	return r
}
