package plan

import (
	"cmp"
	"slices"
	"strings"
)

// An Entry is a place where work enters a task as bytes. A step that fails is undone back
// to its entry, so that is where its dead letter comes in again.
type Entry struct {
	Kind EntryKind
	// Name is the topic's or the store's, and so lasts from one version to the next.
	Name string
	// Output is the processor's, for a result.
	Output string
}

// An EntryKind says what an entry takes.
type EntryKind string

// The kinds of entry. Letters have these names.
const (
	InputEntry       EntryKind = "input"
	RepartitionEntry EntryKind = "repartition"
	CarriedEntry     EntryKind = "carried" // an input's record that has been brought to its home
	CallEntry        EntryKind = "async"
	TimerEntry       EntryKind = "timer"
	ResultEntry      EntryKind = "result" // one record that a timer or a join emitted
	RowEntry         EntryKind = "row"    // one row that a step with no state was given
)

func (e Entry) String() string {
	return strings.TrimSuffix(string(e.Kind)+":"+e.Name+":"+e.Output, ":")
}

// ParseEntry reads what String wrote.
func ParseEntry(text string) Entry {
	kind, rest, _ := strings.Cut(text, ":")
	name, output, _ := strings.Cut(rest, ":")
	return Entry{EntryKind(kind), name, output}
}

// Entry returns that of an input or a repartition.
func (t *Topic) Entry() Entry {
	switch {
	case t.Carries != nil:
		return Entry{Kind: CarriedEntry, Name: t.Carries.Name}
	case t.Role == Repartition:
		return Entry{Kind: RepartitionEntry, Name: t.Name}
	}
	return Entry{Kind: InputEntry, Name: t.Name}
}

// SinkEntry returns that of the records which the store of a node that Commits has rejected.
func (n *Node) SinkEntry() Entry {
	return Entry{Kind: InputEntry, Name: n.Parents[0].Topic.Name, Output: n.Stores[0].Name}
}

// An Entrance is an entry as one graph has it.
type Entrance struct {
	Node         *Node
	Keys, Values Codec
	// FeedsTable means that what enters is a change to a table.
	FeedsTable bool
}

// Encoding outlines the codecs.
func (e Entrance) Encoding() string {
	return strings.TrimSpace(e.Keys.Encoding.Outline() + " " + e.Values.Encoding.Outline())
}

// Entrance finds an entry. Its Node is nil if the graph has none such.
func (g *Graph) Entrance(e Entry) Entrance {
	ofTopic := func(t *Topic) Entrance {
		if t == nil || t.Reader == nil {
			return Entrance{}
		}
		return Entrance{t.Reader, t.Keys, t.Values, t.Reader.FeedsTable}
	}
	store := g.Store(e.Name)
	node := find(g.Nodes, func(n *Node) bool { return slices.Contains(n.Stores, store) })
	timers := node != nil && (store.Kind == Timers || store.Kind == Ticks)
	switch {
	case e.Kind == InputEntry:
		return ofTopic(g.Topic(External, e.Name))
	case e.Kind == CarriedEntry: // the input may be direct again
		return ofTopic(cmp.Or(g.Topic(Repartition, e.Name+carriedSuffix), g.Topic(External, e.Name)))
	case e.Kind == RepartitionEntry:
		return ofTopic(g.Topic(Repartition, e.Name))
	case e.Kind == RowEntry:
		if node = find(g.Nodes, func(n *Node) bool { return n.RowEntry == e }); node != nil {
			return Entrance{Node: node, Values: node.ResultValues}
		}
	case e.Kind == CallEntry && node != nil && store.Kind == Calls:
		return Entrance{node, store.Keys, store.Values, node.FeedsTable}
	case e.Kind == TimerEntry && timers:
		return Entrance{node, store.Keys, Codec{}, node.EmitsToTable()}
	case e.Kind == ResultEntry && node != nil && node.NamesResults(store) && e.Output == "":
		return Entrance{node, node.ResultKeys, node.ResultValues, node.EmitsToTable()}
	case e.Kind == ResultEntry && timers:
		return Entrance{Node: node, FeedsTable: node.EmitsToTable()}
	}
	return Entrance{}
}

// NamesResults reports whether a ResultEntry may have the name of one of the node's stores.
func (n *Node) NamesResults(s *Store) bool {
	return s.Kind == Timers || s.Kind == Ticks || n.Pairs && s == n.Keeps
}

// FollowedBelow returns the one of some topics, if any, whose homes state behind the node relies on.
func (n *Node) FollowedBelow(origins []*Topic) *Topic {
	for _, t := range origins {
		follows := func(s *Store) bool { return s.Follows(t) }
		if slices.ContainsFunc(n.Stage.Nodes, func(below *Node) bool { return slices.ContainsFunc(below.Stores, follows) && n.Reaches(below) }) {
			return t
		}
	}
	return nil
}

// A Return is a topic by which letters come back to one entry. It is made when the first
// is resent, so an app that never needs one pays nothing.
type Return struct {
	Name       string `json:"name"`
	Entry      string `json:"entry"`
	Partitions int32  `json:"partitions"`
}

// SetReturns has a sized graph read those of the topics that it can, and no others.
func (g *Graph) SetReturns(returns []Return) {
	isReturn := func(t *Topic) bool { return t != nil && t.Role == Resend }
	readsReturn := func(n *Node) bool { return isReturn(n.Topic) }
	g.Topics, g.Nodes = slices.DeleteFunc(slices.Clone(g.Topics), isReturn), slices.DeleteFunc(slices.Clone(g.Nodes), readsReturn)
	for _, s := range g.Stages {
		s.Inputs, s.Nodes = slices.DeleteFunc(slices.Clone(s.Inputs), isReturn), slices.DeleteFunc(slices.Clone(s.Nodes), readsReturn)
	}
	for _, r := range returns {
		entered := g.Entrance(ParseEntry(r.Entry)).Node
		if entered == nil || entered.Stage.Partitions < r.Partitions && !entered.Stage.IsCarrier() {
			continue
		}
		entered.Stage.widen(r.Partitions)
		topic, reader := g.UseTopic(Resend, r.Name), g.AddNode(Source, r.Name+" to "+r.Entry)
		topic.Kafka, topic.Partitions, topic.Reader = g.App.TopicName(Resend, r.Name), r.Partitions, reader
		reader.Topic, reader.Open = topic, func(Operator) error { return nil }
		entered.Stage.add(reader)
	}
}
