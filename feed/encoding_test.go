package feed_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weirstream/weir/feed"
)

// The bytes are those of iconv, which refuses the second line of each file.
func TestInvalidBytesMakeABadRowAndAReplacementCharacterDoesNot(t *testing.T) {
	for _, c := range []struct{ flag, named, content, first string }{
		{"", "UTF-8", "\xef\xbf\xbd\n\xff\nb", "\ufffd"},
		{"shift_jis", "UTF-8", "\xef\xbb\xbf\xef\xbf\xbd\n\xff\nb", "\ufffd"},
		{"", "utf-16le", "\xff\xfe\xfd\xff\n\x00\x00\xd8\n\x00b\x00", "\ufffd"},
		{"latin1", "utf-16be", "\xfe\xff\xff\xfd\xd8\x3d\xde\x00\x00\n\xdc\x00\x00\n\x00b", "\ufffd😀"},
		{"utf-16le", "utf-16le", "a\x00\xfd\xff\n\x00\x00\xd8\xfd\xff\n\x00b\x00", "a\ufffd"},
		{"gb18030", "gb18030", "\x84\x31\xa4\x37\xd6\xd0\n\x81\nb", "\ufffd中"},
		{"shift_jis", "shift_jis", "\x93\xfa\n\x93\nb", "日"},
		{"euc-kr", "euc-kr", "\xc7\xd1\n\xc7\nb", "한"},
		{"big5", "big5", "\x88\x62\n\xa4\nb", "Ê\u0304"},
		{"iso-2022-jp", "iso-2022-jp", "\x1b$BF|\x1b(B\n\xe9\nb", "日"},
		{"US-ASCII", "UTF-8", "a\n\xe9\nb", "a"},
		{"windows-1252", "windows-1252", "\x80\n\x81\nb", "€"},
	} {
		for _, reader := range []io.Reader{strings.NewReader(c.content), iotest.OneByteReader(strings.NewReader(c.content))} {
			got, report, err := read(t, feed.Source{Reader: reader, Encoding: c.flag}, feed.EachLine)
			if err != nil || !slices.Equal(got, []string{c.first, "b"}) || report.Bad != 1 {
				t.Errorf("%q gave %q, %+v, %v", c.content, got, report, err)
				continue
			}
			wantError(t, report.Problems[0], "f:2: not valid "+c.named)
		}
	}
}

func TestHalfACharacterAtTheEndMakesABadRow(t *testing.T) {
	long := strings.Repeat("\xfd\xff=\xd8\x00\xde", 10_000) // across many buffers
	got, report, err := read(t, text("\xff\xfe"+long+"\n\x00b\x00c"), feed.EachLine)
	if err != nil || !slices.Equal(got, []string{strings.Repeat("\ufffd😀", 10_000)}) || report.Bad != 1 {
		t.Errorf("got %d lines, %+v, %v", len(got), report, err)
	}
}

func TestInvalidBytesInACellOfSeveralLinesSpoilItsWholeRow(t *testing.T) {
	got, report, err := read(t, text("a,b\n1,\"x\n\xff\n2,y\nz\"\n3,w"), func(file *feed.File, emit func(feed.Record)) error {
		return file.CSV(feed.Layout{Columns: []string{"a", "b"}, Handle: func(row *feed.Row) error {
			emit(feed.Record{Value: []byte(row.Text("a"))})
			return nil
		}})
	})
	if err != nil || !slices.Equal(got, []string{"3"}) || report.Bad != 1 {
		t.Fatalf("got %q, %+v, %v", got, report, err)
	}
	wantError(t, report.Problems[0], "f:2: not valid UTF-8")
}
