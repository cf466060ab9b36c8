package match

import (
	"errors"
	"regexp"
	"strings"
)

// NoEscape is for a pattern with no escape character.
const NoEscape rune = -1

var errBadEscape = errors.New("the escape character must come before a wildcard, or itself")

// Like compiles a pattern of LIKE.
func Like(pattern string, escape rune) (func(string) bool, error) {
	var (
		pieces            []string // what is between the % signs
		piece, translated strings.Builder
		escaped, single   bool
	)
	for _, c := range pattern {
		switch {
		case escaped && c != '%' && c != '_' && c != escape:
			return nil, errBadEscape
		case !escaped && c == escape:
			escaped = true
		case !escaped && c == '%':
			pieces = append(pieces, piece.String())
			piece.Reset()
			translated.WriteString(".*")
		case !escaped && c == '_':
			single = true
			translated.WriteByte('.')
		default:
			escaped = false
			piece.WriteRune(c)
			translated.WriteString(regexp.QuoteMeta(string(c)))
		}
	}
	if escaped {
		return nil, errBadEscape
	}
	if single {
		return whole(translated.String())
	}
	pieces = append(pieces, piece.String())
	return func(text string) bool { return hasInOrder(text, pieces) }, nil
}

// hasInOrder reports whether text begins with the first piece, ends with the last, and has the others between.
func hasInOrder(text string, pieces []string) bool {
	last := len(pieces) - 1
	text, ok := strings.CutPrefix(text, pieces[0])
	if last == 0 {
		return ok && text == ""
	}
	for i := 1; ok && i < last; i++ {
		_, text, ok = strings.Cut(text, pieces[i])
	}
	return ok && strings.HasSuffix(text, pieces[last])
}

func whole(translated string) (func(string) bool, error) {
	_, err := parse(translated) // alone, so that it cannot close the group around it
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(`(?s)\A(?:` + translated + `)\z`)
	if err != nil {
		return nil, plainly(err)
	}
	return compiled.MatchString, nil
}

var similarClasses = strings.NewReplacer(
	"[:ALPHA:]", "[:alpha:]", "[:UPPER:]", "[:upper:]", "[:LOWER:]", "[:lower:]", "[:DIGIT:]", "[:digit:]",
	"[:ALNUM:]", "[:alnum:]", "[:SPACE:]", " ", "[:WHITESPACE:]", "[:space:]", "[:whitespace:]", "[:space:]",
)

// Similar compiles a pattern of SIMILAR TO. As in Flink, a dot is any character.
func Similar(pattern string, escape rune) (func(string) bool, error) {
	var translated strings.Builder
	escaped, brackets, previous := false, 0, NoEscape
	for _, c := range similarClasses.Replace(pattern) {
		switch {
		case escaped, c == '\\' && c != escape:
			escaped = false
			translated.WriteString(literal(c))
		case c == escape:
			escaped = true
		case c == '[':
			brackets++
			translated.WriteRune(c)
		case brackets > 0:
			if c == ']' {
				brackets--
			}
			translated.WriteRune(c)
		case c == '%':
			translated.WriteString("(?:.*)")
		case c == '_':
			translated.WriteByte('.')
		case strings.ContainsRune("|*+{},().", c), c == '?' && previous != '(', c >= '0' && c <= '9':
			translated.WriteRune(c)
		default:
			translated.WriteString(literal(c))
		}
		previous = c
	}
	if escaped {
		return nil, errBadEscape
	}
	return whole(translated.String())
}
