package physical

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/types"
)

// totals are all the calls of one aggregate. Each has a cell. One that is DISTINCT, or that is a
// MIN or a MAX of changing rows, sees only the members of a set.
type totals struct {
	// reads has the input's columns that the calls use. Their own are places in it.
	reads []int
	// calls are in order of meaning.
	calls []totalCall
	sets  []valueSet
}

type totalCall struct {
	logical.Call
	// column is its own, among the aggregate's. The set is -1 if it has none.
	column, set, slot int
}

// A valueSet has a column's values, each with a weight for each filter.
type valueSet struct {
	value    int
	t        *types.Type
	filters  []int
	nulls    bool
	extremes bool
}

// maxSlots is the number of bits in a mask.
const maxSlots = 64

func (p *Plan) totalsOf(n *logical.Node, a *logical.Aggregate) *totals {
	t, meanings := new(totals), p.facts[n].columns
	for i, call := range a.Calls {
		t.calls = append(t.calls, totalCall{Call: call, column: len(a.Keys) + i, set: -1})
	}
	slices.SortStableFunc(t.calls, func(a, b totalCall) int { return cmp.Compare(meanings[a.column], meanings[b.column]) })
	for i := range t.calls {
		c := &t.calls[i]
		c.Value, c.Filter, c.Stamp = t.place(c.Value), t.place(c.Filter), t.place(c.Stamp)
		if c.Distinct || c.Extreme != 0 && n.Input().Changes {
			t.addToSet(c)
		}
	}
	return t
}

func (t *totals) place(column int) int {
	if column >= 0 && !slices.Contains(t.reads, column) {
		t.reads = append(t.reads, column)
	}
	return slices.Index(t.reads, column)
}

// addToSet has calls share a set where they can. A set's first and last members are of use only
// if it has one filter.
func (t *totals) addToSet(c *totalCall) {
	extremes := c.Extreme != 0
	c.set = slices.IndexFunc(t.sets, func(s valueSet) bool {
		return s.value == c.Value && s.extremes == extremes && (slices.Contains(s.filters, c.Filter) || !extremes && len(s.filters) < maxSlots)
	})
	if c.set < 0 {
		c.set, t.sets = len(t.sets), append(t.sets, valueSet{value: c.Value, t: c.Input, extremes: extremes})
	}
	set := &t.sets[c.set]
	if !slices.Contains(set.filters, c.Filter) {
		set.filters = append(set.filters, c.Filter)
	}
	c.slot, set.nulls = slices.Index(set.filters, c.Filter), set.nulls || c.KeepsNulls && !extremes
}

// mask has a bit for each of the set's filters that a row passes.
func (s *valueSet) mask(values []types.Value) (mask uint64) {
	if values[s.value].Null && !s.nulls {
		return 0
	}
	for slot, filter := range s.filters {
		if filter < 0 || values[filter].IsTrue() {
			mask |= 1 << slot
		}
	}
	return mask
}

// add gives a row to the calls that have no set.
func (t *totals) add(cells []aggregate.Cell, values []types.Value, weight int64) error {
	for i := range t.calls {
		c := &t.calls[i]
		if c.set >= 0 || c.Filter >= 0 && !values[c.Filter].IsTrue() {
			continue
		}
		var value, stamp types.Value
		if c.Value >= 0 {
			value = values[c.Value]
		}
		if c.Stamp >= 0 {
			stamp = values[c.Stamp]
		}
		if err := c.Add(&cells[i], value, stamp.S, weight); err != nil {
			return err
		}
	}
	return nil
}

// addMember tells the DISTINCT calls of some slots that a value has come or gone.
func (t *totals) addMember(cells []aggregate.Cell, set int, key []byte, mask uint64, weight int64) error {
	in := wire.Cursor{Rest: key}
	value, err := t.sets[set].t.ReadKey(&in), in.Err()
	for i := 0; i < len(t.calls) && err == nil; i++ {
		if c := &t.calls[i]; c.set == set && c.Distinct && mask&(1<<c.slot) != 0 {
			err = c.Add(&cells[i], value, "", weight)
		}
	}
	return err
}

func (t *totals) newCells() []aggregate.Cell { return make([]aggregate.Cell, len(t.calls)) }

func (t *totals) merge(into, from []aggregate.Cell) {
	for i := range t.calls {
		t.calls[i].Merge(&into[i], &from[i])
	}
}

func (t *totals) appendCells(dst []byte, cells []aggregate.Cell) []byte {
	for i := range t.calls {
		dst = t.calls[i].AppendCell(dst, &cells[i])
	}
	return dst
}

func (t *totals) readCells(in *wire.Cursor, cells []aggregate.Cell) {
	for i := range t.calls {
		t.calls[i].ReadCell(in, &cells[i])
	}
}

// appendResults gives NULL for a call that fails, and returns the first such error.
func (t *totals) appendResults(dst []types.Value, cells []aggregate.Cell) (_ []types.Value, failure error) {
	for i := range t.calls {
		v, err := t.calls[i].Result(&cells[i])
		if err != nil {
			v, failure = types.Null, cmp.Or(failure, err)
		}
		dst = append(dst, v)
	}
	return dst, failure
}

// columns returns the aggregate's, in the order in which its rows have them.
func (t *totals) columns(keys int) []int {
	columns := logical.Span(0, keys)
	for _, c := range t.calls {
		columns = append(columns, c.column)
	}
	return columns
}
