package deal_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

const (
	start = 1_000_000_000_000
	span  = 3000 // of the events' times
)

func keyName(n int64) string { return fmt.Sprint("k", n) }

// A trial runs an app with a rescale in the middle, and without one.
type trial struct {
	define       func(*processor.Topology)
	keys, events int64
	// compared is set for a script.
	compared string
	// stalled, if set, is true while the site before the rescale is built.
	stalled *bool
}

// input has each event at a time of its own, and then one for each key that closes all windows.
func (tr trial) input(random *rand.Rand) (records []record.Raw) {
	for n := range tr.events + tr.keys {
		key, at := keyName(random.Int64N(tr.keys)), start+n*span/tr.events
		if n >= tr.events {
			key, at = keyName(n-tr.events), start+72*time.Hour.Milliseconds()
		}
		value, _ := codec.Int64.Append(nil, n)
		if tr.compared != "" {
			value = fmt.Appendf(nil, `{"k":%q,"n":%d,"ts":%q}`, key, n, time.UnixMilli(at).UTC().Format("2006-01-02 15:04:05.000"))
		}
		records = append(records, record.Raw{Key: []byte(key), Value: value, Time: at})
	}
	return records
}

// results returns each key's, in a form that is equal for runs that agree.
func (tr trial) results(output []record.Raw) map[string][]string {
	results := map[string][]string{}
	for _, r := range output {
		key := string(r.Key)
		results[key] = append(results[key], string(r.Value))
		if tr.comparisonOf(key) == lastOnly {
			results[key] = []string{string(r.Value)}
		}
	}
	for key, values := range results {
		switch how := tr.comparisonOf(key); {
		case how == inAnyOrder:
			slices.Sort(values)
		case how == lastOnly && values[0] == "":
			delete(results, key)
		}
	}
	return results
}

func (tr trial) comparisonOf(key string) string {
	word, _, _ := strings.Cut(key, " ")
	return cmp.Or(tr.compared, word)
}

// compare wants the results that an unbroken run gives.
func (tr trial) compare(t *testing.T, input, output []record.Raw) {
	t.Helper()
	unbroken := newSite(t, tr.define, 1)
	unbroken.send(input)
	unbroken.settle()
	got, want := tr.results(output), tr.results(unbroken.output())
	if len(want) == 0 || len(got) != len(want) {
		t.Errorf("%d keys have results, and %d in an unbroken run", len(got), len(want))
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !slices.Equal(got[key], want[key]) {
			t.Fatalf("%s has %.300s, and in an unbroken run %.300s", key, fmt.Sprint(got[key]), fmt.Sprint(want[key]))
		}
	}
}

// runUnevenly has each task read up to a time of its own, and returns the rest. Where no record
// can be left in a repartition, it stops the tasks in the middle of their work.
func runUnevenly(s *site, records []record.Raw, random *rand.Rand) []record.Raw {
	var limits []int64
	for range s.input.Partitions {
		limits = append(limits, start+span/6+random.Int64N(span/2))
	}
	sendUpTo := func(more int64) {
		records = slices.DeleteFunc(records, func(r record.Raw) bool {
			isDue := r.Time < limits[s.home(r.Key)]+more
			if isDue {
				s.send([]record.Raw{r})
			}
			return isDue
		})
	}
	sendUpTo(0)
	s.settle()
	if len(s.graph.Stages) == 1 && !s.graph.HasPauses() && !s.stalled {
		s.env.BufferBytes.Store(2 << 10)
		sendUpTo(span / 4)
		for range 5 + random.IntN(20) {
			s.round()
		}
	}
	return records
}

func (tr trial) run(t *testing.T, seed uint64, from, to int) {
	random := rand.New(rand.NewPCG(seed, 0))
	records := tr.input(random)
	stalled := cmp.Or(tr.stalled, new(bool))
	*stalled = true
	before := newSite(t, tr.define, from)
	before.stalled, *stalled = tr.stalled != nil, false
	rest := runUnevenly(before, slices.Clone(records), random)
	after, unread := before.rescale(to)
	after.send(slices.SortedFunc(slices.Values(append(unread, rest...)), func(a, b record.Raw) int { return cmp.Compare(a.Time, b.Time) }))
	after.settle()
	tr.compare(t, records, append(before.output(), after.output()...))
}

func trials(t *testing.T) map[string]trial {
	stalled := new(bool)
	trials := map[string]trial{
		"grids":                 {define: reading(grids), keys: 40, events: 300},
		"rekeyed grids":         {define: reading(rekeyed(grids)), keys: 40, events: 300},
		"summaries":             {define: reading(manyPanes), keys: 40, events: 600},
		"other windows":         {define: reading(otherWindows), keys: 30, events: 300},
		"rekeyed other windows": {define: reading(rekeyed(otherWindows)), keys: 30, events: 300},
		"crowded sessions":      {define: reading(regrouped(sessions)), keys: 30, events: 300},
		"crowded keys":          {define: reading(crowdedKeys), keys: 30, events: 1000},
		"windowed joins":        {define: reading(windowedJoins), keys: 30, events: 300},
		"sorters":               {define: reading(sorters), keys: 30, events: 300},
		"tables":                {define: reading(tablesAndTotals), keys: 30, events: 200},
		"own state":             {define: reading(ownState), keys: 30, events: 300},
		"calls":                 {define: reading(calls(stalled)), keys: 30, events: 200, stalled: stalled},
	}
	for _, q := range queries {
		trials["SQL "+q.name] = trial{define: script(t, q.text), keys: 30, events: 200, compared: q.compared}
	}
	return trials
}

func TestARescaledAppGivesTheResultsOfAnUnbrokenOne(t *testing.T) {
	for name, tr := range trials(t) {
		for seed, widths := range [][2]int{{3, 2}, {2, 4}} {
			t.Run(fmt.Sprintf("%s from %d to %d", name, widths[0], widths[1]), func(t *testing.T) { tr.run(t, uint64(seed), widths[0], widths[1]) })
		}
	}
}

// With so many keys a commit makes piles, and a window takes several commits to close.
func TestTasksThatAreClosingDifferentWindowsMerge(t *testing.T) {
	for seed := range uint64(6) {
		trial{define: reading(crowdedPanes), keys: 300, events: span}.run(t, seed, 2, 1+2*int(seed%2))
	}
}
