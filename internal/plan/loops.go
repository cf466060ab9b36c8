package plan

import "slices"

// A record that waits for a repartition goes once the tasks upstream have come as far, or have
// caught up. Those that the wait itself holds up will never catch up, so they must be able to
// say how far they have come. Behind a repartition that is read as it comes, none can.

// markLoops has every step keep order that lies between such a wait and what it is for. It
// reports whether any has yet to.
func (g *Graph) markLoops() (marked bool) {
	for _, waiter := range g.Nodes {
		for _, awaited := range waiter.Awaits {
			if awaited.Kind != Source || awaited.Topic.Shelf == nil {
				continue
			}
			heldUp := Reach([]*Node{waiter}, (*Node).holdsUp)
			loop := slices.DeleteFunc(Reach(awaited.Previous(), (*Node).Previous), func(n *Node) bool { return !slices.Contains(heldUp, n) })
			if !slices.ContainsFunc(loop, (*Node).readsAsItComes) {
				continue
			}
			for _, n := range loop {
				if !n.inLoop && !n.isCarriers() {
					n.inLoop, marked = true, true
				}
			}
		}
	}
	return marked
}

func (n *Node) holdsUp() []*Node {
	return append(n.Next(), slices.DeleteFunc(slices.Clone(n.Stage.Nodes), func(other *Node) bool { return !slices.Contains(other.Awaits, n) })...)
}

func (n *Node) readsAsItComes() bool {
	return n.Kind == Source && n.Topic.Role == Repartition && n.Topic.Shelf == nil
}

// isCarriers holds for the nodes that each arrangement makes anew.
func (n *Node) isCarriers() bool {
	return n.Kind == Source && n.Topic.Carrier != nil || n.Kind == Sink && n.Topic.Carries != nil
}
