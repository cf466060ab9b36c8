package plan

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/wire/names"
)

// An Arrangement is what the manifest adds to a topology.
type Arrangement struct {
	Carried map[*Topic]Carriage
	// Sorts reports whether a repartition is read in order, given whether anything needs that.
	// If it is nil, just those are.
	Sorts func(repartition *Topic, needed bool) bool
}

// A Carriage says where an input is carried, and why.
type Carriage struct {
	Home *Home
	Why  string
	// Overtaken counts the records that have come home after newer ones of their keys.
	Overtaken int
	// Leading has the children of its reader that are fed before the hop. See Topic.Leading.
	Leading []*Node
	// Ordered has its records come home in order, whether or not a step needs that.
	Ordered bool
}

// Arrange cuts the graph into stages anew, whatever arrangement it had before.
func (g *Graph) Arrange(a Arrangement) {
	for _, n := range g.Nodes {
		n.inLoop = false
	}
	for again := true; again; again = g.markLoops() {
		g.arrange(a)
	}
}

func (g *Graph) arrange(a Arrangement) {
	g.dropArrangement()
	for _, t := range g.TopicsWhere((*Topic).IsInput) {
		if c, carried := a.Carried[t]; carried {
			g.carry(t, c)
		}
	}
	for i, n := range g.Nodes {
		n.ID = i
	}
	g.SetGeneration(g.App.Generation)
	g.cutStages()
	g.markTimed()
	g.markTables()
	g.markNeeds(a.Sorts)
	if g.Backups == nil && slices.ContainsFunc(g.Topics, func(t *Topic) bool { return t.Role == Changelog }) {
		g.Backups = g.UseTopic(Backup, names.Backups)
		g.Backups.Partitions = 1
	}
	g.SetGeneration(g.App.Generation)
}

// carry puts a repartition between an input and the node that read it. A sink stays with
// the input, as its store counts by that topic's offsets.
func (g *Graph) carry(t *Topic, c Carriage) {
	home := t.Reader
	queue := &Topic{Name: t.CarrierName(), Role: Repartition, Keys: t.Keys, Values: t.Values, Home: c.Home, Reader: home, Carries: t, ordered: c.Ordered}
	reader := &Node{Kind: Source, Label: "fetch " + t.Name, Topic: t, Open: home.Open}
	writer := &Node{Kind: Sink, Label: "carry " + t.Name, Topic: queue, Open: t.OpenCarrier}
	home.Topic, queue.Writers = queue, []*Node{writer}
	t.Reader, t.Carrier, t.WhyCarried = reader, queue, c.Why
	if c.Overtaken > 0 {
		t.WhyCarried += fmt.Sprintf("; at the switch, %d of its records came after newer ones of their keys", c.Overtaken)
	}
	t.directEdges, home.Edges = home.Edges, nil
	for _, e := range t.directEdges { // in their order, which ranks what one record leads to
		if !slices.Contains(c.Leading, e.To) && writer.Parents == nil {
			reader.Feed("", writer)
		}
		if slices.Contains(c.Leading, e.To) || e.To.Commits {
			e.To.Parents = nil
			reader.Feed(e.Output, e.To)
		} else {
			home.Edges = append(home.Edges, e)
		}
	}
	if writer.Parents == nil {
		reader.Feed("", writer)
	}
	g.Nodes = slices.Insert(g.Nodes, slices.Index(g.Nodes, home), reader, writer)
	g.Topics = append(g.Topics, queue)
}

// Leading returns the children of a direct input's reader that lead, with no state on the way,
// just to a repartition that the input's other records must wait for. Each would take a commit
// of its own. So the input is carried, and its carrier feeds those children, waiting for nothing.
func (t *Topic) Leading(sorts func(repartition *Topic) bool) (children []*Node) {
	for _, child := range t.Reader.Next() {
		n := child
		for len(n.Parents) == 1 && len(n.Stores) == 0 && len(n.Edges) == 1 {
			n = n.Edges[0].To
		}
		if n.Kind == Sink && len(n.Parents) == 1 && n.Topic.Shelf != nil && slices.Contains(t.Reader.Awaits, n.Topic.Reader) && sorts(n.Topic) {
			children = append(children, child)
		}
	}
	return children
}

// dropArrangement leaves the old slices as they are, for whoever still has them.
func (g *Graph) dropArrangement() {
	g.SetReturns(nil)
	g.Nodes, g.Stages = slices.Clone(g.Nodes), nil
	for _, t := range g.TopicsWhere(func(t *Topic) bool { return t.Carrier != nil }) {
		reader, queue := t.Reader, t.Carrier
		for _, e := range reader.Edges {
			e.To.Parents = []*Node{queue.Reader}
		}
		queue.Reader.Edges = t.directEdges
		g.Nodes = slices.DeleteFunc(g.Nodes, func(n *Node) bool { return n == reader || n == queue.Writers[0] })
		t.Reader, t.Carrier, t.WhyCarried = queue.Reader, nil, ""
		t.Reader.Topic = t
	}
	g.Topics = g.TopicsWhere(func(t *Topic) bool { return t.Carries == nil && (t.Backs == nil || t.Backs.Kind != Shelf) })
	g.Stores = slices.DeleteFunc(slices.Clone(g.Stores), func(s *Store) bool { return s.Kind == Shelf })
	for _, s := range g.Stores {
		s.Stage = nil
	}
	for _, t := range g.Topics {
		t.Shelf = nil
	}
}

const (
	carriedSuffix = "-carried"
	shelfSuffix   = "-waiting"
)

// CarrierName returns that of the repartition by which an input would be carried.
func (t *Topic) CarrierName() string { return t.Name + carriedSuffix }

// checkReserved keeps the names free that an arrangement may come to need.
func (g *Graph) checkReserved() {
	for _, t := range g.TopicsWhere(func(t *Topic) bool { return t.Reader != nil }) {
		name := t.Name
		if t.IsInput() {
			name += carriedSuffix
			if g.Topic(Repartition, name) != nil {
				g.Refuse("the repartition name %q is Weir's own, for carrying %q: choose another", name, t.Name)
			}
		}
		if g.Store(name+shelfSuffix) != nil {
			g.Refuse("the store name %q is Weir's own, for records that wait in %q: choose another", name+shelfSuffix, name)
		}
	}
}
