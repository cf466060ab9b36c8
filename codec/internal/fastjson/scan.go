package fastjson

import (
	"bytes"
	"fmt"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 256

// ErrTooDeep refuses a value or a text that nests deeper than [MaxDepth].
var ErrTooDeep = fmt.Errorf("the JSON nests more than %d deep", MaxDepth)

// TooDeep guards the recursive parsers. Most texts are cleared by their length
// or by counting their brackets, without a look at their structure.
func TooDeep(src []byte) bool {
	if len(src) <= MaxDepth || bytes.Count(src, []byte{'['})+bytes.Count(src, []byte{'{'}) <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(src) && depth <= MaxDepth; i++ {
		switch c := src[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MaxDepth
}

func skipSpace(src []byte) []byte {
	for len(src) > 0 && src[0] <= ' ' && (src[0] == ' ' || src[0] == '\n' || src[0] == '\r' || src[0] == '\t') {
		src = src[1:]
	}
	return src
}

func cut(src []byte, c byte) (rest []byte, ok bool) {
	if len(src) > 0 && src[0] == c {
		return src[1:], true
	}
	return src, false
}

func cutWord(src []byte, word string) (rest []byte, ok bool) {
	if len(src) >= len(word) && string(src[:len(word)]) == word {
		return src[len(word):], true
	}
	return src, false
}

// cutKey reads the name of a member, and its colon.
func cutKey(src []byte) (name, rest []byte, ok bool) {
	name, rest, ok = unquote(src)
	if ok {
		rest, ok = cut(skipSpace(rest), ':')
	}
	return name, skipSpace(rest), ok
}

// eachMember calls read at each member of the array or object that begins a text.
func eachMember(src []byte, opening, closing byte, read func([]byte) ([]byte, bool)) (rest []byte, ok bool) {
	src, ok = cut(src, opening)
	if !ok {
		return nil, false
	}
	if rest, empty := cut(skipSpace(src), closing); empty {
		return rest, true
	}
	for more := true; more; src, more = cut(skipSpace(src), ',') {
		src, ok = read(skipSpace(src))
		if !ok {
			return nil, false
		}
	}
	return cut(src, closing)
}

// skipValue passes over one valid value.
func skipValue(src []byte) (rest []byte, ok bool) {
	if len(src) == 0 {
		return nil, false
	}
	switch src[0] {
	case '"':
		_, rest, ok = unquote(src)
		return rest, ok
	case '[':
		return eachMember(src, '[', ']', skipValue)
	case '{':
		return eachMember(src, '{', '}', skipMember)
	case 't':
		return cutWord(src, "true")
	case 'f':
		return cutWord(src, "false")
	case 'n':
		return cutWord(src, "null")
	}
	n := numberLength(src)
	return src[n:], n > 0
}

func skipMember(src []byte) (rest []byte, ok bool) {
	_, rest, ok = cutKey(src)
	if !ok {
		return nil, false
	}
	return skipValue(rest)
}

// numberLength measures the longest number that begins a text, which is not empty.
func numberLength(src []byte) int {
	whole := 0
	if src[0] == '-' {
		whole++
	}
	end := skipDigits(src, whole)
	if end == whole || src[whole] == '0' && end > whole+1 {
		return 0
	}
	if end < len(src) && src[end] == '.' {
		end = extend(src, end, end+1)
	}
	if end+1 < len(src) && (src[end] == 'e' || src[end] == 'E') {
		if src[end+1] == '+' || src[end+1] == '-' {
			return extend(src, end, end+2)
		}
		return extend(src, end, end+1)
	}
	return end
}

// extend moves a number's end past the digits at some offset, if there are any.
func extend(src []byte, end, digits int) int {
	if after := skipDigits(src, digits); after > digits {
		return after
	}
	return end
}

func skipDigits(src []byte, i int) int {
	for i < len(src) && src[i]-'0' < 10 {
		i++
	}
	return i
}
