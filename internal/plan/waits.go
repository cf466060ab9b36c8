package plan

import "slices"

// KeepsOrder reports whether the node is an asynchronous step whose results must take
// their places among the task's records.
func (n *Node) KeepsOrder() bool {
	return n.isAsync() && n.Needs&TaskOrder != 0
}

func (n *Node) isFeed() bool { return n.Kind == Source || n.KeepsOrder() }

func (n *Node) findAwaited() (awaited []*Node) {
	for _, other := range n.Stage.Nodes {
		if !n.isFeed() || !other.isFeed() || !n.meets(other) || n.outruns(other) {
			continue
		}
		awaited = append(awaited, other)
		if other != n && other.KeepsOrder() { // and what has yet to come to it
			awaited = append(awaited, slices.DeleteFunc(slices.Clone(n.Stage.Nodes), func(feeder *Node) bool {
				return feeder == other || !feeder.isFeed() || !feeder.Reaches(other)
			})...)
		}
	}
	return awaited
}

func (n *Node) meets(other *Node) bool {
	if n == other && n.Kind == Source && n.Topic.ordered {
		return true
	}
	theirs := other.sameStep()
	return slices.ContainsFunc(n.sameStep(), func(a *Node) bool {
		return slices.ContainsFunc(theirs, func(b *Node) bool {
			shared := slices.ContainsFunc(a.Stores, func(s *Store) bool { return slices.Contains(b.Stores, s) })
			return (a == b || shared && (!a.LooksUp || !b.LooksUp)) && a.Needs.InOrder() && b.Needs.InOrder()
		})
	})
}

// sameStep returns the nodes that what a node emits may reach without waiting.
func (n *Node) sameStep() []*Node {
	return Reach(n.Next(), func(at *Node) []*Node {
		if at.Kind == Sink || at.KeepsOrder() {
			return nil
		}
		return at.Next()
	})
}

// outruns lets a foreign-key join's rows go on without their answers, where only another
// stream of the stage needs those. That one waits for them, and the rows wait for it.
func (n *Node) outruns(other *Node) bool {
	sorts := func(sink *Node) bool { return sink.Kind == Sink && sink.Topic.Shelf != nil && other.Reaches(sink) }
	return other != n && other.Kind == Source && other.Topic.Feedback && !slices.ContainsFunc(n.Stage.Nodes, sorts) &&
		slices.Contains(Reach([]*Node{n}, (*Node).Next), other)
}

// RunsAhead reports whether a record may come to the node with a watermark that it would
// have had itself, but for a repartition.
func (n *Node) RunsAhead() bool {
	return !n.Declares && slices.ContainsFunc(n.Stage.Inputs, func(t *Topic) bool { return t.HasOneSource() && t.Reader.Reaches(n) })
}

// RunsAheadOfMovedCalls is RunsAhead for pending calls that have come from other tasks. Those hold
// the watermark back altogether, and each has only its own.
func (n *Node) RunsAheadOfMovedCalls() bool {
	return !n.Declares && slices.ContainsFunc(n.Stage.Nodes, func(above *Node) bool { return above.isAsync() && above.Reaches(n) })
}

// HasOneSource reports whether the topic is a repartition that is read in order, and whose
// records all come of one input.
func (t *Topic) HasOneSource() bool { return t.Shelf != nil && t.sources == 1 }

// Loops reports whether a record that leads to a repartition must wait for what that
// brings of the records before it, or for another that does. Each wait takes a commit.
func (t *Topic) Loops() bool {
	return t.Shelf != nil && slices.ContainsFunc(t.Reader.Stage.Inputs, func(from *Topic) bool {
		awaited := Reach([]*Node{from.Reader}, func(n *Node) []*Node { return n.Awaits })
		return from != t && slices.Contains(awaited, t.Reader) && slices.Contains(Reach([]*Node{from.Reader}, (*Node).Next), t.Reader)
	})
}
