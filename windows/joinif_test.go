package windows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func endAlike(l, r string) (bool, error) {
	if l == "bad" || r == "bad" {
		return false, errRefused
	}
	return l[len(l)-1] == r[len(r)-1], nil
}

func joinIfEndAlike(outer bool) func(*processor.Topology) {
	return func(t *processor.Topology) {
		w := windows.Within{Before: 5 * time.Millisecond, After: 9 * time.Millisecond}
		var results textStream
		if outer {
			results, _ = windows.OuterJoinIf(clicks.Read(t), others.Read(t), lefts, rights, w, endAlike,
				func(_ string, l, r maybe) (string, error) { return plus(l, r), nil })
		} else {
			results, _ = windows.LeftJoinIf(clicks.Read(t), others.Read(t), lefts, rights, w, endAlike,
				func(_, l string, r maybe) (string, error) { return plus(some(l), r), nil })
		}
		results.To(joined)
	}
}

func TestAJoinWithAConditionEqualsNestedLoops(t *testing.T) {
	for seed := range uint64(10) {
		random, outer := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		d := processortest.New(t, joinIfEndAlike(outer))
		var sides [2][]click
		for now := range int64(80) {
			side := random.IntN(2)
			r := click{Key: fmt.Sprint("k", random.IntN(2)), Value: fmt.Sprint(now, ":", random.IntN(3)), Time: now}
			sides[side] = append(sides[side], r)
			processortest.Send(d, [...]processor.Topic[string, string]{clicks, others}[side], r)
		}
		d.Drain()
		var want []string
		matched := map[string]bool{}
		for _, l := range sides[0] {
			for _, r := range sides[1] {
				if alike, _ := endAlike(l.Value, r.Value); alike && l.Key == r.Key && r.Time >= l.Time-5 && r.Time <= l.Time+9 {
					want, matched[l.Value], matched[r.Value] = append(want, fmt.Sprint(l.Key, " ", l.Value, "+", r.Value, " ", max(l.Time, r.Time))), true, true
				}
			}
		}
		for side, layout := range []string{"%s %s+ %d", "%s +%s %d"} {
			for _, r := range sides[side] {
				if !matched[r.Value] && (side == 0 || outer) {
					want = append(want, fmt.Sprintf(layout, r.Key, r.Value, r.Time))
				}
			}
		}
		got := readJoined(d)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
}

func TestAConditionThatFailsFailsTheRecordThatCameSecond(t *testing.T) {
	d := processortest.New(t, joinIfEndAlike(true))
	processortest.Send(d, clicks, click{Key: "k", Value: "a", Time: 1})
	processortest.Send(d, others, click{Key: "k", Value: "bad", Time: 2})
	d.Drain()
	letters := processortest.Read(d, processortest.DeadLetters)
	if len(letters) != 1 || letters[0].Value != "bad" || !strings.Contains(reasonOf(letters[0]), errRefused.Error()) {
		t.Errorf("the letters are %v", letters)
	}
	if got := readJoined(d); !slices.Equal(got, []string{"k a+ 1"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnOffsetOfOneAdvanceAddsTheWindowsBefore1970(t *testing.T) {
	const advance = 10 * time.Millisecond
	for offset, want := range map[time.Duration][]string{0: {"k 0..20: 1"}, advance: {"k -10..10: 1", "k 0..20: 1"}} {
		d := processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.Count(clicks.Read(t), counts, windows.Hopping{Size: 2 * advance, Advance: advance, Offset: offset})
			results.To(totals)
		})
		processortest.Send(d, clicks, at("k", 3)...)
		d.Drain()
		if got := readTotals(d); !slices.Equal(got, want) {
			t.Errorf("with an offset of %v: got %q, want %q", offset, got, want)
		}
	}
}
