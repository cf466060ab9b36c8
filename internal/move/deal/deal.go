// Package deal gives the entries of a store, and the records that wait in a repartition, to the
// tasks that have their keys in the next generation. It does no I/O.
package deal

import (
	"cmp"
	"iter"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
)

// Nowhere is the task of an entry that has lain in none: one that is loaded, or has a new key.
// It goes by its key, and replaces one that came from a task.
const Nowhere = -1

// A Placement is how a topic's keys lay among tasks.
type Placement struct {
	Width int32
	// Rules has those that all put each key where it lay. It is zero if no rule that Weir knows
	// does, and so where a key lay says nothing.
	Rules partition.Rules
}

// A Change is a graph that is fitted to the next generation, and how things lay before.
type Change struct {
	Graph *plan.Graph
	// Was has an entry for each input and repartition that the graph reads, but not for a carrier's
	// repartition. That of a topic with a plan.Home is the home's.
	Was map[*plan.Topic]Placement
}

// Moves reports whether the records of an input or a repartition go to other tasks than they did.
func (c Change) Moves(t *plan.Topic) bool {
	t = t.Carried()
	was := c.Was[t]
	if t.Home == nil {
		return was.Width != t.Partitions
	}
	width, rules := t.Home.Width, t.Home.Rules()
	return was.Width != width || width > 1 && (was.Rules == 0 || rules&^was.Rules != 0)
}

// An Entry is one of a store's. Its value has no version byte, and its bytes are only lent.
type Entry struct {
	// From is the task that had it, or Nowhere.
	From       int32
	Key, Value []byte
}

// A Dealer moves one store.
type Dealer interface {
	// Deal gives an entry, or its parts, to some tasks. It is called for each former task in turn,
	// in the order of their keys, and then for the entries from Nowhere.
	Deal(e Entry, give func(to int32, key, value []byte)) error
	// Gather is given all that one task has been dealt, in the order of the keys and then as it was
	// dealt, and puts the task's entries. It may be called more than once, and must then put the same.
	Gather(task int32, dealt iter.Seq[Entry], put func(key, value []byte)) error
}

// Compare sorts stores as they must be dealt: all the entries of each before any of the next. Nil
// is a store that the graph lacks.
func Compare(a, b *plan.Store) int { return cmp.Compare(turnOf(a), turnOf(b)) }

func turnOf(s *plan.Store) int {
	if s == nil || s.Dealing.After == nil {
		return 0
	}
	return turnOf(s.Dealing.After) + 1
}

// Store returns the dealer of a store that had that many partitions. It is nil if each entry stays
// where it is, which none does that is from Nowhere: loose says that there are such.
func (c Change) Store(s *plan.Store, partitions int32, loose bool) Dealer {
	if s.Stage == nil || s.Kind == plan.Shelf {
		return nil
	}
	seats := c.seatingOf(s)
	switch {
	case !seats.moves && !loose && partitions <= seats.tasks:
		return nil
	case s.Kind == plan.Calls:
		return newCalls(s, seats)
	}
	return newEntries(layoutOf(s), seats)
}
