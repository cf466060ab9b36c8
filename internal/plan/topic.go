package plan

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/config"
)

// A Role says what a topic is to the app.
type Role int

// The roles of a topic.
const (
	External Role = iota // an input, an output or both
	Repartition
	Changelog
	Resend // a Return
	Backup // Graph.Backups
)

// A Topic is a Kafka topic that the app reads or writes.
type Topic struct {
	Name    string // in the topology; for a changelog, the store's
	Role    Role
	Reader  *Node
	Writers []*Node
	// Keys and Values are not set for a changelog.
	Keys, Values Codec
	// Backs is the store whose changelog this is.
	Backs *Store
	// Feeds is the global store that every instance loads from the topic.
	Feeds *Store
	// Width is the partition count that the topology asks of a repartition.
	Width int32
	// Grouping says how a repartition's records are sent to tasks, unless by their keys.
	Grouping string
	// Hashed is set if that grouping is an operator's own. It returns the part of a record's key that
	// the partitioner is given, which is the record key in that operator's stores.
	Hashed func(key []byte) ([]byte, error)
	// Feedback marks a repartition that leads back to an earlier stage. Its
	// reader's other inputs do not wait for its backlog.
	Feedback bool
	// Withdraws marks a repartition whose entries take back earlier ones, so that none may
	// be missed or repeated.
	Withdraws bool
	// Owners is set on a repartition whose keys are not simply its records'. See Erasable.
	Owners *Owners
	// Home is set by Build on a repartition by key, and on an input that keyed state follows.
	Home *Home
	// Spell returns an input's key as its Home spells it.
	Spell func(key []byte) ([]byte, error)
	// OpenCarrier is the Open of the node that carries an input.
	OpenCarrier func(Operator) error
	// Rank orders the records of different inputs that have one time.
	Rank int
	// Clock groups the inputs whose times meet in some operator. It is set by
	// Build, for inputs whose Reader is Timed.
	Clock int
	// Lag is how far an input's watermarks are kept behind its event times.
	Lag time.Duration
	// IdleTimeout, unless nil, takes the place of the setting.
	IdleTimeout *time.Duration
	// Stamped says that the topology sets the Kafka timestamps of what it writes there.
	Stamped bool
	// TimedByValue says that an input has its event times in its values, which a tombstone lacks.
	TimedByValue bool
	// KeylessAreForAll says that each of an input's records with a value and no key is for
	// every home. With several, only a carrier can bring it there.
	KeylessAreForAll bool
	// Named is Kafka's name for it in a script, whose options the settings must have been given.
	Named string
	// Query is set on an output that has the results of one.
	Query *Query
	// Family is set on an output that a record has chosen, and on a family itself.
	Family *Topic

	// Set by Bind.
	Kafka string
	// Partitioner is how Weir's own writes place keys, and Told says that the settings give it.
	Partitioner config.Partitioner
	Told        bool
	UsersOwn    bool // the settings name it

	// Set by Arrange. Carrier is the repartition through which an input is carried, and
	// Carries leads back. Shelf is set on a repartition that is read in order.
	Carrier, Carries *Topic
	WhyCarried       string
	Shelf            *Store
	WantsShelf       bool
	ordered          bool // see Carriage
	sources          int  // the inputs upstream
	// directEdges has those of a carried input's reader as they were built.
	directEdges []Edge

	// Set from the manifest. Pinned is the partition count that a repartition has had.
	Pinned    int32
	Leftovers Leftovers
	// Floors has the least watermark of each partition, so that the windows which closed
	// before it was an input stay closed.
	Floors  []int64
	Formers Formers
	// Headless lets a changelog be restored from wherever its log starts.
	Headless bool

	// Facts of the cluster. Size sets Partitions for the internal topics.
	Partitions int32
	ID         [16]byte
	Limits
	DeleteRetention time.Duration
	Expires         bool // retention may remove its records
}

// A Query says how an output's rows are made, in digests that are equal for equal meanings.
type Query struct {
	// State covers all up to the last step with state, but for the filters of events. It is empty
	// if there is no such step. Filter covers what picks among changing rows after that.
	State, Filter string
	// Refiltered is set from the manifest, if an earlier version may have written rows that Filter drops.
	Refiltered bool
}

// Limits are what a topic asks of the records that are written to it.
type Limits struct {
	MaxRecordBytes int
	Compacted      bool // so they need keys
	// MaxAhead and MaxBehind, unless zero, are how far from the clock their timestamps may be, in milliseconds.
	MaxAhead, MaxBehind int64
}

// HoldsRows reports whether the topic is an input whose tombstones a table or a global store must see.
func (t *Topic) HoldsRows() bool { return t.Feeds != nil || t.IsInput() && t.Reader.FeedsTable }

// IsInput reports whether the topic is read, and is not one of Weir's own.
func (t *Topic) IsInput() bool { return t.Role == External && t.Reader != nil }

// Carried returns the input that a repartition carries, and else the topic itself.
func (t *Topic) Carried() *Topic { return cmp.Or(t.Carries, t) }

// IsChecked reports whether the topic is an input whose records must be at their homes.
func (t *Topic) IsChecked() bool { return t.IsInput() && t.Home != nil && t.Carrier == nil }

// HasClock reports whether the topic is an input whose time something waits for.
func (t *Topic) HasClock() bool { return t.IsInput() && t.Reader.Timed }

// IdleTimeoutUnder returns the topic's idle timeout, given the app's. It is zero if no
// time is taken from the topic's records.
func (t *Topic) IdleTimeoutUnder(setting time.Duration) time.Duration {
	switch {
	case !t.HasClock():
		return 0
	case t.IdleTimeout != nil:
		return *t.IdleTimeout
	}
	return setting
}

// IsInternal reports whether the topic is one of Weir's own, which a replay replaces.
func (t *Topic) IsInternal() bool { return t.Role != External }

// IsQueue reports whether the topic holds records only until a task has read them.
func (t *Topic) IsQueue() bool { return t.Role == Repartition || t.Role == Resend }

// IsReadBack reports whether the app both writes the topic and reads it.
func (t *Topic) IsReadBack() bool { return t.Reader != nil && len(t.Writers) > 0 }
