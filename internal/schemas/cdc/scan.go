package cdc

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"
)

// These functions take apart JSON that is known to be valid, and so check nothing.

const space = " \t\r\n"

func isNull(raw []byte) bool   { return len(raw) == 0 || raw[0] == 'n' }
func isObject(raw []byte) bool { return len(raw) > 0 && raw[0] == '{' }
func isString(raw []byte) bool { return len(raw) > 0 && raw[0] == '"' }
func isNumber(raw []byte) bool { return len(raw) > 0 && (raw[0] == '-' || raw[0]-'0' < 10) }

// members yields an object's names and values.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := skipGap(object[1:]); rest[0] != '}'; {
			var name, value []byte
			name, rest = cutValue(rest)
			value, rest = cutValue(rest)
			if !yield(nameOf(name), value) {
				return
			}
		}
	}
}

func elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := skipGap(array[1:]); rest[0] != ']'; {
			var value []byte
			value, rest = cutValue(rest)
			if !yield(value) {
				return
			}
		}
	}
}

func nameOf(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	name, _ := unquote(quoted) // one that is not text matches no field
	return []byte(name)
}

// cutValue returns the next value within an object or an array, and what follows its separator.
func cutValue(text []byte) (value, rest []byte) {
	end := 0
	switch text[0] {
	case '"':
		end = endOfString(text, 0)
	case '{', '[':
		end = endOfBrackets(text)
	default:
		for !isGap(text[end]) && text[end] != '}' && text[end] != ']' {
			end++
		}
	}
	return text[:end], skipGap(text[end:])
}

func isGap(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipGap(text []byte) []byte {
	for isGap(text[0]) {
		text = text[1:]
	}
	return text
}

func endOfString(text []byte, start int) int {
	i := start + 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func endOfBrackets(text []byte) int {
	i := 1
	for depth := 1; depth > 0; i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return i
}

var errNotText = errors.New("it is not valid UTF-8: check the database's encoding")

func unquote(quoted []byte) (string, error) {
	if !utf8.Valid(quoted) {
		return "", errNotText
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1]), nil
	}
	var text string
	err := json.Unmarshal(quoted, &text)
	// encoding/json puts a replacement in the place of half a surrogate pair.
	const replacement = "\ufffd"
	if n := strings.Count(text, replacement); n > 0 && n > bytes.Count(quoted, []byte(replacement))+bytes.Count(bytes.ToLower(quoted), []byte(`\ufffd`)) {
		return "", errNotText
	}
	return text, err
}
