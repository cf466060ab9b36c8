package patterns_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A plainStep is a step as the backtracking matcher knows it. A value's kind is its last two
// bits, and accepts and until are sets of kinds.
type plainStep struct {
	link, inner      string // "next", "first" or "any"
	forbidden        bool
	accepts, until   int
	least, most      int
	optional, greedy bool
	reads            int // the step whose values its condition reads, or -1
}

type plainPattern struct {
	steps    []plainStep
	within   int64 // 0 for none
	skip     string
	skipStep int
}

func nameOf(step int) string         { return fmt.Sprint("s", step) }
func isKind(kinds int, v int64) bool { return kinds>>(v%4)&1 == 1 }

// agrees is the condition that reads another step.
func agrees(v int64, earlier []int64) bool {
	for i, e := range earlier {
		v += e / 4 * int64(i+1)
	}
	return len(earlier) == 0 || (v+earlier[0]+2*earlier[len(earlier)-1])%3 != 0
}

type taken struct{ at, step int }

// An attempt is a sequence that the steps can take. Moment 2r+1 is that of record r, and 2r
// has the deadlines that come just before it.
type attempt struct {
	path         []taken
	ends         int
	matches      int // forEver if it does not
	wasPassedOn  bool
	start, birth int
}

const forEver = math.MaxInt

// A backtracker tries every sequence in one key's sorted records.
type backtracker struct {
	plainPattern
	records  []record
	attempts []*attempt
}

func (b *backtracker) fits(step, at int, path []taken) bool {
	s, v := b.steps[step], b.records[at].Value
	var earlier []int64
	for _, t := range path {
		if t.step == s.reads {
			earlier = append(earlier, b.records[t.at].Value)
		}
	}
	return isKind(s.accepts, v) && !isKind(s.until, v) && agrees(v, earlier)
}

// deadline returns the first record that is too late for a start, and the moment of that.
func (b *backtracker) deadline(start int) (at, moment int) {
	if b.within == 0 {
		return len(b.records), forEver
	}
	for at < len(b.records) && b.records[at].Time < b.records[start].Time+b.within {
		at++
	}
	return at, 2 * at
}

// after returns the steps that could take the record after a step's count'th.
func (b *backtracker) after(step, count int) (next []int, mayEnd bool) {
	if count < b.steps[step].most {
		next = append(next, step)
	}
	if count < b.steps[step].least {
		return next, false
	}
	for j := step + 1; j < len(b.steps); j++ {
		if b.steps[j].forbidden {
			continue
		}
		next = append(next, j)
		if !b.steps[j].optional {
			return next, false
		}
	}
	return next, true
}

func (b *backtracker) try(path []taken) {
	last, count := path[len(path)-1], 0
	for _, t := range path {
		if t.step == last.step {
			count++
		}
	}
	a := &attempt{path: slices.Clone(path), start: path[0].at, birth: 2*last.at + 1, ends: 2*last.at + 1, matches: forEver}
	b.attempts = append(b.attempts, a)
	tooLate, deadline := b.deadline(a.start)
	limit, cut := tooLate, deadline // the first record that cannot be taken, and the moment that shows it
	sure, unanswered := a.birth, false
	for f := last.step + 1; f < len(b.steps) && b.steps[f].forbidden; f++ {
		upTo := limit
		switch {
		case b.steps[f].link != "next":
			sure = deadline
		case count < b.steps[last.step].least:
			continue
		default:
			upTo, sure, unanswered = min(limit, last.at+2), max(sure, a.birth+2), last.at+1 == tooLate
		}
		for at := upTo - 1; at > last.at; at-- {
			if b.fits(f, at, path) {
				limit, cut = at, 2*at+1
			}
		}
	}
	next, mayEnd := b.after(last.step, count)
	for _, step := range next {
		closes, first := b.scan(path, step, limit)
		closes = min(closes, cut)
		a.ends = max(a.ends, closes)
		if b.steps[step].greedy {
			sure = max(sure, closes)
			if first >= 0 {
				limit, cut = first, 2*first+1
			}
		}
	}
	switch {
	case !mayEnd:
	case unanswered, cut != deadline && cut <= sure:
		a.ends = max(a.ends, cut)
	default:
		a.matches, a.ends = sure, max(a.ends, sure)
	}
}

