package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/weirstream/weir/sql/internal/format/scan"
)

const space = byteOrderMark + " \t\r\n"

// FirstLine returns the first that is not blank, or as much of it as the reader's buffer holds.
// It consumes nothing, and waits for no more than that line.
func FirstLine(text *bufio.Reader) string {
	for size := 1; ; size = text.Buffered() + 1 {
		_, err := text.Peek(size)
		head, _ := text.Peek(text.Buffered())
		head = bytes.TrimLeft(head, space)
		if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
			return string(head[:end])
		}
		if err != nil {
			return string(head)
		}
	}
}

// AsLines returns a file of JSON with a row on each line. One that is indented, or is one long
// array, is rewritten so. In any other a bad line must harm no other, so it stays as it is.
func AsLines(text *bufio.Reader) io.Reader {
	if scan.Valid(FirstLine(text)) {
		return text
	}
	peeked, _ := text.Peek(text.Size()) // a short file has less
	head, isArray := strings.CutPrefix(strings.TrimLeft(string(peeked), space), "[")
	start := scan.Space(head, 0)
	end := scan.Value(head, start)
	switch {
	case isArray && scan.At(head, start) == ']':
	case scan.At(head, start) != '{', end < 0, !isArray && !strings.ContainsAny(head[:end], "\r\n"):
		return text
	}
	return &document{text: text}
}

var errOpenArray = errors.New("the file ends before its array does: see that it is whole")

// A document puts each row on the line where it begins, unless another row is there.
type document struct {
	text *bufio.Reader
	out  bytes.Buffer
	err  error

	inArray, inText, escaped bool
	// depth counts what is open within a row, and owed the line ends that were in that.
	depth, owed int
	// last is the latest byte of a row, or 0 before the first. Spaced says that space has followed it.
	last   byte
	spaced bool
}

func (d *document) Read(into []byte) (int, error) {
	for d.out.Len() < len(into) && d.err == nil {
		var c byte
		c, d.err = d.text.ReadByte()
		switch {
		case d.err == nil:
			d.take(c)
		case errors.Is(d.err, io.EOF) && d.inArray:
			d.err = errOpenArray
		}
	}
	if d.out.Len() == 0 {
		return 0, d.err
	}
	return d.out.Read(into)
}

func (d *document) take(c byte) {
	switch between := d.depth == 0; {
	case d.inText:
		d.inText, d.escaped = d.escaped || c != '"', !d.escaped && c == '\\'
		d.out.WriteByte(c)
	case c == '\n':
		d.owed, d.spaced = d.owed+1, true
	case c == ' ', c == '\t', c == '\r', between && d.inArray && c == ',':
		d.spaced = true
	case between && d.inArray && c == ']', between && !d.inArray && c == '[':
		d.inArray, d.spaced = c == '[', true
	default:
		d.write(c)
	}
}

// write takes a byte of a row that is in no text. What is not JSON stays so, and fails as its line.
func (d *document) write(c byte) {
	const marks = `{}[],:"`
	switch {
	case d.depth == 0 && (d.spaced || d.last == '}'):
		if d.last != 0 {
			d.owed = max(d.owed, 1)
		}
		d.out.WriteString(strings.Repeat("\n", d.owed))
		d.owed = 0
	case d.spaced && strings.IndexByte(marks, c) < 0 && strings.IndexByte(marks, d.last) < 0: // 1 2 is not 12
		d.out.WriteByte(' ')
	}
	switch c {
	case '{', '[':
		d.depth++
	case '}', ']':
		d.depth = max(d.depth-1, 0)
	}
	d.last, d.spaced, d.inText = c, false, c == '"'
	d.out.WriteByte(c)
}
