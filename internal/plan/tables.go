package plan

import "slices"

// IsReference reports whether the topic is an input that only fills tables or a
// global store. A row may be older than any event that meets it, so such a topic is
// read from its earliest wherever the other inputs begin.
func (t *Topic) IsReference() bool {
	return t.IsInput() && (t.Feeds != nil || t.Reader.onlyFillsTables())
}

func (n *Node) onlyFillsTables() bool {
	switch {
	case n.Table:
		return true
	case len(n.Stores) > 0: // a table of its results is not a table of the input
		return false
	case n.Kind == Sink:
		return n.Topic.Role == Repartition && n.Topic.Reader.onlyFillsTables()
	}
	return len(n.Edges) > 0 && !slices.ContainsFunc(n.Edges, func(e Edge) bool { return !e.To.onlyFillsTables() })
}

// markTables finds the nodes at which a record is a change on its way to a table. Such a
// record cannot be skipped, as every later answer would be stale.
func (g *Graph) markTables() {
	for _, n := range slices.Backward(g.Nodes) {
		switch {
		case n.Table:
			n.FeedsTable = true
		case n.Folds:
		case n.Kind == Sink:
			n.FeedsTable = n.Topic.Role == Repartition && n.Topic.Reader.FeedsTable
		default:
			n.FeedsTable = n.EmitsToTable() || n.Kind == Source && n.Topic.Feeds != nil
		}
	}
}

// EmitsToTable reports whether what the node emits is on its way to a table.
func (n *Node) EmitsToTable() bool {
	return slices.ContainsFunc(n.Edges, func(e Edge) bool { return e.To.FeedsTable })
}