// scan tries the records that a step may take next. It returns when there can be no more, and the first.
func (b *backtracker) scan(path []taken, step, limit int) (closes, first int) {
	last, link := path[len(path)-1], b.steps[step].link
	if step == last.step {
		link = b.steps[step].inner
	}
	first = -1
	for at := last.at + 1; at < limit; at++ {
		fits := b.fits(step, at, path)
		if fits {
			b.try(append(slices.Clip(path), taken{at, step}))
		}
		if fits && first < 0 {
			first = at
		}
		if link == "next" || link == "first" && fits || step == last.step && isKind(b.steps[step].until, b.records[at].Value) {
			return 2*at + 1, first
		}
	}
	return forEver, first
}

// resumeAfter returns the first record with which a match lets another begin.
func (b *backtracker) resumeAfter(a *attempt) int {
	ofStep := slices.DeleteFunc(slices.Clone(a.path), func(t taken) bool { return t.step != b.skipStep })
	switch {
	case b.skip == "next":
		return a.start + 1
	case b.skip == "past":
		return a.path[len(a.path)-1].at + 1
	case b.skip == "first" && len(ofStep) > 0:
		return ofStep[0].at
	case b.skip == "last" && len(ofStep) > 0:
		return ofStep[len(ofStep)-1].at
	}
	return 0
}

// backtrack returns the results for one key's sorted records.
func backtrack(p plainPattern, records []record) (results []string) {
	b := &backtracker{plainPattern: p, records: records}
	for at := range records {
		for step, s := range p.steps {
			fits := b.fits(step, at, nil)
			if fits {
				b.try([]taken{{at, step}})
			}
			if !s.optional || s.greedy && fits {
				break
			}
		}
	}
	slices.SortFunc(b.attempts, func(x, y *attempt) int {
		return cmp.Or(x.start-y.start, cmp.Compare(x.matches, y.matches), len(y.path)-len(x.path),
			slices.CompareFunc(x.path, y.path, func(x, y taken) int { return cmp.Or(x.at-y.at, x.step-y.step) }))
	})
	resume := 0
	// decide is for a moment or, of its deadlines, for those of the starts up to one.
	decide := func(moment, upTo int, time int64) {
		passed := func(a *attempt, m int) bool { return m < moment || m == moment && a.start <= upTo }
		for _, a := range b.attempts {
			if moment%2 == 0 && a.start == upTo && a.start >= resume && a.ends == moment && a.matches == forEver {
				results = append(results, b.describe(a, time, true))
			}
		}
		for _, a := range b.attempts {
			if a.wasPassedOn || a.start < resume || !passed(a, a.matches) {
				continue
			}
			isOlderAndOpen := func(o *attempt) bool {
				return o.start >= resume && o.start < a.start && o.birth <= moment && !passed(o, o.ends)
			}
			if p.skip != "" && slices.ContainsFunc(b.attempts, isOlderAndOpen) {
				break
			}
			a.wasPassedOn, resume = true, max(resume, b.resumeAfter(a))
			results = append(results, b.describe(a, time, false))
		}
	}
	for at := 0; at <= len(records); at++ {
		for start := range at {
			if _, moment := b.deadline(start); moment == 2*at {
				decide(moment, start, records[start].Time+p.within)
			}
		}
		if at < len(records) {
			decide(2*at+1, at, records[at].Time)
		}
	}
	return results
}

func (b *backtracker) describe(a *attempt, time int64, timedOut bool) string {
	text := fmt.Sprint(b.records[0].Key, " at ", time, " timed out ", timedOut)
	for _, t := range a.path {
		text += fmt.Sprintf(" %s=%d@%d", nameOf(t.step), b.records[t.at].Value, b.records[t.at].Time)
	}
	return text
}
