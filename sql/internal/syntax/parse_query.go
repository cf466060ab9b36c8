package syntax

func (p *parser) seesQuery() bool {
	return p.sees("SELECT") || p.sees("WITH") || p.sees("VALUES") || p.sees("TABLE") || p.sees("(")
}

func (p *parser) query() *Query {
	query := &Query{Pos: p.At()}
	if p.accept("WITH") {
		if p.peek(1).isName() {
			p.refuse("WITH RECURSIVE is not supported: a query cannot read its own result", "RECURSIVE")
		}
		query.With = list(p, p.namedQuery)
	}
	query.Body = p.setOperations(p.intersections, "UNION", "EXCEPT")
	query.OrderBy = p.orderBy()
	p.limits(query)
	return query
}

func (p *parser) subquery() *Query {
	p.open("(")
	query := p.query()
	p.close(")")
	return query
}

func (p *parser) namedQuery() NamedQuery {
	named := NamedQuery{Name: p.name()}
	if p.sees("(") && !p.peek(0).opensQuery {
		named.Columns = p.names()
	}
	p.expect("AS")
	named.Query = p.subquery()
	return named
}

func (p *parser) intersections() Body { return p.setOperations(p.body, "INTERSECT") }

func (p *parser) setOperations(operand func() Body, operators ...string) Body {
	defer p.endChain(p.beginChain())
	left := operand()
	for {
		at := p.At()
		operator := p.acceptOne(operators...)
		if operator == "" {
			return left
		}
		all := p.acceptOne("ALL", "DISTINCT") == "ALL"
		left = &SetOperation{at, operator, all, left, operand()}
		p.link(at)
	}
}

func (p *parser) body() Body {
	switch at := p.At(); {
	case p.accept("SELECT"):
		return p.selection(at)
	case p.accept("VALUES"):
		return &Values{at, list(p, p.valuesRow)}
	case p.accept("TABLE"):
		return &Select{Pos: at, Items: []Item{{Expr: &Star{Pos: at}}}, From: &Named{Ident: p.objectName()}}
	case p.sees("("):
		return p.subquery()
	}
	p.expected("SELECT or VALUES")
	return nil
}

func (p *parser) valuesRow() []Expr {
	if p.sees("ROW", "(") {
		p.take()
	}
	if p.sees("(") && !p.peek(0).opensQuery {
		return parenthesized(p, p.expr)
	}
	return []Expr{p.expr()}
}

func (p *parser) selection(at Pos) *Select {
	s := &Select{Pos: at, Distinct: p.acceptOne("DISTINCT", "ALL") == "DISTINCT"}
	p.refuse("DISTINCT ON is not supported: keep the rows whose ROW_NUMBER() OVER (PARTITION BY … ORDER BY …) is 1", "ON", "(")
	s.Items = list(p, p.item)
	if p.accept("FROM") {
		s.From = p.joins(true)
	}
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	if p.accept("GROUP") {
		p.expect("BY")
		p.refuse("GROUP BY ALL is not supported: list the columns", "ALL")
		s.GroupBy = list(p, p.grouping)
	}
	if p.accept("HAVING") {
		s.Having = p.expr()
	}
	if p.accept("WINDOW") {
		s.Windows = list(p, p.namedWindow)
	}
	if p.accept("QUALIFY") {
		s.Qualify = p.expr()
	}
	return s
}

func (p *parser) item() Item {
	if p.seesStar() {
		return Item{Expr: p.star()}
	}
	return Item{p.expr(), p.aliasName()}
}

func (p *parser) seesStar() bool {
	ahead := 0
	for p.peek(ahead).isWord() && p.peek(ahead+1).key == "." {
		ahead += 2
	}
	return p.peek(ahead).key == "*"
}

// star follows seesStar.
func (p *parser) star() *Star {
	star := &Star{Pos: p.At()}
	defer p.endChain(p.beginChain())
	for p.peek(0).isWord() {
		star.Qualifier = append(star.Qualifier, p.take().ident())
		p.link(p.take())
	}
	p.take()
	return star
}

func (p *parser) grouping() Expr {
	switch at := p.At(); {
	case p.accept("(", ")"):
		return call(at, "ROW")
	case p.accept("GROUPING", "SETS"):
		return call(at, "GROUPING SETS", parenthesized(p, p.grouping)...)
	}
	return p.expr()
}

func (p *parser) orderBy() []Ordering {
	if !p.accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return list(p, func() Ordering {
		o := Ordering{Expr: p.expr(), Descending: p.acceptOne("ASC", "DESC") == "DESC"}
		if p.accept("NULLS") {
			o.NullsFirst = p.expectOne("FIRST", "LAST") == "FIRST"
			o.NullsLast = !o.NullsFirst
		}
		return o
	})
}

func (p *parser) limits(query *Query) {
	limited := p.limit(query)
	if p.accept("OFFSET") {
		query.Offset = p.expr()
		p.acceptOne("ROWS", "ROW")
	}
	if limited || p.limit(query) || !p.accept("FETCH") {
		return
	}
	p.expectOne("FIRST", "NEXT")
	query.Limit = &Literal{p.At(), NumberLiteral, "1"}
	if !p.sees("ROWS") && !p.sees("ROW") {
		query.Limit = p.expr()
	}
	p.expectOne("ROWS", "ROW")
	p.refuse("WITH TIES is not supported: filter on RANK() OVER (ORDER BY …)", "WITH", "TIES")
	p.expect("ONLY")
}

func (p *parser) limit(query *Query) (found bool) {
	if !p.accept("LIMIT") {
		return false
	}
	if !p.accept("ALL") {
		query.Limit = p.expr()
	}
	p.refuse("LIMIT start, count is not supported: write LIMIT count OFFSET start", ",")
	return true
}
