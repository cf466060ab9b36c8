package syntax

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("AS")
	return NamedWindow{name, p.window()}
}

func (p *parser) over() *Window {
	if p.sees("(") {
		return p.window()
	}
	name := p.name()
	return &Window{Pos: name.Pos, Base: name}
}

var frameUnits = setOf("ROWS RANGE GROUPS")

func (p *parser) window() *Window {
	w := &Window{Pos: p.At()}
	p.open("(")
	// What comes before BY is a keyword, even if it is misspelt.
	if first := p.peek(0); first.isName() && !frameUnits[first.key] && first.key != "PARTITION" && p.peek(1).key != "BY" {
		w.Base = p.name()
	}
	if p.accept("PARTITION") {
		p.expect("BY")
		w.PartitionBy = list(p, p.expr)
	}
	w.OrderBy = p.orderBy()
	p.refuse("a frame of GROUPS is not supported: write ROWS or RANGE", "GROUPS")
	w.Frame = p.acceptOne("ROWS", "RANGE")
	if w.Frame != "" {
		w.Preceding = p.frame()
	}
	p.close(")")
	return w
}

// frame returns how far back one starts.
func (p *parser) frame() Expr {
	const mustEnd = "a frame that ends %s the current row is not supported: end it at CURRENT ROW"
	between := p.accept("BETWEEN")
	at := p.At()
	start, side := p.bound()
	if side == "FOLLOWING" {
		p.fail(at, mustEnd, side)
	}
	if between {
		p.expect("AND")
		at = p.At()
		end, side := p.bound()
		if rows, ok := end.(*Literal); !ok || rows.Kind != NumberLiteral || rows.Text != "0" {
			p.fail(at, mustEnd, side)
		}
	}
	if !p.accept("EXCLUDE", "NO", "OTHERS") {
		p.refuse("EXCLUDE is not supported: a frame has all of its rows", "EXCLUDE")
	}
	return start
}

// bound returns a distance from the current row, which is nil if it is unbounded.
func (p *parser) bound() (distance Expr, side string) {
	switch at := p.At(); {
	case p.sees("CURRENT"), p.peek(1).key == "ROW":
		p.expect("CURRENT", "ROW")
		return &Literal{at, NumberLiteral, "0"}, ""
	case p.peek(0).isName() && (p.peek(1).key == "PRECEDING" || p.peek(1).key == "FOLLOWING"), p.sees("UNBOUNDED"):
		p.expect("UNBOUNDED") // a distance is never a column
	default:
		distance = p.exprAbove(predicates)
	}
	return distance, p.expectOne("PRECEDING", "FOLLOWING")
}
