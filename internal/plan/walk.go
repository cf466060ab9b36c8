package plan

import "slices"

// Next returns the nodes that take a node's records, across a repartition too.
func (n *Node) Next() []*Node {
	next := n.children()
	if n.Kind == Sink && n.Topic.Role == Repartition {
		next = append(next, n.Topic.Reader)
	}
	return next
}

// Previous is Next the other way.
func (n *Node) Previous() []*Node {
	if n.Kind == Source && n.Topic.Role == Repartition {
		return n.Topic.Writers
	}
	return n.Parents
}

// Reach returns some nodes and all that follow from them.
func Reach(from []*Node, next func(*Node) []*Node) []*Node {
	var found []*Node
	seen := map[*Node]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n], found, queue = true, append(found, n), append(queue, next(n)...)
		}
	}
	return found
}

// Reaches reports whether the node is another, or leads to it with no topic between.
func (n *Node) Reaches(to *Node) bool {
	seen := map[*Node]bool{}
	var reaches func(*Node) bool
	reaches = func(from *Node) bool {
		if seen[from] {
			return false
		}
		seen[from] = true
		return from == to || slices.ContainsFunc(from.Edges, func(e Edge) bool { return reaches(e.To) })
	}
	return reaches(n)
}
