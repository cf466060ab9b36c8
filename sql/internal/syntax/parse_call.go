package syntax

import "strings"

func (p *parser) function() *Call {
	name := p.take()
	c := call(name.Pos, strings.ToUpper(name.text))
	// Operators are Calls too, and later passes rely on the shapes that they have.
	if wordLength(c.Name) < len(c.Name) || reserved[c.Name] && !niladic[c.Name] || c.Name == "OVERLAPS" {
		p.fail(name, "%s cannot be the name of a function", p.describe(name))
	}
	if p.peek(0).opensQuery && p.peek(1).key != "(" {
		p.fail(p.peek(1), "a query that is an argument must be in parentheses of its own")
	}
	p.open("(")
	p.arguments(c)
	p.nullTreatment(c)
	p.refuse("ORDER BY within a call is not supported: remove it", "ORDER", "BY")
	if !p.sees(")") {
		p.expected(`"," or ")"`)
	}
	p.close(")")

	p.nullTreatment(c)
	p.refuse("WITHIN GROUP is not supported: remove it", "WITHIN", "GROUP")
	if p.sees("FILTER", "(") {
		p.take()
		p.open("(")
		p.expect("WHERE")
		c.Filter = p.expr()
		p.close(")")
	}
	if p.accept("OVER") {
		c.Over = p.over()
	}
	return c
}

func (p *parser) nullTreatment(c *Call) {
	if !c.IgnoreNulls && !c.RespectNulls {
		c.IgnoreNulls = p.accept("IGNORE", "NULLS")
		c.RespectNulls = !c.IgnoreNulls && p.accept("RESPECT", "NULLS")
	}
}

func (p *parser) arguments(c *Call) {
	add := func(args ...Expr) { c.Args = append(c.Args, args...) }
	addAfter := func(keyword string) {
		if p.accept(keyword) {
			add(p.expr())
		}
	}
	switch c.Name {
	case "EXTRACT":
		add(p.timeUnit())
		p.expect("FROM")
		add(p.expr())
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		add(p.timeUnit())
	case "FLOOR", "CEIL", "CEILING":
		add(p.expr())
		if p.accept("TO") {
			add(p.timeUnit())
		}
	case "TRIM":
		add(p.trim()...)
		return
	case "SUBSTRING":
		add(p.expr())
		if p.accept("FROM") {
			add(p.expr())
			addAfter("FOR")
		}
	case "POSITION":
		add(p.exprAbove(predicates))
		p.expect("IN")
		add(p.expr())
		addAfter("FROM")
	case "OVERLAY":
		add(p.expr())
		p.expect("PLACING")
		add(p.expr())
		p.expect("FROM")
		add(p.expr())
		addAfter("FOR")
	case "JSON_OBJECT", "JSON_OBJECTAGG", "JSON_ARRAY", "JSON_ARRAYAGG", "JSON_VALUE", "JSON_QUERY", "JSON_EXISTS":
		p.jsonArguments(c)
		return
	default:
		if p.sees(")") {
			return
		}
		c.Distinct = p.acceptOne("DISTINCT", "ALL") == "DISTINCT"
		add(p.argument())
	}
	for p.accept(",") {
		add(p.argument())
	}
}

func (p *parser) argument() Expr {
	if p.seesStar() {
		return p.star()
	}
	return p.expr()
}

// trim returns the side, the characters and the text.
func (p *parser) trim() []Expr {
	side := &Symbol{p.At(), "BOTH"}
	if p.peek(1).key == "FROM" || p.peek(1).startsOperand() {
		side = p.symbolOr("BOTH", "LEADING", "TRAILING")
	}
	space := &Literal{p.At(), StringLiteral, " "}
	if p.accept("FROM") {
		return []Expr{side, space, p.expr()}
	}
	first := p.expr()
	p.refuse("TRIM takes no commas: write TRIM(characters FROM text)", ",")
	if p.accept("FROM") {
		return []Expr{side, first, p.expr()}
	}
	return []Expr{side, space, first}
}
