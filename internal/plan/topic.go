package plan

import (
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
	// Feedback marks a repartition that leads back to an earlier stage. Its
	// reader's other inputs do not wait for its backlog.
	Feedback bool
	// Joined means that the topic's keys must meet those of another topic.
	Joined bool
	// WinsTies puts the topic's record first when two inputs' have one time, so
	// that a table is up to date for the stream that is joined to it.
	WinsTies bool
	// Clock groups the inputs whose times meet in some operator. It is set by
	// Build, for inputs whose Reader is Timed.
	Clock int

	// Set by Bind.
	Kafka       string
	Partitioner config.Partitioner
	UsersOwn    bool // the settings name it

	// Set from the manifest. Pinned is the partition count that a repartition has had.
	Pinned    int32
	Leftovers Leftovers
	// Floors has the least watermark of each partition, so that the windows which closed
	// before it was an input stay closed.
	Floors []int64

	// Facts of the cluster. Size sets Partitions for the internal topics.
	Partitions      int32
	ID              [16]byte
	MaxRecordBytes  int
	DeleteRetention time.Duration
	Expires         bool // retention may remove its records
}

// IsInput reports whether the topic is read, and is not one of Weir's own.
func (t *Topic) IsInput() bool { return t.Role == External && t.Reader != nil }

// IsInternal reports whether the topic is one of Weir's own, which a replay replaces.
func (t *Topic) IsInternal() bool { return t.Role != External }

// IsQueue reports whether the topic holds records only until a task has read them.
func (t *Topic) IsQueue() bool { return t.Role == Repartition || t.Role == Resend }

// IsReadBack reports whether the app both writes the topic and reads it.
func (t *Topic) IsReadBack() bool { return t.Reader != nil && len(t.Writers) > 0 }
