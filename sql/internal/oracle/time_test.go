package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// Two kinds of relation keep what the operators on time need. Those of events() begin with an
// event time. Those of windowed() begin with a window's time, start and end, so they are events too.

const windowColumns = 3

func seconds(n int) string { return either(fmt.Sprintf("INTERVAL '%d' SECOND", n), fmt.Sprint(n*1000)) }

// timed returns a relation that ends with an operator on time.
func (g *generator) timed() relation {
	g.usesTime = true
	g.budget++
	switch g.IntN(8) {
	case 0:
		return g.deduplicate(g.events(), " DESC")
	case 1:
		return g.intervalJoin(" FULL JOIN ")
	case 2:
		return g.windowJoin(g.window(), " FULL JOIN ")
	case 3, 4:
		return g.windowed(g.window())
	}
	return g.events()
}

func (g *generator) events() relation {
	if !g.spend() {
		return g.scan(pick(g, ticks, bursts), true)
	}
	var r relation
	switch g.IntN(11) {
	case 0:
		r = g.filtered(g.events(), 1)
	case 1:
		r = g.unionAll(g.events(), g.events(), 1)
	case 2, 3:
		r = g.intervalJoin(pick(g, " JOIN ", " LEFT JOIN ", " RIGHT JOIN "))
	case 4:
		r = g.temporalJoin()
	case 5:
		r = g.deduplicate(g.events(), "")
	case 6, 7:
		r = g.overFrames()
	case 8:
		r = g.sessions()
	default:
		r = g.windowed(g.window())
	}
	if r.size > largest {
		return g.windowAggregate(g.assign(r, window{"TUMBLE", 2, 2, 0}))
	}
	return r
}

// filtered keeps the first few columns as they are.
func (g *generator) filtered(in relation, kept int) relation {
	from, columns := g.open(in)
	r := g.selecting(slices.Concat(columns[:kept], g.expressions(plainly(untimed(columns)), 1, 3)), from+g.where(2, plainly(columns)), in.size)
	r.distinctTimes = in.distinctTimes
	return r
}

func (g *generator) unionAll(left, right relation, kept int) relation {
	leftFrom, leftColumns := g.open(left)
	rightFrom, rightColumns := g.open(right)
	items := func(columns []value) []value {
		return append(slices.Clone(columns[:kept]), value{g.leaf(number, columns), number}, value{g.leaf(word, columns), word})
	}
	return g.selecting(items(leftColumns), leftFrom+" UNION ALL SELECT "+list(items(rightColumns))+" FROM "+rightFrom, left.size+right.size)
}

// A window has its lengths in seconds.
type window struct {
	function            string
	slide, size, offset int
}

func (g *generator) window() window {
	w := pick(g, window{"TUMBLE", 2, 2, 0}, window{"TUMBLE", 5, 5, 0}, window{"TUMBLE", 7, 7, 0},
		window{"HOP", 2, 4, 0}, window{"HOP", 2, 5, 0}, window{"HOP", 3, 2, 0}, window{"CUMULATE", 2, 6, 0}, window{"CUMULATE", 3, 6, 0})
	w.offset = pick(g, 0, 0, 1, -1, 8)
	return w
}

// bounded returns the items of a windowed relation, given a window's start and end in SQLite.
func bounded(start, end string, columns []value) []value {
	bounds := []value{{either("window_time", end+" - 1"), instant}, {either("window_start", start), instant}, {either("window_end", end), instant}}
	return append(bounds, columns...)
}

// windowInput returns a relation as a window function's, and its columns behind that.
func (g *generator) windowInput(in relation) (name string, columns []value) {
	for i, k := range in.kinds {
		columns = append(columns, value{fmt.Sprint("w.c", i), k})
	}
	return g.view(in).name, columns
}

