package patterns

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// A shape is a pattern without its functions: all that gives stored partial matches a meaning.
type shape struct {
	steps    []step
	within   time.Duration
	timed    bool
	skip     skip
	skipStep string
}

type step struct {
	name string
	// entry is how its first record follows the one before, and inner how its others do.
	entry, inner contiguity
	least, most  int64
	// ends means that it has an Until.
	forbidden, optional, greedy, ends bool
}

// The layout has the names of contiguities and skips, so they must not change.
type (
	contiguity string
	skip       string
)

const (
	strict    contiguity = "next"
	relaxed   contiguity = "first"
	branching contiguity = "any"

	noSkip   skip = ""
	toNext   skip = "to next"
	pastLast skip = "past last"
	toFirst  skip = "to first"
	toLast   skip = "to last"
)

// ways are how a partial match may go on. Bit i says that step i may take its next record or,
// if that step is forbidden, end it. The top bit says that it may become a match as it is.
type ways uint64

const (
	maxSteps      = 63
	toEnd    ways = 1 << maxSteps
)

// steps yields the steps that have a bit, in order.
func (w ways) steps() iter.Seq[int] {
	return func(yield func(int) bool) {
		rest := uint64(w &^ toEnd)
		for rest != 0 && yield(bits.TrailingZeros64(rest)) {
			rest &= rest - 1
		}
	}
}

// where returns the bits of the steps that pass a test.
func (s shape) where(test func(step) bool) (w ways) {
	for i, st := range s.steps {
		if test(st) {
			w |= 1 << i
		}
	}
	return w
}

// waysAfter returns those of a partial match whose last step has just taken its count'th record.
func (s shape) waysAfter(last int, count int64) ways {
	w := s.waysInto(last + 1)
	if count < s.steps[last].least { // only what is forbidden anywhere after it counts yet
		w &= s.where(func(st step) bool { return st.forbidden && st.entry == relaxed })
	}
	if count < s.steps[last].most {
		w |= 1 << last
	}
	return w
}

// waysInto has the steps from one on, up to the first that must take a record.
func (s shape) waysInto(from int) (w ways) {
	for i := from; i < len(s.steps); i++ {
		w |= 1 << i
		if !s.steps[i].forbidden && !s.steps[i].optional {
			return w
		}
	}
	return w | toEnd
}

// index returns the number of the step with a name, or -1 if none that takes records has it.
func (s shape) index(name string) int {
	return slices.IndexFunc(s.steps, func(st step) bool { return st.name == name && !st.forbidden })
}

func (s shape) layout() string {
	var parts []string
	for _, st := range s.steps {
		parts = append(parts, st.layout())
	}
	if s.timed {
		parts = append(parts, fmt.Sprint("within ", s.within))
	}
	if s.skip != noSkip {
		parts = append(parts, strings.TrimSpace(fmt.Sprint("skip ", s.skip, " ", s.skipStep)))
	}
	return "a pattern: " + strings.Join(parts, "; ")
}

func (s step) layout() string {
	text := fmt.Sprintf("%s [%s]", s.entry, s.name)
	if s.most > 1 {
		most := fmt.Sprint(s.most)
		if s.most == math.MaxInt64 {
			most = ""
		}
		text += fmt.Sprintf(" {%d,%s} %s", s.least, most, s.inner)
	}
	for _, flag := range []struct {
		name string
		set  bool
	}{{" forbidden", s.forbidden}, {" optional", s.optional}, {" greedy", s.greedy}, {" until", s.ends}} {
		if flag.set {
			text += flag.name
		}
	}
	return text
}

// check returns the first mistake, with its fix.
func (s shape) check() error {
	switch {
	case len(s.steps) == 0:
		return errors.New("it has no steps: start it with Begin")
	case len(s.steps) > maxSteps:
		return fmt.Errorf("it has %d steps, and may have %d: use Times for those that are alike", len(s.steps), maxSteps)
	case s.timed && (s.within <= 0 || s.within%time.Millisecond != 0):
		return fmt.Errorf("it is within %v: give Within a whole number of milliseconds, at least 1", s.within)
	case (s.skip == toFirst || s.skip == toLast) && s.index(s.skipStep) < 0:
		return fmt.Errorf("it skips %s %q: name a step that takes records", s.skip, s.skipStep)
	}
	for i, st := range s.steps {
		if problem := s.problemOf(i); problem != "" {
			return fmt.Errorf("step %q %s", st.name, problem)
		}
	}
	return nil
}

func (s shape) problemOf(i int) string {
	st := s.steps[i]
	forEver := !s.timed && s.waysInto(i+1)&toEnd != 0
	switch {
	case st.name == "" || slices.ContainsFunc(s.steps[:i], func(other step) bool { return other.name == st.name }):
		return "needs a name of its own"
	case st.least < 1 || st.most < st.least:
		return fmt.Sprintf("repeats from %d to %d times: count up from 1 or more, and use Optional to allow none", st.least, st.most)
	case st.forbidden && (st.most > 1 || st.optional || st.greedy):
		return "is forbidden, and so takes no records: do not make it repeat, optional or greedy"
	case st.most == 1 && (st.inner != relaxed || st.ends):
		return "does not repeat: add Times, Between, AtLeast or OneOrMore, or remove Consecutive, AllowCombinations and Until"
	case st.greedy && st.least == st.most && !st.optional:
		return "takes a fixed number of records: remove Greedy"
	case st.forbidden && i == 0:
		return "is forbidden and first: start the pattern with Begin"
	case st.forbidden && s.steps[i-1].optional:
		return "is forbidden after an optional step: write one pattern with that step and one without"
	case forEver && st.forbidden && st.entry == relaxed:
		return "is forbidden for ever, so no match would be complete: add Within, or a step after it that is not optional"
	case forEver && st.greedy && !st.closes():
		return "is greedy and last, so a match could wait for ever for more: add Within, or remove Greedy"
	}
	return ""
}

// closes reports whether a record can show that a greedy step will take no more.
func (s step) closes() bool {
	enters := !s.optional || s.entry == strict
	return enters && (s.least == s.most || s.inner == strict || s.ends)
}
