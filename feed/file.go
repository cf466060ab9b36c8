package feed

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/codec"
)

// A File is text that a [Parser] reads once, a row at a time. The bytes that a
// row's handler is given are valid until it returns. If it returns an error,
// the row is counted as bad and the reading goes on.
type File struct {
	name   string
	lines  *lineReader
	report Report
	// rowErr is the first fault of the row in hand. While it is set, nothing is
	// emitted.
	rowErr error
}

// Lines hands over each line that is not blank, without its ending.
func (f *File) Lines(handle func(line []byte) error) error {
	for l, ok := f.lines.next(); ok; l, ok = f.lines.next() {
		if l.blank() {
			continue
		}
		f.rowErr = l.err
		if l.err == nil {
			f.fail(handle(l.text))
		}
		f.endRow(l.number)
	}
	return f.lines.err()
}

// JSONLines hands over the value on each line, and the line itself.
func JSONLines[T any](file *File, handle func(value T, line []byte) error) error {
	values := codec.JSON[T]()
	return file.Lines(func(line []byte) error {
		line = bytes.TrimSpace(line)
		value, err := values.Decode(line)
		if err != nil {
			return fmt.Errorf("%w (each line must hold one whole JSON value)", err)
		}
		return handle(value, line)
	})
}

// IsJSON reports whether the file begins with a JSON object. It is for parsers
// that take CSV too, and consumes nothing.
func (f *File) IsJSON() bool {
	for l := range f.lines.upcoming {
		if !l.blank() {
			return bytes.HasPrefix(bytes.TrimSpace(l.text), []byte("{"))
		}
	}
	return false
}

func (f *File) fail(err error) {
	if f.rowErr == nil {
		f.rowErr = err
	}
}

func (f *File) endRow(lineNumber int64) {
	if f.rowErr == nil {
		f.report.Good++
		return
	}
	f.report.Bad++
	if len(f.report.Problems) < shownRows {
		f.report.Problems = append(f.report.Problems, fmt.Errorf("%s:%d: %w", f.name, lineNumber, f.rowErr))
	}
	f.rowErr = nil
}
