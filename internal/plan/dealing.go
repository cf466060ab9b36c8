package plan

import (
	"slices"

	"github.com/weirstream/weir/codec"
)

// A Dealing is what only a store's operator knows of how its entries move to other tasks. The
// zero Dealing leaves it all to the store's Split and Owners. Package deal goes by it.
type Dealing struct {
	// Owner returns the record key in an entry's key or, among timers, in the key that one was set
	// with. An entry that is not owned is the operator's note to itself, and is copied.
	Owner func(key []byte) (owner []byte, owned bool, _ error)
	// Keys, if set, is the codec of those record keys.
	Keys Codec
	// Chosen says that Owner is a user's, and so must be checked against where the entries lie.
	Chosen bool
	// Copied says that no entry does harm in a task that never gets its records. So if the store
	// belongs to a task, all that take over from that one get a copy.
	Copied bool
	// Merge makes one value of two that have come to one key, if that is exact.
	Merge func(a, b []byte) ([]byte, error)
	// Recast, if set, is called once for each move. It returns what is first done to each entry.
	Recast func() Recaster
	// After is a store whose entries must all have been dealt before this one's.
	After *Store
	// Origins has, for pending calls, the topics that have placed their keys.
	Origins []*Topic
}

// A Recaster gives the entries that take the place of one that a task had.
type Recaster func(from int32, key, value []byte, give func(key, value []byte)) error

// Dealt returns a resource that sets a store's Dealing.
func Dealt(store string, how Dealing) Resource {
	return About(store, func(s *Store) { s.Dealing = how })
}

// Highest is the Merge of values that are varints.
func Highest(a, b []byte) ([]byte, error) {
	x, err := codec.Varint.Decode(a)
	if err != nil {
		return nil, err
	}
	y, err := codec.Varint.Decode(b)
	if x < y {
		return b, err
	}
	return a, err
}

// Users returns the nodes that list the store, which must have a stage.
func (s *Store) Users() []*Node {
	return slices.DeleteFunc(slices.Clone(s.Stage.Nodes), func(n *Node) bool { return !slices.Contains(n.Stores, s) })
}

// Above returns those nodes, and all that lead to them within their stage.
func (s *Store) Above() []*Node {
	return Reach(s.Users(), func(n *Node) []*Node { return n.Parents })
}

// PlacedBy returns a topic whose placement of keys decides which task has each of the store's
// entries, or nil if they belong to their tasks. It has a Home, or else it is Hashed.
func (s *Store) PlacedBy() *Topic {
	first := s.Users()[0]
	if own := find(first.Parents, func(n *Node) bool { return n.Kind == Source && n.Topic.Hashed != nil }); own != nil {
		return own.Topic
	}
	// One that is added when the topology is whole has no origins, and lies as its node's others do.
	keyed := find(append([]*Store{s}, first.Stores...), func(s *Store) bool { return s.Split != ByTask && len(s.origins) > 0 })
	if s.Split == ByTask || keyed == nil {
		return nil
	}
	return keyed.origins[0]
}

// Speller returns what turns a key, as a codec has it, into the bytes that the home hashes. It is
// nil if the home's keys are of another type.
func (h *Home) Speller(keys Codec) func(key []byte) ([]byte, error) {
	if keys.speller == nil {
		return nil
	}
	return keys.speller(h.Keys)
}
