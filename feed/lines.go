package feed

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const (
	// maxSkipped is how many times the limit of an overlong line is passed over in search
	// of its end, before the whole file is given up.
	maxSkipped = 32
	// The look-ahead stops at whichever of these comes first.
	maxAheadLines = 1000
	maxAheadBytes = MaxLine
)

var (
	errLongLine = errors.New("the line is longer than the limit")
	errZeroByte = errors.New("a zero byte, which text does not hold: name the file's encoding, as in --encoding utf-16le")
)

type line struct {
	text   []byte
	number int64
	err    error // why the line cannot be used
}

func (l line) blank() bool { return l.err == nil && len(bytes.TrimSpace(l.text)) == 0 }

// A lineReader cuts text at LF, CRLF or CR, and can look a bounded way ahead.
// A line's text is valid until the next call of next or upcoming.
type lineReader struct {
	ctx     context.Context
	text    *watchedReader
	scanner *bufio.Scanner
	number  int64
	ahead   []line
	// errInvalid is that of a line with bytes that the file's encoding does not have.
	errInvalid error
	onLine     func([]byte) // or nil
	longest    int

	afterCR  bool // an LF that comes next ends no line
	searched int  // bytes of the current line known to hold no ending
	skipped  int  // bytes of the current line that were thrown away
}

func newLineReader(ctx context.Context, text io.Reader, charset string, longest int) *lineReader {
	r := &lineReader{ctx: ctx, text: &watchedReader{Reader: text}, longest: longest}
	r.errInvalid = fmt.Errorf("not valid %s: name the file's encoding with --encoding, such as utf-8, utf-16 or windows-1252", charset)
	r.scanner = bufio.NewScanner(r.text)
	r.scanner.Buffer(make([]byte, 64<<10), 2*longest)
	r.scanner.Split(r.split)
	return r
}

func (r *lineReader) errLong() error {
	return fmt.Errorf("%w of %g MB", errLongLine, float64(r.longest)/1e6)
}

func (r *lineReader) next() (l line, ok bool) {
	if len(r.ahead) == 0 {
		l, ok = r.scan()
	} else {
		l, ok, r.ahead = r.ahead[0], true, r.ahead[1:]
	}
	if ok && r.onLine != nil {
		r.onLine(l.text)
	}
	return l, ok
}

// skip passes over lines that upcoming has yielded.
func (r *lineReader) skip(lines int) {
	for range lines {
		r.next()
	}
}

// upcoming yields the lines that next will return, up to the look-ahead limit.
func (r *lineReader) upcoming(yield func(line) bool) {
	for i, size := 0, 0; i < maxAheadLines && size < maxAheadBytes; i++ {
		if i == len(r.ahead) {
			l, ok := r.scan()
			if !ok {
				return
			}
			l.text = bytes.Clone(l.text)
			r.ahead = append(r.ahead, l)
		}
		if !yield(r.ahead[i]) {
			return
		}
		size += len(r.ahead[i].text)
	}
}

func (r *lineReader) err() error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	if err := r.scanner.Err(); err != nil {
		return fmt.Errorf("reading line %d: %w", r.number+1, err)
	}
	return nil
}

func (r *lineReader) scan() (line, bool) {
	if r.ctx.Err() != nil || !r.scanner.Scan() {
		return line{}, false
	}
	r.number++
	// Files that were joined end to end have a byte order mark at each seam.
	l := line{text: bytes.TrimPrefix(r.scanner.Bytes(), []byte("\ufeff")), number: r.number}
	switch {
	case r.skipped+len(l.text) > r.longest:
		l.text, l.err, r.skipped = nil, r.errLong(), 0
	case bytes.IndexByte(l.text, 0) >= 0:
		l.err = errZeroByte
	case !utf8.Valid(l.text):
		l.err = r.errInvalid
	}
	return l, true
}

func (r *lineReader) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if r.afterCR && len(data) > 0 {
		r.afterCR = false
		if data[0] == '\n' {
			advance, data = 1, data[1:]
		}
	}
	if i := bytes.IndexAny(data[r.searched:], "\r\n"); i >= 0 {
		end := r.searched + i
		r.searched, r.afterCR = 0, data[end] == '\r'
		return advance + end + 1, data[:end], nil
	}
	r.searched = 0
	switch {
	case r.text.broken: // the last line may be cut short
		return advance + len(data), nil, nil
	case atEOF && r.skipped+len(data) > 0:
		return advance + len(data), data, nil
	case r.skipped/maxSkipped > r.longest:
		return 0, nil, r.errLong()
	case r.skipped+len(data) > r.longest:
		r.skipped += len(data)
		return advance + len(data), nil, nil
	}
	r.searched = len(data)
	return advance, nil, nil
}

// A watchedReader tells a failure from the end of the text, which
// bufio.Scanner hides from its split function.
type watchedReader struct {
	io.Reader
	broken bool
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.broken = err != nil && err != io.EOF
	return n, err
}
