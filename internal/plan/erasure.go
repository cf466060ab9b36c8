package plan

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/wire"
)

// A key is erased in one of two ways, and package task has what they share.
//
// A step of the topology erases it at one place in the order of the input: all of the key's
// records before that place are gone, and all after it stay. The erasure goes down the graph
// as a record would, to every task behind a repartition, and whatever lies on its way keeps
// order and combines nothing.
//
// A command has no place in that order, and an app that is never asked must not pay for one.
// So the app halts for a moment instead. The command lists the key in the manifest. Each task
// that sees it there stops, and says so in its positions. Once all have, nothing moves, and
// any instance begins a round: it notes in the manifest where the repartitions end. Each task
// then erases its state and goes on, passing over the key's records below those ends. Letting
// the repartitions empty first was turned down, as a record may wait there for unread input.

// Erasures are those that commands have asked for, as the manifest has them.
type Erasures struct {
	// Asked wait for the next round.
	Asked []wire.Erasure `json:"asked,omitempty"`
	// Begun is the last round's number, and Rounds has those that some task has yet to finish.
	Begun  int     `json:"begun,omitempty"`
	Rounds []Round `json:"rounds,omitempty"`
	// Swept is the last round that is out of every store, if not yet out of the repartitions.
	Swept int `json:"swept,omitempty"`
	// Ended is when a round was last swept or finished, in Unix milliseconds, and Within how
	// soon after that its old values must be gone.
	Ended  int64         `json:"ended,omitempty"`
	Within time.Duration `json:"within,omitempty"`
}

// A Round is the keys that are erased in one halt.
type Round struct {
	Number int            `json:"number"`
	Keys   []wire.Erasure `json:"keys"`
	// Ends has, by their entries, where the repartitions ended during the halt.
	Ends map[string][]int64 `json:"ends,omitempty"`
}

// Pending reports whether any task may have something to do for them.
func (e *Erasures) Pending() bool { return len(e.Asked)+len(e.Rounds) > 0 }

// Begin makes a round of all that has been asked.
func (e *Erasures) Begin(ends map[string][]int64) {
	e.Begun++
	e.Rounds, e.Asked = append(e.Rounds, Round{e.Begun, e.Asked, ends}), nil
}

// Sweep notes that the rounds up to one are out of every store.
func (e *Erasures) Sweep(round int, now time.Time) {
	if round > e.Swept {
		e.Swept, e.Ended = round, now.UnixMilli()
	}
}

// Await reports whether a store has yet to lose a key.
func (e *Erasures) Await(store string) bool {
	keys := slices.Clone(e.Asked)
	for _, r := range e.Rounds {
		if r.Number > e.Swept {
			keys = append(keys, r.Keys...)
		}
	}
	return slices.ContainsFunc(keys, func(key wire.Erasure) bool { return key[store] != nil })
}

// Any reports whether a command has ever asked for one.
func (e *Erasures) Any() bool { return e.Begun+len(e.Asked) > 0 }

// AfterReplay returns what is left when all state is cleared: the disks are yet to be purged.
func (e *Erasures) AfterReplay(now time.Time) Erasures {
	if !e.Any() {
		return Erasures{}
	}
	return Erasures{Begun: e.Begun + 1, Swept: e.Begun + 1, Ended: now.UnixMilli(), Within: e.Within}
}

// Finish forgets the rounds up to one.
func (e *Erasures) Finish(round int, now time.Time) {
	if len(e.Rounds) > 0 && e.Rounds[0].Number <= round {
		e.Swept = max(e.Swept, round)
		e.Rounds, e.Ended = slices.DeleteFunc(e.Rounds, func(r Round) bool { return r.Number <= round }), now.UnixMilli()
	}
}

// Erases reports whether any step erases keys.
func (g *Graph) Erases() bool { return slices.ContainsFunc(g.Nodes, (*Node).isEraser) }

func (n *Node) isEraser() bool { return n.Erases != nil }

// HasState reports whether what the node passes on is made from a store.
func (n *Node) HasState() bool { return len(n.Stores) > 0 && !n.Screens && !n.isEraser() }

// CheckEraser refuses one that could miss its state.
func (g *Graph) CheckEraser(eraser *Node, keyType string) {
	below, erased := Reach([]*Node{eraser}, (*Node).Next), eraser.Erased()
	if len(erased) == 0 {
		g.Refuse("Erase is followed by no state with keys of type %s: use the stream that it returns", keyType)
	}
	for _, node := range erased {
		rekeys := func(n *Node) bool { return n != node && n.Rekeys && eraser.Reaches(n) && n.Reaches(node) }
		if slices.ContainsFunc(g.Nodes, rekeys) {
			g.Refuse("%s keeps a key's state in whichever tasks have its records, and Erase would reach only one: "+
				"add a Repartition between the change of key and that step", node.Label)
		}
		for _, above := range Reach(node.Previous(), (*Node).Previous) {
			keeps := slices.ContainsFunc(above.Stores, func(s *Store) bool { return s.Kind == Timers || s.Kind == Calls })
			if keeps && slices.Contains(below, above) && !slices.Contains(erased, above) {
				g.Refuse("%s keeps records under other keys, which would bring an erased key back to %s: "+
					"give this Erase NotIn for that step's store, and put another Erase before the step", above.Label, node.Label)
			}
		}
	}
}

// MissesRequests reports whether a table is read from its start while an eraser's requests are not.
func (g *Graph) MissesRequests() bool {
	hasInput := func(nodes []*Node, reference bool) bool {
		return slices.ContainsFunc(Reach(nodes, (*Node).Previous), func(n *Node) bool {
			return n.Kind == Source && n.Topic.IsInput() && n.Topic.IsReference() == reference
		})
	}
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool {
		return n.isEraser() && hasInput([]*Node{n}, false) && hasInput(n.Erased(), true)
	})
}

// Erased returns the nodes that an eraser leads to and whose stores it erases from.
func (n *Node) Erased() []*Node {
	return slices.DeleteFunc(Reach([]*Node{n}, (*Node).Next), func(below *Node) bool { return !slices.ContainsFunc(below.Stores, n.Erases) })
}

// Feeders returns the parents that give the node records. An eraser gives none, and so no time.
func (n *Node) Feeders() []*Node { return slices.DeleteFunc(slices.Clone(n.Parents), (*Node).isEraser) }

// markErasures finds the nodes that an erasure must pass in its place.
func (g *Graph) markErasures() {
	for _, eraser := range g.Nodes {
		if !eraser.isEraser() {
			continue
		}
		above := Reach(eraser.Erased(), (*Node).Previous)
		for _, n := range Reach([]*Node{eraser}, (*Node).Next) {
			n.MeetsErasures = n.MeetsErasures || slices.Contains(above, n)
		}
	}
}

func (n *Node) needsForErasures() Needs {
	switch {
	case !n.MeetsErasures:
		return 0
	case n.UsesTime && !n.expiresOnly(): // which timers have fired by then
		return TaskOrder | Versions | Uncombined | Watermarks
	}
	return TaskOrder | Versions | Uncombined
}
