//go:build integration

package sqlsink_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error is %v, and should say %q", err, phrase)
		}
	}
}

// A database fails its test on any error.
type database struct {
	*sql.DB
	t      testing.TB
	server *testrig.Postgres
}

func start(t testing.TB, settings ...string) database {
	server := testrig.StartPostgres(t, settings...)
	return database{connect(t, server.URL()), t, server}
}

func connect(t testing.TB, url string) *sql.DB {
	db, err := sql.Open("pgx", url)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func (db database) run(statements string) {
	db.t.Helper()
	_, err := db.Exec(statements)
	check(db.t, err)
}

// show returns a query's rows as PostgreSQL writes them.
func (db database) show(query string) (rows string) {
	db.t.Helper()
	check(db.t, db.QueryRow(`SELECT coalesce(string_agg(shown::text, ' '), '') FROM (`+query+`) shown`).Scan(&rows))
	return rows
}

func (db database) expect(query, want string) {
	db.t.Helper()
	if got := db.show(query); got != want {
		db.t.Errorf("%s gave %.300s, want %.300s", query, got, want)
	}
}

func sinkOf[K, V any](db database, table string, columns ...string) *sqlsink.Sink[K, V] {
	db.t.Helper()
	sink, err := sqlsink.Postgres[K, V](db.DB, table, columns...)
	check(db.t, err)
	return sink
}

// batchOf returns a sink's batch of records that begin at an offset.
func batchOf[K, V any](sink string, from int64, prepare func(processor.Record[K, V]) (sqlsink.Row, error), records ...processor.Record[K, V]) processor.Batch[sqlsink.Row] {
	batch := processor.Batch[sqlsink.Row]{Cursor: processor.Cursor{App: "app", Sink: sink}, From: from, To: from + int64(len(records))}
	for _, r := range records {
		row, err := prepare(r)
		if err != nil {
			panic(fmt.Sprint("a record cannot be prepared: ", err))
		}
		batch.Writes = append(batch.Writes, row)
	}
	return batch
}
