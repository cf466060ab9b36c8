package plan

import (
	"cmp"
	"slices"
	"strconv"
)

// sets is a union-find over node IDs.
type sets []int

func newSets(n int) sets {
	s := make(sets, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func (s sets) root(i int) int {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

func (s sets) unite(a, b *Node) { s[s.root(a.ID)] = s.root(b.ID) }

// cutStages puts nodes in one stage if an edge or a store connects them.
func (g *Graph) cutStages() {
	together := newSets(len(g.Nodes))
	firstUser := map[*Store]*Node{}
	for _, n := range g.Nodes {
		for _, parent := range n.Parents {
			together.unite(n, parent)
		}
		for _, s := range n.Stores {
			firstUser[s] = cmp.Or(firstUser[s], n)
			together.unite(n, firstUser[s])
		}
	}
	stages := map[int]*Stage{}
	for _, n := range g.Nodes {
		root := together.root(n.ID)
		if stages[root] == nil {
			stages[root] = new(Stage)
			g.Stages = append(g.Stages, stages[root])
		}
		stages[root].add(n)
	}
	for _, s := range g.Stages {
		slices.SortFunc(s.Inputs, func(a, b *Topic) int { return byRoleAndName(a.Carried(), b.Carried()) })
		name := s.FirstName()
		if g.Stage(name) != nil && g.App.ID == "" { // later, the manifest names them
			g.Refuse("a topic and a repartition are both named %q: rename one", name)
		}
		s.Name = name
	}
}

// FirstName returns the name that a stage has unless the manifest has another.
func (s *Stage) FirstName() string {
	if s.IsCarrier() {
		return s.Inputs[0].Name + "-carrier"
	}
	return s.Inputs[0].Carried().Name
}

// IsCarrier reports whether the stage carries an input.
func (s *Stage) IsCarrier() bool { return s.Inputs[0].Carrier != nil }

func (s *Stage) add(n *Node) {
	n.Stage, s.Nodes = s, append(s.Nodes, n)
	if n.Kind == Source && n.Topic.Reader == n {
		s.Inputs = append(s.Inputs, n.Topic)
	}
	for _, store := range n.Stores {
		if store.Stage == nil {
			store.Stage, s.Stores = s, append(s.Stores, store)
		}
	}
}

// UsesTime reports whether anything waits for a watermark.
func (g *Graph) UsesTime() bool {
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.UsesTime })
}

// markTimed finds the nodes whose watermark something waits for, so that an app
// or a branch without windows pays nothing for time.
func (g *Graph) markTimed() {
	clocks := newSets(len(g.Nodes))
	for _, n := range slices.Backward(g.Nodes) {
		if n.Timed = n.Timed || n.UsesTime; !n.Timed {
			continue
		}
		for _, from := range slices.DeleteFunc(slices.Clone(n.Previous()), (*Node).isEraser) {
			from.Timed = true
			clocks.unite(from, n)
		}
	}
	for _, t := range g.TopicsWhere((*Topic).IsInput) {
		t.Clock = clocks.root(t.Reader.ID)
	}
}

func (g *Graph) labelNodes() {
	seen := map[string]int{}
	for _, n := range g.Nodes {
		seen[n.Label]++
		if seen[n.Label] > 1 {
			n.Label += "#" + strconv.Itoa(seen[n.Label])
		}
	}
}
