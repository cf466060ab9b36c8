// Package bench runs experiments on an app. Each cell of an experiment is real processes
// under generated load: a steady phase, a kill -9, and a comparison with a run that had none.
package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The knobs that are not settings of an instance.
const (
	Rate      = "rate"
	Skew      = "skew"
	Window    = "window"
	Instances = "instances"
	Fault     = "fault"
	Redis     = "redis"
)

// The faults.
const (
	Kill     = "kill"
	LoseDisk = "lose-disk"
)

// A Sweep is a knob and its values.
type Sweep struct {
	Knob   string
	Values []string
}

var full = []Sweep{
	{Rate, []string{"1000", "2000", "5000", "10000", "100000", "100..500000"}},
	{"checkpoint-interval", []string{"500ms", "1s", "5s", "10s", "50s"}},
	{Window, []string{"1s", "10s", "30s", "1m", "10m"}},
	{Skew, []string{"0", "0.5", "1", "2", "5"}},
	{"guarantee", []string{"exactly-once", "at-least-once", "at-most-once"}},
	{"commit-interval", []string{"10ms", "100ms", "1s"}},
	{Instances, []string{"1", "2", "3"}},
	{Fault, []string{Kill, LoseDisk}},
	{Redis, []string{"on", "off"}},
}

var quick = []Sweep{{Rate, []string{"1000", "10000"}}, full[4], {Instances, []string{"1", "2"}}, full[7]}

// ParseSweep reads KNOB=a,b.
func ParseSweep(text string) (Sweep, error) {
	knob, values, _ := strings.Cut(text, "=")
	s := Sweep{strings.ToLower(strings.TrimSpace(knob)), strings.FieldsFunc(values, func(r rune) bool { return r == ',' || r == ' ' })}
	var knobs []string
	for _, known := range full {
		knobs = append(knobs, known.Knob)
	}
	if !slices.Contains(knobs, s.Knob) || len(s.Values) == 0 {
		return s, fmt.Errorf("%q is not KNOB=a,b with one of the knobs %s", text, strings.Join(knobs, ", "))
	}
	return s, nil
}

// A Cell has a value for each knob that the app has.
type Cell map[string]string

func (c Cell) with(knob, value string) Cell {
	c = maps.Clone(c)
	c[knob] = value
	return c
}

// A Plan is the cells to run, and the series of them that are worth a plot.
type Plan struct {
	Defaults Cell
	Cells    []Cell
	Series   []Series
}

// A Series is cells that differ in one knob, by their places in the plan.
type Series struct {
	Title, Knob string
	Cells       []int
}

// Name says how a cell differs from the defaults.
func (p *Plan) Name(c Cell) string {
	var changes []string
	for _, s := range full {
		if c[s.Knob] != p.Defaults[s.Knob] {
			changes = append(changes, s.Knob+"="+c[s.Knob])
		}
	}
	if len(changes) == 0 {
		return "defaults"
	}
	return strings.Join(changes, " ")
}

func (p *Plan) sweep(around Cell, s Sweep) {
	series := Series{Title: s.Knob, Knob: s.Knob}
	if others := p.Name(around); others != "defaults" {
		series.Title += ", with " + others
	}
	for _, value := range s.Values {
		cell := around.with(s.Knob, value)
		place := slices.IndexFunc(p.Cells, func(c Cell) bool { return maps.Equal(c, cell) })
		if place < 0 {
			place, p.Cells = len(p.Cells), append(p.Cells, cell)
		}
		series.Cells = append(series.Cells, place)
	}
	p.Series = append(p.Series, series)
}

// InTurn sweeps each knob around the defaults: a few of them, or all.
func InTurn(defaults Cell, all bool) *Plan {
	p, sweeps := &Plan{Defaults: defaults}, quick
	if all {
		sweeps = full
	}
	for _, s := range sweeps {
		switch {
		case defaults[s.Knob] == "":
		case s.Knob == Redis: // it serves only an empty disk
			p.sweep(defaults.with(Fault, LoseDisk), s)
		default:
			p.sweep(defaults, s)
		}
	}
	return p
}

// Cross gives every combination of the sweeps, of which there must be one or more.
func Cross(defaults Cell, sweeps []Sweep) *Plan {
	p, arounds := &Plan{Defaults: defaults}, []Cell{defaults}
	for _, s := range sweeps[1:] {
		var next []Cell
		for _, around := range arounds {
			for _, value := range s.Values {
				next = append(next, around.with(s.Knob, value))
			}
		}
		arounds = next
	}
	for _, around := range arounds {
		p.sweep(around, sweeps[0])
	}
	return p
}
