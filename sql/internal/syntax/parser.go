package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits. Later passes recurse over the trees, and rely on them. The lists of AND, OR and IN
// are flat, and may be of any length.
const (
	// MaxText is the most bytes that a text may have.
	MaxText = 1 << 20
	// MaxDepth is how deep parentheses, brackets, CASE, NOT, signs and types may nest.
	MaxDepth = 200
	// MaxChain is how many operators such as +, JOIN or UNION may be in a row. Where chains lie
	// within one another, no operand may be under more than MaxChain+MaxDepth in all.
	MaxChain = 1000
)

// Parse returns the statements of a text, or an *Error for its first mistake.
func Parse(text string) ([]Statement, error) {
	if len(text) > MaxText {
		return nil, Errorf(Pos(0), "the text has %d bytes, and the limit is %d", len(text), MaxText)
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return nil, Errorf(Pos(i), "the text is not valid UTF-8: save it in that encoding")
		}
	}
	p := parser{text: text, tokens: lex(text), tables: map[string]*CreateTable{}}
	markQueries(p.tokens)
	statements := p.script()
	if p.err != nil {
		return nil, p.err
	}
	return statements, nil
}

// A parser descends recursively, looks a few tokens ahead, and never goes back.
//
// It keeps only its first error, and from then on sees the end of the text. So every loop ends
// and every rule returns, with no test for failure, and the trees that they make are dropped.
type parser struct {
	text   string
	tokens []token
	next   int
	err    error

	// tried has the keywords that could have been the next token, and alias is the last token
	// that was taken for an alias with no AS. Both are for suggestions.
	tried []string
	alias int

	depth int
	chain chain
	// repeated counts the tokens that the trees hold more often than the text does.
	repeated int
	// tables has those that LIKE may name.
	tables map[string]*CreateTable
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.next+ahead, len(p.tokens)-1)] }

// At returns the position of the next token.
func (p *parser) At() Pos { return p.peek(0).Pos }

func (p *parser) take() token {
	t := p.peek(0)
	p.next, p.tried = min(p.next+1, len(p.tokens)-1), p.tried[:0]
	return t
}

// sees reports whether these keywords or symbols come next.
func (p *parser) sees(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			if i == 0 && p.peek(0).kind == wordToken {
				p.tried = append(p.tried, key)
			}
			return false
		}
	}
	return true
}

// accept takes all of the keys, or none.
func (p *parser) accept(keys ...string) bool {
	if !p.sees(keys...) {
		return false
	}
	p.expect(keys...)
	return true
}

// acceptOne takes any one of the keys and returns it, or else "".
func (p *parser) acceptOne(keys ...string) string {
	for _, key := range keys {
		if p.accept(key) {
			return key
		}
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.sees(key) {
			p.expected(spell(key))
		}
		p.take()
	}
}

func (p *parser) expectOne(keys ...string) string {
	key := p.acceptOne(keys...)
	if key == "" {
		last := len(keys) - 1
		p.expected(strings.Join(keys[:last], ", ") + " or " + keys[last])
	}
	return key
}

func (p *parser) fail(at Node, format string, args ...any) {
	if p.err == nil {
		p.err = Errorf(at, format, args...)
	}
	p.next = len(p.tokens) - 1
}

// refuse fails if the keys come next.
func (p *parser) refuse(message string, keys ...string) {
	if p.peek(0).key == keys[0] && p.sees(keys...) {
		p.fail(p, "%s", message)
	}
}

func (t token) isName() bool {
	return t.kind == quotedToken || t.kind == wordToken && !reserved[t.key]
}

func (t token) isWord() bool { return t.kind == quotedToken || t.kind == wordToken }

func (t token) ident() Ident { return Ident{t.Pos, t.text} }

func (p *parser) name() Ident {
	if !p.peek(0).isName() {
		p.expectedName("a name")
	}
	return p.take().ident()
}

// fieldName reads a name where no keyword can be, so that a reserved word will do.
func (p *parser) fieldName() Ident {
	if !p.peek(0).isWord() {
		p.expected("a name")
	}
	return p.take().ident()
}

// objectName reads that of a table, a view or a function.
func (p *parser) objectName() Ident {
	name := p.name()
	if p.sees(".") {
		p.fail(name, "names qualified by a catalog or a database are not supported: write only the last part")
	}
	return name
}

func (p *parser) names() []Ident { return parenthesized(p, p.name) }

func (p *parser) aliasName() Ident {
	switch t := p.peek(0); {
	case p.accept("AS"):
		return p.name()
	case t.isName() && !needsAs[t.key]:
		p.alias = p.next
		return p.name()
	}
	return Ident{}
}

func (p *parser) stringLiteral(what string) string {
	if p.peek(0).kind != stringToken {
		p.expected(what + " in single quotes")
	}
	return p.take().text
}

// list reads one item or more, with commas between.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, item func() T) []T {
	p.open("(")
	items := list(p, item)
	if !p.sees(")") {
		p.expected(`"," or ")"`)
	}
	p.close(")")
	return items
}

// open takes a token that begins a deeper level.
func (p *parser) open(key string) {
	p.depth++
	if p.depth > MaxDepth {
		p.fail(p, "this is nested more than %d deep", MaxDepth)
	}
	p.expect(key)
}

func (p *parser) close(key string) {
	p.depth--
	p.expect(key)
}

// A chain is a run of operators that associate to the left. A loop reads it, but its tree is as
// deep as it is long.
type chain struct {
	links int
	// height is the most links above any operand, with those of the chains within this one.
	height int
}

func (p *parser) beginChain() (outer chain) {
	outer, p.chain = p.chain, chain{}
	return outer
}

func (p *parser) endChain(outer chain) {
	p.chain = chain{outer.links, max(outer.height, p.chain.height)}
}

// link counts an operator whose operands have been read.
func (p *parser) link(at Node) {
	p.chain.links++
	p.chain.height++
	if p.chain.links > MaxChain || p.chain.height > MaxChain+MaxDepth {
		p.fail(at, "more than %d operators are chained here: put some of them in a view", MaxChain)
	}
}

// spell returns a keyword or a symbol as a message has it.
func spell(key string) string {
	if wordLength(key) > 0 {
		return key
	}
	return fmt.Sprintf("%q", key)
}
