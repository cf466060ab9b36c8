// Package file reads a table's rows from the files that people save.
package file

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/value/notation"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/delimited"
	"github.com/weirstream/weir/sql/internal/types"
)

const byteOrderMark = "\ufeff"

// IsJSON reports whether UTF-8 text is JSON, and so not CSV. It only peeks, and no further than it must.
func IsJSON(text *bufio.Reader) bool {
	for size := 1; ; size++ {
		head, err := text.Peek(size)
		if err != nil {
			return false
		}
		head = bytes.TrimLeft(head, byteOrderMark+" \t\r\n")
		inside, opens := bytes.CutPrefix(head, []byte("[")) // as a header such as [id] does too
		inside = bytes.TrimSpace(inside)
		if len(inside) > 0 && !bytes.HasPrefix([]byte(byteOrderMark), inside) {
			return inside[0] == '{' || opens && inside[0] == ']'
		}
	}
}

// A CSV reads a file with a header.
type CSV struct {
	rows rows
	row  *types.Type
	zone *time.Location
	// header is a row too, and places has where each field is in it, or -1.
	header  row
	places  []int
	parsers []format.Parser

	current        row
	numbers, dates notation.Notation
}

// NewCSV reads as far as the header. The file must have a column for each of the row's fields,
// but for those whose indexes are optional, which are then NULL. An empty file has no rows.
func NewCSV(text io.Reader, row *types.Type, optional []int, zone *time.Location) (*CSV, error) {
	c := &CSV{rows: rows{lines: newLines(text)}, row: row, zone: cmp.Or(zone, time.UTC)}
	if err := c.findHeader(optional); err != nil {
		return nil, err
	}
	for _, f := range row.Fields {
		c.parsers = append(c.parsers, c.parser(f.Type))
	}
	c.numbers = notation.Notation{Around: c.around((*types.Type).IsNumber), Semicolons: c.rows.dialect.Separator == ";"}
	c.dates = notation.Notation{Around: c.around(hasDate)}
	return c, nil
}

// around yields the cells of some types, in the current row and those ahead.
func (c *CSV) around(matters func(*types.Type) bool) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for _, r := range append([]row{c.current}, c.rows.upcoming()...) {
			for i, place := range c.places {
				if place >= 0 && place < len(r.cells) && matters(c.row.Fields[i].Type) && !yield(r.cells[place].Text) {
					return
				}
			}
		}
	}
}

// Has reports whether the file has a column for a field.
func (c *CSV) Has(field int) bool { return c.places[field] >= 0 }

// Line returns that on which the last row began.
func (c *CSV) Line() int { return c.current.line }

// A RowError is the fault of one row.
type RowError struct {
	Line int
	Text string // the row as the file has it
	Err  error
}

func (e *RowError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *RowError) Unwrap() error { return e.Err }

// Read sets a value for each field, in memory of its own, and returns io.EOF at the end. Any
// other error names its line. After a *RowError the next row can be read.
func (c *CSV) Read(into []types.Value) error {
	for {
		r, err := c.rows.next()
		if err != nil {
			return err
		}
		if r.err == nil && (filled(r.cells) == 0 || slices.Equal(r.cells, c.header.cells)) { // files have been joined
			continue
		}
		c.current = r
		if r.err == nil {
			r.err = c.convert(r.cells, into)
		}
		if r.err != nil {
			return &RowError{r.line, r.text, r.err}
		}
		return nil
	}
}

// filled counts the cells up to the last that is not empty. Only a lone cell is told from none by its quotes.
func filled(cells []delimited.Cell) int {
	n := len(cells)
	for n > 0 && cells[n-1].Text == "" && (len(cells) > 1 || !cells[0].Quoted) {
		n--
	}
	return n
}

func (c *CSV) convert(cells []delimited.Cell, into []types.Value) (err error) {
	if width := len(c.header.cells); len(cells) < filled(c.header.cells) || filled(cells) > width {
		return fmt.Errorf("the row has %d cells, and the header %d", len(cells), width)
	}
	for i, f := range c.row.Fields {
		into[i] = types.Null
		if place := c.places[i]; place >= 0 && !isNull(f.Type, cells[place]) {
			into[i], err = c.parsers[i](cells[place].Text)
		}
		if err == nil && into[i].Null && f.NotNull && c.Has(i) {
			err = format.ErrNull
		}
		if err != nil {
			return format.InField(f.Name, err)
		}
	}
	return nil
}
