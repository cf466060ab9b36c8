package windows_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func runTogether(a, b string) string { return a + b }

var inTurn = processor.Accumulator[string, string, string]{
	Codec: codec.String, Merge: runTogether, Result: func(all string) string { return all },
	Add: func(all, v string) (string, error) { return all + v, nil },
}

func ownAndFrame(_, own, frame string) (string, error) { return own + " of " + frame, nil }

// accumulatingCase is a case of Over in which each result also has its record's own value.
func accumulatingCase(c sortCase) sortCase {
	return sortCase{
		name: "accumulate " + c.name, keeps: c.keeps,
		apply: func(s sortStream) (_, _ sortStream) {
			return windows.AccumulateOver(s, sortStore, c.frame, inTurn, ownAndFrame)
		},
		plain: func(sorted []click) []click {
			results := c.plain(sorted)
			for i := range results {
				results[i].Value = sorted[i].Value + " of " + results[i].Value
			}
			return results
		},
	}
}

func joiningOver(t *testing.T, f windows.Frame, with ...processortest.Option) *processortest.Driver {
	return processortest.New(t, func(t *processor.Topology) {
		results, late := windows.Over(rekeyed(sortIn.Read(t)), sortStore, f, runTogether)
		results.To(sortOut)
		late.To(sortLate)
	}, with...)
}

func expectFrames(t *testing.T, d *processortest.Driver, want ...string) {
	t.Helper()
	var got []string
	for _, r := range processortest.Read(d, sortOut) {
		got = append(got, fmt.Sprint(r.Value, "@", r.Time))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func expectNothingStored(t *testing.T, d *processortest.Driver) {
	t.Helper()
	if left := d.StoredEntries(); left > 0 {
		t.Errorf("%d entries are left", left)
	}
}

func TestOverGoesByArrivalOnTheWallClock(t *testing.T) {
	for frame, want := range map[windows.Frame][]string{
		windows.LastRows{Count: 2, Clock: processor.WallClock}:              {"a@900", "ab@5", "bc@70", "cd@1"},
		windows.AllRows{Clock: processor.WallClock}:                         {"a@900", "ab@5", "abc@70", "abcd@1"},
		windows.LastSpan{Size: windows.Forever, Clock: processor.WallClock}: {"a@900", "ab@5", "abc@70", "abcd@1"},
		windows.LastSpan{Size: time.Second, Clock: processor.WallClock}:     {"a@900", "ab@5", "abc@70", "cd@1"},
	} {
		d := joiningOver(t, frame)
		processortest.Send(d, sortIn, click{Key: "k", Value: "a", Time: 900}, click{Key: "k", NullValue: true, Time: 6}, click{Key: "k", Value: "b", Time: 5})
		d.Advance(time.Second)
		processortest.Send(d, sortIn, click{Key: "k", Value: "c", Time: 70})
		d.Crash()
		d.Advance(time.Millisecond)
		processortest.Send(d, sortIn, click{Key: "k", Value: "d", Time: 1})
		expectFrames(t, d, want...)
		if span, is := frame.(windows.LastSpan); is && span.Size != windows.Forever {
			d.Advance(2 * time.Second)
			expectNothingStored(t, d)
		}
	}
}

func TestOverForgetsAKeyThatHasHadNoRecord(t *testing.T) {
	for _, frame := range []windows.Frame{
		windows.LastRows{Count: 5, TTL: time.Minute}, windows.AllRows{TTL: time.Minute},
		windows.LastSpan{Size: windows.Forever, TTL: time.Minute}, windows.AllRows{TTL: time.Minute, Clock: processor.WallClock},
	} {
		d := joiningOver(t, frame)
		for i, pause := range []time.Duration{40 * time.Second, 59 * time.Second, time.Minute, time.Minute} {
			processortest.Send(d, sortIn, click{Key: "k", Value: fmt.Sprint(i), Time: int64(10 * (i + 1))})
			d.Drain()
			d.Crash()
			d.Advance(pause)
		}
		expectFrames(t, d, "0@10", "01@20", "012@30", "3@40")
		expectNothingStored(t, d)
	}
}

func TestTheTTLOfOverMayChangeButNotBeAdded(t *testing.T) {
	lasting := func(ttl time.Duration) func(*processor.Topology) {
		return func(t *processor.Topology) {
			results, _ := windows.Over(sortIn.Read(t), sortStore, windows.AllRows{TTL: ttl, Clock: processor.WallClock}, runTogether)
			results.To(sortOut)
		}
	}
	d := processortest.New(t, lasting(0))
	processortest.Send(d, sortIn, click{Key: "k", Value: "a", Time: 1})
	if err := d.TryUpgrade(lasting(time.Hour)); err == nil || !strings.Contains(err.Error(), "with a TTL") {
		t.Errorf("adding a TTL gave %v", err)
	}

	d = processortest.New(t, lasting(time.Minute))
	for _, ttl := range []time.Duration{time.Hour, time.Second, time.Second} {
		processortest.Send(d, sortIn, click{Key: "k", Value: "a", Time: 1})
		d.Upgrade(lasting(ttl))
		d.Advance(2 * time.Minute)
	}
	expectFrames(t, d, "a@1", "aa@1", "a@1")
}

func TestOverForgetsALargeFrameInSteps(t *testing.T) {
	d := joiningOver(t, windows.LastRows{Count: 400, TTL: time.Minute, Clock: processor.WallClock}, processortest.TinyCaches())
	processortest.Send(d, sortIn, slices.Repeat([]click{{Key: "k", Value: "x", Time: 1}}, 400)...)
	d.Advance(time.Minute)
	expectNothingStored(t, d)
}

func TestUnboundedFramesKeepOneEntryAndADrainDoesNotLeap(t *testing.T) {
	first := func(t *testing.T) *processortest.Driver {
		return processortest.New(t, func(t *processor.Topology) {
			kept, _ := windows.Deduplicate(sortIn.Read(t), sortStore, windows.Duplicates{Within: windows.Forever})
			kept.To(sortOut)
		})
	}
	for _, d := range []*processortest.Driver{first(t), joiningOver(t, windows.AllRows{}), joiningOver(t, windows.LastSpan{Size: windows.Forever})} {
		for i := range int64(20) {
			processortest.Send(d, sortIn, click{Key: "k", Value: "x", Time: 10 + 10*i})
			d.Drain()
		}
		if left, late := d.StoredEntries(), processortest.Read(d, processortest.Late); left != 1 || len(late) > 0 {
			t.Errorf("%d entries are left, and %d records were late", left, len(late))
		}
	}
}

func TestAResultOfAccumulateOverFailsAlone(t *testing.T) {
	for frame, want := range map[windows.Frame][]string{
		windows.AllRows{}: {"a of a@1", "c of abc@1", "b of ab@1"},
		windows.AllRows{Clock: processor.WallClock}: {"a of a@1", "c of abc@1", "b of ab@1"},
		windows.LastSpan{Size: time.Second}:         {"a of abc@1", "c of abc@1", "b of abc@1"},
	} {
		refused := "b"
		d := processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.AccumulateOver(sortIn.Read(t), sortStore, frame, inTurn, func(key, own, all string) (string, error) {
				if own == refused {
					return "", errors.New("not yet")
				}
				return ownAndFrame(key, own, all)
			})
			results.To(sortOut)
		})
		for v := range strings.FieldsSeq("a b c") {
			processortest.Send(d, sortIn, click{Key: "k", Value: v, Time: 1})
		}
		d.Drain()
		refused = ""
		d.Resend()
		expectFrames(t, d, want...)
	}
}
