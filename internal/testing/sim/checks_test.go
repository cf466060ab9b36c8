package sim

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/wire/record"
)

// records leaves out those that a restore has undone, so that the rest must be an unbroken run's.
func (r *run) records(name string) []record.Raw { return r.kafka.Records(topic(name), r.undone...) }

func (r *run) results(name string) (results []number) {
	for _, raw := range r.records(name) {
		value, err := codec.Int64.Decode(raw.Value)
		if err != nil {
			r.fail("%s has the value %q", name, raw.Value)
		}
		results = append(results, number{Key: string(raw.Key), Value: value})
	}
	return results
}

// expect compares two figures, of which the guarantee may let one exceed the other.
func (r *run) expect(name, what string, got, want int64) {
	if got < want && r.guarantee != config.AtMostOnce || got > want && r.guarantee != config.AtLeastOnce {
		r.fail("%s: %s: got %d, want %d", name, what, got, want)
	}
}

func (r *run) expectRows(name string, want batch.Rows) {
	r.expectRowsWhere(name, want, func(number) bool { return true })
}

func (r *run) expectRowsWhere(name string, want batch.Rows, counts func(number) bool) {
	got, both := batch.Rows{}, maps.Clone(want)
	for _, result := range r.results(name) {
		if counts(result) {
			got.Add(result.Key, result.Value)
		}
	}
	maps.Copy(both, got)
	for _, row := range slices.Sorted(maps.Keys(both)) {
		if want[row] == 0 {
			r.fail("%s has %s, which the input cannot give", name, row)
		} else {
			r.expect(name, "the copies of "+row, int64(got[row]), int64(want[row]))
		}
	}
}

func (r *run) lastValues(name string) map[string]int64 {
	last := map[string]int64{}
	for _, result := range r.results(name) {
		last[result.Key] = result.Value
	}
	return last
}

func (r *run) expectTotals(name string, want map[string]int64) {
	got := r.lastValues(name)
	for _, key := range slices.Sorted(maps.Keys(want)) {
		r.expect(name, "the total of "+key, got[key], want[key])
	}
}

func (r *run) expectLast(name string, want map[string]int64) {
	if got := r.lastValues(name); r.guarantee != config.AtMostOnce && !maps.Equal(got, want) {
		r.fail("%s ends with %v, want %v", name, got, want)
	}
}

// expectOnTimeOrLate has each event counted in the results or sent to the late topic.
func (r *run) expectOnTimeOrLate(resultsOf func(onTime []batch.Event) batch.Rows) {
	late := r.results("late")
	onTime := slices.DeleteFunc(slices.Clone(r.sent), func(e batch.Event) bool {
		return slices.ContainsFunc(late, func(n number) bool { return n.Value == e.ID })
	})
	if r.guarantee != config.AtMostOnce { // under which a late record may be missing from the topic
		r.expect("late", "its records", int64(len(late)), int64(len(r.sent)-len(onTime)))
		r.expectRows("out", resultsOf(onTime))
	}
}

// expectJournal has the sink hold each key's records of a topic once and in order, under
// any guarantee.
func (r *run) expectJournal(name string) {
	byKey := func(records []number) map[string][]int64 {
		values := map[string][]int64{}
		for _, record := range records {
			values[record.Key] = append(values[record.Key], record.Value)
		}
		return values
	}
	got, want := byKey(r.journaled()), byKey(r.results(name))
	if len(r.undone) > 0 { // it has kept the order of the first time, and the topic shows that of the second
		for _, values := range slices.Concat(slices.Collect(maps.Values(got)), slices.Collect(maps.Values(want))) {
			slices.Sort(values)
		}
		for key := range want {
			want[key] = slices.Compact(want[key])
		}
	}
	if !maps.EqualFunc(got, want, slices.Equal) {
		r.fail("the journal has %v, want %v", got, want)
	}
}

// journaled returns the sink's entries. After a restore it may have been given some again.
func (r *run) journaled() []number {
	seen := map[int64]bool{}
	return slices.DeleteFunc(slices.Clone(r.journal.entries), func(entry number) (repeats bool) {
		repeats, seen[entry.Value] = seen[entry.Value], true
		return repeats && len(r.undone) > 0
	})
}
