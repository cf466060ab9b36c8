// Package restore brings the local copies of stores up to date.
//
// # What a restore starts from
//
// The changelog is the truth, and a copy is only a head start on it. A copy says which
// changelog it follows and how far, and it may hold some committed changes from beyond
// that offset. That is harmless: each change is a key's whole value, so replaying from
// the offset ends in the same state. A copy is therefore kept through any crash, and
// thrown away only if replaying cannot mend it (see Log.Unusable).
//
// A checkpoint in Redis is a copy like any other, and must pass the same test. It
// replaces the local one only where that saves more replaying than it costs.
//
// With no copy, the changelog must be whole. Compaction leaves a log's start at zero, so one
// that has moved means that entries are gone, and the restore stops. A copy that cannot be
// used is then left as it is, since it may be all that there is of them.
//
// A restore ends at the high watermark that was listed after the group's offsets were
// known to be stable. By then every transaction that can commit for the task has
// written its changes, so state and offsets agree. What an ousted owner still has open
// below that point holds the restore up until it is aborted.
package restore

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// A Log is what one partition of a changelog held at some time.
type Log struct {
	Topic *plan.Topic
	// End is the high watermark. The last stable offset will not do: a dead
	// writer's open transaction pins that below state committed since.
	Start, End int64
	At         time.Time
}

// anotherChangelog is to be expected after a replay or a move. The manifest refuses it at any other time.
const anotherChangelog = "it is of an earlier generation, or its changelog has been deleted and made again"

// Unusable says why a copy with that mark cannot be caught up from the log, or
// returns "" if it can.
func (l Log) Unusable(mark state.Mark) string {
	switch {
	case mark.TopicID == [16]byte{} && mark.AsOf.IsZero():
		return "there is none"
	case mark.TopicID != l.Topic.ID:
		return anotherChangelog
	case mark.Offset > l.End:
		return "it is ahead of its changelog"
	case l.hasNothingAfter(mark.Offset):
		return ""
	case mark.Offset < l.Start:
		return "its changelog no longer reaches back to it"
	case l.At.Sub(mark.AsOf) >= l.Topic.DeleteRetention:
		return "it is older than its changelog's delete.retention.ms, so it may have missed a deletion"
	}
	return ""
}

// lacksHead reports whether the log alone no longer gives the state.
func (l Log) lacksHead() bool { return l.Start > 0 && !l.Topic.Headless }

// checkWhole refuses to build a store from part of its changelog.
func (l Log) checkWhole(local *state.Copy) error {
	reason := l.Unusable(local.Mark())
	if !l.lacksHead() || reason == "" {
		return nil
	}
	return kafka.Permanent{Err: fmt.Errorf("retention or DeleteRecords has removed the first %d offsets of %s, partition %d, so the store %q cannot be rebuilt from it, "+
		"and no copy here will do (%s): set cleanup.policy=compact on it, stop every instance and run `replay --from earliest`; "+
		"or give --abandon %[4]s to go on without the entries that were there", l.Start, l.Topic.Kafka, local.Partition, local.Store, reason)}
}

// hasNothingAfter allows for the last offset, which is a transaction's marker or is not
// committed.
func (l Log) hasNothingAfter(offset int64) bool { return l.End-offset <= 1 }

const (
	// A local copy this close to the end is caught up before a checkpoint could be found.
	nearEnd = 20_000
	// Ingesting this many entries takes about as long as replaying one record.
	ingestAdvantage = 16
)

// A Baseline is what a restore would do with no checkpoint.
type Baseline struct {
	// From is where it would begin to replay, and Left how many offsets lie after that.
	From, Left int64
	// Local says that it would keep the local copy.
	Local bool
}

// Baseline returns the restore of a copy with that mark.
func (l Log) Baseline(mark state.Mark) Baseline {
	switch {
	case l.Unusable(mark) == "":
		return Baseline{From: mark.Offset, Left: l.End - mark.Offset, Local: true}
	case l.lacksHead(): // only a checkpoint will do, however little is left
		return Baseline{Left: l.End}
	}
	return Baseline{From: l.Start, Left: l.End - l.Start}
}

// Quick reports whether it is not worth looking for a checkpoint.
func (b Baseline) Quick() bool { return b.Left == 0 || b.Local && b.Left < nearEnd }

// Beats reports whether it is quicker than a checkpoint of that many entries, at an offset.
func (b Baseline) Beats(offset, entries int64) bool {
	return b.Local && offset-b.From <= entries/ingestAdvantage
}
