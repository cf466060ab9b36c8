// Package file reads a table's rows from the files that people save.
package file

import (
	"bufio"
	"io"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

// IsJSON reports whether UTF-8 text is JSON, and so not CSV. It only peeks.
func IsJSON(text *bufio.Reader) bool { panic("to come") }

// A CSV reads a file with a header.
type CSV struct{}

// NewCSV reads as far as the header. The file must have a column for each of the row's fields,
// but for those whose indexes are optional, which are then NULL.
func NewCSV(text io.Reader, row *types.Type, optional []int, zone *time.Location) (*CSV, error) {
	panic("to come")
}

// Has reports whether the file has a column for a field.
func (c *CSV) Has(field int) bool { panic("to come") }

// Read sets a value for each field, in memory of its own, and returns io.EOF at the end. Any
// other error names its line. After a *RowError the next row can be read.
func (c *CSV) Read(into []types.Value) error { panic("to come") }

// Line returns that on which the last row began.
func (c *CSV) Line() int { panic("to come") }

// A RowError is the fault of one row.
type RowError struct {
	Line int
	Text string // the row as the file has it
	Err  error
}

func (e *RowError) Error() string { panic("to come") }
