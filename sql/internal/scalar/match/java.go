package match

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Java's syntax looks like Go's, but much of it reads otherwise: a dot stops at \r too, \s has the vertical tab,
// \v is a class, (?i) knows only ASCII, and $ also matches before a last line's end. So a pattern is not patched
// but written anew, with each character and class spelled out.
//
// Go cannot look ahead, so a $ takes the line's end into a group of its own, which Find cuts off again.
// A ^ in (?m) is a group too, as Find must refuse one at the very end of the text.

const (
	terminatorGroup = "terminator"
	lineStartGroup  = "start"
	otherLineEnds   = `\r\x{85}\x{2028}\x{2029}`
	longestPattern  = 16 << 10
	// longestTranslation stops a short pattern of large classes, each of which is spelled out.
	longestTranslation = 1 << 20
)

type flags struct{ caseless, unicodeCase, dotAll, multiline, unixLines, comments bool }

type translator struct {
	rest  string
	out   strings.Builder
	flags flags
	outer []flags // those around each open group
}

func unsupported(what string) error {
	return fmt.Errorf("%s is not supported in a regular expression", what)
}

func translate(pattern string) (string, error) {
	if len(pattern) > longestPattern {
		return "", errTooLarge
	}
	t := translator{rest: pattern}
	for t.skipComments(); t.rest != ""; t.skipComments() {
		if err := t.item(); err != nil {
			return "", err
		}
		if t.out.Len() > longestTranslation {
			return "", errTooLarge
		}
	}
	return t.out.String(), nil
}

func (t *translator) next() rune {
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return c
}

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) skipComments() {
	for t.flags.comments {
		t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r")
		if !t.accept("#") {
			return
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
}

var repetition = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})\??`)

func (t *translator) item() error {
	if count := repetition.FindString(t.rest); count != "" {
		t.rest = t.rest[len(count):]
		t.out.WriteString(count)
		if t.accept("+") {
			return unsupported("a possessive quantifier")
		}
		return nil
	}
	switch c := t.next(); c {
	case '(':
		return t.group()
	case ')':
		if last := len(t.outer) - 1; last >= 0 {
			t.flags, t.outer = t.outer[last], t.outer[:last]
		}
		t.out.WriteRune(c)
	case '|':
		t.out.WriteRune(c)
	case '[':
		return t.class()
	case '\\':
		return t.escape()
	case '.':
		t.out.WriteString(t.dot())
	case '^':
		t.out.WriteString(choose(t.flags.multiline, `(?P<`+lineStartGroup+`>(?m:^))`, `\A`))
	case '$':
		t.out.WriteString(t.dollar(t.flags.multiline))
	default:
		t.character(c)
	}
	return nil
}

func choose(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func (t *translator) dot() string {
	if t.flags.dotAll {
		return `(?s:.)`
	}
	return choose(t.flags.unixLines, `[^\n]`, `[^\n`+otherLineEnds+`]`)
}

func (t *translator) dollar(multiline bool) string {
	const taken = `(?P<` + terminatorGroup + `>`
	if multiline {
		return choose(t.flags.unixLines, `(?m:$)`, `(?:(?m:$)|`+taken+`\r\n|[`+otherLineEnds+`]))`)
	}
	return `(?:\z|` + taken + choose(t.flags.unixLines, `\n`, `\r\n|[\n`+otherLineEnds+`]`) + `)\z)`
}

func (t *translator) character(c rune) {
	if t.flags.caseless && unicode.IsLetter(c) {
		t.writeClass(false, t.span(c, c))
		return
	}
	t.out.WriteString(literal(c))
}

// literal spells a character so that it means itself anywhere.
func literal(c rune) string { return fmt.Sprintf(`\x{%X}`, c) }

var (
	groupName  = regexp.MustCompile(`^\?<[a-zA-Z][a-zA-Z0-9]*>`)
	groupFlags = regexp.MustCompile(`^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)
)

func (t *translator) group() error {
	around := t.flags
	name, set := groupName.FindString(t.rest), groupFlags.FindStringSubmatch(t.rest)
	switch {
	case name != "" || !strings.HasPrefix(t.rest, "?"):
		t.rest, t.outer = t.rest[len(name):], append(t.outer, around)
		t.out.WriteByte('(')
		return nil
	case t.accept("?="), t.accept("?!"):
		return unsupported("lookahead")
	case t.accept("?<="), t.accept("?<!"):
		return unsupported("lookbehind")
	case t.accept("?>"):
		return unsupported("an atomic group")
	case set == nil:
		return errors.New("(? begins no known kind of group")
	}
	t.rest = t.rest[len(set[0]):]
	if set[3] == ":" {
		t.outer = append(t.outer, around)
		t.out.WriteString("(?:")
	}
	f := &t.flags
	byLetter := map[rune]*bool{'i': &f.caseless, 'u': &f.unicodeCase, 's': &f.dotAll, 'm': &f.multiline, 'd': &f.unixLines, 'x': &f.comments}
	for i, letter := range set[1] + set[2] {
		flag, known := byLetter[letter]
		if !known {
			return unsupported("the flag " + string(letter))
		}
		*flag = i < len(set[1])
	}
	return nil
}

// escape translates what follows a backslash outside a class.
func (t *translator) escape() error {
	switch {
	case t.accept("Q"):
		for _, c := range t.quoted() {
			t.character(c)
		}
	case t.accept("Z"):
		t.out.WriteString(t.dollar(false))
	case t.accept("R"):
		t.out.WriteString(`(?:\r\n|[` + namedClasses["v"] + `])`)
	case t.rest != "" && strings.IndexByte("AzbB", t.rest[0]) >= 0:
		t.out.WriteString(`\` + string(t.next()))
	default:
		c, members, err := t.escapedMember()
		if members == "" {
			t.character(c)
		} else {
			t.writeClass(false, members)
		}
		return err
	}
	return nil
}

func (t *translator) quoted() (text string) {
	text, t.rest, _ = strings.Cut(t.rest, `\E`)
	return text
}
