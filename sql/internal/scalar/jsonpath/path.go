package jsonpath

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Path never changes, and may be used by many goroutines.
type Path struct {
	// Lax paths take what is missing for no value, and strict ones for an error.
	Lax bool
	// Many is set if the path can find more than one value. What it finds is then an array.
	Many   bool
	steps  []step
	counts bool // it ends in length()
}

// A step picks a member by its name, elements by their places, or all that is in a value.
type step struct {
	deep, all bool // deep looks at every level below
	many      bool
	name      string
	places    []span
}

const mostSteps = 1000

// A span is elements from one up to another. Negative ones count from the end.
type span struct{ from, to int }

var (
	mode      = regexp.MustCompile(`(?is)^\s*(strict|lax)\s+(.+)$`)
	bareName  = regexp.MustCompile(`^[^.\[\s()]+`)
	quoted    = regexp.MustCompile(`^\[\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\]`)
	indexes   = regexp.MustCompile(`^\[\s*(-?\d{1,9}(?:\s*,\s*-?\d{1,9}){0,99})\s*\]`)
	slice     = regexp.MustCompile(`^\[\s*(-?\d{1,9})?\s*:\s*(-?\d{1,9})?\s*\]`)
	wildcard  = regexp.MustCompile(`^(?:\*|\[\s*\*\s*\])`)
	backslash = regexp.MustCompile(`\\(.)`)
)

// Compile reads a path such as lax $.items[0].name.
func Compile(text string) (*Path, error) {
	p := &Path{}
	if found := mode.FindStringSubmatch(text); found != nil {
		p.Lax, text = strings.EqualFold(found[1], "lax"), found[2]
	}
	text, rooted := strings.CutPrefix(strings.TrimSpace(text), "$")
	if !rooted {
		text = "." + text
	}
	text, p.counts = strings.CutSuffix(text, ".length()")
	for text != "" {
		if len(p.steps) == mostSteps {
			return nil, fmt.Errorf("a path can have at most %d steps", mostSteps)
		}
		s, rest, err := cutStep(text)
		if err != nil {
			return nil, err
		}
		s.many = s.many || s.deep || s.all || len(s.places) > 1
		p.steps, p.Many, text = append(p.steps, s), p.Many || s.many, rest
	}
	if p.counts && p.Many {
		return nil, errors.New("length() is supported only of a single value")
	}
	return p, nil
}

func cutStep(text string) (s step, rest string, err error) {
	rest, s.deep = strings.CutPrefix(text, "..")
	rest, dotted := strings.CutPrefix(rest, ".")
	var found []string
	reads := func(form *regexp.Regexp) bool {
		found = form.FindStringSubmatch(rest)
		return found != nil
	}
	switch {
	case strings.HasPrefix(rest, "[?"):
		return s, "", errors.New("a filter is not supported in a path")
	case strings.HasPrefix(rest, "("):
		return s, "", errors.New("no function but length() is supported in a path")
	case reads(wildcard):
		s.all = true
	case reads(quoted):
		s.name = backslash.ReplaceAllString(found[1]+found[2], "$1")
	case reads(indexes):
		for index := range strings.SplitSeq(found[1], ",") {
			from := numberOr(index, 0)
			s.places = append(s.places, span{from, from + 1})
			if from == -1 {
				s.places[len(s.places)-1].to = math.MaxInt
			}
		}
	case reads(slice):
		s.many, s.places = true, []span{{numberOr(found[1], 0), numberOr(found[2], math.MaxInt)}}
	case (dotted || s.deep) && reads(bareName):
		s.name = found[0]
	default:
		return s, "", fmt.Errorf("the path cannot be read from %.20q on: write one such as $.items[0].name", text)
	}
	return s, rest[len(found[0]):], nil
}

func numberOr(digits string, otherwise int) int {
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil {
		return otherwise
	}
	return n
}

// errTooMany is for a path that finds the same values over and over, as several .. steps can.
var errTooMany = errors.New("the path finds too many values")

// Find returns the values at the path. It reports false if there are none because a step of a strict path failed
// before any that can find many. What such a step finds is an array, even if that is empty.
func (p *Path) Find(root Node) (found []Node, ok bool, err error) {
	found, branched := []Node{root}, p.Lax && p.Many
	budget := 16*len(root.tokens) + 1024 // the values that any one step may look at
	for _, s := range p.steps {
		var next []Node
		visited := 0
		for _, n := range found {
			visited += int(n.tokens[n.at].after - n.at)
			if visited > budget || len(next) > budget {
				return nil, false, errTooMany
			}
			next = s.pick(next, n)
		}
		branched = branched || s.many && len(found) > 0 && found[0].IsNested()
		if len(next) == 0 && !branched {
			return nil, false, nil
		}
		found = next
	}
	if p.counts {
		count := len((&step{all: true}).pick(nil, found[0]))
		n, _ := Parse(strconv.Itoa(count))
		return []Node{n}, found[0].IsNested(), nil
	}
	return found, true, nil
}

func (s *step) pick(found []Node, n Node) []Node {
	var inside []Node
	switch {
	case n.Kind() == Array:
		inside = slices.Collect(n.Elements())
		for _, p := range s.places {
			from, to := place(p.from, len(inside)), place(p.to, len(inside))
			found = append(found, inside[from:max(from, to)]...)
		}
	case n.Kind() == Object:
		var named Node
		for key, member := range n.members() {
			if key == s.name && !s.all && s.places == nil {
				named = member
			}
			if s.all || s.deep {
				inside = append(inside, member)
			}
		}
		if named.document != nil {
			found = append(found, named)
		}
	}
	if s.all {
		found = append(found, inside...)
	}
	for i := 0; s.deep && i < len(inside); i++ {
		found = s.pick(found, inside[i])
	}
	return found
}

func place(index, length int) int {
	if index < 0 {
		index += length
	}
	return min(max(index, 0), length)
}
