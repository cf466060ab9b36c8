package syntax

import (
	"cmp"
	"strings"
)

func (p *parser) jsonArguments(c *Call) {
	if strings.HasSuffix(c.Name, "AGG") {
		c.Distinct = p.acceptOne("DISTINCT", "ALL") == "DISTINCT"
	}
	for more := !p.sees(")") && !p.sees("NULL", "ON") && !p.sees("ABSENT", "ON"); more; more = p.accept(",") {
		if strings.HasPrefix(c.Name, "JSON_OBJECT") {
			c.Args = append(c.Args, p.jsonKey())
		}
		c.Args = append(c.Args, p.expr())
	}
	for clause := p.jsonClause(); clause != nil; clause = p.jsonClause() {
		c.Args = append(c.Args, clause...)
	}
	p.refuse("FORMAT JSON is not supported: write JSON(text)", "FORMAT", "JSON")
}

// jsonKey reads KEY a VALUE, a VALUE or a:, where columns may be called key and value.
func (p *parser) jsonKey() Expr {
	keyword := p.peek(1).startsOperand()
	if p.peek(1).key == "VALUE" {
		keyword = p.peek(2).key == "VALUE" && p.peek(3).startsOperand() && p.peek(4).key != "ON"
	}
	if keyword {
		p.accept("KEY")
	}
	key := p.expr()
	if !p.accept(":") {
		p.expect("VALUE")
	}
	return key
}

// jsonClause returns the arguments that stand for the next clause, or nil if there is none.
func (p *parser) jsonClause() []Expr {
	at := p.At()
	symbol := func(words ...string) Expr { return &Symbol{at, strings.Join(words, " ")} }
	event := func(events ...string) string {
		p.expect("ON")
		return "ON " + p.expectOne(events...)
	}
	wrapper := func() string {
		p.accept("ARRAY")
		p.expect("WRAPPER")
		return "WRAPPER"
	}
	switch word := p.acceptOne("RETURNING", "DEFAULT", "WITH", "WITHOUT", "EMPTY", "NULL", "ABSENT", "ERROR", "TRUE", "FALSE", "UNKNOWN"); word {
	case "":
		return nil
	case "RETURNING":
		return []Expr{symbol(word), &Cast{Pos: at, Expr: null(at), Type: p.typeName()}}
	case "DEFAULT":
		value := p.expr()
		return []Expr{symbol(word, event("EMPTY", "ERROR")), value}
	case "WITH":
		return []Expr{symbol(word, cmp.Or(p.acceptOne("CONDITIONAL", "UNCONDITIONAL"), "UNCONDITIONAL"), wrapper())}
	case "WITHOUT":
		return []Expr{symbol(word, wrapper())}
	case "EMPTY":
		return []Expr{symbol(word, p.expectOne("ARRAY", "OBJECT"), event("EMPTY", "ERROR"))}
	default:
		return []Expr{symbol(word, event("EMPTY", "ERROR", "NULL"))}
	}
}
