// Package patterns finds sequences in each key's records, in order of event time.
//
// A [Pattern] is a chain of named steps, each of which takes the records that fit it:
//
//	patterns.Begin("small", isSmall).
//		NotFollowedBy("check", isCheck).
//		FollowedBy("large", isLarge).
//		Within(10 * time.Minute)
//
// [Find] matches it against a stream. The meanings are those of Flink's CEP library, but
// for a few corners that docs/patterns.md lists.
package patterns

import (
	"math"
	"slices"
	"time"
)

// A Pattern describes a sequence. Its methods return a changed copy, so it can be a package
// variable, and the start of several others. Those from [Pattern.If] to [Pattern.Until] apply
// to the last step so far.
//
// A step's function says which records fit it; nil means all. The functions must not change
// a value, and must give the same answer each time.
type Pattern[V any] struct {
	shape
	conditions []conditions[V] // one for each step
	grace      time.Duration
	limit      int
}

// conditions are one step's functions. Any may be missing.
type conditions[V any] struct {
	fits  func(V) bool
	until []func(V) bool
	given []func(V, Partial[V]) (bool, error)
}

// defaultLimit is how many partial matches a key may have, unless the pattern says.
const defaultLimit = 1000

// Begin starts a pattern. Each record that fits begins a partial match.
func Begin[V any](name string, fits func(V) bool) Pattern[V] {
	return Pattern[V]{limit: defaultLimit}.then(step{name: name, entry: strict}, fits)
}

// Next adds a step that must take the very next record.
func (p Pattern[V]) Next(name string, fits func(V) bool) Pattern[V] {
	return p.then(step{name: name, entry: strict}, fits)
}

// FollowedBy adds a step that takes the first record that fits, and skips the others.
func (p Pattern[V]) FollowedBy(name string, fits func(V) bool) Pattern[V] {
	return p.then(step{name: name, entry: relaxed}, fits)
}

// FollowedByAny adds a step that takes each later record that fits, in a match of its own.
func (p Pattern[V]) FollowedByAny(name string, fits func(V) bool) Pattern[V] {
	return p.then(step{name: name, entry: branching}, fits)
}

// NotNext ends a partial match if the very next record fits. At the end of a pattern, the
// match is complete when a record comes that does not.
func (p Pattern[V]) NotNext(name string, fits func(V) bool) Pattern[V] {
	return p.then(step{name: name, entry: strict, forbidden: true}, fits)
}

// NotFollowedBy ends a partial match if a record fits before a later step has taken one. At
// the end of a pattern, the match is complete when the time of [Pattern.Within] has run out.
func (p Pattern[V]) NotFollowedBy(name string, fits func(V) bool) Pattern[V] {
	return p.then(step{name: name, entry: relaxed, forbidden: true}, fits)
}

func (p Pattern[V]) then(s step, fits func(V) bool) Pattern[V] {
	s.inner, s.least, s.most = relaxed, 1, 1
	p.steps, p.conditions = append(slices.Clip(p.steps), s), append(slices.Clip(p.conditions), conditions[V]{fits: fits})
	return p
}

// change edits the last step. The zero Pattern has none, and is left for Find to refuse.
func (p Pattern[V]) change(edit func(*step, *conditions[V])) Pattern[V] {
	if last := len(p.steps) - 1; last >= 0 {
		p.steps, p.conditions = slices.Clone(p.steps), slices.Clone(p.conditions)
		edit(&p.steps[last], &p.conditions[last])
	}
	return p
}

// If adds a condition that may read what the partial match has taken so far. It is called
// for each partial match, but only with records that the step's own function has passed.
func (p Pattern[V]) If(holds func(v V, so Partial[V]) (bool, error)) Pattern[V] {
	return p.change(func(_ *step, c *conditions[V]) { c.given = append(slices.Clip(c.given), holds) })
}

// Times has the step take exactly n records. It skips those between them that do not fit.
func (p Pattern[V]) Times(n int) Pattern[V] { return p.Between(n, n) }

// Between has the step take from least to most records. Each number gives a match of its own.
func (p Pattern[V]) Between(least, most int) Pattern[V] {
	return p.change(func(s *step, _ *conditions[V]) { s.least, s.most = int64(least), int64(most) })
}

// AtLeast is [Pattern.Between] with no upper bound.
func (p Pattern[V]) AtLeast(n int) Pattern[V] {
	return p.change(func(s *step, _ *conditions[V]) { s.least, s.most = int64(n), math.MaxInt64 })
}

// OneOrMore is AtLeast(1).
func (p Pattern[V]) OneOrMore() Pattern[V] { return p.AtLeast(1) }

// Optional also gives the matches in which the step takes nothing.
func (p Pattern[V]) Optional() Pattern[V] {
	return p.change(func(s *step, _ *conditions[V]) { s.optional = true })
}

// Consecutive lets no record come between those of a repeat.
func (p Pattern[V]) Consecutive() Pattern[V] {
	return p.change(func(s *step, _ *conditions[V]) { s.inner = strict })
}

// AllowCombinations lets a repeat skip records that fit, so that each choice gives a match.
func (p Pattern[V]) AllowCombinations() Pattern[V] {
	return p.change(func(s *step, _ *conditions[V]) { s.inner = branching })
}

// Greedy leaves out the matches that pass over a record which a repeat or an optional step
// could take, or give it to a later step. At the end of a pattern, the match is complete
// when the step can take no more.
func (p Pattern[V]) Greedy() Pattern[V] {
	return p.change(func(s *step, _ *conditions[V]) { s.greedy = true })
}

// Until ends a repeat at a record that passes the function. The repeat does not take it.
func (p Pattern[V]) Until(ends func(V) bool) Pattern[V] {
	return p.change(func(s *step, c *conditions[V]) { s.ends, c.until = true, append(slices.Clip(c.until), ends) })
}

// Within has all of a match's records come less than a time after its first. A partial match
// then times out. Without it, one may wait for ever.
func (p Pattern[V]) Within(d time.Duration) Pattern[V] {
	p.within, p.timed = d, true
	return p
}

// Grace has each record wait until the watermark is more than that far past its time.
// One that comes after that is late.
func (p Pattern[V]) Grace(d time.Duration) Pattern[V] {
	p.grace = d
	return p
}

// MaxPartials sets how many partial matches a key may have. The default is 1,000. A record
// that would make more fails, under the error policy.
func (p Pattern[V]) MaxPartials(n int) Pattern[V] {
	p.limit = n
	return p
}

// SkipToNext has a match discard the others that began with its first record.
//
// With any of the Skip methods, matches come in the order that they began: one waits until
// no partial match is older. Without one, every match comes as soon as it is complete.
func (p Pattern[V]) SkipToNext() Pattern[V] { return p.skipping(toNext, "") }

// SkipPastLast has a match discard the others that began with its last record or before,
// so that none overlap.
func (p Pattern[V]) SkipPastLast() Pattern[V] { return p.skipping(pastLast, "") }

// SkipToFirst has a match discard the others that began before a step's first record, if
// the step took any.
func (p Pattern[V]) SkipToFirst(step string) Pattern[V] { return p.skipping(toFirst, step) }

// SkipToLast is [Pattern.SkipToFirst] for the step's last record.
func (p Pattern[V]) SkipToLast(step string) Pattern[V] { return p.skipping(toLast, step) }

func (p Pattern[V]) skipping(how skip, step string) Pattern[V] {
	p.skip, p.skipStep = how, step
	return p
}
