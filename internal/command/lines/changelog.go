package lines

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// A changelog cannot be read up to an end that was listed beforehand. Compaction may remove a
// value for the sake of one beyond that end, and the key would then be missing altogether. But
// compaction stays below the last stable offset, and each fetch says where that is. So a reader
// that has come to the offset which its last fetch gave has missed nothing.

const (
	fetchBytes = 4 << 20
	rebuild    = "run `replay --from earliest` to rebuild the state, or restore a savepoint"
)

// checkChangelog refuses one that would not give the store's entries.
func (d *dump) checkChangelog(ctx context.Context, s *plan.Store) error {
	t, stored := s.Changelog, d.stored.Stores[s.Name]
	switch {
	case stored == nil:
		return fmt.Errorf("no version of %s with the store %q has run: check --app-id, and use the version that the app runs with", d.Graph.App.ID, s.Name)
	case !kafka.Exists(t) && stored.ChangelogID == "": // it has yet to be made
		return nil
	case !kafka.Exists(t), stored.ChangelogID != "" && stored.ChangelogID != hex.EncodeToString(t.ID[:]):
		return fmt.Errorf("%s, the changelog of the store %q, was deleted, and its state with it: %s", t.Kafka, s.Name, rebuild)
	case !s.Keys.Encoding.Writes(stored.Keys), !s.Values.Encoding.Reads(stored.Values), s.Settings != stored.Settings:
		return fmt.Errorf("the store %q was written with other codecs or settings than this has: use the version and the parameters that the app runs with", s.Name)
	}
	broker, err := kafka.CheckBroker(ctx, d.Cluster)
	if err != nil {
		return err
	}
	bounds, err := kafka.AwaitBounds(ctx, d.Cluster, []*plan.Topic{t})
	if err != nil {
		return err
	}
	if slices.Max(bounds.Starts[t]) > 0 && !broker.CompactionMovesStart && !stored.Abandoned && !d.Applicant.Abandons(s.Name) {
		return fmt.Errorf("retention or DeleteRecords has removed the first records of %s: %s; or give --abandon %s to see what is left", t.Kafka, rebuild, s.Name)
	}
	d.starts[s] = bounds.Starts[t]
	return nil
}

// A part is one task's share of a store, with no version bytes.
type part struct {
	*cut.Table
	copy *state.Copy
}

// read returns a partition as it was at some commit since the call. It is dropped with the task's others.
func (d *dump) read(ctx context.Context, s *plan.Store, partition int32) (p part, err error) {
	if d.starts[s] == nil {
		if err := d.checkChangelog(ctx, s); err != nil {
			return p, err
		}
	}
	if p.Table, err = d.table(); err != nil {
		return p, err
	}
	if err := d.catchUp(ctx, s, partition, p.Table); err != nil {
		return p, fmt.Errorf("reading %s: %w", s.Changelog.Kafka, err)
	}
	p.copy, err = p.Copy()
	return p, err
}

func (d *dump) catchUp(ctx context.Context, s *plan.Store, partition int32, into *cut.Table) error {
	t := s.Changelog
	// What has been committed may lie behind a transaction that is open, so that is waited for.
	bounds, err := kafka.AwaitBounds(ctx, d.Cluster, []*plan.Topic{t})
	if err != nil || int(partition) >= len(d.starts[s]) || d.starts[s][partition] >= bounds.Ends[t][partition] {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fork, err := d.Cluster.Fork(ctx)
	if err != nil {
		return err
	}
	arrived := host.NewSignal()
	stream := fork.Fetcher(ctx, fetchBytes).Open(t, partition, d.starts[s][partition], arrived.Send)
	defer stream.Close()
	isWhole := func() bool {
		stable, _, known := stream.End()
		return known && stream.Position() >= max(stable, bounds.Ends[t][partition])
	}
	for !isWhole() {
		raw, err := stream.Next()
		switch {
		case raw != nil && raw.Value == nil:
			into.Set(raw.Key, nil)
		case raw != nil:
			var value []byte
			value, err = wire.ChangedValue(raw.Value)
			into.Set(raw.Key, value)
			d.count("reading " + s.Name)
		case err == nil && !isWhole():
			err = d.Cluster.Wait(ctx, arrived, host.Forever)
		}
		if err != nil {
			return err
		}
	}
	if stream.Gaps() > 0 && t.DeleteRetention > 0 && d.Cluster.Now().Sub(bounds.At) > t.DeleteRetention {
		return fmt.Errorf("that took so long that compaction may have removed a deletion: raise its delete.retention.ms from %d", t.DeleteRetention.Milliseconds())
	}
	return nil
}

// get returns nil if a copy lacks the key.
func get(from *state.Copy, key []byte) (value []byte, err error) {
	err = from.Scan(state.Span{From: key, To: append(slices.Clip(key), 0)}, func(_, found []byte) bool {
		value = append([]byte{}, found...)
		return false
	})
	return value, err
}
