package plan

import "slices"

// Pausing returns a resource by which an operator of Weir's own may pause a step for a
// commit. It declares the store that has what is left to do.
//
// No letter can stand for a record that is half done. So an operator whose results cannot
// fail one by one must be reluctant: it pauses only to stay within the limit of a step.
func Pausing(store string, reluctant bool) Resource {
	var d *Declaration
	d = Declare(func(g *Graph, n *Node) {
		s := g.UseStore(n, store, d)
		s.Kind, s.Split, n.Reluctant = Paused, ByTask, reluctant
	})
	return d
}

// HasPauses reports whether any node may pause.
func (g *Graph) HasPauses() bool {
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.Pauses })
}

// markPauses lets a node pause only where no result could show that it had: where a pause
// falls depends on the memory. One that may not keeps nothing back for the others.
func (g *Graph) markPauses() {
	for _, n := range g.Nodes {
		n.StepsShow = slices.ContainsFunc(n.belowInStep(), (*Node).givesOnePerStep)
		n.Pauses = !n.StepsShow && slices.ContainsFunc(n.Stores, func(s *Store) bool { return s.Kind == Paused })
	}
	for {
		n := find(g.Nodes, func(n *Node) bool { return n.Pauses && n.mayBeOvertaken() })
		if n == nil {
			return
		}
		n.Pauses = false
	}
}

func (n *Node) belowInStep() []*Node { return Reach(n.children(), (*Node).childrenInStep) }

func (n *Node) mayBeOvertaken() bool {
	below := n.belowInStep()
	return slices.ContainsFunc(n.restOfStep(), func(a *Node) bool { return slices.ContainsFunc(below, a.touches) })
}

// restOfStep returns the nodes that may still work once this one has paused.
func (n *Node) restOfStep() []*Node {
	above := Reach(n.Parents, (*Node).parentsInStep)
	var repeating, later []*Node
	for _, a := range above {
		children := a.children()
		if slices.ContainsFunc(Reach([]*Node{a}, (*Node).parentsInStep), (*Node).mayRepeat) {
			repeating = append(repeating, a)
		} else {
			children = children[1+slices.IndexFunc(children, func(child *Node) bool { return child == n || slices.Contains(above, child) }):]
		}
		later = append(later, children...)
	}
	keepsBack := func(at *Node) bool { return at == n || at.Pauses && !at.Reluctant }
	rest := Reach(later, func(at *Node) []*Node {
		if keepsBack(at) {
			return nil
		}
		return at.childrenInStep()
	})
	return slices.DeleteFunc(append(rest, repeating...), keepsBack)
}

func (n *Node) touches(other *Node) bool {
	return n == other || n.Kind == Sink && n.Topic == other.Topic ||
		slices.ContainsFunc(n.Stores, func(s *Store) bool { return slices.Contains(other.Stores, s) && (!n.LooksUp || !other.LooksUp) })
}

func (n *Node) mayRepeat() bool { return n.Expands || n.Temper == Conflates }

// givesOnePerStep holds for a buffer that is flushed after each step, as its every result counts.
func (n *Node) givesOnePerStep() bool {
	return n.Eager && (n.Temper == Conflates || n.Temper == Combines || n.Temper == Merges)
}

func (n *Node) isAsync() bool { return len(n.Stores) > 0 && n.Stores[0].Kind == Calls }

func (n *Node) children() (children []*Node) {
	for _, edge := range n.Edges {
		children = append(children, edge.To)
	}
	return children
}

func (n *Node) childrenInStep() []*Node {
	if n.isAsync() {
		return nil
	}
	return n.children()
}

func (n *Node) parentsInStep() []*Node {
	if n.isAsync() {
		return nil
	}
	return n.Parents
}
