package plan

import "slices"

// MirrorsTable reports whether all that the app writes to a topic is tables' changes, under
// the keys of their rows. A reader may then take the topic for a table.
func (t *Topic) MirrorsTable() bool {
	above := t.upTo(func(n *Node) bool { return n.givesChanges() || !n.keepsRows() })
	return slices.ContainsFunc(above, (*Node).givesChanges) &&
		!slices.ContainsFunc(above, func(n *Node) bool { return !n.givesChanges() && !n.keepsRows() })
}

// TakesChanges reports whether any of a table's changes reach a topic, in whatever form,
// unless they are aggregated on the way.
func (t *Topic) TakesChanges() bool {
	return slices.ContainsFunc(t.upTo((*Node).sumsUp), (*Node).givesChanges)
}

// upTo returns the nodes that lead to a topic, across those that are read back too.
func (t *Topic) upTo(last func(*Node) bool) []*Node {
	return Reach(t.Writers, func(n *Node) []*Node {
		switch {
		case last(n):
			return nil
		case n.Kind == Source:
			return n.Topic.Writers
		}
		return n.Parents
	})
}

func (n *Node) sumsUp() bool { return n.Folds || n.Aggregates }

// givesChanges leaves out running results, which no tombstone ever ends.
func (n *Node) givesChanges() bool { return n.Revisions == GivesRevisions && !n.sumsUp() }

// keepsRows reports whether what the node gives is rows, if what it takes is.
func (n *Node) keepsRows() bool {
	if n.Kind == Source {
		return len(n.Topic.Writers) > 0
	}
	everyVersion := n.Revisions == GivesEvents && !n.Expands // a processor gives events too, but may keep keys
	return !n.Rekeys && !n.sumsUp() && !everyVersion
}
