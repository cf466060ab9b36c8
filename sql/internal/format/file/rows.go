package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weirstream/weir/sql/internal/format/delimited"
)

const (
	// maxRow is the most bytes that a row may have, and about as many are read ahead.
	maxRow = 1_000_000
	// maxAhead is how many rows are read ahead to settle how a file writes numbers or dates.
	maxAhead = 10_000
)

// lines end with LF, CRLF or CR.
type lines struct {
	scanner *bufio.Scanner
	number  int
}

func newLines(text io.Reader) lines {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, maxRow+len("\r\n"))
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexAny(data, "\r\n") + 1
		switch {
		case end == 0 && atEOF && len(data) > 0:
			end = len(data)
		case end == 0, data[end-1] == '\r' && end == len(data) && !atEOF:
			return 0, nil, nil
		case bytes.HasPrefix(data[end-1:], []byte("\r\n")):
			end++
		}
		return end, data[:end], nil
	})
	return lines{scanner: scanner}
}

// next returns a line, and what stands for its end if that is in a cell.
func (l *lines) next() (text, ending string, err error) {
	l.number++
	if !l.scanner.Scan() {
		switch err := l.scanner.Err(); {
		case err == nil:
			return "", "", io.EOF
		case errors.Is(err, bufio.ErrTooLong):
			return "", "", fmt.Errorf("line %d is longer than %d bytes", l.number, maxRow)
		default:
			return "", "", fmt.Errorf("line %d: %w", l.number, err)
		}
	}
	text, ending = l.scanner.Text(), "\n"
	if strings.HasSuffix(text, "\r") {
		ending = "\r"
	}
	return strings.TrimRight(text, "\r\n"), ending, nil
}

// A row is one line, or several if a cell has line breaks.
type row struct {
	line  int
	text  string
	cells []delimited.Cell
	err   error
}

type rows struct {
	lines
	dialect delimited.Dialect
	ahead   []row
	// end is what follows those ahead, once that is known.
	end error
}

func (r *rows) next() (row, error) {
	if len(r.ahead) == 0 && !r.readAhead() {
		return row{}, r.end
	}
	first := r.ahead[0]
	r.ahead = r.ahead[1:]
	return first, nil
}

func (r *rows) upcoming() []row {
	for size := 0; size < maxRow && len(r.ahead) < maxAhead && r.readAhead(); {
		size += len(r.ahead[len(r.ahead)-1].text)
	}
	return r.ahead
}

func (r *rows) readAhead() bool {
	if r.end != nil {
		return false
	}
	var next row
	next, r.end = r.read()
	if r.end == nil {
		r.ahead = append(r.ahead, next)
	}
	return r.end == nil
}

func (r *rows) read() (row, error) {
	text, ending, err := r.lines.next()
	if err != nil {
		return row{}, err
	}
	return r.complete(strings.TrimPrefix(text, byteOrderMark), ending)
}

// complete reads the rest of the row that begins with the last line. After a quote that is never
// closed, there is no telling where the next row begins.
func (r *rows) complete(first, ending string) (row, error) {
	whole := row{line: r.number, text: first}
	whole.cells, whole.err = r.dialect.Split(nil, first)
	if !errors.Is(whole.err, delimited.ErrOpenQuote) {
		return whole, nil
	}
	joined := []byte(first)
	for open := true; open; {
		text, next, err := r.lines.next()
		joined, ending = append(append(joined, ending...), text...), next
		switch {
		case errors.Is(err, io.EOF), len(joined) > maxRow:
			return row{}, fmt.Errorf("line %d: %w within %d bytes", whole.line, delimited.ErrOpenQuote, maxRow)
		case err != nil:
			return row{}, err
		}
		_, err = r.dialect.Split(nil, r.dialect.Quote+text)
		open = errors.Is(err, delimited.ErrOpenQuote)
	}
	whole.text = string(joined)
	whole.cells, whole.err = r.dialect.Split(nil, whole.text)
	return whole, nil
}
