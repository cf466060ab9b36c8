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
}

// Arrange cuts the graph into stages anew, whatever arrangement it had before.
func (g *Graph) Arrange(a Arrangement) {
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
	queue := &Topic{Name: t.Name + carriedSuffix, Role: Repartition, Keys: t.Keys, Values: t.Values, Home: c.Home, Reader: home, Carries: t}
	reader := &Node{Kind: Source, Label: "fetch " + t.Name, Topic: t, Open: home.Open}
	writer := &Node{Kind: Sink, Label: "carry " + t.Name, Topic: queue, Open: t.OpenCarrier}
	home.Topic, queue.Writers = queue, []*Node{writer}
	t.Reader, t.Carrier, t.WhyCarried = reader, queue, c.Why
	if c.Overtaken > 0 {
		t.WhyCarried += fmt.Sprintf("; at the switch, %d of its records came after newer ones of their keys", c.Overtaken)
	}
	reader.Feed("", writer)
	moveSinks(home, reader)
	g.Nodes = slices.Insert(g.Nodes, slices.Index(g.Nodes, home), reader, writer)
	g.Topics = append(g.Topics, queue)
}

func moveSinks(from, to *Node) {
	commits := func(e Edge) bool { return e.To.Commits }
	for _, e := range from.Edges {
		if commits(e) {
			e.To.Parents = nil
			to.Feed(e.Output, e.To)
		}
	}
	from.Edges = slices.DeleteFunc(slices.Clone(from.Edges), commits)
}

// dropArrangement leaves the old slices as they are, for whoever still has them.
func (g *Graph) dropArrangement() {
	g.SetReturns(nil)
	g.Nodes, g.Stages = slices.Clone(g.Nodes), nil
	for _, t := range g.TopicsWhere(func(t *Topic) bool { return t.Carrier != nil }) {
		reader, queue := t.Reader, t.Carrier
		moveSinks(reader, queue.Reader)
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
