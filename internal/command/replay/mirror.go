package replay

import (
	"context"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A key that has no record from before the savepoint was either not there, or compaction has
// dropped that for a later one. Kafka does not say how far it has compacted. But a record that has
// outlived the next of its key shows that compaction has not come to that one, nor to any after it.

const (
	// filterSize is the number of hashes by which rows that nothing has touched are kept off the scratch disk.
	filterSize = 1 << 21
	// witnessBytes bounds the first keys of a partition, among which one is looked for that comes again.
	witnessBytes = 4 << 20
)

// A mirror is an output that is read as a table.
type mirror struct {
	topic *plan.Topic
	from  []int64 // its ends at the savepoint
	// isUndone is asked only of records from there on.
	isUndone func(partition int32, raw *record.Raw) bool

	// These are set by read. Lost says why some old rows may be gone.
	ends    []int64
	history *cut.Table
	rows    int64
	lost    string
}

type listEnds func(context.Context, kmsg.Requestor, []*plan.Topic) (kafka.Offsets, error)

func (m *mirror) read(ctx context.Context, p *move.Plan, endsOf listEnds) error {
	t := m.topic
	ends, err := endsOf(ctx, p.Cluster, []*plan.Topic{t})
	if err != nil || slices.Equal(ends[t], m.ends) || !above(ends[t], m.from) {
		return err
	}
	starts, err := kafka.Starts(ctx, p.Cluster, []*plan.Topic{t})
	if err != nil {
		return err
	}
	s := &scan{mirror: m, Plan: p, starts: starts[t], ends: ends[t], touched: make([]bool, filterSize)}
	if err := s.begin(ctx); err != nil {
		return err
	}
	for _, pass := range []func(context.Context, int32) error{s.findTouched, s.noteHistory} {
		for partition := range t.Partitions {
			if err := pass(ctx, partition); err != nil {
				return err
			}
		}
	}
	if err := s.count(ctx); err != nil {
		return err
	}
	m.ends = ends[t]
	return nil
}

// A scan is one reading of a mirror.
type scan struct {
	*mirror
	*move.Plan
	starts, ends []int64
	touched      []bool
	// cleanable means that compaction may have come beyond the savepoint.
	cleanable bool
}

func (s *scan) begin(ctx context.Context) (err error) {
	t := s.topic
	if s.history != nil {
		if err := s.history.Drop(); err != nil {
			return err
		}
	}
	s.rows, s.lost, s.cleanable = 0, "", t.Compacted
	if above(s.starts, s.from) {
		s.lost = "retention has removed records that came after the savepoint"
	}
	if t.Compacted && !t.Stamped && !s.Graph.App.StampInputTime { // the delay goes by the records' timestamps
		delay, err := kafka.CompactionDelay(ctx, s.Cluster, t)
		if err != nil {
			return err
		}
		s.cleanable = s.Cluster.Now().Sub(s.Cut.At) >= delay*4/5
	}
	s.history, err = s.Scratch.Table()
	return err
}

func (s *scan) records(ctx context.Context, partition int32, from int64) iter.Seq2[*record.Raw, error] {
	return kafka.Records(ctx, s.Cluster, s.topic, partition, max(from, s.starts[partition]), s.ends[partition])
}

func hashOf(key []byte) uint32 { return crc32.ChecksumIEEE(key) % filterSize }

func (s *scan) findTouched(ctx context.Context, partition int32) error {
	for raw, err := range s.records(ctx, partition, s.from[partition]) {
		if err != nil {
			return err
		}
		if raw.Key != nil && s.isUndone(partition, raw) {
			s.touched[hashOf(raw.Key)] = true
		}
	}
	return nil
}

func (s *scan) noteHistory(ctx context.Context, partition int32) error {
	var (
		from      = s.from[partition]
		cleanable = s.cleanable && from > 0 && s.ends[partition] > from
		w         = witness{keys: map[string]struct{}{}}
	)
	for raw, err := range s.records(ctx, partition, 0) {
		if err != nil {
			return err
		}
		if raw.Key == nil {
			continue
		}
		cleanable = cleanable && !w.sees(raw.Key)
		later := raw.Offset >= from
		if later && cleanable && s.Cluster.Now().Sub(s.Cut.At) > s.topic.DeleteRetention {
			s.lost = "compaction may have removed rows, with the tombstones that came for them later"
		}
		switch {
		case !s.touched[hashOf(raw.Key)]:
		case raw.Omitted > 0:
			return refuse("its record at offset %d of partition %d inflates to %d bytes: raise --memory", raw.Offset, partition, raw.Omitted)
		case later && s.isUndone(partition, raw):
			noteUndone(s.history, partition, raw, cleanable)
		default:
			noteStanding(s.history, partition, raw)
		}
	}
	return nil
}

func (s *scan) count(ctx context.Context) error {
	expired := slices.Max(s.starts) > 0 && (s.topic.Expires || !s.topic.Compacted)
	for key, err := range s.keys(ctx) {
		if err != nil {
			return err
		}
		s.rows++
		switch {
		case key.standing != nil:
		case expired:
			s.lost = "retention may have removed the old rows of some keys"
		case key.cleanable:
			s.lost = "compaction may have removed the old rows of some keys"
		}
	}
	return nil
}

// A witness has the first keys of a partition.
type witness struct {
	keys map[string]struct{}
	size int
}

// sees reports whether a key has come before.
func (w *witness) sees(key []byte) bool {
	_, again := w.keys[string(key)]
	if !again && w.size < witnessBytes {
		w.keys[string(key)], w.size = struct{}{}, w.size+len(key)+rowOverhead
	}
	return again
}
