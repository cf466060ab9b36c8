package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink/internal/rows"
)

// A statement fails whole, and its error does not say for which row. So rows that fail are
// tried again as two halves, in their order and each under a savepoint, down to single rows.
// That makes fewer than two attempts for each row, however many are bad. A row is thus
// rejected only if it fails alone, on a table that has had the good ones before it. Rows that
// fail only together, as when two swap a unique value, go through.

// A writer writes one batch.
type writer struct {
	*table
	tx       *sql.Tx
	rejected []error
}

// maxRejected ends the search well within a call's time. The rest come in later batches.
const maxRejected = 50

// write fails only for what is no row's fault.
func (w *writer) write(ctx context.Context, all []row) error {
	if len(all) == 0 || len(w.rejected) == maxRejected {
		return nil
	}
	fault, err := w.try(ctx, func() error { return w.apply(ctx, all) })
	if fault == nil || err != nil {
		return err
	}
	if len(all) == 1 {
		return w.reject(ctx, all[0], fault)
	}
	if err := w.write(ctx, all[:len(all)/2]); err != nil {
		return err
	}
	return w.write(ctx, all[len(all)/2:])
}

// try undoes work that fails for a row's fault.
func (w *writer) try(ctx context.Context, work func() error) (fault, err error) {
	if _, err := w.tx.ExecContext(ctx, "SAVEPOINT weir"); err != nil {
		return nil, err
	}
	end := "RELEASE weir"
	fault = work()
	if fault != nil {
		if !blamesRow(fault) {
			return nil, fault
		}
		end = "ROLLBACK TO weir; " + end
	}
	_, err = w.tx.ExecContext(ctx, end)
	return fault, err
}

// reject looks for the column, which the server does not name when a cast fails.
func (w *writer) reject(ctx context.Context, r row, fault error) error {
	state := stateOf(fault)
	for _, name := range w.unfilled {
		if state == notNullViolation && strings.Contains(fault.Error(), "column "+quote(name)) {
			return fmt.Errorf("no field fills the column %q, which is NOT NULL: add a field, or give the column a default", name)
		}
	}
	if strings.HasPrefix(state, dataException) {
		inColumn, err := w.try(ctx, func() error { return w.check(ctx, []row{r}, func(*column) bool { return true }) })
		if err != nil {
			return err
		}
		if inColumn != nil {
			fault = inColumn
		}
	}
	w.rejected = append(w.rejected, processor.Reject(r.index, fault))
	return nil
}

// detours has, for types that round with no limit declared, a type that would not.
var detours = map[string]string{"money": "numeric", "date": "timestamp", "name": "text", "char": "text"}

// wider returns a type that holds whatever the column is given, or "" if its own does.
func (c *column) wider() string {
	switch detour := detours[c.scalar]; {
	case c.declared != c.base:
		return c.base
	case detour != "" && c.isArray:
		return detour + "[]"
	default:
		return detour
	}
}

// check has the server cast some columns, and say whether that changes a value.
func (w *writer) check(ctx context.Context, all []row, which func(*column) bool) error {
	for i := range w.columns {
		c := &w.columns[i]
		if !which(c) {
			continue
		}
		changed := fmt.Sprintf("v::%s::text IS NULL AND v IS NOT NULL", c.declared) // never, but the cast may fail
		if wider := c.wider(); wider != "" {
			changed = fmt.Sprintf("v::%s::%s <> v::%[2]s", c.declared, wider)
		}
		var value sql.NullString
		query := "SELECT min(v) FROM unnest($1::text::text[]) v WHERE " + changed
		err := w.tx.QueryRowContext(ctx, query, cellsOf(all, i)).Scan(&value)
		if value.Valid {
			err = fmt.Errorf("%.40q does not fit %s, and %w", value.String, c.declared, errInexact)
		}
		if err != nil {
			return rows.InColumn(c.name, err)
		}
	}
	return nil
}

func cellsOf(all []row, column int) string {
	var cells array
	for _, r := range all {
		if cell := r.cells[column]; cell.Valid {
			cells.add(cell.String)
		} else {
			cells.addBare("NULL")
		}
	}
	return cells.String()
}

// apply writes each run of inserts, and each of upserts and deletes, in one or two statements.
// A run's deletes go first, so where they cascade it has only one kind: they would take along
// the children of a row that an earlier upsert moves away.
func (w *writer) apply(ctx context.Context, all []row) error {
	err := w.check(ctx, all, func(c *column) bool { return c.wider() != "" })
	for len(all) > 0 && err == nil {
		kind := all[0].kind
		inserts := kind == rows.Insert
		n := slices.IndexFunc(all, func(r row) bool { return r.kind != kind && (inserts || r.kind == rows.Insert || w.cascades) })
		if n < 0 {
			n = len(all)
		}
		if inserts {
			err = w.exec(ctx, w.insert(), all[:n], len(w.columns))
		} else {
			err = w.mirror(ctx, all[:n])
		}
		all = all[n:]
	}
	return err
}

func (w *writer) mirror(ctx context.Context, all []row) (err error) {
	if slices.ContainsFunc(all, func(r row) bool { return r.kind == rows.Delete }) {
		err = w.exec(ctx, w.delete(), all, w.keys)
	}
	if err == nil && slices.ContainsFunc(all, func(r row) bool { return r.kind == rows.Upsert }) {
		err = w.exec(ctx, w.upsert(), all, len(w.columns))
	}
	return err
}

// exec gives a statement the parameters of table.given.
func (w *writer) exec(ctx context.Context, statement string, all []row, columns int) error {
	var deletes array
	for _, r := range all {
		deletes.addBare(fmt.Sprint(r.kind == rows.Delete))
	}
	args := []any{deletes.String()}
	for i := range columns {
		args = append(args, cellsOf(all, i))
	}
	_, err := w.tx.ExecContext(ctx, statement, args...)
	return err
}
