// Package commit makes sealed epochs durable, in the order that each guarantee needs.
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
	// Offsets commits the epochs' positions for the group, which refuses them
	// from a member that it has dropped. Nothing else fences a zombie.
	Offsets(ctx context.Context, epochs []*task.Epoch) error
	// End commits the transaction.
	End(ctx context.Context) error
}

// Epochs commits epochs of different tasks together. After an error the outcome
// is unknown: the tasks must be opened again from what the log says, once any
// transaction left open has been ended.
func Epochs(ctx context.Context, log Log, guarantee config.Guarantee, epochs []*task.Epoch) error {
	var records, changes [][]plan.Out
	for _, epoch := range epochs {
		records, changes = append(records, epoch.Records), append(changes, epoch.Changes)
	}
	records = append(records, packMarks(epochs))
	write := func(batches [][]plan.Out) func() error {
		return func() error {
			if empty(batches) {
				return nil
			}
			return log.Write(ctx, batches)
		}
	}
	offsets := func() error { return log.Offsets(ctx, epochs) }

	var steps []func() error
	switch {
	case empty(records) && empty(changes): // franz-go cannot end a transaction with no records
		steps = append(steps, offsets)
	case guarantee == config.ExactlyOnce:
		steps = append(steps, log.Begin, write(slices.Concat(records, changes)), offsets, func() error { return log.End(ctx) })
	case guarantee == config.AtLeastOnce:
		// State may be deleted only once what took its place is safe: a closed
		// window's result, or a merged session.
		changes = splitDeletions(epochs)
		steps = append(steps, write(records), write(changes[:1]), write(changes[1:]), offsets)
	default:
		// A window is forgotten before its result is written, so it cannot repeat.
		steps = append(steps, offsets, write(changes), write(records))
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	noteChangelogEnds(epochs, changes)
	return nil
}

func empty(batches [][]plan.Out) bool {
	return !slices.ContainsFunc(batches, func(batch []plan.Out) bool { return len(batch) > 0 })
}

// packMarks returns one record for each destination, with all the tasks' marks.
func packMarks(epochs []*task.Epoch) (records []plan.Out) {
	var topics []*plan.Topic
	marks, oldest := map[*plan.Topic][]wire.Announcement{}, int64(record.NoTime)
	for _, epoch := range epochs {
		for _, m := range epoch.Announcements {
			if marks[m.Topic] == nil {
				topics = append(topics, m.Topic)
			}
			if marks[m.Topic] = append(marks[m.Topic], m.Announcement); m.Time != record.NoTime && (oldest == record.NoTime || m.Time < oldest) {
				oldest = m.Time
			}
		}
	}
	for _, topic := range topics {
		pack := record.Raw{Value: wire.PackAnnouncements(marks[topic]), Time: oldest}
		for partition := range topic.Partitions {
			records = append(records, plan.Out{Topic: topic, Partition: partition, Raw: pack})
		}
	}
	return records
}

// splitDeletions returns two batches: the puts, and the deletions that no later
// put of the same key undoes.
func splitDeletions(epochs []*task.Epoch) [][]plan.Out {
	type key struct {
		topic *plan.Topic
		key   string
	}
	var puts, deletions []plan.Out
	for _, epoch := range epochs {
		deleted := map[key]bool{}
		for _, change := range epoch.Changes {
			if change.Value == nil {
				deleted[key{change.Topic, string(change.Key)}] = true
				continue
			}
			if puts = append(puts, change); len(deleted) > 0 {
				delete(deleted, key{change.Topic, string(change.Key)})
			}
		}
		for _, change := range epoch.Changes {
			if change.Value == nil && deleted[key{change.Topic, string(change.Key)}] {
				deletions = append(deletions, change)
			}
		}
	}
	return [][]plan.Out{puts, deletions}
}

func noteChangelogEnds(epochs []*task.Epoch, changes [][]plan.Out) {
	ends := map[plan.TaskID]map[*plan.Topic]int64{}
	for _, epoch := range epochs {
		epoch.ChangelogEnds = map[*plan.Topic]int64{}
		ends[epoch.Task] = epoch.ChangelogEnds
	}
	for _, batch := range changes {
		for i, change := range batch {
			if i+1 == len(batch) || batch[i+1].Topic != change.Topic || batch[i+1].Partition != change.Partition {
				ends[plan.TaskID{Stage: change.Topic.Backs.Stage.Name, Partition: change.Partition}][change.Topic] = change.Offset + 1
			}
		}
	}
}
