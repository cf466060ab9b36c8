package oracle

import (
	"encoding/json"
	"fmt"
	"time"
)

// All tables have the same columns, and few values, so that NULLs, ties and hot keys are common.
const tableColumns = "id INT, a INT, b BIGINT, s STRING, tags ARRAY<INT>, ts TIMESTAMP(3)"

const (
	primaryKey = ", PRIMARY KEY (id) NOT ENFORCED"
	watermark  = ", WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"

	asEvents   = "'connector' = 'kafka', 'format' = 'json'"
	asUpserts  = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'"
	asDebezium = "'connector' = 'kafka', 'format' = 'debezium-json'"
)

// A table with a watermark loses no rows, and SQLite has all that it was ever given.
type table struct {
	name, constraints, options string
	timed                      bool
}

var (
	ticks    = &table{"ticks", watermark, asEvents, true} // no two have one time
	bursts   = &table{"bursts", watermark, asEvents, true}
	upserts  = &table{"upserts", primaryKey, asUpserts, false}
	keyed    = &table{"keyed", primaryKey, asDebezium, false}
	bag      = &table{"bag", "", asDebezium, false}
	rates    = &table{"rates", primaryKey + watermark, asUpserts, true}
	versions = &table{"versions", primaryKey + watermark, asDebezium, true}

	tables = []*table{ticks, bursts, upserts, keyed, bag, rates, versions}
)

func createTable(name, columns, options string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s, 'topic' = '%[1]s');\n", name, columns, options)
}

type row struct {
	ID      int     `json:"id"`
	A       *int    `json:"a"`
	B       *int    `json:"b"`
	S       *string `json:"s"`
	Tags    []*int  `json:"tags"`
	Time    string  `json:"ts"`
	Deleted bool    `json:"__deleted,omitempty"`
	millis  int64
}

// A slot is the place of one row in SQLite.
type slot struct {
	*table
	number int
}

// A change puts a row in a slot or, with none, empties it. Any can be left out of a history.
type change struct {
	slot
	batch int
	row   *row
}

func asJSON[T any](value T) string {
	text, _ := json.Marshal(value) // it has only numbers and strings
	return string(text)
}

// line returns the change as the table's input, given what the slot had.
func (c change) line(before *row) string {
	switch {
	case c.options == asDebezium && c.row == nil:
		return fmt.Sprintf(`{"op":"d","before":%s}`, asJSON(before))
	case c.options == asDebezium && before == nil:
		return fmt.Sprintf(`{"op":"c","after":%s}`, asJSON(c.row))
	case c.options == asDebezium:
		return fmt.Sprintf(`{"op":"u","before":%s,"after":%s}`, asJSON(before), asJSON(c.row))
	case c.row == nil:
		deleted := *before
		deleted.Deleted = true
		return asJSON(deleted)
	}
	return asJSON(c.row)
}

const (
	batches    = 3
	timeLayout = "2006-01-02 15:04:05.000"
)

func orNull[T any](g *generator, values ...T) *T {
	if g.oneIn(5) {
		return nil
	}
	return new(pick(g, values...))
}

func (g *generator) row(id int, millis int64) *row {
	r := &row{ID: id, A: orNull(g, 0, 1, 1, 2), B: orNull(g, -2, 0, 1, 2, 3), S: orNull(g, "", "x", "x", "y"), millis: millis}
	r.Time = time.UnixMilli(millis).UTC().Format(timeLayout)
	for range g.IntN(3) {
		r.Tags = append(r.Tags, orNull(g, 1, 2))
	}
	return r
}

// history returns changes of the tables that the queries read. Events are out of order, but none
// is late. Many are on a window's edge, or a millisecond from it.
func (g *generator) history() (changes []change) {
	start := pick[int64](g, -6000, -60_000, 0, 1_700_000_040_000)
	for _, t := range tables {
		if !g.reads[t] {
			continue
		}
		clock, taken := start, map[int64]bool{}
		for batch := range batches {
			for range g.IntN(8) {
				clock += pick[int64](g, 0, 0, 500, 1000, 1000, 3000)
				millis := clock - pick[int64](g, 0, 0, 0, 1, 500, 1000, 1500)
				for taken[millis] && t != bursts {
					millis++
				}
				taken[millis] = true
				changes = append(changes, g.change(t, batch, len(changes), millis))
			}
		}
	}
	return changes
}

func (g *generator) change(t *table, batch, serial int, millis int64) change {
	if t.timed {
		return change{slot{t, serial}, batch, g.row(g.IntN(4), millis)}
	}
	c := change{slot: slot{t, g.IntN(6)}, batch: batch}
	switch {
	case g.oneIn(5):
	case t == bag && g.oneIn(3):
		c.row = &row{ID: 1, A: new(1), Time: time.UnixMilli(0).UTC().Format(timeLayout)} // so that some are equal
	default:
		c.row = g.row(c.number, millis)
	}
	return c
}
