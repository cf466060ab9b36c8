package patterns_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/processor/processortest"
)

var seeds = flag.Uint64("seeds", 250, "how many patterns to try")

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// somePattern returns one that is not refused. Unless it branches, it has no step that takes any.
func somePattern(r *rand.Rand, branches bool) plainPattern {
	p := plainPattern{within: pick[int64](r, 0, 6, 12, 40), skip: pick(r, "", "", "next", "past", "first", "last")}
	links, takers := []string{"next", "first", "first"}, []int{}
	if branches {
		links = append(links, "any")
	}
	for i := range 1 + r.IntN(4) {
		s := plainStep{link: pick(r, links...), inner: "first", accepts: 1 + r.IntN(15), least: 1, most: 1, reads: -1}
		if i > 0 && !p.steps[i-1].optional && r.IntN(4) == 0 {
			s.forbidden, s.link, s.accepts = true, pick(r, "next", "first"), 1<<r.IntN(4)
		} else {
			takers, s.optional = append(takers, i), r.IntN(4) == 0
			if r.IntN(2) == 0 {
				s.least, s.inner, s.until = pick(r, 1, 1, 2), pick(r, links...), pick(r, 0, 0, 1<<r.IntN(4))
				s.most = pick(r, 2, 3, math.MaxInt)
			}
			s.greedy = (s.optional || s.least < s.most) && r.IntN(3) == 0
		}
		if r.IntN(4) == 0 {
			s.reads = pick(r, takers...)
		}
		p.steps = append(p.steps, s)
	}
	for _, s := range slices.Backward(p.steps) {
		if p.within == 0 && (s.greedy || s.forbidden && s.link == "first") {
			p.within = 20
		}
		if !s.optional && !s.forbidden {
			break
		}
	}
	p.skipStep = pick(r, takers...)
	return p
}

func (p plainPattern) build() (built pattern) {
	for i, s := range p.steps {
		name, fits := nameOf(i), func(v int64) bool { return isKind(s.accepts, v) }
		switch {
		case i == 0:
			built = patterns.Begin(name, fits)
		case s.forbidden && s.link == "next":
			built = built.NotNext(name, fits)
		case s.forbidden:
			built = built.NotFollowedBy(name, fits)
		case s.link == "next":
			built = built.Next(name, fits)
		case s.link == "first":
			built = built.FollowedBy(name, fits)
		default:
			built = built.FollowedByAny(name, fits)
		}
		built = s.refine(built)
	}
	if p.within > 0 {
		built = built.Within(time.Duration(p.within) * time.Millisecond)
	}
	step := nameOf(p.skipStep)
	return map[string]pattern{
		"": built, "next": built.SkipToNext(), "past": built.SkipPastLast(), "first": built.SkipToFirst(step), "last": built.SkipToLast(step),
	}[p.skip].MaxPartials(1 << 20)
}

func (s plainStep) refine(p pattern) pattern {
	if s.most == math.MaxInt {
		p = p.AtLeast(s.least)
	} else {
		p = p.Between(s.least, s.most)
	}
	p = map[string]pattern{"first": p, "next": p.Consecutive(), "any": p.AllowCombinations()}[s.inner]
	if s.optional {
		p = p.Optional()
	}
	if s.greedy {
		p = p.Greedy()
	}
	if s.until != 0 {
		p = p.Until(func(v int64) bool { return isKind(s.until, v) })
	}
	if s.reads < 0 {
		return p
	}
	return p.If(func(v int64, so patterns.Partial[int64]) (bool, error) {
		step := nameOf(s.reads)
		all := so.All(step)
		if so.Count(step) != len(all) || len(all) > 0 && (so.First(step) != all[0] || so.Last(step) != all[len(all)-1]) {
			return false, fmt.Errorf("the Count, First or Last disagrees with %v", all)
		}
		return agrees(v, all), nil
	})
}

const grace = 8

// someRecords are out of order, and have ties. None is late.
func someRecords(r *rand.Rand, n, keys int) (records []record) {
	for i := range int64(n) {
		time := 1000 + i*3/int64(keys) + r.Int64N(grace+1)
		records = append(records, record{Key: fmt.Sprint("k", i%int64(keys)), Value: 4*i + r.Int64N(4), Time: time})
	}
	return records
}

func compareWithBacktracking(t *testing.T, r *rand.Rand, p plainPattern, records []record) (results int) {
	byKey := map[string][]record{}
	for _, rec := range slices.SortedStableFunc(slices.Values(records), func(a, b record) int { return cmp.Compare(a.Time, b.Time) }) {
		byKey[rec.Key] = append(byKey[rec.Key], rec)
	}
	var got, want []string
	for _, sorted := range byKey {
		want = append(want, backtrack(p, sorted)...)
	}

	options := []processortest.Option{processortest.Partitions(1 + r.IntN(2)), processortest.Shuffled(r.Uint64())}
	if r.IntN(8) == 0 {
		options = append(options, processortest.TinyCaches())
	}
	d := processortest.New(t, finding(p.build().Grace(grace*time.Millisecond)), options...)
	for batch := range slices.Chunk(records, 1+r.IntN(len(records))) {
		processortest.Send(d, input, batch...)
		if r.IntN(25) == 0 {
			d.Crash()
		}
	}
	d.Drain()
	for _, m := range slices.Concat(processortest.Read(d, matches), processortest.Read(d, timeouts)) {
		text := fmt.Sprint(m.Key, " at ", m.Time, " timed out ", m.Value.TimedOut)
		for _, e := range m.Value.Events {
			text += fmt.Sprintf(" %s=%d@%d", e.Step, e.Value, e.Time)
		}
		got = append(got, text)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Fatalf("%+v on %v:\n got %q\nwant %q\ndead %v", p, byKey, got, want, processortest.Read(d, processortest.DeadLetters))
	}
	if left := d.StoredEntries(); p.within > 0 && left > 0 {
		t.Errorf("%+v leaves %d entries", p, left)
	}
	return len(want)
}

func TestRandomPatternsAgreeWithBacktracking(t *testing.T) {
	results := 0
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			results += compareWithBacktracking(t, r, somePattern(r, true), someRecords(r, 24, 3))
		})
	}
	if results == 0 {
		t.Error("nothing has matched")
	}
}

func TestManyPartialMatchesAgreeWithBacktracking(t *testing.T) {
	one := func(link string, accepts int) plainStep {
		return plainStep{link: link, inner: "first", accepts: accepts, least: 1, most: 1, reads: -1}
	}
	pair := one("any", 0b0110)
	pair.reads = 0
	for i, skip := range []string{"", "next", "past", "first", "last"} {
		r := rand.New(rand.NewPCG(uint64(i), 1))
		records := someRecords(r, 60, 1)
		for j := range records { // the last step's kind is rare, so partial matches pile up
			if j%25 != 24 && records[j].Value%4 == 3 {
				records[j].Value -= 3
			} else if j%25 == 24 {
				records[j].Value |= 3
			}
		}
		p := plainPattern{steps: []plainStep{one("next", 0b0111), pair, one("first", 0b1000)}, within: 70, skip: skip, skipStep: 1}
		if results := compareWithBacktracking(t, r, p, records); results == 0 {
			t.Error("nothing has matched")
		}
	}
}
