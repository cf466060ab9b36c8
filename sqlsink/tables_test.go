//go:build integration

package sqlsink_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func TestLettersOfOneKeyMayBeResentInAnyOrder(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run("CREATE TABLE resent (k text PRIMARY KEY, v int)")
	sink, next := sinkOf[string, string](db, "resent", "k", "v"), int64(0)
	commit := func(text string, origins ...processor.Origin) {
		batch := batchOf("resent", next, sink.Mirror, records(text)...)
		batch.Origins, next = origins, batch.To
		check(t, sink.Commit(t.Context(), batch))
	}
	type at = processor.Origin
	commit("b=6 d=1", at{Offset: 6}, at{Partition: 1, Time: 20})
	commit("a=7 a=5 b=8 b=4 c c=1", at{Offset: 7}, at{Offset: 5}, at{Offset: 8}, at{Offset: 4}, at{Offset: 9}, at{Offset: 1})
	commit("d=2 d=3", at{Offset: 10, Time: 30}, at{Offset: 11, Time: 10}) // as they would one by one
	db.expect("TABLE resent ORDER BY k", "(a,7) (b,8) (d,3)")
}

func TestADeleteDoesNotCascadeToRowsThatHadMovedAway(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run("CREATE TABLE tree (k text PRIMARY KEY, v text REFERENCES tree ON DELETE CASCADE)")
	d := mirror(db, "tree")
	send(d, "old=old new=new child=old leaf=child")
	send(d, "child=new old")
	db.expect("TABLE tree ORDER BY k", "(child,new) (leaf,child) (new,new)")
	expectLetters(t, d, "")
}

func TestTextArrivesInADatabaseOfAnotherEncoding(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
	db.DB = connect(t, strings.Replace(db.server.URL(), "/postgres?", "/latin?", 1))
	db.run(`CREATE SCHEMA U&"caf\00e9"; CREATE TABLE U&"caf\00e9".words (k text PRIMARY KEY, v text)`)
	sink := sinkOf[string, string](db, "café.words", "k", "v")
	expectError(t, sink.Commit(t.Context(), batchOf("words", 0, sink.Mirror, records("a=é b=€")...)), `write 1 is rejected: column "v"`)

	batch := batchOf("words", 0, sink.Mirror, records("a=é")...)
	batch.To, batch.Rejected = 2, []processor.Rejection{{Offset: 1, Reason: "it has €"}}
	check(t, sink.Commit(t.Context(), batch))
	db.expect(`SELECT length(v), ascii(v) FROM U&"caf\00e9".words`, "(1,233)")
	offset, err := sink.Offset(t.Context(), batch.Cursor)
	check(t, err)
	kept, err := sink.Rejections(t.Context(), batch.Cursor, 0, 2)
	if err != nil || offset != 2 || len(kept) != 1 {
		t.Errorf("the offset is %d, and the rejections are %v, %v", offset, kept, err)
	}
}

func TestAWindowsBoundsFitATimeOrANumber(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off", "timezone=UTC")
	db.run(`CREATE TABLE counts (key text, start timestamptz, "end" bigint, n int, PRIMARY KEY (key, start, "end"))`)
	sink := sinkOf[windows.Key[string], int](db, "counts", "n")
	count := processor.Record[windows.Key[string], int]{Key: windows.Key[string]{Key: "a", Start: 1500, End: 2500}, Value: 3}
	check(t, sink.Commit(t.Context(), batchOf("counts", 0, sink.Mirror, count)))
	db.expect("TABLE counts", `(a,"1970-01-01 00:00:01.5+00",2500,3)`)
}

func TestAnyExceptionOfATriggersOwnRejectsItsRow(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	for i, c := range [][3]string{
		{"RAISE 'no' USING ERRCODE = 'U0001'", "(a,1) (c,1)", "b=0"},
		{"RAISE SQLSTATE '45000'", "(a,1) (c,1)", "b=0"},
		{"ASSERT false", "(a,1) (c,1)", "b=0"},
		{"SELECT 1 INTO STRICT NEW.v WHERE false", "(a,1) (c,1)", "b=0"},
		{"PERFORM FROM missing", "(a,1)", ""},
	} {
		table := fmt.Sprint("t", i)
		db.run(fmt.Sprintf(`CREATE TABLE %s (k text PRIMARY KEY, v int);
			CREATE FUNCTION %[1]s() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s; END$$;
			CREATE TRIGGER refuse BEFORE INSERT ON %[1]s FOR EACH ROW WHEN (NEW.v = 0) EXECUTE FUNCTION %[1]s()`, table, c[0]))
		d := mirror(db, table)
		send(d, "a=1")
		send(d, "b=0 c=1")
		db.expect("TABLE "+table+" ORDER BY k", c[1])
		expectLetters(t, d, c[2])
	}
}

func TestATableMayHaveANameThatTheStatementsUse(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	for _, table := range []string{"excluded", "given", "last"} {
		db.run("CREATE TABLE " + table + " (k text PRIMARY KEY, v int)")
		send(mirror(db, table), "a=1 b")
		db.expect("TABLE "+table, "(a,1)")
	}
}

func TestADeleteFindsAKeyWhoseTypeIsOffTheSearchPath(t *testing.T) {
	t.Parallel()
	db := start(t, "fsync=off")
	db.run("CREATE SCHEMA extensions; CREATE EXTENSION citext SCHEMA extensions; CREATE EXTENSION ltree SCHEMA extensions")
	for table, tombstone := range map[string]string{"citext": "A", "ltree": "a"} {
		db.run(fmt.Sprintf("CREATE TABLE %s (k extensions.%[1]s PRIMARY KEY, v int)", table))
		d := mirror(db, table)
		send(d, "a=1 b=1")
		send(d, tombstone)
		db.expect("TABLE "+table, "(b,1)")
	}
}
