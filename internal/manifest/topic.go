package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A manifest is replaced by one write, which fails if another came first. Kafka has no
// such write, but it does give each record an offset. So a writer puts in its record the
// offset that it expects, the end of the log as it read it, and a record that has landed
// anywhere else does not count. A transaction would do too, but an app without state has
// no permission for one. Each record has a key of its own, or compaction could keep one
// that does not count in place of one that does.

// unplaced is the At of a manifest of version 1, which counts only if no other does.
const unplaced = -1

// A Snapshot is an app's manifest at one time.
type Snapshot struct {
	// Manifest is nil if there is none. It must not be changed.
	*Manifest
	app   plan.App
	topic *plan.Topic
	end   int64
}

// Read returns an app's manifest, and creates nothing.
func Read(ctx context.Context, cluster kafka.Cluster, app plan.App) (*Snapshot, error) {
	s := &Snapshot{app: app, topic: &plan.Topic{Kafka: app.Manifest}}
	if err := kafka.Find(ctx, cluster, s.topic); err != nil || !kafka.Exists(s.topic) {
		return s, err
	}
	return kafka.Retry(ctx, cluster, "read the manifest", func() (*Snapshot, error) { return s.refresh(ctx, cluster) })
}

// refresh reads back from the end of the log, as the last record nearly always counts.
func (s *Snapshot) refresh(ctx context.Context, cluster kafka.Cluster) (*Snapshot, error) {
	ends, err := kafka.Ends(ctx, cluster, []*plan.Topic{s.topic})
	if err != nil || ends[s.topic][0] <= s.end {
		return s, err
	}
	starts, err := kafka.Starts(ctx, cluster, []*plan.Topic{s.topic})
	if err != nil {
		return nil, err
	}
	first, latest := max(s.end, starts[s.topic][0]), &Snapshot{s.Manifest, s.app, s.topic, ends[s.topic][0]}
	for back := int64(4); ; back *= 16 {
		from := max(first, latest.end-back)
		found, err := latest.readFrom(ctx, cluster, from)
		if err != nil || found || from == first {
			return latest, err
		}
	}
}

// readFrom reports whether it has found a manifest that was placed.
func (s *Snapshot) readFrom(ctx context.Context, cluster kafka.Cluster, from int64) (found bool, _ error) {
	for raw, err := range kafka.Records(ctx, cluster, s.topic, 0, from, s.end) {
		if err != nil {
			return false, err
		}
		switch m, err := Decode(raw.Value); {
		case errors.Is(err, wire.ErrMalformed) && raw.Offset < s.end-1:
		case err != nil:
			return false, err
		case m.At == raw.Offset:
			s.Manifest, found = m, true
		case m.At == unplaced && (s.Manifest == nil || s.At == unplaced):
			s.Manifest = m
		}
	}
	return found, nil
}

// ErrOvertaken means that a manifest has changed since it was read.
var ErrOvertaken = errors.New("the app's manifest was changed meanwhile")

// Replace makes a manifest the latest, unless the snapshot no longer is.
func (s *Snapshot) Replace(ctx context.Context, cluster kafka.Cluster, m *Manifest) (*Snapshot, error) {
	topic := s.topic
	if !kafka.Exists(topic) {
		var n kafka.Need
		topic, n = need(s.app, nil)
		if err := kafka.Ensure(ctx, cluster, s.app, n); err != nil {
			return nil, err
		}
	}
	m.At = s.end
	value := m.Encode()
	offset, err := kafka.Retry(ctx, cluster, "write the manifest", func() (int64, error) { return write(ctx, cluster, topic, value) })
	ours := offset == m.At
	if err == nil && !ours { // an earlier try may have landed
		err = kafka.Persist(ctx, cluster, "read the manifest", func() error {
			for raw, err := range kafka.Records(ctx, cluster, topic, 0, m.At, m.At+1) {
				ours = err == nil && bytes.Equal(raw.Value, value)
				return err
			}
			return nil
		})
	}
	if err == nil && !ours {
		err = ErrOvertaken
	}
	return &Snapshot{m, s.app, topic, m.At + 1}, err
}

func write(ctx context.Context, cluster kafka.Cluster, topic *plan.Topic, value []byte) (offset int64, err error) {
	producer, err := cluster.Producer(ctx, kafka.ProducerOptions{Topics: []*plan.Topic{topic}})
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	id, epoch, err := producer.ID(ctx)
	if err != nil {
		return 0, err
	}
	key := fmt.Appendf(nil, "%d/%d/%d", cluster.Now().UnixNano(), id, epoch)
	batch := []plan.Out{{Topic: topic, Raw: record.Raw{Key: key, Value: value, Time: record.NoTime}}}
	err = producer.Write(ctx, [][]plan.Out{batch})
	return batch[0].Offset, err
}

// Update changes a copy of the latest manifest, and writes it if it differs. Change may
// be called more than once.
func (s *Snapshot) Update(ctx context.Context, cluster kafka.Cluster, change func(*Manifest) error) (*Snapshot, error) {
	for failures := 0; ; failures++ {
		latest, err := kafka.Retry(ctx, cluster, "read the manifest", func() (*Snapshot, error) { return s.refresh(ctx, cluster) })
		if err != nil {
			return nil, err
		}
		m := latest.clone()
		if err := change(m); err != nil || latest.says(m) {
			return latest, err
		}
		written, err := latest.Replace(ctx, cluster, m)
		if !errors.Is(err, ErrOvertaken) {
			return written, err
		}
		if err := cluster.Sleep(ctx, kafka.Backoff(failures)); err != nil {
			return nil, err
		}
	}
}

func (s *Snapshot) says(m *Manifest) bool {
	return s.Manifest != nil && bytes.Equal(s.Encode(), m.Encode())
}
