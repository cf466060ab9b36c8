package plan

import "slices"

// The law is that a backlog gives what record-by-record gives. Three things would break it:
// a repartition and an asynchronous step let records overtake each other, and a buffer
// leaves versions out. Each can be made faithful, at a price. So operators say what they
// need, that flows upstream, and only what something needs is paid for.

// Needs are what a node's records must be like for its results to be exact.
type Needs uint8

// The needs.
const (
	// KeyOrder has each key's records come in the order of their causes, and TaskOrder all.
	KeyOrder Needs = 1 << iota
	TaskOrder
	// Versions has every running result come, and not only a commit's last.
	Versions
	// LastVersion is Versions where a key's last might be dropped, or mixed with another's.
	LastVersion
	// Watermarks has each rise of the watermark come in its place among the records.
	Watermarks
	// Uncombined rules out merging records before a repartition.
	Uncombined
	// Moments has state be as it was at each record's time, since another stream reads it.
	Moments
	// Sequence is KeyOrder for a processor, to which more than each key's last record may matter.
	Sequence

	order = KeyOrder | TaskOrder
)

// InOrder reports whether any order is needed.
func (n Needs) InOrder() bool { return n&order != 0 }

// A Temper says how what a node's children need bears on what it needs.
type Temper uint8

// The tempers.
const (
	Relays    Temper = iota // its results are as faithful as its records
	Conflates               // it passes on only each key's last, once a flush
	Combines                // it merges each key's records, until a flush
	Merges                  // its last results are the same in any order
	Settles                 // all of its results that count are the same in any order
	Pairs                   // as Relays, but its last results are the same in any order
	Nets                    // as Merges, but an Eager one passes each change on at once, with no buffer
)

// Asking returns a resource by which an operator of Weir's own says how it behaves.
func Asking(asks Needs, temper Temper) Resource {
	return Declare(func(_ *Graph, n *Node) { n.Asks, n.Temper, n.Declares = asks, temper, true })
}

// Following is Asking for a join that reads a table only for what has just changed.
func Following(asks Needs, temper Temper) Resource {
	return Declare(func(_ *Graph, n *Node) { n.Asks, n.Temper, n.Declares, n.Follower = asks, temper, true, true })
}

// asks takes a node that has not said for one that does anything with its state.
func (n *Node) asks() (needs Needs) {
	needs = n.Asks
	for _, s := range n.Stores {
		switch {
		case s.lookedUp && !n.Follower:
			needs |= Moments | TaskOrder | Versions
		case s.ExpiresOnEvents && n.Temper == Merges: // a partial could span an expiry
			needs |= KeyOrder | Versions | Uncombined
		case n.Declares, s.Kind == Calls:
		case (s.Kind == Timers || s.Kind == Ticks) && n.UsesTime:
			needs |= TaskOrder | Versions | Watermarks
		case s.ExpiresOnEvents:
			needs |= KeyOrder | Versions
		case s.Kind != Ticks:
			needs |= KeyOrder | Sequence
		}
	}
	return needs
}

// below returns what the node's children need.
func (n *Node) below() (needs Needs) {
	for _, next := range n.Next() {
		needs |= next.Needs
	}
	return needs
}

func (n *Node) deriveNeeds() {
	below := n.below()
	if n.inLoop {
		below |= TaskOrder | Versions | Uncombined
	}
	n.Eager = below&Moments != 0
	switch n.Temper {
	case Relays:
	case Pairs:
		if below&(Versions|Sequence) == 0 {
			below = 0
		}
	case Conflates:
		n.Eager = below&Versions != 0
	case Combines:
		n.Eager = below&Uncombined != 0
		if !n.Eager {
			below &= Versions
		}
	case Merges, Nets:
		if n.Temper == Nets { // its own store may be looked up
			below |= n.asks()
		}
		n.Eager = below&Versions != 0
		if n.Eager {
			below |= KeyOrder | Uncombined
		} else {
			below = 0
		}
	case Settles:
		below |= Uncombined
		if below&Moments == 0 && !n.inLoop {
			below = 0
		}
	}
	if below&LastVersion != 0 && (n.Rekeys || n.Drops || n.Expands && !n.Declares || len(n.Parents) > 1) {
		below |= Versions
	}
	if n.UsesTime && !n.expiresOnly() && below.InOrder() {
		below |= Watermarks | TaskOrder
	}
	if below.InOrder() && (n.Rekeys || n.Kind == Sink) {
		below |= TaskOrder
	}
	n.Needs = n.asks() | n.needsForErasures() | below
	if n.Needs.InOrder() && len(n.Parents) > 1 {
		n.Needs |= TaskOrder
	}
}

// expiresOnly reports whether time makes the node emit nothing. A table tells of the rows that expire.
func (n *Node) expiresOnly() bool {
	return !slices.ContainsFunc(n.Stores, func(s *Store) bool {
		return s.Kind == Timers || s.Kind == Ticks || s.Kind == Rows && s.ExpiresOnEvents
	})
}

// markNeeds also gives a shelf to each repartition that is to be read in order.
func (g *Graph) markNeeds(sorts func(*Topic, bool) bool) {
	for _, s := range g.Stores {
		users := slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return n.Follower || !slices.Contains(n.Stores, s) })
		s.lookedUp = len(users) > 1
	}
	for _, n := range slices.Backward(g.Nodes) {
		n.deriveNeeds()
		if n.Kind != Source || n.Topic.Role != Repartition {
			continue
		}
		combined := n.Topic.Writers[0].Temper == Combines && n.Needs&Uncombined == 0
		needed := n.Needs.InOrder() && !combined || n.Topic.ordered
		n.Topic.WantsShelf = needed
		if sorts == nil && needed || sorts != nil && sorts(n.Topic, needed) {
			n.Needs |= TaskOrder
			g.addShelf(n.Topic)
		}
	}
	g.rankInputs()
	g.rankNodes()
	for _, n := range g.Nodes {
		n.Awaits = n.findAwaited()
	}
	g.markPauses()
}

func (g *Graph) addShelf(t *Topic) {
	name, stage := t.Name+shelfSuffix, t.Reader.Stage
	t.Shelf = &Store{Name: name, Kind: Shelf, Split: ByTask, Stage: stage, Shelves: t}
	t.Shelf.Changelog = &Topic{Name: name, Role: Changelog, Backs: t.Shelf}
	g.Stores, g.Topics, stage.Stores = append(g.Stores, t.Shelf), append(g.Topics, t.Shelf.Changelog), append(stage.Stores, t.Shelf)
}