// assign puts rows in windows by their first column.
func (g *generator) assign(in relation, w window) relation {
	name, columns := g.windowInput(in)
	floor := func(period int) string {
		return fmt.Sprintf("(w.c0 - ((w.c0 - (%d)) %% %d + %[2]d) %% %[2]d)", w.offset*1000, period*1000)
	}
	start := fmt.Sprintf("(%s - n * %d)", floor(w.slide), w.slide*1000)
	end, intervals := fmt.Sprintf("(%s + %d)", start, w.size*1000), seconds(w.size)
	if w.function == "CUMULATE" {
		start = floor(w.size)
		end = fmt.Sprintf("(%s + %d - n * %d)", start, w.size*1000, w.slide*1000)
	}
	if w.function != "TUMBLE" {
		intervals = seconds(w.slide) + ", " + intervals
	}
	if w.offset != 0 {
		intervals += ", " + seconds(w.offset)
	}
	from := either(fmt.Sprintf("TABLE(%s(TABLE %s, DESCRIPTOR(c0), %s)) AS w", w.function, name, intervals),
		fmt.Sprintf("%s AS w, (SELECT value AS n FROM json_each('[0,1,2]')) WHERE %s > w.c0", name, end))
	return g.selecting(bounded(start, end, g.some(columns, 2, 4)), from, in.size*(1+w.size/w.slide)/2)
}

// changingWindows never close, as their rows may change at any time.
func (g *generator) changingWindows() relation {
	return g.windowAggregate(g.assign(g.scan(pick(g, upserts, keyed, bag), true), g.window()))
}

func (g *generator) windowed(w window) relation {
	if !g.spend() {
		return g.assign(g.events(), w)
	}
	var r relation
	switch g.IntN(10) {
	case 0:
		r = g.filtered(g.windowed(w), windowColumns)
	case 1:
		r = g.unionAll(g.windowed(w), g.windowed(w), windowColumns)
	case 2:
		r = g.windowTopN(g.windowed(w))
	case 3:
		r = g.windowJoin(w, pick(g, " JOIN ", " LEFT JOIN ", " RIGHT JOIN "))
	case 4:
		r = g.windowTest(w)
	case 5:
		r = g.windowAggregate(g.windowed(w))
	case 6:
		r = g.assign(g.events(), w)
	default:
		r = g.windowAggregate(g.assign(g.events(), w))
	}
	if r.size > largest {
		return g.windowAggregate(r)
	}
	return r
}

func (g *generator) windowAggregate(in relation) relation {
	from, columns := g.open(in)
	from += g.where(4, plainly(columns))
	keys := slices.Concat(columns[:windowColumns], g.some(columns[windowColumns:], 0, 2))
	if g.oneIn(6) {
		return g.define("SELECT DISTINCT "+named(keys)+" FROM "+from, kindsOf(keys), 12)
	}
	calls := g.aggregates(plainly(columns[pick(g, 0, windowColumns, windowColumns, windowColumns):]), 1)
	return g.selecting(slices.Concat(keys, calls), from+" GROUP BY "+list(shuffled(g, keys))+g.having(plainly(calls)), 12)
}

func (g *generator) windowTopN(in relation) relation {
	from, columns := g.open(in)
	partition := slices.Concat(columns[1:windowColumns], g.some(columns[windowColumns:], 0, 1))
	return g.ranked(from, columns, rowNumber(partition, g.totalOrder(columns)), g.bound(), in.size)
}

func sameWindow(left, right []value) []string {
	return []string{left[1].text + " = " + right[1].text, right[2].text + " = " + left[2].text}
}

func (g *generator) windowJoin(w window, how string) relation {
	return g.joinInTime(g.windowed(w), g.windowed(w), how, windowColumns, sameWindow)
}

func (g *generator) intervalJoin(how string) relation {
	return g.joinInTime(g.events(), g.events(), how, 1, func(left, right []value) []string {
		times := shuffled(g, []string{left[0].text, right[0].text})
		from := 2 * (g.IntN(5) - 3)
		lower, upper := times[1]+" + "+seconds(from), times[1]+" - "+seconds(-from-3*g.IntN(4))
		return pick(g,
			[]string{times[0] + " BETWEEN " + lower + " AND " + upper},
			[]string{times[0] + pick(g, " > ", " >= ") + lower, upper + pick(g, " > ", " >= ") + times[0]},
			[]string{times[0] + " >= " + times[1], times[0] + " < " + times[1] + " + " + seconds(9)},
			[]string{times[0] + " = " + times[1]})
	})
}

// joinInTime keeps the first few columns of a side that every result has.
func (g *generator) joinInTime(left, right relation, how string, kept int, bounds func(left, right []value) []string) relation {
	leftFrom, leftColumns := g.open(left)
	rightFrom, rightColumns := g.open(right)
	on, first := bounds(leftColumns, rightColumns), leftColumns
	if !g.oneIn(4) {
		on = append(on, g.ties(untimed(leftColumns), untimed(rightColumns))...)
	}
	if how == " RIGHT JOIN " || how == " JOIN " && g.oneIn(2) {
		first = rightColumns
	}
	both := slices.Concat(leftColumns, rightColumns)
	rest := leftFrom + how + rightFrom + " ON " + allOf(shuffled(g, on)...) + g.where(5, plainly(untimed(both)))
	return g.selecting(slices.Concat(first[:kept], g.some(both, 2, 4)), rest, left.size*right.size/4)
}

