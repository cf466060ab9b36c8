package deal

import (
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
)

// A seating is how a store's records came to its tasks, and how they will.
type seating struct {
	// topic places the store's keys, as they were and are. It is nil if the store belongs to its tasks.
	topic *plan.Topic
	was   Placement
	moves bool
	tasks int32
	// A task's records go only to those below heirs whose numbers are the same modulo stride.
	heirs, stride int32
}

func (c Change) seatingOf(s *plan.Store) seating {
	seats := seating{topic: served(s).PlacedBy(), tasks: s.Partitions(), heirs: s.Partitions()}
	if t := seats.topic; t != nil {
		// A key that did not lie at its home may come to any task.
		seats.was, seats.moves, seats.heirs, seats.stride = c.Was[t], c.Moves(t), widthOf(t), 1
		return seats
	}
	for _, t := range feedersOf(s) {
		hasGrown := t.IsInput() && t.Home == nil && t.Partitions >= c.Was[t].Width
		seats.moves = seats.moves || c.Moves(t) && !hasGrown
		seats.stride = gcd(seats.stride, c.strideOf(t))
	}
	seats.moves = seats.moves && !isSinks(s)
	return seats
}

// isSinks reports whether a store has a sink's notes, which follow its input's own partitions.
func isSinks(s *plan.Store) bool {
	return slices.ContainsFunc(s.Users(), func(n *plan.Node) bool { return n.Commits })
}

// feedersOf returns the inputs and repartitions whose records lead to a store.
func feedersOf(s *plan.Store) (topics []*plan.Topic) {
	for _, n := range s.Above() {
		if n.Kind == plan.Source && n.Topic.Role != plan.Resend {
			topics = append(topics, n.Topic.Carried())
		}
	}
	return topics
}

// strideOf relies on every partitioner's taking a remainder.
func (c Change) strideOf(t *plan.Topic) int32 {
	if was := c.Was[t]; t.Hashed != nil || t.Home != nil && was.Rules&partition.Only(ruleOf(t)) != 0 {
		return gcd(was.Width, widthOf(t))
	}
	return 1
}

func gcd(a, b int32) int32 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func widthOf(t *plan.Topic) int32 {
	if t.Home != nil {
		return t.Home.Width
	}
	return t.Partitions
}

func ruleOf(t *plan.Topic) config.Partitioner {
	if t.Home != nil {
		return t.Home.Rules().First()
	}
	return t.Partitioner
}

// stays reports whether what a task has is to be left there.
func (s seating) stays(from int32) bool { return !s.moves && from != Nowhere && from < s.tasks }

// copy gives an entry to each task that takes over from the one that had it.
func (s seating) copy(e Entry, give func(to int32, key, value []byte)) {
	first, stride := int32(0), int32(1)
	switch {
	case e.From == Nowhere:
	case !s.moves: // its task had none of the store's records, and is gone
		return
	default:
		first, stride = e.From%s.stride, s.stride
	}
	for to := first; to < s.heirs; to += stride {
		give(to, e.Key, e.Value)
	}
}
