package plan

import "slices"

// IsReference reports whether the topic is an input that only fills tables or a
// global store, or erases keys. A row may be older than any event that meets it, so such a topic is
// read from its earliest wherever the other inputs begin.
func (t *Topic) IsReference() bool {
	return t.IsInput() && (t.Feeds != nil || t.Reader.onlyLeadsTo(func(n *Node) bool { return n.Table || n.isEraser() }))
}

// onlyLeadsTo reports whether all of the node's records come to some ends, with no state between.
func (n *Node) onlyLeadsTo(isEnd func(*Node) bool) bool {
	switch {
	case isEnd(n):
		return true
	case n.HasState(): // a table of its results is not a table of the input
		return false
	case n.Kind == Sink:
		return n.Topic.Role == Repartition && n.Topic.Reader.onlyLeadsTo(isEnd)
	}
	return len(n.Edges) > 0 && !slices.ContainsFunc(n.Edges, func(e Edge) bool { return !e.To.onlyLeadsTo(isEnd) })
}

// markTables finds the nodes at which a record is a change on its way to a table. Such a
// record cannot be skipped, as every later answer would be stale.
func (g *Graph) markTables() {
	for _, n := range g.Nodes {
		n.TakesCarriedRows = n.Table && n.takesCarried()
	}
	for again := true; again; { // a topic that is read back may lead to an earlier node
		again = false
		for _, n := range slices.Backward(g.Nodes) {
			if !n.FeedsTable && n.feedsTable() {
				n.FeedsTable, again = true, true
			}
		}
	}
}

func (n *Node) takesCarried() bool {
	feeders := n.Feeders()
	if len(feeders) != 1 {
		return false
	}
	parent := feeders[0]
	if parent.Kind == Source {
		return parent.Topic.Carries != nil
	}
	return (!parent.HasState() || parent.LooksUp) && parent.takesCarried()
}

// HasCarriedRows reports whether a table TakesCarriedRows from an input.
func (g *Graph) HasCarriedRows(t *Topic) bool {
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.TakesCarriedRows && t.Carrier.Reader.Reaches(n) })
}

func (n *Node) feedsTable() bool {
	switch {
	case n.Table:
		return true
	case n.Folds:
		return false
	case n.Kind == Sink:
		return n.Topic.Reader != nil && n.Topic.Reader.FeedsTable
	}
	return n.EmitsToTable() || n.Kind == Source && n.Topic.Feeds != nil
}

// Defers reports whether the node may pass a change to a table on only later, from a timer.
func (n *Node) Defers() bool {
	return n.FeedsTable && !n.Table && slices.ContainsFunc(n.Stores, func(s *Store) bool { return s.Kind == Timers || s.Kind == Ticks })
}

// EmitsToTable reports whether what the node emits is on its way to a table.
func (n *Node) EmitsToTable() bool {
	return slices.ContainsFunc(n.Edges, func(e Edge) bool { return e.To.FeedsTable })
}
