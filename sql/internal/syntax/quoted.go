package syntax

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const unclosedString = "this string has no closing quote; a quote inside one is written twice"

// quoted reads from a quote to its partner. Two in a row stand for one.
func (l *lexer) quoted() (text string, closed bool) {
	quote := l.take(1)
	start := l.at
	for {
		length := strings.Index(l.rest(), quote)
		if length < 0 {
			return "", false
		}
		l.at += length + 1
		if !strings.HasPrefix(l.rest(), quote) {
			return strings.ReplaceAll(l.text[start:l.at-1], quote+quote, quote), true
		}
		l.at++
	}
}

func (l *lexer) quotedName() (tokenKind, string) {
	name, closed := l.quoted()
	switch {
	case !closed, lineLength(name) < len(name):
		return badToken, "this name has no closing backquote on its line"
	case name == "":
		return badToken, "a name cannot be empty"
	}
	return quotedToken, name
}

// plainString reads a string, with those that continue it on later lines.
func (l *lexer) plainString() (tokenKind, string) {
	var whole strings.Builder
	for {
		part, closed := l.quoted()
		if !closed {
			return badToken, unclosedString
		}
		whole.WriteString(part)
		end := l.at
		l.skipSpace()
		if !strings.HasPrefix(l.rest(), "'") || !strings.ContainsAny(l.text[end:l.at], "\r\n") {
			l.at = end
			return stringToken, whole.String()
		}
	}
}

func (l *lexer) hexString() (tokenKind, string) {
	l.at += len("X")
	kind, digits := l.plainString()
	if kind == badToken {
		return kind, digits
	}
	decoded, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		return badToken, "X'…' takes two hexadecimal digits for each byte"
	}
	return bytesToken, string(decoded)
}

var (
	escapeClause = regexp.MustCompile(`^\s*(?i:UESCAPE)\s*'([^'\s[:xdigit:]+])'`)
	codePoint    = regexp.MustCompile(`^([[:xdigit:]]{4}|\+[[:xdigit:]]{6})`)
)

// unicodeString reads U&'\00E9', or U&'#00E9' UESCAPE '#'.
func (l *lexer) unicodeString() (tokenKind, string) {
	l.at += len("U&")
	kind, text := l.plainString()
	if kind == badToken {
		return kind, text
	}
	escape := `\`
	if clause := escapeClause.FindStringSubmatch(l.rest()); clause != nil {
		l.at, escape = l.at+len(clause[0]), clause[1]
	}
	var runes []rune
	for {
		before, after, found := strings.Cut(text, escape)
		runes = append(runes, []rune(before)...)
		switch digits := codePoint.FindString(after); {
		case !found:
			return stringOf(runes)
		case digits != "":
			runes, text = append(runes, runeOf(digits, 16)), after[len(digits):]
		case strings.HasPrefix(after, escape):
			runes, text = append(runes, []rune(escape)...), after[len(escape):]
		default:
			return badToken, "in U&'…', " + escape + " must be followed by four hexadecimal digits, by + and six, or by itself"
		}
	}
}

var numericEscape = regexp.MustCompile(`^\\(?:([0-7]{1,3})|x([[:xdigit:]]{1,2})|u([[:xdigit:]]{4})|U([[:xdigit:]]{8}))`)

// escapedString reads E'a\tb', which has the escapes of C.
func (l *lexer) escapedString() (tokenKind, string) {
	l.at += len("E'")
	var runes []rune
	for l.rest() != "" {
		if match := numericEscape.FindStringSubmatch(l.rest()); match != nil {
			l.at += len(match[0])
			if match[1] != "" {
				runes = append(runes, runeOf(match[1], 8))
			} else {
				runes = append(runes, runeOf(strings.Join(match[2:], ""), 16))
			}
			continue
		}
		r := l.takeRune()
		switch {
		case r == '\'' && !strings.HasPrefix(l.rest(), "'"):
			return stringOf(runes)
		case r == '\'', r == '\\':
			r = l.takeRune()
			if r == 'u' || r == 'U' {
				return badToken, `in E'…', \u must be followed by four hexadecimal digits, and \U by eight`
			}
			if i := strings.IndexRune("bfnrt", r); i >= 0 {
				r = rune("\b\f\n\r\t"[i])
			}
		}
		runes = append(runes, r)
	}
	return badToken, unclosedString
}

func (l *lexer) takeRune() rune {
	r, size := utf8.DecodeRuneInString(l.rest())
	l.at += size
	return r
}

// runeOf reads digits that a pattern has matched. Too high a number gives no valid rune.
func runeOf(digits string, base int) rune {
	n, _ := strconv.ParseInt(digits, base, 32)
	return rune(n)
}

// stringOf joins surrogate pairs, which is how Java's users write what is beyond U+FFFF.
func stringOf(runes []rune) (tokenKind, string) {
	var text []byte
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if i+1 < len(runes) && utf16.DecodeRune(r, runes[i+1]) != utf8.RuneError {
			r = utf16.DecodeRune(r, runes[i+1])
			i++
		}
		if !utf8.ValidRune(r) {
			return badToken, "an escape in this string is of no Unicode character"
		}
		text = utf8.AppendRune(text, r)
	}
	return stringToken, string(text)
}
