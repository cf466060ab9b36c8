// Package runes has SQL's operations on text. Positions and lengths are in code points, and positions count from 1.
package runes

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Count returns the length.
func Count(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// Left returns the first n, or all if there are fewer.
func Left(s string, n int64) string {
	if n >= int64(len(s)) {
		return s
	}
	for at := range s {
		if n <= 0 {
			return s[:at]
		}
		n--
	}
	return s
}

// Right returns the last n, or all if there are fewer.
func Right(s string, n int64) string {
	at := len(s)
	for ; n > 0 && at > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:at])
		at -= size
	}
	return s[at:]
}

func skip(s string, n int64) string { return s[len(Left(s, n)):] }

// Substring takes a start of 0 for 1, and counts a negative one from the end.
func Substring(s string, start, length int64) string {
	if start < 0 {
		start += Count(s) + 1
		if start < 1 {
			return ""
		}
	}
	return Left(skip(s, start-1), length)
}

// Overlay replaces a part. A start outside the text changes nothing.
func Overlay(s, replacement string, start, length int64) string {
	if start < 1 || start > Count(s) {
		return s
	}
	before := Left(s, start-1)
	return before + replacement + skip(s[len(before):], length)
}

// Position returns where the nth occurrence from a start is, or 0. They may overlap.
func Position(s, sought string, start, nth int64) int64 {
	if sought == "" {
		return 1
	}
	at := len(Left(s, max(start, 1)-1))
	for ; ; at++ {
		ahead := strings.Index(s[at:], sought)
		if ahead < 0 {
			return 0
		}
		at, nth = at+ahead, nth-1
		if nth <= 0 {
			return Count(s[:at]) + 1
		}
	}
}

// Reverse returns the code points from last to first.
func Reverse(s string) string {
	var reversed strings.Builder
	reversed.Grow(len(s))
	for s != "" {
		last := Right(s, 1)
		reversed.WriteString(last)
		s = s[:len(s)-len(last)]
	}
	return reversed.String()
}

func isASCII(s string) bool {
	var all byte
	for i := range len(s) {
		all |= s[i]
	}
	return all < utf8.RuneSelf
}

// Upper follows Unicode's full rules, so ß becomes SS.
func Upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

// Lower follows Unicode's full rules, so a word ends in ς.
func Lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

// Capitalize begins each word with a capital. As in Flink, a word is a run of ASCII letters and digits.
func Capitalize(s string) string {
	const caseBit = 0x20
	text, inWord := []byte(s), false
	for i, c := range text {
		isLetter := c|caseBit >= 'a' && c|caseBit <= 'z'
		switch {
		case isLetter && inWord:
			text[i] |= caseBit
		case isLetter:
			text[i] &^= caseBit
		}
		inWord = isLetter || c >= '0' && c <= '9'
	}
	return string(text)
}

// Translate replaces each code point of from by the one at its place in to, or drops it if there is none.
func Translate(s, from, to string) string {
	replacements := map[rune]rune{}
	for _, old := range from {
		replacement, size := utf8.DecodeRuneInString(to)
		if size == 0 {
			replacement = -1
		}
		to = to[size:]
		if _, seen := replacements[old]; !seen {
			replacements[old] = replacement
		}
	}
	return strings.Map(func(c rune) rune {
		if replacement, ok := replacements[c]; ok {
			return replacement
		}
		return c
	}, s)
}

// Piece returns one of those between separators, counting from 0. Empty text has none.
// An empty separator stands for any one white space.
func Piece(s, separator string, index int64) (string, bool) {
	if s == "" || index < 0 {
		return "", false
	}
	for ; ; index-- {
		at := strings.Index(s, separator)
		if separator == "" {
			at = strings.IndexAny(s, " \t\n\v\f\r")
		}
		switch {
		case at < 0:
			return s, index == 0
		case index == 0:
			return s[:at], true
		}
		s = s[at+max(len(separator), 1):]
	}
}
