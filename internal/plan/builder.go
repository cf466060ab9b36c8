package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Builder is embedded in the public topology type. That lets Weir's packages
// reach the graph, while users see no method for it.
type Builder struct{ built Graph }

func (b *Builder) builder() *Builder { return b }

// A Topology is the public type.
type Topology interface{ builder() *Builder }

// GraphOf returns the graph that a topology has built so far.
func GraphOf(topology Topology) *Graph { return &topology.builder().built }

// Keyed notes that the node's stores take keys as these topics place them. Equal
// keys of all the topics that reach one store must meet in one task.
func (n *Node) Keyed(origins []*Topic) {
	for _, store := range n.Stores {
		for _, topic := range origins {
			if !slices.Contains(store.origins, topic) {
				store.origins = append(store.origins, topic)
			}
		}
	}
}

// Build runs a function that defines a topology, and returns its graph or all
// of its mistakes.
func Build[T any, P interface {
	*T
	Topology
}](define func(P)) (*Graph, error) {
	topology := P(new(T))
	define(topology)
	g := GraphOf(topology)
	if len(g.Nodes) == 0 {
		g.Refuse("the topology reads no topic")
	}
	g.checkFunctions()
	g.checkCodecs()
	g.checkReserved()
	g.checkHistories()
	for _, n := range g.Nodes {
		if n.Complete != nil {
			n.Complete()
		}
	}
	if len(g.problems) == 0 {
		g.findHomes()
		g.markErasures()
		g.Arrange(Arrangement{})
		g.checkRevisions()
	}
	g.labelNodes()
	g.DeadLetters = g.reserve(names.DeadLetters)
	if slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.UsesTime || n.ReportsLate }) {
		g.Late = g.reserve(names.Late)
	}
	if g.Topic(External, names.Manifest) != nil {
		g.Refuse("the topic name %q is Weir's own: choose another", names.Manifest)
	}
	if len(g.problems) > 0 {
		return nil, fmt.Errorf("the topology cannot run:\n%w", errors.Join(g.problems...))
	}
	return g, nil
}

// Refuse notes a mistake. Building goes on, so that all are reported at once.
func (g *Graph) Refuse(format string, args ...any) {
	g.problems = append(g.problems, fmt.Errorf("  - "+format, args...))
}

func (g *Graph) checkName(what, name string) {
	if err := names.Check(what, name); err != nil {
		g.Refuse("%w", err)
	}
}

// AddNode appends a node.
func (g *Graph) AddNode(kind Kind, label string) *Node {
	n := &Node{ID: len(g.Nodes), Kind: kind, Label: label}
	g.Nodes = append(g.Nodes, n)
	return n
}

// AddReader appends the node that reads a topic.
func (g *Graph) AddReader(t *Topic) *Node {
	n := g.AddNode(Source, "read "+t.Name)
	n.Topic = t
	if t.Reader == nil {
		t.Reader = n
	} else {
		g.Refuse("%q is read twice: give each repartition its own name, and read a topic once and use its stream again", t.Name)
	}
	return n
}

// Feed sends one of the node's outputs to a child.
func (n *Node) Feed(output string, child *Node) {
	n.Edges = append(n.Edges, Edge{Output: output, To: child})
	child.Parents = append(child.Parents, n)
}

// UseTopic returns the topic with that role and name, adding it if it is new.
func (g *Graph) UseTopic(role Role, name string) *Topic {
	t := g.Topic(role, name)
	if t == nil {
		g.checkName("a topic's, store's or repartition's name", name)
		t = &Topic{Name: name, Role: role}
		g.Topics = append(g.Topics, t)
	}
	return t
}

func (g *Graph) reserve(name string) *Topic {
	if g.Topic(External, name) != nil {
		g.Refuse("the topic name %q is Weir's own: choose another", name)
	}
	return g.UseTopic(External, name)
}

// LookingUp is a resource that sets Node.LooksUp.
var LookingUp Resource = Declare(func(_ *Graph, n *Node) { n.LooksUp = true })

// Folding is a resource that sets Node.Folds.
var Folding Resource = Declare(func(_ *Graph, n *Node) { n.Folds = true })

// KeepsTime marks a step with state that merely passes times on.
var KeepsTime Resource = Declare(func(*Graph, *Node) {})

// A Resource is something that a processor says it uses. Public types become
// one by embedding a Declaration.
type Resource interface{ declaration() *Declaration }

// A Declaration adds a resource to the node that uses it. Its address is the
// resource's identity.
type Declaration struct {
	add     func(*Graph, *Node)
	history func(*Graph) *History
}

// Declare returns the declaration of a resource.
func Declare(add func(*Graph, *Node)) *Declaration { return &Declaration{add: add} }

func (d *Declaration) declaration() *Declaration { return d }

// Use adds a resource to a node.
func (g *Graph) Use(n *Node, r Resource) {
	if !n.Has(r) {
		r.declaration().add(g, n)
		n.Uses = append(n.Uses, r)
	}
}

// Has reports whether the node uses a resource.
func (n *Node) Has(r Resource) bool {
	return slices.ContainsFunc(n.Uses, func(used Resource) bool { return used.declaration() == r.declaration() })
}

// UseStore gives a node a store with a changelog. Nodes share a store by
// declaring it with the same definition.
func (g *Graph) UseStore(n *Node, name string, definition Resource) *Store {
	s := g.Store(name)
	switch {
	case s == nil:
		s = &Store{Name: name, Kind: Values, Split: ByOwnKey, Definition: definition, Changelog: g.UseTopic(Changelog, name)}
		g.Stores, s.Changelog.Backs = append(g.Stores, s), s
	case s.Source != nil || s.Definition.declaration() != definition.declaration():
		g.Refuse("two stores are named %q: rename one, or share one definition", name)
	}
	if !slices.Contains(n.Stores, s) {
		n.Stores = append(n.Stores, s)
	}
	return s
}

// A Loader applies a topic's records to a global store. It holds one for each partition,
// from Decode until Apply.
type Loader interface {
	Decode(partition int32, raw *record.Raw) (wire.Stamp, error)
	Apply(partition int32) error
}

// A LoaderFunc opens a loader. Notes is nil unless the store takes AnyOrder, and its topic
// has several partitions.
type LoaderFunc func(scope state.Scope, notes *state.Store) Loader

// NotesPartition is the copy of a global store that has its loader's notes.
const NotesPartition = 1

// Undecodable is a Loader's error for a record that the topic's reader refuses too.
type Undecodable struct{ Err error }

func (u Undecodable) Error() string { return u.Err.Error() }
func (u Undecodable) Unwrap() error { return u.Err }

// AddGlobal adds a store that every instance loads from a topic.
func (g *Graph) AddGlobal(name string, definition Resource, source *Topic, load LoaderFunc) *Store {
	g.checkName("a store's name", name)
	if g.Store(name) != nil {
		g.Refuse("two stores are named %q: rename one", name)
	}
	var alone Graph
	alone.Use(new(Node), definition)
	declared := alone.Store(name)
	if declared.TTL > 0 {
		g.Refuse("the global store %q has a TTL, but its keys go only when its topic deletes them: remove the TTL", name)
	}
	source.Feeds = &Store{
		Name: name, Kind: Global, Keys: declared.Keys, Values: declared.Values, Settings: declared.Settings,
		Definition: definition, Source: source, Load: load,
	}
	g.Stores = append(g.Stores, source.Feeds)
	return source.Feeds
}
