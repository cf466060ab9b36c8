package fastjson

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes has what encoding/json writes for each ASCII character that it escapes, and
// verbatim marks the rest.
var escapes, verbatim = func() (escapes [utf8.RuneSelf]string, verbatim [256]bool) {
	for c := range escapes {
		quoted, _ := json.Marshal(string(rune(c)))
		escapes[c], verbatim[c] = string(quoted[1:len(quoted)-1]), len(quoted) == len(`"c"`)
	}
	return escapes, verbatim
}()

func appendQuoted(dst []byte, s string) ([]byte, error) {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); {
		if verbatim[s[i]] {
			i++
			continue
		}
		var escape string
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r < utf8.RuneSelf:
			escape = escapes[r]
		case size == 1:
			return nil, ErrInvalidText
		case r == '\u2028':
			escape = `\u2028`
		case r == '\u2029':
			escape = `\u2029`
		}
		if escape != "" {
			dst, copied = append(append(dst, s[copied:i]...), escape...), i+size
		}
		i += size
	}
	return append(append(dst, s[copied:]...), '"'), nil
}

// unquote reads the string that begins a text. Unless it has escapes, the content is a
// part of the text.
func unquote(src []byte) (content, rest []byte, ok bool) {
	src, ok = cut(src, '"')
	if !ok {
		return nil, nil, false
	}
	n := verbatimLength(src)
	for content, src = src[:n:n], src[n:]; len(src) > 0 && src[0] == '\\'; src = src[n:] {
		r, size := unescape(src)
		if size == 0 || utf16.IsSurrogate(r) {
			return nil, nil, false
		}
		src = src[size:]
		n = verbatimLength(src)
		content = append(utf8.AppendRune(content, r), src[:n]...)
	}
	rest, ok = cut(src, '"')
	return content, rest, ok
}

// verbatimLength counts the bytes before a quote, a backslash or a control character.
func verbatimLength(src []byte) int {
	const each, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(src); i += 8 {
		// A byte's high bit is set if it is one of the three. Borrows can set false ones,
		// but only above the first true one.
		w := binary.LittleEndian.Uint64(src[i:])
		quotes, backslashes, controls := (w^'"'*each)-each, (w^'\\'*each)-each, w-' '*each
		if special := (quotes | backslashes | controls) &^ w & highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(src) && src[i] >= ' ' && src[i] != '\\' && src[i] != '"' {
		i++
	}
	return i
}

const unitLength = len(`\u0000`)

// unescape reads the escape that begins a text, or both of a surrogate pair. The size is
// zero if it is malformed.
func unescape(src []byte) (r rune, size int) {
	if len(src) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, src[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	r, size = codeUnit(src)
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(src[size:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 2 * size
		}
	}
	return r, size
}

func codeUnit(src []byte) (r rune, size int) {
	if len(src) < unitLength || src[0] != '\\' || src[1] != 'u' {
		return 0, 0
	}
	unit, err := strconv.ParseUint(string(src[2:unitLength]), 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(unit), unitLength
}

// LoneSurrogates returns the offsets in valid JSON of the escapes that are half of a
// character, such as \ud83d.
func LoneSurrogates(src []byte) (offsets []int) {
	for at := 0; ; {
		ahead := bytes.IndexByte(src[at:], '\\')
		if ahead < 0 {
			return offsets
		}
		r, size := unescape(src[at+ahead:])
		if utf16.IsSurrogate(r) {
			offsets = append(offsets, at+ahead)
		}
		at += ahead + max(size, 1)
	}
}
