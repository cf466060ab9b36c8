// Package token cuts text into the words that the text apps count.
package token

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// All yields the tokens of text: after NFC normalisation, each longest run of
// letters, marks and decimal digits, in lower case. Tokens may share memory
// with text. Lower-case ASCII costs no allocation, and other ASCII one.
func All(text string) iter.Seq[string] {
	return func(yield func(string) bool) { splitASCII(text, yield) }
}

var lowerOrDigit = func() (table [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		table[c] = true
	}
	return table
}()

func splitASCII(text string, yield func(string) bool) {
	for i := 0; i < len(text); i++ {
		start := i
		for i < len(text) && lowerOrDigit[text[i]] {
			i++
		}
		if i < len(text) {
			switch c := text[i]; {
			case c >= utf8.RuneSelf:
				// The separator before the token comes too, since a mark can fuse
				// with it: "=" and U+0338 are "≠".
				splitUnicode(text[max(start-1, 0):], yield)
				return
			case 'A' <= c && c <= 'Z':
				if rest := text[start:]; isASCII(rest) {
					splitASCII(strings.ToLower(rest), yield)
				} else {
					splitUnicode(rest, yield)
				}
				return
			}
		}
		if i > start && !yield(text[start:i]) {
			return
		}
	}
}

func splitUnicode(text string, yield func(string) bool) {
	for word := range strings.FieldsFuncSeq(norm.NFC.String(text), isSeparator) {
		if !yield(lower(word)) {
			return
		}
	}
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isSeparator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r < utf8.RuneSelf || !unicode.IsMark(r))
}

// lower is Unicode's default lower-casing. It differs from the cheaper mapping
// of one rune at a time only for these two letters: ΟΔΟΣ must become οδος.
func lower(word string) string {
	if strings.ContainsRune(word, 'Σ') || strings.ContainsRune(word, 'İ') {
		return cases.Lower(language.Und).String(word)
	}
	return strings.ToLower(word)
}
