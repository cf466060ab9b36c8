package syntax

import (
	"slices"
	"strings"
)

var (
	intervalUnits = strings.Fields("YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND")
	timeUnits     = slices.Concat(intervalUnits, strings.Fields("MICROSECOND NANOSECOND DECADE CENTURY MILLENNIUM EPOCH DOW DOY ISODOW ISOYEAR"))
	unitSynonyms  = map[string]string{"DAYOFWEEK": "DOW", "DAYOFYEAR": "DOY", "CENTURIES": "CENTURY", "MILLENNIA": "MILLENNIUM"}
	// finerUnits has what can follow each unit and TO.
	finerUnits = map[string][]string{
		"YEAR": {"MONTH"}, "DAY": {"HOUR", "MINUTE", "SECOND"}, "HOUR": {"MINUTE", "SECOND"}, "MINUTE": {"SECOND"},
	}
)

// unit returns the singular of a word, if it is a unit of time.
func (t token) unit() string {
	if unit, found := unitSynonyms[t.key]; found {
		return unit
	}
	return strings.TrimSuffix(strings.TrimPrefix(t.key, "SQL_TSI_"), "S")
}

func (p *parser) unit(known []string, what string) *Symbol {
	unit := &Symbol{p.At(), p.peek(0).unit()}
	if !slices.Contains(known, unit.Text) {
		p.tried = append(p.tried, known...)
		p.expected(what)
	}
	p.take()
	return unit
}

func (p *parser) timeUnit() *Symbol { return p.unit(timeUnits, "a unit of time, such as DAY") }

// A qualifier is the units of an interval, as in DAY(3) TO SECOND(6).
type qualifier struct {
	from, to string
	// digits has the most that may lead, and then the most after the point.
	digits [2]int
}

func (p *parser) qualifier() qualifier {
	from := p.unit(intervalUnits, "a unit from YEAR to MILLISECOND, as in INTERVAL '5' MINUTE").Text
	q := qualifier{from, from, [2]int{MaxText, MaxText}}
	p.precisions(q.digits[:1+strings.Count(from, "SECOND")])
	// Any other TO is that of FLOOR(t + INTERVAL '1' HOUR TO DAY).
	if p.sees("TO") && slices.Contains(finerUnits[from], p.peek(1).unit()) {
		p.take()
		q.to = p.take().unit()
		if q.to == "SECOND" {
			p.precisions(q.digits[1:])
		}
	}
	return q
}

func (p *parser) precisions(into []int) {
	at := p.At()
	given := p.parameters()
	if len(given) > len(into) {
		p.fail(at, "this unit has too many precisions")
	}
	copy(into, given)
}

// seesInterval tells a literal from a column called interval.
func (p *parser) seesInterval() bool {
	if p.peek(0).key != "INTERVAL" {
		return false
	}
	next := p.peek(1)
	if next.key == "-" || next.key == "+" {
		return p.peek(2).kind == stringToken || p.peek(2).kind == numberToken && slices.Contains(intervalUnits, p.peek(3).unit())
	}
	return next.kind == stringToken || next.kind == numberToken || next.key == "(" ||
		next.isName() && slices.Contains(intervalUnits, p.peek(2).unit())
}

func (p *parser) interval() *Interval {
	at := p.take().Pos
	negative := p.acceptOne("-", "+") == "-"
	value := p.take()
	if value.kind != stringToken && value.kind != numberToken {
		p.fail(value, "an INTERVAL takes only a literal: multiply it, as in n * INTERVAL '1' DAY")
	}
	q := p.qualifier()

	text := strings.TrimSpace(value.text)
	significant := strings.TrimLeft(text, "+-0")
	leading := len(significant) - len(strings.TrimLeft(significant, "0123456789"))
	_, fraction, _ := strings.Cut(text, ".")
	if leading > q.digits[0] || len(fraction) > q.digits[1] {
		p.fail(value, "this interval has more digits than its precision allows: raise the precision, or leave it out")
	}
	if negative {
		magnitude, wasNegative := strings.CutPrefix(text, "-")
		text = magnitude
		if !wasNegative {
			text = "-" + strings.TrimPrefix(magnitude, "+")
		}
	}
	return &Interval{at, text, q.from, q.to}
}
