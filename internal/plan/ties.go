package plan

import (
	"cmp"
	"slices"
)

// BreakingTies is a resource of a step that orders records of one time by their births.
var BreakingTies Resource = Declare(func(_ *Graph, n *Node) {
	for _, above := range Reach(n.Previous(), (*Node).Previous) {
		above.LeadsToTies = true
	}
})

// rankInputs puts first the inputs that are furthest upstream of a table, so that of two
// records with one time the row is there for the one that looks it up. Requests to erase go last.
func (g *Graph) rankInputs() {
	inputs, tables := g.TopicsWhere((*Topic).IsInput), map[*Topic]int{}
	for _, t := range g.Topics {
		t.sources = 0
	}
	for _, t := range inputs {
		if t.Reader.onlyLeadsTo((*Node).isEraser) {
			tables[t] -= len(g.Nodes)
		}
		for _, n := range Reach([]*Node{t.Reader}, (*Node).fed) {
			if n.Kind == Source {
				n.Topic.sources++
			}
			if (n.Table || n.Temper == Nets) && slices.ContainsFunc(n.Stores, func(s *Store) bool { return s.Kind == Rows && s.lookedUp }) {
				tables[t]++
			}
		}
	}
	slices.SortFunc(inputs, func(a, b *Topic) int { return cmp.Or(cmp.Compare(tables[b], tables[a]), cmp.Compare(a.Name, b.Name)) })
	for i, t := range inputs {
		t.Rank = i
	}
}

// fed is Next for records, of which an eraser gives none.
func (n *Node) fed() []*Node {
	if n.isEraser() {
		return nil
	}
	return n.Next()
}

// rankNodes numbers the nodes in the order in which one record would reach them if there
// were no repartition or asynchronous step: depth first, with what a flush emits last.
// A node always follows its parents, or it could wait for what waits for it.
func (g *Graph) rankNodes() {
	var deferred []*Node
	ranked := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if ranked[n] || slices.ContainsFunc(n.Previous(), func(parent *Node) bool { return !ranked[parent] }) {
			return
		}
		n.Rank, ranked[n] = len(ranked), true
		for _, next := range n.Next() {
			if next.leadsToFlush() && !n.leadsToFlush() {
				deferred = append(deferred, next)
			} else {
				visit(next)
			}
		}
	}
	for _, t := range g.TopicsWhere((*Topic).IsInput) {
		for deferred = []*Node{t.Reader}; len(deferred) > 0; deferred = deferred[1:] {
			visit(deferred[0])
		}
	}
}

func (n *Node) leadsToFlush() bool {
	next := n.Next()
	return n.Temper == Conflates || len(next) == 1 && len(next[0].Parents) <= 1 && next[0].leadsToFlush()
}
