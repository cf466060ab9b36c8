package oracle

import (
	"fmt"
	"slices"
)

// A sink is a statement that writes a relation.
type sink struct {
	relation
	table, statement string
	// key is how many of the first columns are its primary key.
	key int
}

func bare(r relation) sink { return sink{relation: r, table: "output", statement: r.query + ";\n"} }

func (g *generator) sinks() (all []sink) {
	for i := range pick(g, 1, 1, 1, 2, 3) {
		g.budget = 1 + g.IntN(7-i)
		if r := g.query(); i == 0 && g.oneIn(2) {
			all = append(all, bare(r))
		} else {
			all = append(all, g.insert(fmt.Sprint("sink", i), r))
		}
	}
	return all
}

func (g *generator) insert(name string, r relation) sink {
	s, options := sink{relation: r, table: name}, asDebezium
	var keys []value
	if !g.oneIn(3) {
		from, columns := g.open(r)
		for _, column := range g.some(columns, 1, 3) {
			keys = append(keys, value{fmt.Sprintf("COALESCE(%s, %s)", column.text, g.constant(column.kind)), column.kind})
		}
		if g.oneIn(3) { // the key is the query's own
			from, columns = from+" GROUP BY "+list(keys), g.aggregates(plainly(columns), 1)
		}
		s.relation, s.key, options = g.selecting(slices.Concat(keys, columns), from, r.size), len(keys), pick(g, asUpserts, asUpserts, asDebezium)
	}
	var columns []value
	for i, k := range s.kinds {
		columns = append(columns, value{text: fmt.Sprint("c", i, " ", k)})
	}
	for i := range keys {
		keys[i].text = fmt.Sprint("c", i)
	}
	if keys != nil {
		columns = append(columns, value{text: "PRIMARY KEY (" + list(keys) + ") NOT ENFORCED"})
	}
	s.statement = createTable(name, list(columns), options) + "INSERT INTO " + name + " " + s.query + ";\n"
	return s
}

// agrees reports whether a sink has the rows that it should. Of those that share a key, it has any one.
func (s sink) agrees(got, want [][]string) bool {
	keysOf := func(rows [][]string) (keys [][]string) {
		for _, row := range rows {
			keys = append(keys, row[:s.key])
		}
		return keys
	}
	if s.key == 0 {
		return slices.EqualFunc(got, want, slices.Equal)
	}
	isWrong := func(row []string) bool {
		_, found := slices.BinarySearchFunc(want, row, slices.Compare)
		return !found
	}
	return !slices.ContainsFunc(got, isWrong) && slices.EqualFunc(keysOf(got), slices.CompactFunc(keysOf(want), slices.Equal), slices.Equal)
}
