package oracle

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A query is written once for both dialects, with either() where they differ. For Weir, each
// relation is nested in its reader, or is a view. For SQLite, each is a materialized step of one
// long WITH, and a time is a number of milliseconds.

var differences = regexp.MustCompile("\x01([^\x02]*)\x02([^\x03]*)\x03")

func forWeir(text string) string   { return differences.ReplaceAllString(text, "$1") }
func forSQLite(text string) string { return differences.ReplaceAllString(text, "$2") }

func either(weir, sqlite string) string {
	return "\x01" + forWeir(weir) + "\x02" + forSQLite(sqlite) + "\x03"
}

// A kind is a type, by its name in a sink.
type kind string

const (
	number  kind = "BIGINT"
	word    kind = "STRING"
	instant kind = "TIMESTAMP(3)"
)

// A value is an expression.
type value struct {
	text string
	kind kind
}

// A relation is a query whose columns are c0, c1 and so on.
type relation struct {
	name, query string
	// from is how a FROM refers to it.
	from  string
	kinds []kind
	// size is roughly how many rows it may have.
	size int
	// distinctTimes is set if the first column is an event time that no two rows share.
	distinctTimes bool
}

// A generator makes one script, and its input.
type generator struct {
	*rand.Rand
	// budget is how many more operators it may add before it only scans.
	budget  int
	aliases int
	// choices has the tables that it may scan, and reads those that it has.
	choices []*table
	reads   map[*table]bool
	// usesTime is set once some results may wait for the watermark.
	usesTime  bool
	relations []relation
	views     string
	// steps has each relation as SQLite defines it.
	steps []string
}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), reads: map[*table]bool{}}
	g.choices = pick(g, []*table{upserts, keyed, bag}, []*table{ticks, bursts}, []*table{ticks, bursts, upserts, keyed, bag})
	return g
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func shuffled[T any](g *generator, all []T) []T {
	all = slices.Clone(all)
	g.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// some returns a few of the values, in any order.
func (g *generator) some(values []value, least, most int) []value {
	return shuffled(g, values)[:min(least+g.IntN(most-least+1), len(values))]
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// sometimes returns the text, or nothing.
func (g *generator) sometimes(oneIn int, text string) string {
	if g.oneIn(oneIn) {
		return text
	}
	return ""
}

// spend reports whether there may be another operator.
func (g *generator) spend() bool {
	g.budget--
	return g.budget >= 0
}

// open returns a relation as a part of a FROM, and its columns.
func (g *generator) open(r relation) (from string, columns []value) {
	g.aliases++
	for i, k := range r.kinds {
		columns = append(columns, value{fmt.Sprintf("t%d.c%d", g.aliases, i), k})
	}
	return fmt.Sprintf("%s AS t%d", r.from, g.aliases), columns
}

func list(values []value) string {
	var texts []string
	for _, v := range values {
		texts = append(texts, v.text)
	}
	return strings.Join(texts, ", ")
}

func kindsOf(values []value) (kinds []kind) {
	for _, v := range values {
		kinds = append(kinds, v.kind)
	}
	return kinds
}

// named returns a SELECT's list.
func named(items []value) string {
	items = slices.Clone(items)
	for i := range items {
		items[i].text += fmt.Sprint(" AS c", i)
	}
	return list(items)
}

// selecting defines the relation SELECT items FROM rest.
func (g *generator) selecting(items []value, rest string, size int) relation {
	return g.define("SELECT "+named(items)+" FROM "+rest, kindsOf(items), size)
}

func (g *generator) define(query string, kinds []kind, size int) relation {
	r := relation{name: fmt.Sprint("r", len(g.steps)), query: forWeir(query), kinds: kinds, size: size}
	g.steps = append(g.steps, fmt.Sprintf("%s AS MATERIALIZED (%s)", r.name, forSQLite(query)))
	switch r.from = either("("+r.query+")", r.name); g.IntN(8) {
	case 0:
		r = g.view(r)
	case 1:
		r.from = either(fmt.Sprintf("(WITH %s AS (%s) SELECT * FROM %[1]s)", r.name, r.query), r.name)
	}
	g.relations = append(g.relations, r)
	return r
}

// view gives a relation its name in Weir too.
func (g *generator) view(r relation) relation {
	if view := fmt.Sprintf("CREATE VIEW %s AS %s;\n", r.name, r.query); !strings.Contains(g.views, view) {
		g.views += view
	}
	r.from = r.name
	return r
}

// sqlite returns the query for a relation's rows.
func (g *generator) sqlite(r relation) string {
	return "WITH " + strings.Join(g.steps, ",\n") + "\nSELECT * FROM " + r.name
}

// scan begins with the table's time, if that is asked for.
func (g *generator) scan(t *table, withTime bool) relation {
	g.reads[t] = true
	items, from := g.some([]value{{"id", number}, {"a", number}, {"b", number}, {"s", word}}, 2, 4), t.name
	if withTime {
		items = slices.Insert(items, 0, value{"ts", instant})
	}
	unnests := g.oneIn(10)
	if unnests {
		items = append(items, value{either("u.tag", "u.value"), number})
		from += pick(g, " JOIN ", " LEFT JOIN ") + either("UNNEST(tags) AS u (tag)", "json_each(tags) AS u") + " ON TRUE"
	}
	for i, item := range items {
		if item.text == "id" { // json_each has one too
			items[i].text = t.name + ".id"
		}
	}
	r := g.selecting(items, from, 8)
	r.distinctTimes = withTime && t == ticks && !unnests
	return r
}
