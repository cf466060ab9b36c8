//go:build integration

package sqlsink_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sqlsink"
)

type record = processor.Record[string, string]

var input = processor.NewTopic("input", codec.String, codec.String)

// records reads "key=value", and a bare key as a tombstone.
func records(text string) (all []record) {
	for field := range strings.FieldsSeq(text) {
		key, value, has := strings.Cut(field, "=")
		all = append(all, record{Key: key, Value: value, NullValue: !has})
	}
	return all
}

// mirror drives an app that mirrors its input to the columns k and v of a table.
func mirror(db database, table string, with ...processortest.Option) *processortest.Driver {
	sink := sinkOf[string, string](db, table, "k", "v")
	return processortest.New(db.t, func(t *processor.Topology) { processor.Commit(input.Read(t), table, sink, sink.Mirror) }, with...)
}

func send(d *processortest.Driver, text string) { processortest.Send(d, input, records(text)...) }

func expectLetters(t *testing.T, d *processortest.Driver, want string) {
	t.Helper()
	var got []string
	for _, l := range processortest.Read(d, processor.NewTopic("dlq", codec.String, codec.String)) {
		got = append(got, strings.TrimSuffix(l.Key+"="+l.Value, "="))
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("the letters are %.300s, want %.300s", strings.Join(got, " "), want)
	}
}

func TestBadRowsBecomeLettersWhileTheRestCommit(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run(`CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1)`)
	for i, c := range []struct{ columns, records, rows, letters string }{
		{"k text PRIMARY KEY, v int CHECK (v > 0)", "a=1 b=1 a=2 c=x a=0 b d=4", "(a,2) (d,4)", "c=x a=0"},
		{"k text PRIMARY KEY, v int REFERENCES parents DEFERRABLE INITIALLY DEFERRED", "a=1 b=2 c=1", "(a,1) (c,1)", "b=2"},
		{"k text PRIMARY KEY, v int UNIQUE", "b=1 a=2 | b=3 a=1 c=1", "(a,1) (b,3)", "c=1"},
		{"k numeric PRIMARY KEY, v int", "1.0=1 1.00=2 2=1 2.0 3 3.0=3", "(1.00,2) (3.0,3)", ""},
		{"k text COLLATE anycase PRIMARY KEY, v int", "a=1 A=2 b=1 B", "(A,2)", ""},
		{"k numeric(3,1) PRIMARY KEY, v int", "1.2=1 1.21=2 1.22", "(1.2,1)", "1.21=2 1.22"},
		{"k text PRIMARY KEY, v int", "a=1" + strings.Repeat(" a=x", 300), "(a,1)", strings.Repeat("a=x ", 300)},
	} {
		table := fmt.Sprint("t", i)
		db.run(fmt.Sprintf("CREATE TABLE %s (%s)", table, c.columns))
		d := mirror(db, table)
		for batch := range strings.SplitSeq(c.records, "|") {
			send(d, batch)
		}
		db.expect("TABLE "+table+" ORDER BY k", c.rows)
		expectLetters(t, d, c.letters)
	}
}

func TestAnOlderChangeNeverOverwritesANewer(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run("CREATE TABLE resent (k text PRIMARY KEY, v int CONSTRAINT small CHECK (v < 10)); CREATE TABLE spread (k text PRIMARY KEY, v int)")
	d := mirror(db, "resent")
	send(d, "replaced=10 deleted=10 last=1 last=10 twice=10")
	send(d, "replaced=2 deleted twice=11")
	db.run("ALTER TABLE resent DROP CONSTRAINT small")
	d.Resend()
	db.expect("TABLE resent ORDER BY k", "(last,10) (replaced,2) (twice,11)")

	d = mirror(db, "spread", processortest.Partitions(2))
	processortest.SendTo(d, input, 1, record{Key: "a", Value: "2", Time: 20}, record{Key: "b", NullValue: true, Time: 20}, record{Key: "c", Value: "1", Time: 20})
	processortest.SendTo(d, input, 0, record{Key: "a", Value: "1", Time: 10}, record{Key: "b", Value: "1", Time: 10}, record{Key: "c", Value: "2", Time: 30})
	db.expect("TABLE spread ORDER BY k", "(a,2) (c,2)")
}

func TestAFaultOfTheTableIsNoRows(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	for i, c := range [][2]string{
		{"SELECT '%s'", "create the table"},
		{"CREATE TABLE %s (k text PRIMARY KEY, w int)", `it has no column "v"`},
		{"CREATE TABLE %s (k text, v int)", "a primary key or a unique index"},
		{"CREATE TABLE %s (k text PRIMARY KEY, v int, w int NOT NULL)", `no field fills the column "w"`},
		{"CREATE TABLE %s (k text PRIMARY KEY, v int GENERATED ALWAYS AS (1) STORED)", "the column is generated"},
		{"CREATE TABLE %s (k text PRIMARY KEY DEFERRABLE, v int)", "not DEFERRABLE"},
		{"CREATE TABLE %s (k text PRIMARY KEY, v int); CREATE RULE r AS ON UPDATE TO %[1]s DO INSTEAD NOTHING", "use a trigger"},
		{"CREATE UNLOGGED TABLE %s (k text PRIMARY KEY, v int)", "SET LOGGED"},
		{"CREATE TABLE %s (k text PRIMARY KEY, v int) PARTITION BY LIST (k); CREATE UNLOGGED TABLE part PARTITION OF %[1]s DEFAULT", "part SET LOGGED"},
	} {
		table := fmt.Sprint("t", i)
		db.run(fmt.Sprintf(c[0], table))
		sink := sinkOf[string, string](db, table, "k", "v")
		expectError(t, sink.Commit(t.Context(), batchOf(table, 0, sink.Mirror, records("a=1")...)), table, c[1])

		d := mirror(db, table)
		send(d, "a=1")
		db.run(fmt.Sprintf("DROP TABLE IF EXISTS %s; CREATE TABLE %[1]s (k text PRIMARY KEY, v int)", table))
		d.Restart()
		db.expect("TABLE "+table, "(a,1)")
		expectLetters(t, d, "")
	}
}

