package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A line with more characters than longestLine is cut to those within margin of the place.
const (
	longestLine = 160
	margin      = 60
)

// Explain gives an error that holds an *Error its file, line and column, and shows that line with
// a caret under the place. It returns any other as it is.
func Explain(file, text string, err error) error {
	mistake, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	at := min(max(int(mistake.Pos), 0), len(text))
	above := strings.TrimPrefix(text[:at], byteOrderMark)
	line := 1 + strings.Count(above, "\n") + strings.Count(above, "\r") - strings.Count(above, "\r\n")
	before := []rune(above[strings.LastIndexAny(above, "\r\n")+1:])
	below := strings.TrimPrefix(text[at:], byteOrderMark)
	after := []rune(below[:lineLength(below)])
	column := 1 + len(before)

	if len(before)+len(after) > longestLine {
		if len(before) > margin {
			before = append([]rune("…"), before[len(before)-margin:]...)
		}
		if len(after) > margin {
			after = append(after[:margin], '…')
		}
	}
	shown := strings.Map(visible, string(before)+string(after))
	return fmt.Errorf("%s:%d:%d: %w\n%s\n%s^", file, line, column, err, shown, blanks(before))
}

// visible keeps a file's control characters from acting on the terminal.
func visible(r rune) rune {
	if r != '\t' && unicode.IsControl(r) {
		return unicode.ReplacementChar
	}
	return r
}

// blanks returns space that is as wide in a terminal as some characters are.
func blanks(characters []rune) string {
	var space strings.Builder
	for _, r := range characters {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			space.WriteByte('\t')
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			space.WriteString("  ")
		default:
			space.WriteByte(' ')
		}
	}
	return space.String()
}
