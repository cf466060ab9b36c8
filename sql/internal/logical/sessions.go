package logical

import "slices"

// CollectSessions is for a whole query. A session that is not grouped at once, by its bounds and
// its partition, becomes a list of its rows, which are given when it closes.
//
// They then share one time and one origin, so nothing is done beneath a function that needs their order.
func (p *Planner) CollectSessions(n *Node) *Node {
	if p.err != nil || usesStamps(n.Op) {
		return n
	}
	inputs := make([]*Node, len(n.Inputs))
	for i, in := range n.Inputs {
		inputs[i] = p.CollectSessions(in)
	}
	if !slices.Equal(inputs, n.Inputs) {
		n = p.add(n.Op, inputs...)
	}
	w, isWindowing := n.Op.(*Windowing)
	if !isWindowing || w.Window.Kind != Session || n.Changes {
		return n
	}
	width := n.Input().Width()
	keys := n.Refs(width, n.Width())
	for _, column := range w.Partition {
		keys = append(keys, n.Ref(column))
	}
	lists := p.Aggregate(n, keys, []Use{p.use("ARRAY_AGG", p.Apply("ROW", n.Refs(0, width)...))})
	if p.err != nil {
		return n
	}
	rows := p.Unnest(lists, lists.Ref(len(keys)), false, false)
	return p.Project(rows, append(rows.Refs(lists.Width(), rows.Width()), rows.Refs(0, WindowColumns)...)...)
}

func usesStamps(op Op) bool {
	var calls []Call
	switch op := op.(type) {
	case *Aggregate:
		calls = op.Calls
	case *WindowAggregate:
		calls = op.Calls
	}
	return slices.ContainsFunc(calls, func(c Call) bool { return c.Stamp >= 0 })
}
