// Package cut is all of an app's state at one moment: on its cluster, or in a savepoint.
package cut

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Cut has stores, records in flight and positions that agree, as they do after a crash.
type Cut struct {
	// App is the ID whose names the topics have here.
	App string
	At  time.Time
	// Manifest is nil if the app has never run.
	Manifest *manifest.Manifest
	// Topics has the inputs and outputs that exist, by the topology's names. It also has the
	// manifest's topic and that of resent letters, as names.Manifest and names.Resent.
	Topics map[string]Topic
	// Positions has those that are not void, by Kafka's names.
	Positions map[string]map[int32]wire.Position
	// Stores has the changelogs by their stores' names. Queues has, by Kafka's names, the
	// repartitions from their positions on.
	Stores, Queues map[string]*Log
}

// A Topic is an input or an output as it was at a cut.
type Topic struct {
	Kafka string
	ID    [16]byte
	Ends  []int64
}

// EndsOf returns where a topic ended, and false if the cut does not know that very topic.
func (c *Cut) EndsOf(t *plan.Topic) ([]int64, bool) {
	for _, saved := range c.Topics {
		if saved.ID == t.ID && t.ID != [16]byte{} {
			return saved.Ends, true
		}
	}
	return nil, false
}

// Records yields some, or an error and no more. Each is valid only until the next.
type Records = iter.Seq2[*record.Raw, error]

// A Log is one of Weir's own topics as it was at a cut.
type Log struct {
	// Ends has one for each partition.
	Ends           []int64
	MaxRecordBytes int
	// Read may be called more than once. A changelog's values have their version byte.
	Read func(ctx context.Context, partition int32) Records
	// Collapsed says that Read gives each key once, in order, and no deletion.
	Collapsed bool
	// Loose, if set, gives changes to a store that have lain in no partition.
	Loose func(ctx context.Context) Records
	// Replaced, if set, says which of the partitions' keys the loose changes do away with. Like
	// Loose, it is called only once the graph's codecs write keys as the app does.
	Replaced func(ctx context.Context, key []byte) (bool, error)
}

// Partitions returns how many it has.
func (l *Log) Partitions() int32 { return int32(len(l.Ends)) }

// Written reports whether it has ever had a record.
func (l *Log) Written() bool {
	return slices.ContainsFunc(l.Ends, func(end int64) bool { return end > 0 })
}