// windowTest is a semi or an anti join.
func (g *generator) windowTest(w window) relation {
	in := g.windowed(w)
	from, columns := g.open(in)
	otherFrom, others := g.open(g.windowed(w))
	on := sameWindow(columns, others)
	if g.oneIn(2) {
		on = append(on, g.ties(untimed(columns), untimed(others))...)
	}
	return g.selecting(columns, fmt.Sprintf("%s WHERE %sEXISTS (SELECT 1 FROM %s WHERE %s)", from, g.sometimes(2, "NOT "), otherFrom, allOf(on...)), in.size)
}

func (g *generator) sessions() relation {
	name, columns := g.windowInput(g.events())
	keys, gap, partition, by := g.some(untimed(columns), 0, 1), 1+g.IntN(3), "", ""
	if len(keys) > 0 {
		partition, by = " PARTITION BY "+keys[0].text[len("w."):], keys[0].text+", "
	}
	// A row that is more than a gap after the one before it opens a session, and so they are numbered.
	opening := fmt.Sprintf("SELECT *, COALESCE(c0 - LAG(c0) %s > %d, 1) AS opens FROM %s AS w", over(keys, "c0"), gap*1000, name)
	numbered := fmt.Sprintf("SELECT *, SUM(opens) %s AS session FROM (%s) AS w", over(keys, "c0"), opening)
	bounds := fmt.Sprintf("(SELECT *, MIN(c0) OVER s AS opened, MAX(c0) OVER s + %d AS closed FROM (%s) AS w WINDOW s AS (PARTITION BY %ssession)) AS w", gap*1000, numbered, by)
	// As in Flink, a WHERE comes before the sessions are formed.
	before, after, _ := strings.Cut(bounds, opening)
	from := either(fmt.Sprintf("TABLE(SESSION(TABLE %s%s, DESCRIPTOR(c0), %s)) AS w", name, partition, seconds(gap)), before+opening)
	keys = bounded("opened", "closed", keys)
	return g.selecting(slices.Concat(keys, g.aggregates(plainly(columns), 1)), from+g.where(4, plainly(columns))+either("", after)+" GROUP BY "+list(keys), 8)
}

// deduplicate keeps each key's first or last event. If some tie, it shows only what they share.
func (g *generator) deduplicate(in relation, direction string) relation {
	from, columns := g.open(in)
	keys := g.some(columns[1:], 0, 2)
	if !in.distinctTimes {
		columns = slices.Concat(columns[:1], keys)
	}
	r := g.ranked(from, columns, rowNumber(keys, columns[0].text+direction), pick(g, " = 1", " <= 1"), 8)
	r.distinctTimes = in.distinctTimes
	return r
}

func (g *generator) overFrames() relation {
	in := g.events()
	from, columns := g.open(in)
	items, partition := slices.Concat(columns[:1], g.some(columns[1:], 1, 2)), g.some(untimed(columns), 0, 1)
	frames := []string{"", " RANGE BETWEEN " + seconds(g.IntN(4)) + " PRECEDING AND CURRENT ROW"}
	ranks := []value{{"RANK() ", number}, {"DENSE_RANK() ", number}}
	if in.distinctTimes {
		frames = append(frames, " ROWS BETWEEN 2 PRECEDING AND CURRENT ROW", " ROWS UNBOUNDED PRECEDING")
		ranks = append(ranks, value{fmt.Sprintf("LAG(%s, %d) ", g.leaf(number, columns), 1+g.IntN(2)), number})
	}
	for range 1 + g.IntN(2) {
		items = append(items, g.aggregate(plainly(columns), false, " "+over(partition, columns[0].text+pick(g, frames...))))
	}
	for _, rank := range g.some(ranks, 0, 1) {
		items = append(items, value{rank.text + over(partition, columns[0].text), number})
	}
	r := g.selecting(items, from+g.where(4, plainly(columns)), in.size)
	r.distinctTimes = in.distinctTimes
	return r
}
