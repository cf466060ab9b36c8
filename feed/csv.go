package feed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/value/notation"
)

// A Layout is one form of table that a parser reads.
type Layout struct {
	// Columns are the columns that Handle needs. A header may have them in any
	// order and among others; letter case, spaces and underscores do not matter.
	// "plug|plug id" is the column "plug", with another name for headers.
	Columns []string
	// HeaderOptional lets a file have no header, and just Columns, in order.
	HeaderOptional bool
	// Handle is called for each row.
	Handle func(row *Row) error
}

const (
	separators = ",;\t|"
	// maxCellLines is how many line breaks the quoted cells of a row may hold.
	maxCellLines = 100
)

var (
	errOpenQuote   = errors.New("a cell has an opening quote but no closing one")
	errAboveHeader = errors.New("the row comes before the header: move the header to the top")
)

// CSV reads a table in whichever of the layouts its header names. Cells may be
// parted by commas, semicolons, tabs or bars, and a title may come first.
func (f *File) CSV(layouts ...Layout) error {
	t := &table{file: f, layouts: layouts, separators: separators}
	if err := t.begin(); err != nil {
		return err
	}
	row := &t.row
	row.table = t
	for l, ok := f.lines.next(); ok; l, ok = f.lines.next() {
		text := string(l.text)
		// Even a bad line is split, so that the rest of its cell is not taken for rows.
		row.cells, f.rowErr = t.readCells(row.cells, text)
		f.rowErr = cmp.Or(l.err, f.rowErr)
		if f.rowErr == nil && (text == t.header || filled(row.cells) == 0) {
			continue
		}
		if f.rowErr == nil {
			f.fail(t.handle(row))
		}
		if f.rowErr != nil && t.takeHeader(text) { // another table follows the first
			f.rowErr = nil
			continue
		}
		f.endRow(l.number)
	}
	return f.lines.err()
}

// A table is what has been learned of a CSV file's shape.
type table struct {
	file       *File
	layouts    []Layout
	separators string // the candidates

	separator byte
	layout    *Layout
	header    string
	width     int      // cells in a whole row
	names     []string // the layout's columns, by their first names
	places    []int    // where each of those is in a row
	notation  notation.Notation
	row       Row
}

// begin finds the shape, and consumes the header and all before it.
func (t *table) begin() error {
	lines, empty := t.file.lines, true
	var unreadable error
	seen := 0
	for l := range lines.upcoming {
		seen++
		empty = empty && l.blank()
		text := string(l.text)
		switch hint := strings.ToLower(strings.Trim(text, `" `)); {
		case l.err != nil && unreadable == nil:
			unreadable = fmt.Errorf("line %d: %w", l.number, l.err)
		case len(hint) > len("sep=") && strings.HasPrefix(hint, "sep="): // Excel's
			t.separators = hint[4:5]
			lines.ahead[seen-1].text = nil
		}
		if t.takeHeader(text) {
			t.skipToRows(seen - 1)
			return nil
		}
		if t.takeFirstRow(text) {
			return nil
		}
	}
	switch err := lines.err(); {
	case err != nil || empty:
		return err
	case unreadable != nil:
		return unreadable
	}
	return t.noHeader()
}

// skipToRows consumes the header and the lines above it. One of those that has a cell for
// every column is no title, and must not be dropped unseen.
func (t *table) skipToRows(above int) {
	f := t.file
	for range above {
		l, _ := f.lines.next()
		cells, _ := splitCells(nil, string(l.text), t.separator)
		cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
		if len(cells) >= max(len(t.places), 2) {
			f.fail(errAboveHeader)
			f.endRow(l.number)
		}
	}
	f.lines.next()
}

func (t *table) noHeader() error {
	var wanted []string
	for _, layout := range t.layouts {
		columns := strings.Join(firstNames(layout.Columns), ", ")
		if layout.HeaderOptional {
			columns += " (or just those cells, with no header)"
		}
		wanted = append(wanted, columns)
	}
	return fmt.Errorf("found no header row that has the columns %s", strings.Join(wanted, "; or "))
}

func (t *table) takeHeader(text string) bool {
	return t.takeShape(text, func(layout *Layout, cells []string) []int {
		places := make([]int, len(layout.Columns))
		for i, column := range layout.Columns {
			names := strings.Split(foldName(column), "|")
			places[i] = slices.IndexFunc(cells, func(cell string) bool { return slices.Contains(names, foldName(cell)) })
			if places[i] < 0 {
				return nil
			}
		}
		t.header = text
		return places
	})
}

func (t *table) takeFirstRow(text string) bool {
	return t.takeShape(text, func(layout *Layout, cells []string) []int {
		if !layout.HeaderOptional || filled(cells) != len(layout.Columns) {
			return nil
		}
		places := make([]int, len(layout.Columns))
		for i := range places {
			places[i] = i
		}
		return places
	})
}

// takeShape adopts the first separator and layout for which place finds the
// columns in text.
func (t *table) takeShape(text string, place func(*Layout, []string) []int) bool {
	// Commas come last: they also occur inside the numbers of other tables.
	for _, separator := range slices.Backward([]byte(t.separators)) {
		cells, err := splitCells(nil, text, separator)
		for i := 0; err == nil && i < len(t.layouts); i++ {
			if places := place(&t.layouts[i], cells); places != nil {
				t.separator, t.layout, t.places, t.width = separator, &t.layouts[i], places, len(cells)
				t.names, t.notation = firstNames(t.layout.Columns), notation.Notation{Around: t.around, Semicolons: separator == ';'}
				return true
			}
		}
	}
	return false
}

// readCells splits a row, which takes more lines if a quoted cell is open at
// the end of the first. A quote that never closes spoils only its own line.
func (t *table) readCells(cells []string, text string) ([]string, error) {
	cells, err := splitCells(cells[:0], text, t.separator)
	if !errors.Is(err, errOpenQuote) {
		return cells, err
	}
	lines, taken := t.file.lines, 0
	joined := []byte(text)
	var unreadable error
	for l := range lines.upcoming {
		taken++
		joined = append(append(joined, '\n'), l.text...)
		unreadable = cmp.Or(unreadable, l.err)
		if errors.Is(l.err, errLongLine) || taken > maxCellLines || len(joined) > MaxLine {
			break
		}
		if !slices.Contains(l.text, '"') {
			continue
		}
		if cells, err = splitCells(cells[:0], string(joined), t.separator); err == nil {
			lines.skip(taken)
			return cells, unreadable
		} else if !errors.Is(err, errOpenQuote) {
			break
		}
	}
	return cells, errOpenQuote
}

// around yields the layout's cells in the current row and in those that have been read ahead.
func (t *table) around(yield func(string) bool) {
	rows := [][]string{t.row.cells}
	for l := range t.file.lines.upcoming {
		if cells, err := splitCells(nil, string(l.text), t.separator); err == nil {
			rows = append(rows, cells)
		}
	}
	for _, cells := range rows {
		for _, place := range t.places {
			if place < len(cells) && !yield(cells[place]) {
				return
			}
		}
	}
}

func (t *table) handle(row *Row) error {
	if len(row.cells) <= slices.Max(t.places) || filled(row.cells) > t.width {
		return fmt.Errorf("the row has %d cells, not %d", len(row.cells), t.width)
	}
	return t.layout.Handle(row)
}

var nameNoise = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "", "#", "")

func foldName(name string) string { return nameNoise.Replace(strings.ToLower(name)) }

func firstNames(columns []string) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i], _, _ = strings.Cut(column, "|")
	}
	return names
}
