package oracle

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/sqltest"
)

// A trial is a script and its input. The seed decides how it is run.
type trial struct {
	*generator
	seed    uint64
	sinks   []sink
	changes []change
}

func (tr trial) script() (text string) {
	for _, s := range tr.sinks {
		text += s.statement
	}
	for _, view := range slices.Backward(slices.Collect(strings.Lines(tr.views))) {
		if name := strings.Fields(view)[2]; mentions(text, name) {
			text = view + text
		}
	}
	for _, t := range tables {
		if mentions(text, t.name) {
			text = createTable(t.name, tableColumns+t.constraints, t.options) + text
		}
	}
	return text
}

func mentions(text, name string) bool {
	return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,;()\n", r) }), name)
}

// An attempt is one run of a trial, in Weir and in SQLite. It is a test of its own, whose failure
// does not end the real one.
type attempt struct {
	testing.TB
	trial
	weir     *sqltest.Run
	db       *sql.DB
	held     map[slot]*row
	log      strings.Builder
	cleanups []func()
	// compared counts the rows that SQLite has given.
	compared int
}

type failure string

func (a *attempt) Fatal(args ...any)                 { panic(failure(fmt.Sprint(args...))) }
func (a *attempt) Fatalf(format string, args ...any) { a.Fatal(fmt.Sprintf(format, args...)) }
func (a *attempt) Cleanup(f func())                  { a.cleanups = append(a.cleanups, f) }

func (a *attempt) check(err error) {
	if err != nil {
		a.Fatal(err)
	}
}

// try returns how many rows it has compared, and what happened if it has failed.
func (tr trial) try(t testing.TB) (compared int, report string) {
	a := &attempt{TB: t, trial: tr, held: map[slot]*row{}}
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case failure:
			report = fmt.Sprint(problem, "\n", tr.script(), &a.log)
		default:
			report = fmt.Sprint(problem, "\n", string(debug.Stack()), tr.script(), &a.log)
		}
		for _, cleanup := range slices.Backward(a.cleanups) {
			cleanup()
		}
	}()
	a.run()
	return a.compared, ""
}

func (a *attempt) start(random *rand.Rand) {
	var err error
	a.db, err = sql.Open("sqlite", ":memory:")
	a.check(err)
	a.Cleanup(func() { _ = a.db.Close() })
	a.db.SetMaxOpenConns(1) // each would have a database of its own
	for _, t := range tables {
		_, err = a.db.ExecContext(a.Context(), "CREATE TABLE "+t.name+" (slot INTEGER PRIMARY KEY, id, a, b, s, tags, ts)")
		a.check(err)
	}
	partitions, options := 1+random.IntN(4), []processortest.Option{processortest.Shuffled(a.seed)}
	if random.IntN(4) == 0 {
		options = append(options, processortest.TinyCaches())
	}
	fmt.Fprintf(&a.log, "-- %d partitions, tiny caches: %t\n", partitions, len(options) > 1)
	a.weir = sqltest.Start(a, a.script(), partitions, options...)
}

func (a *attempt) run() {
	random := rand.New(rand.NewPCG(a.seed, 1))
	a.start(random)
	for batch := range batches {
		a.feed(slices.DeleteFunc(slices.Clone(a.changes), func(c change) bool { return c.batch != batch }))
		if !a.usesTime {
			a.compare()
		}
		switch random.IntN(8) {
		case 0:
			a.log.WriteString("-- crash\n")
			a.weir.Crash()
		case 1:
			a.log.WriteString("-- restart\n")
			a.weir.Restart()
		}
	}
	a.log.WriteString("-- drain\n")
	a.weir.Drain()
	a.compare()

	var deletions []change
	for _, c := range a.changes {
		if !c.timed {
			deletions = append(deletions, change{slot: c.slot})
		}
	}
	a.feed(deletions)
	a.compare()
	if script := a.script(); !strings.Contains(script, watermark) && a.weir.StoredEntries() > 0 {
		a.Fatalf("every row has been deleted, and %d entries are still stored", a.weir.StoredEntries())
	}
}

func (a *attempt) feed(changes []change) {
	a.log.WriteString("-- batch\n")
	lines := map[*table][]string{}
	for _, c := range changes {
		if before := a.held[c.slot]; before != nil || c.row != nil {
			lines[c.table] = append(lines[c.table], c.line(before))
			a.apply(c)
		}
	}
	a.weir.Together(func() {
		for _, t := range tables {
			if lines[t] != nil {
				fmt.Fprintf(&a.log, "%s:\n  %s\n", t.name, strings.Join(lines[t], "\n  "))
				a.weir.Load(t.name, lines[t]...)
			}
		}
	})
}

func (a *attempt) apply(c change) {
	a.held[c.slot] = c.row
	_, err := a.db.ExecContext(a.Context(), "DELETE FROM "+c.name+" WHERE slot = ?", c.number)
	a.check(err)
	if r := c.row; r != nil {
		_, err = a.db.ExecContext(a.Context(), "INSERT INTO "+c.name+" VALUES (?, ?, ?, ?, ?, NULLIF(?, 'null'), ?)", c.number, r.ID, r.A, r.B, r.S, asJSON(r.Tags), r.millis)
		a.check(err)
	}
}

func (a *attempt) compare() {
	a.check(a.weir.Err())
	if letters := a.weir.Letters(); len(letters) > 0 {
		a.Fatalf("there are %d dead or late letters, such as %q with %q", len(letters), letters[0].Value, letters[0].Headers)
	}
	for _, s := range a.sinks {
		got, want := a.weirRows(s), a.sqliteRows(s)
		slices.SortFunc(got, slices.Compare)
		slices.SortFunc(want, slices.Compare)
		if a.compared += len(want); !s.agrees(got, want) {
			a.Fatalf("%s differs\n  Weir: %v\nSQLite: %v", s.table, got, want)
		}
	}
}

const null = "NULL"

func (a *attempt) weirRows(s sink) (rows [][]string) {
	for _, object := range a.weir.Rows(s.table) {
		var fields map[string]json.RawMessage
		a.check(json.Unmarshal([]byte(object), &fields))
		row := make([]string, len(s.kinds))
		for i, k := range s.kinds {
			switch row[i] = string(fields[fmt.Sprint("c", i)]); {
			case row[i] == "null":
				row[i] = null
			case k == instant:
				at, err := time.Parse(`"`+time.DateTime+`"`, row[i])
				a.check(err)
				row[i] = fmt.Sprint(at.UnixMilli())
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (a *attempt) sqliteRows(s sink) (rows [][]string) {
	results, err := a.db.QueryContext(a.Context(), a.sqlite(s.relation))
	if err != nil {
		a.Fatalf("SQLite: %v\n%s", err, a.sqlite(s.relation))
	}
	defer results.Close()
	cells, places := make([]sql.NullString, len(s.kinds)), make([]any, len(s.kinds))
	for i := range cells {
		places[i] = &cells[i]
	}
	for results.Next() {
		a.check(results.Scan(places...))
		row := make([]string, len(cells))
		for i, cell := range cells {
			switch row[i] = cell.String; {
			case !cell.Valid:
				row[i] = null
			case s.kinds[i] == word:
				row[i] = asJSON(cell.String)
			}
		}
		rows = append(rows, row)
	}
	a.check(results.Err())
	return rows
}
