package plan

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/state"
)

// A Store is a named piece of state, with one partition for each task.
type Store struct {
	Name  string
	Kind  StoreKind
	Split Split
	// Keys and Values have the encodings of the user's keys and values, wherever the
	// store's layout puts them.
	Keys, Values Codec
	// Owners says whose each entry is, where Kind and Keys do not. See Erasable.
	Owners *Owners
	// Dealing says how entries move to other tasks, where Split and Owners do not.
	Dealing Dealing
	// Settings are those that give the stored bytes their meaning, such as a
	// window's size. They may not change while the state exists.
	Settings string
	// Emits says when the results of open windows go out.
	Emits string

	// MadeFrom is set on a store that must see every change of other tables. It names their stores.
	MadeFrom []string

	// Whole is set on one that must see every record of its inputs, as a query's does.
	Whole bool
	// Bound says to people what keeps it from growing, if that is known.
	Bound string

	// Mirrors says that its rows are a database's, so a field that they lack is not zero.
	Mirrors bool

	Changelog *Topic // nil for a global store
	Stage     *Stage // nil for a global store
	// Source is the topic that a global store is loaded from, and Load opens what
	// applies its records.
	Source *Topic
	Load   LoaderFunc
	// AnyOrder means that a global store ends the same however its topic's partitions
	// interleave, and ByEventTime that the records' times are in their contents.
	AnyOrder, ByEventTime bool

	// Expiry holds the deadlines of a store with a time to live. They are reckoned by
	// FirstTTL, which the manifest keeps, so that a new TTL moves them all at once.
	Expiry          *Store
	TTL, FirstTTL   time.Duration
	ExpiresOnEvents bool

	// Inherited is set on a side of a join that was kept under version 1 of the manifest.
	// It is the highest watermark that its tasks had then.
	Inherited *int64

	// Definition is the typed definition that the store was declared with.
	Definition Resource
	// History is nil unless it has been defined as a user would define one.
	History *History
	// Open, if set, gives a task's store its types, as a processor that opens it does.
	Open func(*state.Store)

	// Collection is set if its values are the heads of collections, and Times if another store has
	// a varint of each key's event time.
	Collection *Collection
	Times      *Store

	// Shelves is the repartition of a Shelf.
	Shelves *Topic

	origins []*Topic // whose placement of keys the store relies on
	// lookedUp means that one node reads it at moments that another's records choose.
	lookedUp bool
}

// A StoreKind says what a store's entries are, and so what it would mean to lose them.
type StoreKind string

// The kinds of store. The manifest has these names.
const (
	Values  StoreKind = "values"  // a processor's own, or running results
	Rows    StoreKind = "rows"    // a table's, which must see every change
	Global  StoreKind = "global"  // loaded from a topic by every instance
	Windows StoreKind = "windows" // what a window or a join holds until its timers fire
	Timers  StoreKind = "timers"
	Calls   StoreKind = "calls" // the records that an asynchronous step has pending
	Ticks   StoreKind = "ticks"
	Upkeep  StoreKind = "upkeep" // Weir's notes on another store
	Shelf   StoreKind = "shelf"  // a repartition's records that wait for older ones
	Paused  StoreKind = "paused" // what is left of steps that have paused for a commit
)

// IsWork reports whether each entry is something that the app has yet to do.
func (k StoreKind) IsWork() bool { return k == Timers || k == Calls || k == Windows || k == Paused }

// A Split says where the record key is in each of a store's entries. That is how its
// partitions can be divided and merged. docs/formats.md has each one's layout.
type Split string

// The splits. The manifest has these names.
const (
	ByKey       Split = "key"
	ByOwnKey    Split = "own-key" // the user's keys, which need not be those of the records
	ByTask      Split = "task"    // nowhere: the entries belong to the task
	ByPane      Split = "pane"
	ByMoment    Split = "moment"
	ByJoinSide  Split = "join-side"
	ByFirst     Split = "first" // the first of a pair
	ByGroup     Split = "group"
	ByCall      Split = "call"
	ByTimer     Split = "timer"
	ByPaneTimer Split = "pane-timer"
	ByJoinTimer Split = "join-timer"
	ByDeadline  Split = "deadline"
	ByTaggedKey Split = "tagged-key"
)

// About returns a resource that says more of a store, once the node has declared it.
func About(store string, describe func(*Store)) Resource {
	return Declare(func(g *Graph, _ *Node) {
		if s := g.Store(store); s != nil {
			describe(s)
		}
	})
}

// Queryable reports whether the store was defined as a user would define one.
func (s *Store) Queryable() bool {
	return s.Kind == Values || s.Kind == Rows || s.Kind == Global || s.Kind == Windows
}

// Home returns what says which task has each of the store's keys, or nil if nothing does.
func (s *Store) Home() *Home {
	if s.Split != ByKey || len(s.origins) == 0 {
		return nil
	}
	return s.origins[0].Home
}

// Follows reports whether the store relies on where a topic has its keys.
func (s *Store) Follows(t *Topic) bool {
	return s.Split != ByTask && slices.Contains(s.origins, t.Carried())
}

// Partitions returns how many a store of a sized graph has.
func (s *Store) Partitions() int32 {
	if s.Stage == nil {
		return 1
	}
	return s.Stage.Partitions
}
