package cut

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Compaction drops a value once a newer one of its key is min.compaction.lag.ms old. So a
// changelog that has gone on since a cut can be read up to there for that long, less a margin
// for the brokers' clocks.
const compactionDelay = 10 * time.Minute

const rebuild = "run `replay --from earliest` to rebuild the state, or restore a savepoint"

var errStarted = refuse("the app has been started while its state was being read: run this again")

func (l *look) findLogs(ctx context.Context) error {
	l.cut.Stores, l.cut.Queues = map[string]*Log{}, map[string]*Log{}
	for _, name := range slices.Sorted(maps.Keys(l.stored.Stores)) {
		if err := l.findStore(name, l.stored.Stores[name]); err != nil {
			return err
		}
	}
	for _, name := range l.stored.InternalTopics(l.Graph.App.ID) {
		isReturn := slices.ContainsFunc(l.stored.Returns, func(r plan.Return) bool { return l.app().TopicName(plan.Resend, r.Name) == name })
		if input := l.stored.Inputs[name]; input != nil || isReturn {
			if err := l.findQueue(ctx, name, cmp.Or(input, new(manifest.Input)), isReturn); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns nil if a topic is missing, or is not the one that the manifest knows.
func (l *look) find(name, id string) *plan.Topic {
	if t := l.own[name]; t != nil && (id == "" || id == hex.EncodeToString(t.ID[:])) {
		return t
	}
	return nil
}

func (l *look) findStore(name string, store *manifest.Store) error {
	changelog := l.app().TopicName(plan.Changelog, name)
	t := l.find(changelog, store.ChangelogID)
	if t == nil {
		if store.Dropped || store.ChangelogID == "" {
			return nil
		}
		return refuse("%s, the changelog of the store %q, was deleted, and its state with it: %s", changelog, name, rebuild)
	}
	if slices.Max(l.bounds.Starts[t]) > 0 && !l.headless && !store.Abandoned && !(manifest.Applicant{Abandon: l.Abandon}).Abandons(name) {
		return refuse("retention or DeleteRecords has removed the first records of %s: %s; or give --abandon %s to go on without the entries that were there", changelog, rebuild, name)
	}
	l.cut.Stores[name] = &Log{Ends: l.bounds.Ends[t], MaxRecordBytes: t.MaxRecordBytes, Read: func(ctx context.Context, partition int32) Records {
		return func(yield func(*record.Raw, error) bool) {
			for raw, err := range kafka.Records(ctx, l.Cluster, t, partition, l.bounds.Starts[t][partition], l.bounds.Ends[t][partition]) {
				if !yield(raw, err) || err != nil {
					return
				}
			}
			if err := kafka.Persist(ctx, l.Cluster, "check "+t.Kafka, func() error { return l.checkUncompacted(ctx, t, partition) }); err != nil {
				yield(nil, err)
			}
		}
	}}
	return nil
}

// checkUncompacted comes after a partition has been read.
func (l *look) checkUncompacted(ctx context.Context, t *plan.Topic, partition int32) error {
	end := kafka.EndsOf(ctx, l.Cluster, []kafka.Reading{{Topic: t, Partition: partition}})[0]
	if end.Err != nil || end.Offset == l.bounds.Ends[t][partition] {
		return end.Err
	}
	delay, err := kafka.CompactionDelay(ctx, l.Cluster, t)
	switch {
	case err != nil || l.Cluster.Now().Sub(l.cut.At) < delay*4/5:
		return err
	case !l.running:
		return errStarted
	}
	return refuse("reading the state took so long that compaction may have changed %s: raise its min.compaction.lag.ms from %d, or stop the app", t.Kafka, delay.Milliseconds())
}

func (l *look) findQueue(ctx context.Context, name string, input *manifest.Input, isReturn bool) error {
	t := l.find(name, input.ID)
	if t == nil {
		if input.Dropped || input.ID == "" {
			return nil
		}
		return refuse("%s was deleted, and any records in it: %s", name, rebuild)
	}
	log := &Log{Ends: l.bounds.Ends[t], MaxRecordBytes: t.MaxRecordBytes, Read: func(ctx context.Context, partition int32) Records {
		from := input.First(partition, l.bounds.Starts[t][partition]).Offset
		if p, committed := l.cut.Positions[name][partition]; committed {
			from = p.Offset
		}
		return func(yield func(*record.Raw, error) bool) {
			for raw, err := range kafka.Records(ctx, l.Cluster, t, partition, from, l.bounds.Ends[t][partition]) {
				if !l.running && kafka.IsOutOfRange(err) { // it has been trimmed
					err = errStarted
				}
				if !yield(raw, err) {
					return
				}
			}
		}
	}}
	if !isReturn {
		l.cut.Queues[name] = log
		return nil
	}
	for partition := range log.Partitions() {
		for _, err := range log.Read(ctx, partition) {
			if err != nil || input.Queue == nil || !input.Queue.Abandoned {
				return cmp.Or[error](err, unsettled{"letters that were resent are on their way back"})
			}
		}
	}
	return nil
}

// keepQueues copies what is unread in the repartitions of a running app, which will soon trim them.
func (l *look) keepQueues(ctx context.Context) error {
	if !l.running {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(l.cut.Queues)) {
		log := l.cut.Queues[name]
		table, err := l.Scratch.Table()
		if err != nil {
			return err
		}
		for partition := range log.Partitions() {
			for raw, err := range log.Read(ctx, partition) {
				if err != nil {
					return err
				}
				table.Set(binary.BigEndian.AppendUint64(partitionKey(partition), uint64(raw.Offset)), wire.AppendNullable(nil, raw.Value))
			}
		}
		log.Read = func(ctx context.Context, partition int32) Records {
			return func(yield func(*record.Raw, error) bool) {
				for raw, err := range table.Under(ctx, partitionKey(partition)) {
					if err == nil {
						value := wire.Cursor{Rest: raw.Value}
						raw = &record.Raw{Offset: int64(binary.BigEndian.Uint64(raw.Key[4:])), Value: value.Nullable()}
					}
					if !yield(raw, err) {
						return
					}
				}
			}
		}
	}
	return nil
}

func partitionKey(partition int32) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(partition))
}
