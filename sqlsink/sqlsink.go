// Package sqlsink writes a topic to a table of a database exactly once, through database/sql.
// A [Sink] is a [processor.Committer]:
//
//	sink, err := sqlsink.Postgres[string, Revenue](db, "revenue", "region")
//	processor.Commit(revenue.Read(t), "revenue", sink, sink.Mirror)
//
// Each value arrives exactly, or its record goes to the error policy while the rest commit.
// The program imports its own driver.
package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink/internal/postgres"
	"github.com/weirstream/weir/sqlsink/internal/rows"
)

// A Sink is a table that takes records with keys of type K and values of type V.
type Sink[K, V any] struct {
	// BatchSize is the most records in a transaction, at first 2,000, and Timeout is how long
	// one may take, at first 30 s. Change them before [processor.Commit].
	BatchSize int
	Timeout   time.Duration

	name   string
	layout *rows.Layout
	table  table
}

// A table is all that differs between databases.
type table interface {
	processor.Committer[rows.Change]
	processor.Rejecter
}

// A Row is what one record does to the table. The zero Row does nothing.
type Row struct{ change rows.Change }

// Postgres returns a sink for a table of PostgreSQL 13 or later, such as "revenue" or
// "sales.revenue". Names are taken in their exact case. The database need not be up yet.
//
// A key or a value that is a struct has a column for each exported field, named by its `db`
// tag or else in snake case; `db:"-"` leaves one out. Any other has one column. Columns names
// the key's, and then that of a value which is no struct. The key's may be left out if it is a
// struct, or if the sink only appends and does not keep it.
//
// The sink keeps its own notes in three tables of the same schema, which it creates if they
// are missing: weir_offsets, weir_rejections and weir_keys.
func Postgres[K, V any](db *sql.DB, table string, columns ...string) (*Sink[K, V], error) {
	if db == nil {
		return nil, errors.New("sqlsink: the database is nil")
	}
	layout, err := rows.NewLayout(reflect.TypeFor[K](), reflect.TypeFor[V](), columns)
	if err != nil {
		return nil, fmt.Errorf("sqlsink: the table %s: %w", table, err)
	}
	store, err := postgres.New(db, table, layout.Columns, layout.Keys)
	if err != nil {
		return nil, fmt.Errorf("sqlsink: %w", err)
	}
	return &Sink[K, V]{BatchSize: 2000, Timeout: 30 * time.Second, name: table, layout: layout, table: store}, nil
}

// Mirror has the table hold each key's last value: a record is an upsert, and a tombstone a
// delete. The key's columns need a primary key or a unique index.
//
// A change never overwrites a newer one of its key, though it be a resent dead letter or lie
// in another partition.
func (s *Sink[K, V]) Mirror(r processor.Record[K, V]) (Row, error) {
	if s.layout.Keys == 0 {
		return Row{}, task.Stop(fmt.Sprintf("a mirror needs a key: give sqlsink the name of the key's column in %s", s.name))
	}
	if r.NullValue {
		return s.row(rows.Delete, &r), nil
	}
	return s.row(rows.Upsert, &r), nil
}

// Append inserts a row for each record. A null key is NULL, and a tombstone is rejected.
func (s *Sink[K, V]) Append(r processor.Record[K, V]) (Row, error) {
	return s.row(rows.Insert, &r), nil
}

// row leaves a value's fault for Commit to reject, which costs the task no rollback.
func (s *Sink[K, V]) row(kind rows.Kind, r *processor.Record[K, V]) Row {
	var key, value reflect.Value
	if !r.NullKey {
		key = reflect.ValueOf(&r.Key).Elem()
	}
	if !r.NullValue {
		value = reflect.ValueOf(&r.Value).Elem()
	}
	return Row{s.layout.Change(kind, key, value)}
}

// Limits makes the sink a [processor.Limiter].
func (s *Sink[K, V]) Limits() processor.Limits {
	return processor.Limits{Writes: s.BatchSize, Timeout: s.Timeout}
}

// Offset returns the cursor's offset, or 0 if there is none.
func (s *Sink[K, V]) Offset(ctx context.Context, cursor processor.Cursor) (int64, error) {
	return s.table.Offset(ctx, cursor)
}

// Rejections makes the sink a [processor.Rejecter].
func (s *Sink[K, V]) Rejections(ctx context.Context, cursor processor.Cursor, from, to int64) ([]processor.Rejection, error) {
	return s.table.Rejections(ctx, cursor, from, to)
}

// Commit writes the batch and moves its offset, in one transaction. A write with no origin
// counts as written to the cursor's partition just now.
func (s *Sink[K, V]) Commit(ctx context.Context, b processor.Batch[Row]) error {
	changes, origins := make([]rows.Change, len(b.Writes)), slices.Clip(b.Origins)
	for i, row := range b.Writes {
		changes[i] = row.change
		if i == len(origins) {
			origins = append(origins, processor.Origin{TopicID: b.Cursor.TopicID, Partition: b.Cursor.Partition, Offset: b.From + int64(i), Time: time.Now().UnixMilli()})
		}
	}
	return s.table.Commit(ctx, processor.Batch[rows.Change]{
		Cursor: b.Cursor, From: b.From, To: b.To, Writes: changes, Origins: origins, Rejected: b.Rejected, Settled: b.Settled,
	})
}
