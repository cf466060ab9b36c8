package physical

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/over"
)

func (b *builder) over(n *logical.Node, o *logical.Over) flow {
	input, kept, time := n.Input(), b.kept(n, 0), o.Order[0].Column
	w := over.Window{
		Name: b.facts[n].name, Input: n.RowType(kept), Key: n.RowType(o.Partition), Arrival: input.Columns[time].Role == logical.ProcessingTime,
		Range: o.Range, Preceding: o.Preceding, TTL: b.TTL,
	}
	added := logical.Span(input.Width(), n.Width()) // in order of meaning, as their state is stored
	slices.SortStableFunc(added, func(x, y int) int { return cmp.Compare(b.facts[n].columns[x], b.facts[n].columns[y]) })
	for _, column := range added {
		call := o.Calls[column-input.Width()]
		call.Column, call.Filter, call.Default = slices.Index(kept, call.Column), slices.Index(kept, call.Filter), slices.Index(kept, call.Default)
		w.Calls = append(w.Calls, call)
	}
	if w.Arrival {
		time = -1
	}
	results, row := over.Apply(streamOf(b.flows[input], "key", func(r *reader) func(*change) bool {
		keyed, _ := r.keyer(o.Partition, kept, w.Input, time)
		return keyed
	}), w)
	out := eventsOf(results, "rows of "+w.Name, row, n.Width())
	out.holding(0, slices.Concat(kept, added))
	return out
}
