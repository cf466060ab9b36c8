package plan

import (
	"cmp"
	"maps"
	"slices"
)

// Two stores with keys of one type need not mean the same by them: customer 42 is not product
// 42. Keys keep their meaning from one node to the next unless the first may change them, and
// streams that are merged or joined must agree. The nodes that hang together so are a key space.

// Wrapping is a resource of a step whose keys have its records' keys within them.
var Wrapping Resource = Declare(func(_ *Graph, n *Node) { n.wraps = true })

func (n *Node) changesKeySpace() bool { return n.Rekeys && !n.wraps }

// KeySpace returns the nodes that are given keys with the same meaning as some of these are.
func KeySpace(nodes ...*Node) []*Node {
	return Reach(nodes, func(n *Node) (alike []*Node) {
		for _, parent := range n.Previous() {
			if parent.changesKeySpace() {
				alike = append(alike, parent.siblingsOf(n)...)
			} else {
				alike = append(alike, parent)
			}
		}
		if !n.changesKeySpace() {
			alike = append(alike, n.Next()...)
		}
		return alike
	})
}

// siblingsOf returns the nodes that take the same output as a child does.
func (n *Node) siblingsOf(child *Node) (siblings []*Node) {
	for _, e := range n.Edges {
		if slices.Contains(n.Edges, Edge{Output: e.Output, To: child}) {
			siblings = append(siblings, e.To)
		}
	}
	return siblings
}

// KeySpaceOf returns that of the first node to list a store, or nil if none does.
func (g *Graph) KeySpaceOf(store string) []*Node {
	first := find(g.Nodes, func(n *Node) bool { return slices.Contains(n.Stores, g.Store(store)) })
	if first == nil {
		return nil
	}
	return KeySpace(first)
}

// StoresOf returns those that some nodes list.
func StoresOf(nodes []*Node) (stores []*Store) {
	for _, n := range nodes {
		stores = append(stores, n.Stores...)
	}
	return stores
}

// Spare returns the stores that an eraser must leave. Meant has, by the name of a store in
// each, the other key spaces that the user has spoken of. Any further one is refused.
func (g *Graph) Spare(eraser *Node, meant map[string]bool) (spared []*Store) {
	own := StoresOf(KeySpace(eraser))
	for _, name := range slices.Sorted(maps.Keys(meant)) {
		switch stores := StoresOf(g.KeySpaceOf(name)); {
		case stores == nil:
			g.Refuse("Erase is told of a store %q, which the topology lacks", name)
		case meant[name]:
			own = append(own, stores...)
		case slices.Contains(own, g.Store(name)):
			g.Refuse("Erase is told to leave the store %q, which has the same keys as one that it erases from: give that step the stream from before Erase", name)
		default:
			spared = append(spared, stores...)
		}
	}
	found := slices.DeleteFunc(StoresOf(eraser.Erased()), func(s *Store) bool { return !eraser.Erases(s) })
	slices.SortStableFunc(found, func(a, b *Store) int { return cmp.Compare(len(a.Name), len(b.Name)) }) // so the user's own come first
	for _, s := range found {
		if !slices.Contains(own, s) && !slices.Contains(spared, s) {
			g.Refuse("the key may have changed between Erase and the store %[1]q, whose keys are of the same type: "+
				"give Erase processor.AlsoIn(%[1]q) if they name the same things, or processor.NotIn(%[1]q)", s.Name)
			own = append(own, StoresOf(g.KeySpaceOf(s.Name))...)
		}
	}
	return spared
}
