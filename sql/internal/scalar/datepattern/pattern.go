// Package datepattern writes and reads times by Java's patterns, such as yyyy-MM-dd HH:mm:ss, in American English.
package datepattern

import (
	"errors"
	"fmt"
	"strings"
)

// A Dialect is the Java class whose rules a pattern follows.
type Dialect int

// The dialects. The older has no optional sections, takes u for the day of the week, and reads more freely:
// a number may have any width, and text may follow.
const (
	DateTimeFormatter Dialect = iota
	SimpleDateFormat
)

// A Pattern never changes, and may be used by many goroutines.
type Pattern struct {
	parts   []part
	dialect Dialect
}

// A part is a run of one letter, a text, or an optional section.
type part struct {
	letter  byte
	count   int
	text    string
	section []part
}

const (
	longestPattern = 1000
	isoWeekday     = '7' // stands for the older dialect's u
)

// mostLetters says how often each letter may be repeated.
var mostLetters = map[byte]int{
	'G': 3, 'y': 19, 'u': 19, 'Y': 19, 'Q': 3, 'q': 3, 'M': 5, 'L': 5, 'w': 2, 'W': 1, 'D': 3, 'd': 2, 'E': 5, 'e': 5, 'c': 5,
	'a': 1, 'H': 2, 'k': 2, 'K': 2, 'h': 2, 'm': 2, 's': 2, 'S': 9, 'n': 19, 'V': 2, 'z': 3, 'X': 3, 'x': 3, 'Z': 5,
}

// Compile reads a pattern.
func Compile(text string, dialect Dialect) (*Pattern, error) {
	if len(text) > longestPattern {
		return nil, fmt.Errorf("a pattern can have at most %d bytes", longestPattern)
	}
	if strings.Contains(text, "%Y") || strings.Contains(text, "%H") {
		return nil, errors.New("patterns are Java's, such as yyyy-MM-dd HH:mm:ss, and have no %")
	}
	c := compiler{text, dialect}
	parts, err := c.section()
	if err == nil && c.rest != "" {
		err = errors.New("a ] has no [ before it")
	}
	return &Pattern{parts, dialect}, err
}

type compiler struct {
	rest    string
	dialect Dialect
}

// section stops at a ], or at the end.
func (c *compiler) section() (parts []part, err error) {
	for c.rest != "" && err == nil {
		var p part
		switch next, modern := c.rest[0], c.dialect == DateTimeFormatter; {
		case next == ']' && modern:
			return parts, nil
		case next == '[' && modern:
			c.rest = c.rest[1:]
			p.section, err = c.section()
			c.rest = strings.TrimPrefix(c.rest, "]")
		case next == '\'':
			p.text, err = c.quoted()
		case next|0x20 >= 'a' && next|0x20 <= 'z':
			p, err = c.field()
		default:
			p.text, c.rest = c.rest[:1], c.rest[1:]
		}
		parts = append(parts, p)
	}
	return parts, err
}

// quoted reads text in quotes. Two quotes stand for one, inside others or not.
func (c *compiler) quoted() (string, error) {
	if rest, found := strings.CutPrefix(c.rest, "''"); found {
		c.rest = rest
		return "'", nil
	}
	var pieces []string
	for strings.HasPrefix(c.rest, "'") {
		piece, rest, closed := strings.Cut(c.rest[1:], "'")
		if !closed {
			return "", errors.New("a quote is not closed")
		}
		pieces, c.rest = append(pieces, piece), rest
	}
	return strings.Join(pieces, "'"), nil
}

func (c *compiler) field() (part, error) {
	rest := strings.TrimLeft(c.rest, c.rest[:1])
	p := part{letter: c.rest[0], count: len(c.rest) - len(rest)}
	c.rest = rest
	most, known := mostLetters[p.letter]
	switch {
	case !known:
		return p, fmt.Errorf("the pattern letter %c is not supported: put quotes around text", p.letter)
	case c.dialect == DateTimeFormatter:
	case p.letter == 'u':
		p.letter = isoWeekday
	case strings.IndexByte("MLEaZ", p.letter) >= 0:
		p.count = min(p.count, most, 4)
		if p.letter == 'Z' {
			p.count = 1
		}
	}
	if p.count > most || p.letter == 'Z' && p.count == 4 {
		return p, fmt.Errorf("%s is not supported in a pattern", strings.Repeat(string(p.letter), p.count))
	}
	return p, nil
}

// isNumber reports whether the part is written in digits alone.
func (p *part) isNumber() bool {
	switch p.letter {
	case 0, 'G', 'E', 'a', 'V', 'z', 'X', 'x', 'Z':
		return false
	case 'M', 'L', 'Q', 'q', 'e', 'c':
		return p.count <= 2
	}
	return true
}
