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
	// Ended is when the last round was finished, in Unix milliseconds, and Within how soon
	// after that its old values must be gone.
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

// Finish forgets the rounds up to one.
func (e *Erasures) Finish(round int, now time.Time) {
	if len(e.Rounds) > 0 && e.Rounds[0].Number <= round {
		e.Rounds, e.Ended = slices.DeleteFunc(e.Rounds, func(r Round) bool { return r.Number <= round }), now.UnixMilli()
	}
}

// Erases reports whether any step erases keys.
func (g *Graph) Erases() bool { return slices.ContainsFunc(g.Nodes, (*Node).isEraser) }

func (n *Node) isEraser() bool { return n.Erases != nil }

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
