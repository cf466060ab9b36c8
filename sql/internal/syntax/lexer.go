package syntax

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	badToken              // its text says what is wrong, and only the end follows it
	wordToken             // a keyword or a name
	quotedToken           // a name in backquotes
	numberToken
	stringToken
	bytesToken
	symbolToken
)

type token struct {
	Pos
	end  Pos
	kind tokenKind
	// opensQuery is set for a parenthesis that holds a query and nothing else.
	opensQuery bool
	// text has no quotes or escapes.
	text string
	// key is a word in upper case, or a symbol. It is empty for what can be no keyword.
	key string
}

const byteOrderMark = "\uFEFF"

type lexer struct {
	text string
	at   int
}

// lex returns the tokens of a text, the last of which is its end. What cannot be read becomes
// a token too, so that the parser reports the mistakes before it first.
func lex(text string) []token {
	l := lexer{text: text, at: len(text) - len(strings.TrimPrefix(text, byteOrderMark))}
	var tokens []token
	for {
		l.skipSpace()
		start := Pos(l.at)
		kind, content := l.scan()
		t := token{Pos: start, end: Pos(l.at), kind: kind, text: content}
		switch kind {
		case endToken:
			if len(tokens) > 0 { // what is missing belongs after the last token, not below the last line
				t.Pos = tokens[len(tokens)-1].end
			}
			return append(tokens, t)
		case badToken:
			l.at = len(text)
		case wordToken:
			t.key = strings.ToUpper(content)
		case symbolToken:
			t.key = content
		default:
		}
		tokens = append(tokens, t)
	}
}

func (l *lexer) rest() string { return l.text[l.at:] }

func (l *lexer) take(n int) string {
	l.at += n
	return l.text[l.at-n : l.at]
}

// skipSpace passes comments too, but stops at a hint and at a comment with no end.
func (l *lexer) skipSpace() {
	for {
		rest := strings.TrimLeftFunc(l.rest(), unicode.IsSpace)
		l.at = len(l.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			l.at += lineLength(rest)
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*+"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return
			}
			l.at += length + len("/**/")
		default:
			return
		}
	}
}

func lineLength(text string) int {
	if length := strings.IndexAny(text, "\r\n"); length >= 0 {
		return length
	}
	return len(text)
}

var numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

func (l *lexer) scan() (tokenKind, string) {
	rest := l.rest()
	first, size := utf8.DecodeRuneInString(rest)
	begins := func(prefix string) bool {
		return len(rest) >= len(prefix) && strings.EqualFold(rest[:len(prefix)], prefix)
	}
	switch {
	case rest == "":
		return endToken, ""
	case begins("/*+"):
		return badToken, "hints are not supported: remove this one, and put a table's options in its WITH clause"
	case begins("/*"):
		return badToken, "this comment has no closing */"
	case begins("${"):
		return badToken, "this is a placeholder: fill in its value before running the file"
	case first == '"':
		return badToken, "double quotes mean nothing here: put a name in `backquotes`, and a string in 'single quotes'"
	case strings.ContainsRune("‘’“”", first):
		return badToken, "this is a curly quote: put a string in 'straight single quotes'"
	case first == '`':
		return l.quotedName()
	case first == '\'':
		return l.plainString()
	case begins("X'"):
		return l.hexString()
	case begins("U&'"):
		return l.unicodeString()
	case begins("E'"):
		return l.escapedString()
	case isDigit(rest[0]), first == '.' && len(rest) > 1 && isDigit(rest[1]):
		return numberToken, l.take(len(numberPattern.FindString(rest)))
	case startsWord(first):
		return wordToken, l.take(wordLength(rest))
	}
	for _, pair := range [...]string{"<=", ">=", "<>", "!=", "||", "=>", "==", "::"} {
		if begins(pair) {
			size = len(pair)
		}
	}
	return symbolToken, l.take(size)
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func startsWord(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) }

func wordLength(text string) int {
	for i, r := range text {
		if !startsWord(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) || strings.HasPrefix(text[i:], "${") {
			return i
		}
	}
	return len(text)
}

// markQueries sets opensQuery. A run of parentheses can begin a query, an expression or a join:
//
//	((SELECT a FROM t) UNION …)    ((SELECT a FROM t) + 1)    ((SELECT a FROM t) x JOIN …)
//
// To try each in turn would take time exponential in the nesting. But a parenthesis holds a query
// just if a query's keyword follows it, or else another that holds one, after which a query can
// go on or end. So one pass from the right settles them all, and the parser never goes back.
func markQueries(tokens []token) {
	var closers []int
	closer := 0 // that of the parenthesis that was settled last
	for i := len(tokens) - 2; i >= 0; i-- {
		switch tokens[i].key {
		case ")":
			closers = append(closers, i)
		case "(":
			switch next := tokens[i+1]; next.key {
			case "SELECT", "WITH", "VALUES":
				tokens[i].opensQuery = true
			case "TABLE":
				tokens[i].opensQuery = tokens[i+2].key != "(" // which would be a table function
			case "(":
				tokens[i].opensQuery = next.opensQuery && followsQuery[tokens[closer+1].key]
			}
			closer = len(tokens) - 2
			if last := len(closers) - 1; last >= 0 {
				closer, closers = closers[last], closers[:last]
			}
		}
	}
}
