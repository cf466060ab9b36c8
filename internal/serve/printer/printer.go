// Package printer writes results: JSON Lines for programs, a table for people.
package printer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Printer takes JSON values. Errors of writing come out of Flush.
type Printer interface {
	// Print takes one valid JSON value that has no line break.
	Print(value []byte)
	// Flush writes all that has been printed.
	Flush() error
}

// Lines prints one value a line.
func Lines(w io.Writer) Printer { return lines{bufio.NewWriterSize(w, 64<<10)} }

type lines struct{ *bufio.Writer }

func (l lines) Print(value []byte) {
	_, _ = l.Write(value) // bufio keeps the error for Flush
	_ = l.WriteByte('\n')
}

// Value renders bytes of an unknown kind as one line of JSON: JSON as itself,
// and anything else as [Text] does.
func Value(data []byte) json.RawMessage {
	var compact bytes.Buffer
	if utf8.Valid(data) && json.Compact(&compact, data) == nil {
		return compact.Bytes()
	}
	return Text(data)
}

// Text renders nil as null, text as a JSON string, and other bytes as
// {"hex":"…"}.
func Text(data []byte) json.RawMessage {
	if data == nil {
		return json.RawMessage("null")
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return fmt.Appendf(nil, `{"hex":"%x"}`, data)
	}
	text, _ := Marshal(string(data)) // every string can be written
	return text
}

// Escape spells out what a terminal would act on instead of showing: control
// characters, changes of text direction and invalid UTF-8.
func Escape(text string) string {
	if !strings.ContainsFunc(text, unsafeToShow) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unsafeToShow(r) {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func unsafeToShow(r rune) bool {
	return unicode.IsControl(r) || r == utf8.RuneError || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
