package syntax

// postfixed reads an operand, with its fields and subscripts.
func (p *parser) postfixed() Expr {
	defer p.endChain(p.beginChain())
	e := p.operand()
	for {
		switch at := p.At(); {
		case p.sees("["):
			p.open("[")
			e = call(at, "[]", e, p.expr())
			p.close("]")
		case p.accept("."):
			e = p.field(e)
		default:
			return e
		}
		p.link(e)
	}
}

func (p *parser) field(of Expr) Expr {
	p.refuse(".* can only follow a name, as a whole item of a SELECT", "*")
	field := p.fieldName()
	if p.sees("(") {
		p.fail(field, "functions qualified by a catalog or a database are not supported: write only the last part")
	}
	if name, ok := of.(*Name); ok {
		name.Parts = append(name.Parts, field)
		return name
	}
	return &Field{of, field}
}

var (
	typedLiterals = map[string]LiteralKind{"DATE": DateLiteral, "TIME": TimeLiteral, "TIMESTAMP": TimestampLiteral}
	operandKeys   = setOf("( - + NULL TRUE FALSE UNKNOWN CASE ARRAY " + niladicWords)
)

// startsOperand tells whether the word before this token is a keyword, or else a column.
func (t token) startsOperand() bool {
	return t.isName() || operandKeys[t.key] || t.kind == numberToken || t.kind == stringToken || t.kind == bytesToken
}

// operand never returns nil, even after a failure.
func (p *parser) operand() Expr {
	first, second := p.peek(0), p.peek(1)
	at := first.Pos
	literal, typed := typedLiterals[first.key]
	switch {
	case first.kind == numberToken:
		return &Literal{at, NumberLiteral, p.number()}
	case first.kind == stringToken:
		return &Literal{at, StringLiteral, p.take().text}
	case first.kind == bytesToken:
		return &Literal{at, BytesLiteral, p.take().text}
	case p.accept("NULL"):
		return null(at)
	case p.sees("TRUE"), p.sees("FALSE"), p.sees("UNKNOWN"):
		return &Literal{at, BooleanLiteral, p.take().key}
	case typed && second.kind == stringToken:
		p.take()
		return &Literal{at, literal, p.take().text}
	case p.seesInterval():
		return p.interval()
	case first.opensQuery:
		return &Subquery{Pos: at, Query: p.subquery()}
	case p.sees("("):
		items := parenthesized(p, p.expr)
		if len(items) == 1 {
			return items[0]
		}
		return call(at, "ROW", items...)
	case p.sees("CASE"):
		return p.cases()
	case p.sees("ARRAY", "["), p.sees("MAP", "["):
		return p.collection()
	case p.sees("ARRAY", "("):
		p.fail(at, "ARRAY(…) is not supported: write ARRAY[a, b], or gather rows with ARRAY_AGG")
	case second.key == "(" && p.accept("EXISTS"):
		return &Subquery{Pos: at, Exists: true, Query: p.subquery()}
	case p.sees("CAST", "("), p.sees("TRY_CAST", "("):
		return p.cast()
	case second.key == "(" && (first.isName() || niladic[first.key]):
		return p.function()
	case niladic[first.key]:
		return call(at, p.take().key)
	case first.isName() && second.kind == stringToken && suggestKeyword(first, literalWords) != "":
		p.tried = append(p.tried, literalWords...)
		p.expected("a keyword")
	case first.isName():
		return &Name{at, []Ident{p.name()}}
	}
	p.expectedName("an expression")
	return null(at)
}

var literalWords = []string{"INTERVAL", "TIMESTAMP", "DATE", "TIME"}

func null(at Pos) *Literal { return &Literal{Pos: at, Kind: NullLiteral} }

// number refuses 10s and 0x1F, which would else be numbers with aliases.
func (p *parser) number() string {
	number := p.take()
	if next := p.peek(0); next.kind == wordToken && next.Pos == number.end && !reserved[next.key] {
		p.fail(number, "%.40q is not a number: if it is a name, put it in backquotes", p.text[number.Pos:next.end])
	}
	return number.text
}

func (p *parser) collection() *Call {
	c := call(p.At(), p.peek(0).key)
	p.take()
	p.open("[")
	if !p.sees("]") {
		c.Args = list(p, p.expr)
	}
	p.close("]")
	if c.Name == "MAP" && len(c.Args)%2 != 0 {
		p.fail(c, "MAP[…] takes a value after each key; a column called map needs backquotes here")
	}
	return c
}

func (p *parser) cast() *Cast {
	keyword := p.take()
	p.open("(")
	cast := &Cast{Pos: keyword.Pos, Expr: p.expr(), Try: keyword.key == "TRY_CAST"}
	p.expect("AS")
	cast.Type = p.typeName()
	p.close(")")
	return cast
}

func (p *parser) cases() *Call {
	c := call(p.At(), "CASE")
	p.open("CASE")
	misspelt := suggestKeyword(p.peek(0), []string{"WHEN"}) != "" && p.peek(1).isName() && precedences[p.peek(1).key] == loosest
	if !p.sees("WHEN") && !misspelt {
		c.Name, c.Args = "CASE OF", []Expr{p.expr()}
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		p.branch(c)
	}
	var otherwise Expr = null(p.At())
	if p.accept("ELSE") {
		otherwise = p.expr()
	}
	c.Args = append(c.Args, otherwise)
	p.close("END")
	return c
}

// branch reads what follows WHEN. With several values it repeats its result, so nested ones would
// make a tree that is exponentially larger than its text, if the copies were not counted.
func (p *parser) branch(c *Call) {
	values := []Expr{p.expr()}
	for c.Name == "CASE OF" && p.accept(",") {
		values = append(values, p.expr())
	}
	p.expect("THEN")
	before := p.next + p.repeated
	result := p.expr()
	size := p.next + p.repeated - before
	for _, value := range values {
		c.Args = append(c.Args, value, result)
	}
	if p.err == nil {
		p.repeated += (len(values) - 1) * size
	}
	if p.repeated > MaxText {
		p.fail(c, "this CASE is too large once its results are repeated for each value: write CASE WHEN x IN (…)")
	}
}
