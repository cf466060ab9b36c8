// Package scan finds where the parts of JSON end, and checks them on the way.
//
// Each function takes a text and the offset at which a part begins, and returns the offset after
// it. A negative one is a failure, which [Error] explains. Like encoding/json, they let a string
// have bytes that are not UTF-8: that matters only to those who read it.
package scan

import (
	"fmt"
	"math"
	"strings"
)

const (
	// MaxDepth is how deeply arrays and objects may nest in a value.
	MaxDepth = 1000
	// Stop is the failure of a caller that has an error of its own.
	Stop    = math.MinInt
	tooDeep = Stop + 1
)

// Fail returns the failure of a text that stops being JSON at an offset.
func Fail(i int) int { return ^i }

// Error explains a failure other than Stop.
func Error(s string, failure int) error {
	switch i := ^failure; {
	case failure == tooDeep:
		return fmt.Errorf("the JSON nests more than %d deep", MaxDepth)
	case strings.HasPrefix(s, "\x00"):
		return fmt.Errorf("it is not JSON, and may be Avro: it begins with %.8q", s)
	case i >= len(s):
		return fmt.Errorf("it is not JSON: it ends too soon, after %d bytes", len(s))
	default:
		return fmt.Errorf("it is not JSON: byte %d begins %.20q", i+1, s[i:])
	}
}

// At returns a byte, or zero past the end.
func At(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// Space passes over any.
func Space(s string, i int) int {
	const spaces = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for uint(i) < uint(len(s)) && s[i] <= ' ' && uint64(spaces)>>s[i]&1 != 0 {
		i++
	}
	return i
}

// End returns a failure unless only space follows a value. It passes a failure on.
func End(s string, i int) int {
	if i < 0 {
		return i
	}
	if i = Space(s, i); i < len(s) {
		return Fail(i)
	}
	return i
}

// Valid reports whether a text is one value.
func Valid(s string) bool { return End(s, Value(s, Space(s, 0))) >= 0 }

// Word passes over a literal.
func Word(s string, i int, word string) int {
	if !strings.HasPrefix(s[i:], word) {
		return Fail(i)
	}
	return i + len(word)
}

// IsNumber reports whether a value is one, by its first byte.
func IsNumber(first byte) bool { return first == '-' || first-'0' <= 9 }

func number(s string, i int) int {
	if At(s, i) == '-' {
		i++
	}
	if At(s, i) == '0' {
		i++
	} else {
		i = digits(s, i)
	}
	if At(s, i) == '.' {
		i = digits(s, i+1)
	}
	if c := At(s, i); c != 'e' && c != 'E' {
		return i
	}
	if c := At(s, i+1); c == '+' || c == '-' {
		i++
	}
	return digits(s, i+1)
}

// digits passes over one or more.
func digits(s string, start int) int {
	i := start
	for At(s, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return Fail(i)
	}
	return i
}

// Value passes over any.
func Value(s string, i int) int { return value(s, i, 0) }

func value(s string, i, depth int) int {
	switch At(s, i) {
	case '"':
		end, _ := Text(s, i)
		return end
	case 't':
		return Word(s, i, "true")
	case 'f':
		return Word(s, i, "false")
	case 'n':
		return Word(s, i, "null")
	case '{', '[':
		return nested(s, i, depth+1)
	}
	return number(s, i)
}

func nested(s string, i, depth int) int {
	switch {
	case depth > MaxDepth:
		return tooDeep
	case s[i] == '[':
		return Elements(s, i, func(at int) int { return value(s, at, depth) })
	}
	return Members(s, i, func(_ string, at int) int { return value(s, at, depth) })
}

// Name reads that of a member, with its quotes, and returns where its value begins.
func Name(s string, i int) (quoted string, value int) {
	if At(s, i) != '"' {
		return "", Fail(i)
	}
	end, _ := Text(s, i)
	if end < 0 {
		return "", end
	}
	colon := Space(s, end)
	if At(s, colon) != ':' {
		return "", Fail(colon)
	}
	return s[i:end], Space(s, colon+1)
}

// Members passes over an object. It is for each to pass over the values.
func Members(s string, i int, each func(quoted string, value int) int) int {
	return list(s, i, '}', func(at int) int {
		quoted, at := Name(s, at)
		if at < 0 {
			return at
		}
		return each(quoted, at)
	})
}

// Elements is Members for an array.
func Elements(s string, i int, each func(value int) int) int { return list(s, i, ']', each) }

func list(s string, i int, closing byte, each func(int) int) int {
	i = Space(s, i+1)
	if At(s, i) == closing {
		return i + 1
	}
	for {
		i = Space(s, each(i))
		switch c := At(s, i); {
		case i < 0:
			return i
		case c == closing:
			return i + 1
		case c != ',':
			return Fail(i)
		}
		i = Space(s, i+1)
	}
}

// Object calls each with the name and the JSON of each member of a whole text. If that is
// another value than an object, it has none.
func Object(s string, each func(name, value string)) error {
	i := Space(s, 0)
	if At(s, i) != '{' {
		i = Value(s, i)
	} else {
		i = Members(s, i, func(quoted string, at int) int {
			end := Value(s, at)
			if end >= 0 {
				name, _ := Unquote(quoted) // one that is not text names nothing
				each(name, s[at:end])
			}
			return end
		})
	}
	if i = End(s, i); i < 0 {
		return Error(s, i)
	}
	return nil
}
