package feed_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weirstream/weir/feed"
)

func read(t *testing.T, source feed.Source, parse feed.Parser) (values []string, report feed.Report, err error) {
	t.Helper()
	source.Name = "f"
	report, err = feed.Read(t.Context(), source, parse, func(r feed.Record) { values = append(values, string(r.Value)) })
	return values, report, err
}

func text(s string) feed.Source { return feed.Source{Reader: strings.NewReader(s)} }

func gzipped(s string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return buf.String()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestEveryFormOfAFileGivesTheSameLines(t *testing.T) {
	for name, form := range map[string]struct{ content, encoding string }{
		"plain":           {"é\nb\n", ""},
		"no last newline": {"é\nb", ""},
		"CRLF and blanks": {"\r\né\r\n \t\r\nb\r\n\r\n", ""},
		"CR":              {"é\rb\r", ""},
		"BOM at a seam":   {"\ufeffé\n\ufeffb\n", ""},
		"UTF-16":          {"\xff\xfe\xe9\x00\n\x00b\x00", ""},
		"BOM wins":        {"\ufeffé\nb", "latin1"},
		"named encoding":  {"\xe9\nb", "Windows-1252"},
		"gzip":            {gzipped("\ufeffé\r\nb"), ""},
	} {
		source := feed.Source{Reader: iotest.OneByteReader(strings.NewReader(form.content)), Encoding: form.encoding}
		got, report, err := read(t, source, feed.EachLine)
		if err != nil || !slices.Equal(got, []string{"é", "b"}) || report.Good != 2 || report.Bad != 0 {
			t.Errorf("%s: got %q, %+v, %v", name, got, report, err)
		}
	}
}

func TestBadRowsAreCountedAndTheFirstShown(t *testing.T) {
	source := text("a\r\n\r\n" + strings.Repeat("\xe9\r\n", 7) + "b")
	source.Encoding = "utf-8"
	got, report, err := read(t, source, feed.EachLine)
	if err != nil || len(got) != 2 || report.Bad != 7 || len(report.Problems) != 5 {
		t.Fatalf("got %q, %+v, %v", got, report, err)
	}
	wantError(t, report.Problems[0], "f:3: not valid UTF-8: name the file's encoding with --encoding")
}

func TestFilesThatAreRefused(t *testing.T) {
	for want, source := range map[string]feed.Source{
		"no usable row":    text("\xe9\n"),
		"utf-16le":         text("a\x00b\x00"),
		"unknown encoding": {Reader: strings.NewReader("a"), Encoding: "klingon"},
		"limit of 1 MB":    {Reader: endless{}},
		"unexpected EOF":   text(gzipped("a line that is cut short")[:25]),
	} {
		got, _, err := read(t, source, feed.EachLine)
		wantError(t, err, want)
		if len(got) > 0 {
			t.Errorf("%s: emitted %q", want, got)
		}
	}
	if _, report, err := read(t, text("\n\n"), feed.EachLine); err != nil || report.Good != 0 {
		t.Errorf("a file with no rows: %+v, %v", report, err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte{'x'}, len(p))), nil }

func TestLineLimit(t *testing.T) {
	longest := strings.Repeat("x", feed.MaxLine)
	got, report, err := read(t, text(longest+"\r\n"+longest+"x\na\n"+longest+longest+longest), feed.EachLine)
	if err != nil || !slices.Equal(got, []string{longest, "a"}) || report.Bad != 2 {
		t.Fatalf("got %d lines, %+v, %v", len(got), report, err)
	}
	wantError(t, report.Problems[1], "f:4: the line is longer")

	_, _, err = read(t, text(longest), func(file *feed.File, emit func(feed.Record)) error {
		return file.Lines(func(line []byte) error {
			emit(feed.Record{Key: line, Value: line})
			return nil
		})
	})
	wantError(t, err, "record of 2000000 bytes")
}

func TestCancellingStopsTheReading(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("the broker is full")
	report, err := feed.Read(ctx, text("a\nb\n"), feed.EachLine, func(feed.Record) { cancel(cause) })
	if !errors.Is(err, cause) || report.Good != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestJSONLines(t *testing.T) {
	content := "\n {\"n\": 1} \n{\"n\": \"x\"}\n{\n" + strings.Repeat("[", 10_000) + "\n{\"n\":2}"
	got, report, err := read(t, text(content), func(file *feed.File, emit func(feed.Record)) error {
		if !file.IsJSON() {
			return errors.New("not JSON")
		}
		return feed.JSONLines(file, func(v struct{ N int }, line []byte) error {
			emit(feed.Record{Value: fmt.Appendf(nil, "%d %s", v.N, line)})
			return nil
		})
	})
	if err != nil || !slices.Equal(got, []string{`1 {"n": 1}`, `2 {"n":2}`}) || report.Bad != 3 {
		t.Fatalf("got %q, %+v, %v", got, report, err)
	}
	wantError(t, report.Problems[2], "f:5: the JSON nests")
}
