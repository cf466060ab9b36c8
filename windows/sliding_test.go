package windows_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/windows"
)

func slidingModel(events []event, size, grace int64) (o outcome) {
	type made struct {
		window
		partition int
	}
	var (
		all      []made
		accepted []event
	)
	holds := func(w window, e event) bool {
		return w.Key == e.key && w.Start <= e.time && e.time <= w.End && e.watermark <= w.End+grace
	}
	for _, e := range events {
		at := func(start int64) made { return made{window{Key: e.key, Start: start, End: start + size}, e.partition} }
		if ending := at(max(0, e.time-size)); holds(ending.window, e) {
			all = append(all, ending)
		}
		late := true
		for _, m := range all {
			late = late && (m.partition != e.partition || !holds(m.window, e))
		}
		if late {
			o.late = append(o.late, e.id)
		} else {
			all, accepted = append(all, at(e.time+1)), append(accepted, e)
		}
	}
	done := map[window]bool{}
	for _, m := range all {
		for _, e := range accepted {
			if !done[m.window] && holds(m.window, e) {
				o.add(m.window, e)
			}
		}
		done[m.window] = true
	}
	return o
}

func TestSlidingAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, grace := rapid.Int64Range(1, 8).Draw(t, "size"), rapid.Int64Range(0, 4).Draw(t, "grace")
		emit, partitions := rapid.SampledFrom(emitModes).Draw(t, "emit"), rapid.IntRange(1, 3).Draw(t, "partitions")
		w, pinned := windows.Sliding{Size: ms(size), Grace: ms(grace), Emit: emit}, rapid.Bool().Draw(t, "pinned")
		events := drawEvents(t, partitions, pinned, size+grace)
		want := slidingModel(events, size, grace)
		if pinned {
			checkMergedOrFolded(t, partitions, events, w, emit, want)
		} else {
			checkAggregate(t, partitions, events, emit, false, merged(w), want)
		}
	})
}