func TestAUserWhoMayNotCreateTablesCanWrite(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	const table = `Shop."a.b""; --"`
	db.run(`CREATE SCHEMA "Shop"; CREATE TABLE "Shop"."a.b""; --" ("order" text PRIMARY KEY, "x""y" int); CREATE USER app; GRANT USAGE ON SCHEMA "Shop" TO app`)
	app := database{DB: connect(t, strings.Replace(db.server.URL(), "postgres@", "app@", 1)), t: t}
	sink := sinkOf[string, string](app, table, "order", `x"y`)
	batch := batchOf("sink", 0, sink.Mirror, records("a=1 b=2 b")...)
	expectError(t, sink.Commit(t.Context(), batch), "grant CREATE on the schema")

	var instances errgroup.Group
	for range 8 {
		owner := sinkOf[string, string](db, table, "order", `x"y`)
		instances.Go(func() error {
			_, err := owner.Offset(t.Context(), batch.Cursor)
			return err
		})
	}
	check(t, instances.Wait())
	expectError(t, sink.Commit(t.Context(), batch), "grant the user")
	db.run(`GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA "Shop" TO app`)
	check(t, sink.Commit(t.Context(), batch))
	db.expect(`TABLE "Shop"."a.b""; --"`, "(a,1)")
}

func TestAZombiesCommitChangesNothing(t *testing.T) {
	t.Parallel()
	db := start(t, "synchronous_commit=off", "wal_writer_delay=10s", "default_transaction_isolation=serializable")
	db.run("CREATE TABLE log (k text, v int); CHECKPOINT")
	sink := sinkOf[string, string](db, "log", "k", "v")
	for from := range int64(3) {
		batch, won := batchOf("log", from, sink.Append, records(fmt.Sprint("a=", from))...), make(chan bool, 4)
		for range cap(won) {
			go func() { won <- sink.Commit(t.Context(), batch) == nil }()
		}
		if winners := fmt.Sprint(<-won, <-won, <-won, <-won); strings.Count(winners, "true") != 1 {
			t.Errorf("rivals from offset %d: %s", from, winners)
		}
	}
	rejecting := batchOf("log", 3, sink.Append)
	rejecting.To, rejecting.Rejected = 4, []processor.Rejection{{Offset: 3, Reason: `it is "bad"`}}
	check(t, sink.Commit(t.Context(), rejecting))

	db.server.Restart() // what was acknowledged outlives a crash, whatever the server's default
	db.DB = connect(t, db.server.URL())
	sink = sinkOf[string, string](db, "log", "k", "v")
	for _, from := range []int64{0, 3, 5} {
		late := batchOf("log", from, sink.Append, records("late=1")...)
		late.Settled = 9
		expectError(t, sink.Commit(t.Context(), late), "the offset has moved")
	}
	db.expect("TABLE log ORDER BY v", "(a,0) (a,1) (a,2)")
	kept, err := sink.Rejections(t.Context(), rejecting.Cursor, 0, 4)
	if err != nil || !slices.Equal(kept, rejecting.Rejected) {
		t.Errorf("the rejections are %v, %v", kept, err)
	}
	next := batchOf("log", 4, sink.Append, records("a=4")...)
	next.Settled = 4
	check(t, sink.Commit(t.Context(), next))
	db.expect("TABLE weir_rejections", "")
}

func TestTasksThatShareKeysDoNotDeadlock(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run("CREATE TABLE shared (k text PRIMARY KEY, v int)")
	sink := sinkOf[string, string](db, "shared", "k", "v")
	var tasks errgroup.Group
	for partition := range int32(4) {
		tasks.Go(func() error {
			random := rand.New(rand.NewPCG(1, uint64(partition)))
			for round := range int64(10) {
				var changes []record
				for _, key := range random.Perm(100) {
					changes = append(changes, record{Key: strconv.Itoa(key), Value: "1", NullValue: random.IntN(2) == 0})
				}
				batch := batchOf("shared", 100*round, sink.Mirror, changes...)
				batch.Cursor.Partition = partition
				if err := sink.Commit(t.Context(), batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(t, tasks.Wait())
}

func BenchmarkSink(b *testing.B) {
	type sale struct {
		Region string
		Units  int
		Total  float64
	}
	db := start(b)
	db.run("CREATE TABLE sales (id bigint PRIMARY KEY, region text, units int, total numeric(12,2))")
	sink, next := sinkOf[int64, sale](db, "sales", "id"), int64(0)
	measure := func(name string, prepare func(processor.Record[int64, sale]) (sqlsink.Row, error)) {
		b.Run(name, func(b *testing.B) {
			sales := make([]processor.Record[int64, sale], sink.BatchSize)
			for b.Loop() {
				for i := range sales {
					sales[i] = processor.Record[int64, sale]{Key: next + int64(i), Value: sale{"north", i, float64(i) / 4}}
				}
				check(b, sink.Commit(b.Context(), batchOf("sales", next, prepare, sales...)))
				next += int64(len(sales))
			}
			b.ReportMetric(float64(b.N*len(sales))/b.Elapsed().Seconds(), "rows/s")
		})
	}
	measure("mirror", sink.Mirror)
	measure("append", sink.Append)
}
