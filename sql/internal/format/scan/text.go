package scan

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	escapes, escaped = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	unitLength       = len(`\u0000`)
)

// ErrNotText is the error of a string that has no spelling in UTF-8.
var ErrNotText = errors.New("it is not valid UTF-8")

// Verbatim passes over the bytes that a string has as they are, and reports whether they are
// surely ASCII. It stops at a quote, a backslash or a control character.
func Verbatim(s string, i int) (end int, ascii bool) {
	const each, highs = 0x0101010101010101, 0x8080808080808080
	var all uint64
	for ; i+8 <= len(s); i += 8 {
		// A byte's high bit is set if it is one of the three. Borrows can set false ones, but only
		// above the first true one. Flipping one bit brings the quote next to the controls.
		w := binary.LittleEndian.Uint64([]byte(s[i : i+8]))
		all |= w
		if special := (((w ^ 0x02*each) - 0x21*each) | ((w ^ '\\'*each) - each)) &^ w & highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8, all&highs == 0
		}
	}
	for ; i < len(s) && s[i] >= ' ' && s[i] != '\\' && s[i] != '"'; i++ {
		all |= uint64(s[i])
	}
	return i, all&highs == 0
}

// Text passes over a string. One that is plain has only ASCII, and no escapes.
func Text(s string, i int) (end int, plain bool) {
	i, plain = Verbatim(s, i+1)
	for At(s, i) != '"' {
		_, size := unescape(s[i:])
		if size == 0 {
			return Fail(i), false
		}
		i, _ = Verbatim(s, i+size)
		plain = false
	}
	return i + 1, plain
}

// unescape reads the escape that begins a text. The size is zero if there is none.
func unescape(s string) (r rune, size int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(escapes, s[1]); i >= 0 {
		return rune(escaped[i]), 2
	}
	if s[1] != 'u' || len(s) < unitLength {
		return 0, 0
	}
	unit, err := strconv.ParseUint(s[2:unitLength], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(unit), unitLength
}

// Unquote returns what a string that Text has passed holds. That is a part of it, unless it has escapes.
func Unquote(quoted string) (string, error) {
	rest := quoted[1 : len(quoted)-1]
	if !utf8.ValidString(rest) {
		return "", ErrNotText
	}
	at := strings.IndexByte(rest, '\\')
	if at < 0 {
		return rest, nil
	}
	var text strings.Builder
	text.Grow(len(rest))
	for ; at >= 0; at = strings.IndexByte(rest, '\\') {
		r, size := unescape(rest[at:])
		if utf16.IsSurrogate(r) {
			low, _ := unescape(rest[at+size:])
			r, size = utf16.DecodeRune(r, low), 2*size
			if r == utf8.RuneError {
				return "", ErrNotText
			}
		}
		text.WriteString(rest[:at])
		text.WriteRune(r)
		rest = rest[at+size:]
	}
	text.WriteString(rest)
	return text.String(), nil
}

// AppendQuoted writes a string. What is not UTF-8 becomes U+FFFD, and is reported.
func AppendQuoted(dst []byte, text string) (_ []byte, valid bool) {
	const hex = "0123456789ABCDEF"
	dst, valid = append(dst, '"'), true
	for {
		end, ascii := Verbatim(text, 0)
		part := text[:end]
		if !ascii && !utf8.ValidString(part) {
			part, valid = strings.ToValidUTF8(part, "\ufffd"), false
		}
		dst = append(dst, part...)
		if end == len(text) {
			return append(dst, '"'), valid
		}
		if i := strings.IndexByte(escaped, text[end]); i >= 0 {
			dst = append(dst, '\\', escapes[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[text[end]>>4], hex[text[end]&15])
		}
		text = text[end+1:]
	}
}
