package plan

import "github.com/weirstream/weir/internal/state"

// These let a command read and write, as a user thinks of them, the stores whose layouts only
// their operators know.

// A Collection says how a store of heads has a list, a set or a map under each key.
type Collection struct {
	// Items is the store that has the values. Members is none for a list.
	Items     *Store
	Members   Codec
	HasValues bool
	// Each visits a key's items in order. The copy may be of a later commit than the head.
	Each func(items *state.Copy, key, head []byte, visit func(Item) bool) error
	// Pack gives the entries of a key's items, and returns its head. There must be some, in the
	// order of their members, and each member once.
	Pack func(key []byte, items []Item, give func(key, value []byte)) (head []byte)
}

// An Item is one of a collection's, encoded.
type Item struct{ Member, Value []byte }

// OpenWindows finds those of a windowed aggregate.
type OpenWindows struct {
	// KeysIn gives the record keys that an entry of its store has.
	KeysIn func(key, value []byte, give func(key []byte)) error
	// Each visits a key's, in order.
	Each func(scope state.Scope, key []byte, watermark int64, visit func(OpenWindow) error) error
}

// An OpenWindow has a total as a query shows it, and as it is encoded.
type OpenWindow struct {
	Start, End int64
	Shown      any
	Encoded    []byte
}
