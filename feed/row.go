package feed

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/value/notation"
)

// A Row is one row of a table, valid until its handler returns. Its methods
// take a name from the [Layout]. A cell that cannot be read gives zero and
// makes the row bad: [Row.Err] says why, and the row emits nothing more.
type Row struct {
	table *table
	cells []string
}

// Err returns the first fault found in the row.
func (r *Row) Err() error { return r.table.file.rowErr }

// Text returns a cell without the spaces around it.
func (r *Row) Text(column string) string {
	i := slices.Index(r.table.names, column)
	if i < 0 {
		r.table.file.fail(fmt.Errorf("the parser's layout has no column %q", column))
		return ""
	}
	return r.cells[r.table.places[i]]
}

// Float reads a finite number. It takes a decimal comma and grouped digits
// where the cell, or the numbers around it, leave no doubt what they mean.
func (r *Row) Float(column string) float64 {
	return readNumber(r, column, func(plain string) (float64, error) {
		v, err := strconv.ParseFloat(plain, 64)
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			return 0, errors.New("is not a number")
		}
		return v, nil
	})
}

// Int reads a whole number, written as for [Row.Float] but with no exponent.
func (r *Row) Int(column string) int64 {
	return readNumber(r, column, func(plain string) (int64, error) {
		v, err := strconv.ParseInt(trimZeroFraction(plain), 10, 64)
		return v, explainWhole(plain, err)
	})
}

// Uint is [Row.Int] for numbers from 0 to 2⁶⁴−1.
func (r *Row) Uint(column string) uint64 {
	return readNumber(r, column, func(plain string) (uint64, error) {
		v, err := strconv.ParseUint(trimZeroFraction(plain), 10, 64)
		if err != nil && strings.HasPrefix(plain, "-") {
			return 0, errors.New("must not be negative")
		}
		return v, explainWhole(plain, err)
	})
}

// Time reads one column of Unix milliseconds or of dates with times, or a
// column of dates and one of times. A time with no zone is UTC. Day and month
// may come in either order where the file's dates show which.
func (r *Row) Time(columns ...string) time.Time {
	var text string
	for _, column := range columns {
		text = strings.TrimSpace(text + " " + r.Text(column))
	}
	if len(columns) == 1 && notation.LooksNumeric(text) {
		return time.UnixMilli(r.Int(columns[0])).UTC()
	}
	at, err := r.table.notation.Time(text)
	if err != nil {
		r.refuse(strings.Join(columns, " and "), text, err)
	}
	return at.UTC()
}

func readNumber[T any](r *Row, column string, parse func(plain string) (T, error)) T {
	var zero T
	cell := r.Text(column)
	plain, err := r.table.notation.Number(cell)
	if err != nil {
		r.refuse(column, cell, err)
		return zero
	}
	v, err := parse(plain)
	if err != nil {
		r.refuse(column, cell, err)
		return zero
	}
	return v
}

func (r *Row) refuse(column, cell string, why error) {
	if cell == "" {
		r.table.file.fail(fmt.Errorf("%s is empty", column))
		return
	}
	r.table.file.fail(fmt.Errorf("%s %.40q %w", column, cell, why))
}

func trimZeroFraction(plain string) string {
	if whole, fraction, _ := strings.Cut(plain, "."); strings.Trim(fraction, "0") == "" {
		return whole
	}
	return plain
}

func explainWhole(plain string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return errors.New("does not fit in 64 bits")
	case strings.Contains(strings.ToUpper(plain), "E+"):
		return errors.New("may have lost digits: save the column as whole numbers, not in scientific notation")
	}
	return errors.New("is not a whole number")
}
