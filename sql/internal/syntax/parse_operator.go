package syntax

// A precedence says how tightly an operator binds. They are in Calcite's order.
type precedence int

const (
	loosest precedence = iota
	disjunctions
	conjunctions
	negations
	tests // IS NULL and the like
	comparisons
	predicates
	sums
	products
	signs
)

var precedences = map[string]precedence{
	"OR": disjunctions, "AND": conjunctions, "IS": tests,
	"=": comparisons, "<>": comparisons, "!=": comparisons, "<": comparisons, "<=": comparisons, ">": comparisons, ">=": comparisons,
	"OVERLAPS": comparisons, "BETWEEN": predicates, "IN": predicates, "LIKE": predicates, "SIMILAR": predicates,
	"+": sums, "-": sums, "*": products, "/": products, "%": products, "||": products,
}

func call(at Pos, name string, args ...Expr) *Call { return &Call{Pos: at, Name: name, Args: args} }

func negatedIf(not bool, e Expr) Expr {
	if not {
		return call(e.At(), "NOT", e)
	}
	return e
}

func (p *parser) expr() Expr { return p.exprAbove(loosest) }

// exprAbove reads an expression whose operators all bind more tightly than a precedence.
func (p *parser) exprAbove(floor precedence) Expr {
	defer p.endChain(p.beginChain())
	left := p.prefixed()
	for {
		level := p.nextPrecedence()
		switch {
		case level <= floor:
			return left
		case level <= conjunctions:
			left = p.connectives(left, level)
		default:
			left = p.operation(left, level)
			p.link(left)
		}
	}
}

// nextPrecedence returns that of the operator which comes next, or loosest if none does.
func (p *parser) nextPrecedence() precedence {
	switch first, second := p.peek(0).key, p.peek(1).key; {
	case first == "NOT":
		return predicates
	case first == "IS" && (second == "DISTINCT" || second == "NOT" && p.peek(2).key == "DISTINCT"):
		return comparisons
	case first == "SIMILAR" && second != "TO", first == "OVERLAPS" && second != "(" && second != "ROW": // aliases
		return loosest
	case precedences[first] == loosest:
		p.tried = append(p.tried, operatorWords...)
	}
	return precedences[p.peek(0).key]
}

func (p *parser) prefixed() Expr {
	first, operands := p.peek(0), signs
	switch first.key {
	case "NOT":
		operands = negations
	case "-", "+":
		if first.key == "-" && p.peek(1).kind == numberToken {
			p.take()
			return &Literal{first.Pos, NumberLiteral, "-" + p.number()}
		}
	default:
		return p.postfixed()
	}
	p.open(first.key)
	operand := p.exprAbove(operands)
	p.depth--
	return call(first.Pos, first.key, operand)
}

// connectives reads a whole run of AND, or of OR.
func (p *parser) connectives(first Expr, level precedence) Expr {
	run := call(p.At(), p.peek(0).key, first)
	for p.accept(run.Name) {
		run.Args = append(run.Args, p.exprAbove(level))
	}
	return run
}

func (p *parser) operation(left Expr, level precedence) Expr {
	at := p.At()
	if level == predicates {
		not := p.accept("NOT")
		return negatedIf(not, p.predicate(at, left))
	}
	operator := p.take().key
	switch operator {
	case "IS":
		not := p.accept("NOT")
		return negatedIf(not, p.test(at, left))
	case "OVERLAPS":
		return call(at, operator, append(p.period(left), p.period(p.exprAbove(level))...)...)
	case "!=":
		operator = "<>"
	}
	if level == comparisons && (p.sees("ALL", "(") || p.sees("ANY", "(") || p.sees("SOME", "(")) {
		return p.quantified(at, left, operator)
	}
	return call(at, operator, left, p.exprAbove(level))
}

func (p *parser) test(at Pos, left Expr) Expr {
	switch word := p.expectOne("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT", "JSON"); word {
	case "UNKNOWN":
		return call(at, "IS NULL", left)
	case "DISTINCT":
		p.expect("FROM")
		return call(at, "IS DISTINCT FROM", left, p.exprAbove(comparisons))
	case "JSON":
		return call(at, "IS JSON", left, p.symbolOr("VALUE", "OBJECT", "ARRAY", "SCALAR"))
	default:
		return call(at, "IS "+word, left)
	}
}

// symbolOr reads one of some keywords. If none is there, it returns the first.
func (p *parser) symbolOr(keys ...string) *Symbol {
	symbol := &Symbol{p.At(), p.acceptOne(keys...)}
	if symbol.Text == "" {
		symbol.Text = keys[0]
	}
	return symbol
}

func (p *parser) predicate(at Pos, left Expr) Expr {
	p.refuse("NOT NULL is no test: write IS NOT NULL", "NULL")
	name := p.expectOne("IN", "BETWEEN", "LIKE", "SIMILAR")
	switch name {
	case "IN":
		return p.in(at, left)
	case "BETWEEN":
		if p.peek(1).startsOperand() && p.acceptOne("SYMMETRIC", "ASYMMETRIC") == "SYMMETRIC" {
			name += " SYMMETRIC"
		}
		low := p.exprAbove(predicates)
		p.expect("AND")
		return call(at, name, left, low, p.exprAbove(predicates))
	case "SIMILAR":
		p.expect("TO")
		name += " TO"
	}
	match := call(at, name, left, p.exprAbove(predicates))
	if p.accept("ESCAPE") {
		match.Args = append(match.Args, p.exprAbove(predicates))
	}
	return match
}

func (p *parser) in(at Pos, left Expr) Expr {
	if p.peek(0).opensQuery {
		return &Subquery{Pos: at, Operand: left, Query: p.subquery()}
	}
	return call(at, "IN", append([]Expr{left}, parenthesized(p, p.expr)...)...)
}

func (p *parser) quantified(at Pos, left Expr, operator string) Expr {
	quantifier := p.take().key
	all := quantifier == "ALL"
	if all {
		operator = opposites[operator]
	}
	if operator == "=" {
		return negatedIf(all, p.in(at, left))
	}
	if !p.peek(0).opensQuery {
		p.fail(at, "%s takes a subquery here: for a list, compare with its LEAST or GREATEST", quantifier)
	}
	return negatedIf(all, &Subquery{Pos: at, Operand: left, Comparison: operator, Query: p.subquery()})
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// period returns the two ends of one side of OVERLAPS.
func (p *parser) period(e Expr) []Expr {
	row, ok := e.(*Call)
	if !ok || row.Name != "ROW" || len(row.Args) != 2 {
		p.fail(e, "each side of OVERLAPS must be a pair, such as (start, end)")
		return nil
	}
	return row.Args
}
