// Package postgres commits changes to a table of PostgreSQL.
//
// Each column of a batch is sent as one parameter, an array of text, and the server casts it.
// So there is no limit on rows, any driver will do, and no driver's own conversions can round.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink/internal/rows"
)

// A Store is one table.
type Store struct {
	db      *sql.DB
	table   string // quoted
	columns []string
	keys    int
	notes   atomic.Pointer[notes] // nil until their tables are known to be there
}

const namePattern = `([^."\x00]+|"(?:[^"\x00]|"")+")`

var tableName = regexp.MustCompile(`^(?:` + namePattern + `\.)?` + namePattern + `$`)

// New returns a store for some columns of a table, of which the first are its key.
func New(db *sql.DB, table string, columns []string, keys int) (*Store, error) {
	match := tableName.FindStringSubmatch(table)
	if match == nil {
		return nil, fmt.Errorf("%q is no table's name: write table or schema.table, with SQL's double quotes round a part that has a dot or a quote", table)
	}
	var parts []string
	for _, part := range match[1:] {
		if strings.HasPrefix(part, `"`) {
			parts = append(parts, part)
		} else if part != "" {
			parts = append(parts, quote(part))
		}
	}
	return &Store{db: db, table: strings.Join(parts, "."), columns: columns, keys: keys}, nil
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Offset is a processor.Committer's.
func (s *Store) Offset(ctx context.Context, cursor processor.Cursor) (offset int64, _ error) {
	err := s.withNotes(ctx, func(tx *sql.Tx, n *notes) (err error) {
		offset, err = n.offset(ctx, tx, cursor)
		return err
	})
	return offset, err
}

// Rejections is a processor.Rejecter's.
func (s *Store) Rejections(ctx context.Context, cursor processor.Cursor, from, to int64) (kept []processor.Rejection, _ error) {
	err := s.withNotes(ctx, func(tx *sql.Tx, n *notes) (err error) {
		kept, err = n.rejections(ctx, tx, cursor, from, to)
		return err
	})
	return kept, err
}

// Commit is a processor.Committer's.
func (s *Store) Commit(ctx context.Context, batch processor.Batch[rows.Change]) error {
	return s.withNotes(ctx, func(tx *sql.Tx, n *notes) error {
		if err := n.move(ctx, tx, batch); err != nil || len(batch.Writes) == 0 {
			return err
		}
		return s.write(ctx, tx, n, batch)
	})
}

// write returns the rejections, if there are any, and so has the transaction rolled back.
func (s *Store) write(ctx context.Context, tx *sql.Tx, n *notes, batch processor.Batch[rows.Change]) error {
	t, err := s.describe(ctx, tx)
	if err != nil {
		return err
	}
	encoded, err := t.encode(batch.Writes)
	if err != nil {
		return err
	}
	encoded, err = n.dropSuperseded(ctx, tx, batch.Cursor, batch.Origins, encoded)
	if err != nil {
		return err
	}
	w := writer{tx: tx, table: t}
	if err := w.write(ctx, encoded); err != nil {
		return err
	}
	return errors.Join(w.rejected...)
}

// withNotes makes one transaction. It also puts the table and the fix in an error.
func (s *Store) withNotes(ctx context.Context, use func(*sql.Tx, *notes) error) (err error) {
	n := s.notes.Load()
	if n == nil {
		n, err = openNotes(ctx, s.db, s.table)
	}
	if err == nil {
		s.notes.Store(n)
		err = transact(ctx, s.db, func(tx *sql.Tx) error { return use(tx, n) })
	}
	if err == nil {
		return nil
	}
	if stateOf(err) == undefinedTable {
		s.notes.Store(nil)
	}
	return fmt.Errorf("writing to the table %s: %w%s", s.table, err, advice(err))
}

// A commit must outlive a crash, and a setting that is stricter than that stays. A frozen
// instance must not keep its locks from the one that has replaced it. A deferred constraint
// would fail at COMMIT, where no row can be blamed. Unless it is told, the server takes
// text to be in the database's own encoding.
const transactionSettings = `
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
	SET LOCAL idle_in_transaction_session_timeout = '10s';
	SET LOCAL client_encoding = 'UTF8';
	SET CONSTRAINTS ALL IMMEDIATE`

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // which does nothing after a commit
	if _, err := tx.ExecContext(ctx, transactionSettings); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// each calls scan for every row of a query's result.
func each(result *sql.Rows, scan func() error) error {
	defer result.Close()
	for result.Next() {
		if err := scan(); err != nil {
			return err
		}
	}
	return result.Err()
}
