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
