// Package commit makes sealed epochs durable, in the order that each guarantee needs.
//
// # What fences a zombie
//
// An instance can be frozen at any point, be replaced, and wake up believing that it
// still has its tasks. Nothing that it checks first can help, as it may freeze just
// after. Only the broker can refuse it, and the broker knows who has a task in just one
// request: the commit of the group's offsets, which has the member's ID and generation.
//
// A transaction ties the writes to that request. Every commit has the offsets of all its
// tasks, moved or not, so a zombie's is refused whole. The next owner asks for stable
// offsets, and so waits for a transaction that had passed the fence in time.
//
// A write outside a transaction cannot be fenced. In an output that is a repeat, which
// at-least-once allows. In a changelog it is an old value on top of a new one, which no
// guarantee does. So state is written in a transaction under all three.
package commit

import (
	"context"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Log is what a commit needs of Kafka.
type Log interface {
	// Begin opens a transaction, which takes the writes and offsets that follow.
	Begin() error
	// Write returns once every record is acknowledged, with its Offset set.
	Write(ctx context.Context, batches [][]plan.Out) error
	// Offsets commits the epochs' positions for the group.
	Offsets(ctx context.Context, epochs []*task.Epoch) error
	// End commits the transaction.
	End(ctx context.Context) error
}

// An Order is how a commit's writes and offsets follow each other.
type Order int

// The orders.
const (
	// Atomic has all in one transaction.
	Atomic Order = iota
	// ResultsLast has the offsets in one transaction with what the app reads back, and
	// the results in the next. So even a reader of aborted records sees none twice.
	ResultsLast
	// WritesFirst and OffsetsFirst have no transaction.
	WritesFirst
	OffsetsFirst
)

// OrderFor returns the cheapest order that keeps a guarantee for a graph.
func OrderFor(guarantee config.Guarantee, g *plan.Graph) Order {
	switch stateful := g.Backups != nil; {
	case guarantee == config.AtLeastOnce && !stateful:
		return WritesFirst
	case guarantee != config.AtMostOnce:
		return Atomic
	case stateful, slices.ContainsFunc(g.Topics, (*plan.Topic).IsReadBack):
		// Otherwise a run to the end of the input could find every offset committed, and
		// stop, with records in no topic yet.
		return ResultsLast
	}
	return OffsetsFirst
}

// Transactional reports whether the order uses transactions.
func (o Order) Transactional() bool { return o == Atomic || o == ResultsLast }

// Epochs commits epochs of different tasks together. After an error the outcome
// is unknown: the tasks must be opened again from what the log says, once any
// transaction left open has been ended.
func Epochs(ctx context.Context, log Log, order Order, epochs []*task.Epoch) error {
	var records, changes [][]plan.Out
	for _, epoch := range epochs {
		records, changes = append(records, epoch.Records), append(changes, epoch.Changes, epoch.Backups)
	}
	records = append(records, packAnnouncements(epochs))
	offsets := func() error { return log.Offsets(ctx, epochs) }
	write := func(batches [][]plan.Out) func() error {
		return func() error { return log.Write(ctx, batches) }
	}
	transaction := func(batches [][]plan.Out, with ...func() error) []func() error {
		if empty(batches) { // franz-go cannot end a transaction with no records
			return with
		}
		return slices.Concat([]func() error{log.Begin, write(batches)}, with, []func() error{func() error { return log.End(ctx) }})
	}

	var steps []func() error
	switch order {
	case Atomic:
		steps = transaction(slices.Concat(records, changes), offsets)
	case ResultsLast:
		results, internal := splitResults(records)
		steps = slices.Concat(transaction(append(changes, internal), offsets), transaction([][]plan.Out{results}))
	case WritesFirst:
		steps = append(steps, write(records), offsets)
	case OffsetsFirst:
		steps = append(steps, offsets, write(records))
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	for _, epoch := range epochs {
		noteChangelogEnds(epoch)
	}
	return nil
}

func empty(batches [][]plan.Out) bool {
	return !slices.ContainsFunc(batches, func(batch []plan.Out) bool { return len(batch) > 0 })
}

func splitResults(batches [][]plan.Out) (results, internal []plan.Out) {
	for _, batch := range batches {
		for _, out := range batch {
			if out.Topic.IsReadBack() {
				internal = append(internal, out)
			} else {
				results = append(results, out)
			}
		}
	}
	return results, internal
}

// packAnnouncements returns one record for each destination, with all the tasks' watermarks.
func packAnnouncements(epochs []*task.Epoch) (records []plan.Out) {
	var topics []*plan.Topic
	byTopic, oldest := map[*plan.Topic][]wire.Announcement{}, int64(record.NoTime)
	for _, epoch := range epochs {
		for _, a := range epoch.Announcements {
			if byTopic[a.Topic] == nil {
				topics = append(topics, a.Topic)
			}
			byTopic[a.Topic] = append(byTopic[a.Topic], a.Announcement)
			if a.Time != record.NoTime && (oldest == record.NoTime || a.Time < oldest) {
				oldest = a.Time
			}
		}
	}
	for _, topic := range topics {
		pack, all := record.Raw{Time: oldest}, byTopic[topic]
		if topic.Shelf != nil || slices.ContainsFunc(all, func(a wire.Announcement) bool { return a.Watermark != all[0].Watermark }) {
			pack.Value = wire.PackAnnouncements(all, topic.Shelf != nil)
		} else {
			pack.Value = wire.PackJointly(all, topic.Writers[0].Stage.Partitions)
		}
		for partition := range topic.Partitions {
			records = append(records, plan.Out{Topic: topic, Partition: partition, Raw: pack})
		}
	}
	return records
}

func noteChangelogEnds(epoch *task.Epoch) {
	epoch.ChangelogEnds = map[*plan.Topic]int64{}
	for i, change := range epoch.Changes {
		if i+1 == len(epoch.Changes) || epoch.Changes[i+1].Topic != change.Topic {
			epoch.ChangelogEnds[change.Topic] = change.Offset + 1
		}
	}
}
