package syntax

// joins reads tables from left to right. As in Flink, a comma binds as tightly as JOIN does.
func (p *parser) joins(commas bool) Table {
	defer p.endChain(p.beginChain())
	left := p.table()
	for {
		join := &Join{Pos: p.At(), Kind: "INNER", Left: left}
		p.refuse("CROSS APPLY is not supported: write CROSS JOIN UNNEST(…)", "CROSS", "APPLY")
		p.refuse("OUTER APPLY is not supported: write LEFT JOIN UNNEST(…) ON TRUE", "OUTER", "APPLY")
		p.refuse("LATERAL VIEW is not supported: write CROSS JOIN UNNEST(…)", "LATERAL", "VIEW")
		switch {
		case commas && p.accept(","):
			join.Right = p.table()
		case p.accept("CROSS"):
			p.expect("JOIN")
			join.Right = p.table()
		case p.joinKind(join):
			join.Right = p.table()
			p.joinCondition(join)
		default:
			return left
		}
		left = join
		p.link(join)
	}
}

// joinKind reads up to the word JOIN, if a join begins here.
func (p *parser) joinKind(join *Join) (found bool) {
	join.Natural = p.accept("NATURAL")
	switch kind := p.acceptOne("INNER", "LEFT", "RIGHT", "FULL"); {
	case kind == "" && !join.Natural:
		return p.accept("JOIN")
	case kind != "" && kind != "INNER":
		join.Kind = kind
		p.accept("OUTER")
	}
	if word := p.peek(0).key; word == "SEMI" || word == "ANTI" {
		p.fail(p, "%s JOIN is not supported: write WHERE EXISTS (…) or WHERE NOT EXISTS (…)", word)
	}
	p.expect("JOIN")
	return true
}

func (p *parser) joinCondition(join *Join) {
	switch {
	case join.Natural:
	case p.accept("ON"):
		join.On = p.expr()
	case p.accept("USING"):
		join.Using = p.names()
	default:
		p.expected("the join's ON or USING (only a CROSS JOIN has neither)")
	}
}

func (p *parser) table() Table {
	at := p.At()
	p.refuse("LATERAL TABLE(…) is not supported: return an array and UNNEST it, or join a versioned table FOR SYSTEM_TIME AS OF a time", "LATERAL", "TABLE")
	switch {
	case p.peek(0).opensQuery:
		return &Derived{Pos: at, Query: p.subquery(), Alias: p.tableAlias()}
	case p.sees("LATERAL", "("):
		p.take()
		return &Derived{Pos: at, Query: p.subquery(), Alias: p.tableAlias(), Lateral: true}
	case p.sees("("):
		return p.nestedJoins()
	case p.accept("LATERAL", "UNNEST"), p.peek(1).key == "(" && p.accept("UNNEST"):
		return p.unnest(at)
	case p.accept("TABLE", "("):
		windowing := p.windowing()
		p.expect(")")
		windowing.Alias = p.tableAlias()
		return windowing
	case p.peek(0).isName() && p.peek(1).key == "(":
		windowing := p.windowing()
		windowing.Alias = p.tableAlias()
		return windowing
	case !p.peek(0).isName():
		p.expectedName("a table")
	}
	return p.named()
}

func (p *parser) nestedJoins() Table {
	p.open("(")
	joins := p.joins(false)
	p.close(")")
	if alias := p.aliasName(); alias.Name != "" {
		p.fail(alias, "a join in parentheses cannot have an alias: make it a subquery, with SELECT")
	}
	return joins
}

func (p *parser) named() *Named {
	named := &Named{Ident: p.objectName()}
	if p.accept("FOR") {
		p.expect("SYSTEM_TIME", "AS", "OF")
		named.AsOf = p.expr()
	}
	named.Alias = p.tableAlias()
	return named
}

func (p *parser) tableAlias() Alias {
	alias := Alias{Name: p.aliasName()}
	if alias.Name.Name != "" && p.sees("(") {
		alias.Columns = p.names()
	}
	p.refuse("FOR SYSTEM_TIME AS OF must come straight after the name of a table or a view, before its alias", "FOR", "SYSTEM_TIME")
	return alias
}

func (p *parser) unnest(at Pos) *Unnest {
	p.open("(")
	unnest := &Unnest{Pos: at, Expr: p.expr()}
	p.refuse("UNNEST of several collections is not supported: write one UNNEST for each", ",")
	p.close(")")
	if p.accept("WITH") {
		p.expect("ORDINALITY")
		unnest.Ordinality = true
	}
	unnest.Alias = p.tableAlias()
	return unnest
}
