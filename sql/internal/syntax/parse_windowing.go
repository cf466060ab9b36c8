package syntax

import (
	"slices"
	"strings"
)

// windowParameters has those of each function, in order. Only OFFSET may be left out.
var windowParameters = map[string][]string{
	"TUMBLE":   {"DATA", "TIMECOL", "SIZE", "OFFSET"},
	"HOP":      {"DATA", "TIMECOL", "SLIDE", "SIZE", "OFFSET"},
	"CUMULATE": {"DATA", "TIMECOL", "STEP", "SIZE", "OFFSET"},
	"SESSION":  {"DATA", "TIMECOL", "GAP"},
}

func (p *parser) windowing() *Windowing {
	function := p.peek(0)
	w := &Windowing{Pos: p.name().Pos, Function: strings.ToUpper(function.text)}
	parameters := windowParameters[w.Function]
	if parameters == nil {
		p.fail(w, "the table function %s is not supported, only TUMBLE, HOP, CUMULATE, SESSION and UNNEST%s",
			p.describe(function), suggestKeyword(function, []string{"TUMBLE", "HOP", "CUMULATE", "SESSION", "UNNEST"}))
		return w
	}
	intervals := map[string]Expr{}
	var given []string
	p.open("(")
	for more := true; more; more = p.accept(",") {
		parameter := p.windowParameter(w.Function, given)
		given = append(given, parameter)
		switch parameter {
		case "DATA":
			p.windowInput(w)
		case "TIMECOL":
			p.expect("DESCRIPTOR", "(")
			w.Time = p.name()
			p.expect(")")
		default:
			intervals[parameter] = p.expr()
		}
	}
	p.close(")")
	for _, parameter := range parameters {
		switch {
		case intervals[parameter] != nil:
			w.Intervals = append(w.Intervals, intervals[parameter])
		case parameter != "OFFSET" && !slices.Contains(given, parameter):
			p.fail(w, "%s lacks its %s: it takes %s", w.Function, parameter, strings.Join(parameters, ", "))
		}
	}
	return w
}

// windowParameter returns the one that the next argument is for, by its name or by its place.
func (p *parser) windowParameter(function string, given []string) string {
	parameters := windowParameters[function]
	all := strings.Join(parameters, ", ")
	if p.peek(1).key != "=>" {
		switch {
		case len(given) >= len(parameters):
			p.fail(p, "%s has too many arguments: it takes %s", function, all)
			return ""
		case !slices.Equal(given, parameters[:len(given)]):
			p.fail(p, "this argument needs a name, as those before it are not in order: %s takes %s", function, all)
		}
		return parameters[len(given)]
	}
	name := p.take()
	p.take()
	parameter := strings.ToUpper(name.text)
	switch {
	case !slices.Contains(parameters, parameter):
		p.fail(name, "%s takes %s, and not %s%s", function, all, p.describe(name), suggestKeyword(name, parameters))
	case slices.Contains(given, parameter):
		p.fail(name, "%s is given twice", parameter)
	}
	return parameter
}

func (p *parser) windowInput(w *Windowing) {
	if suggestKeyword(p.peek(0), []string{"TABLE"}) != "" && p.peek(1).isName() && p.peek(1).key != "PARTITION" {
		p.expect("TABLE")
	}
	p.accept("TABLE")
	switch at := p.At(); {
	case p.peek(0).opensQuery:
		w.Input = &Derived{Pos: at, Query: p.subquery()}
	case p.accept("("):
		w.Input = &Named{Ident: p.objectName()}
		p.expect(")")
	case p.sees("SELECT"):
		p.fail(at, "a query that is the input of %s must be in parentheses of its own", w.Function)
	default:
		w.Input = &Named{Ident: p.objectName()}
	}
	if w.Function != "SESSION" {
		p.refuse(w.Function+" takes no PARTITION BY: put those columns in the GROUP BY", "PARTITION")
	}
	if p.accept("PARTITION") {
		p.expect("BY")
		w.PartitionBy = p.sessionKeys()
	}
}

func (p *parser) sessionKeys() []Ident {
	if p.sees("(") {
		return p.names()
	}
	keys := []Ident{p.name()}
	// With no parentheses, the list ends where DESCRIPTOR(…) or a named argument begins.
	for p.sees(",") && p.peek(2).key == "," {
		p.take()
		keys = append(keys, p.name())
	}
	return keys
}
