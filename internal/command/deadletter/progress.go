package deadletter

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

const progressVersion = 2

// progress says which letters have been dealt with. It is kept in a compacted topic, under
// keys that begin with the ID of the letters' topic. A group's offsets would not do: they
// expire, and the letters outlive them.
type progress struct {
	start  int64 // of its log
	topic  *plan.Topic
	prefix string
	runs   []run // in order
	// next and replayed are those of a note of version 1.
	next, replayed map[int32]int64
}

// A note is one record of the progress.
type note struct {
	Version int   `json:"version"`
	Runs    []run `json:"runs,omitempty"`
	// Generation is the app's. A rollback undoes a note, with all else that came after its savepoint.
	Generation int `json:"generation,omitempty"`

	// Version 1 dealt with the letters in order. Next has, by partition, the offset after the
	// last of them, and Replayed the partitions' ends at the last replay.
	Next     map[int32]int64 `json:"next,omitempty"`
	Replayed map[int32]int64 `json:"replayed,omitempty"`
}

// A run is the letters at the offsets from From to Last.
type run struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	Last      int64 `json:"last"`
	State     State `json:"state"`
}

func progressTopic(g *plan.Graph) *plan.Topic {
	return &plan.Topic{Kafka: g.App.Resent(), Partitions: 1}
}

// progressNeed allows for a note in which each letter of a batch is a run of its own.
func progressNeed(topic *plan.Topic) kafka.Need { return kafka.NotesNeed(topic, 100*batchSize) }

func newProgress(g *plan.Graph) *progress {
	return &progress{topic: progressTopic(g), prefix: hex.EncodeToString(g.DeadLetters.ID[:])}
}

func readProgress(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, m *manifest.Manifest) (*progress, error) {
	p := newProgress(g)
	if err := kafka.Find(ctx, cluster, p.topic); err != nil || !kafka.Exists(p.topic) {
		return p, err
	}
	bounds, err := kafka.AwaitBounds(ctx, cluster, []*plan.Topic{p.topic})
	if err != nil {
		return nil, err
	}
	p.start = bounds.Starts[p.topic][0]
	for raw, err := range kafka.Records(ctx, cluster, p.topic, 0, p.start, bounds.Ends[p.topic][0]) {
		if err == nil && strings.HasPrefix(string(raw.Key), p.prefix) {
			err = p.read(raw, m)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(p.runs, func(a, b run) int { return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.From, b.From)) })
	return p, nil
}

func (p *progress) read(raw *record.Raw, m *manifest.Manifest) error {
	var n note
	malformed := json.Unmarshal(raw.Value, &n) != nil
	if err := wire.CheckVersion(p.topic.Kafka, n.Version, progressVersion); err != nil {
		return err
	}
	if malformed {
		return fmt.Errorf("%s is %w", p.topic.Kafka, wire.ErrMalformed)
	}
	if n.Version == 1 {
		p.next, p.replayed = n.Next, n.Replayed
	}
	if !m.VoidsNote(n.Generation, raw.Offset) {
		p.runs = append(p.runs, n.Runs...)
	}
	return nil
}

// stateOf returns "" for a letter that has not been dealt with.
func (p *progress) stateOf(h *held) State {
	i, _ := slices.BinarySearchFunc(p.runs, h.at, func(r run, at place) int {
		return cmp.Or(cmp.Compare(r.Partition, at.partition), cmp.Compare(r.Last, at.offset))
	})
	switch {
	case h.at.offset < p.replayed[h.at.partition]:
		return Replayed
	case i < len(p.runs) && p.runs[i].Partition == h.at.partition && p.runs[i].From <= h.at.offset:
		return p.runs[i].State
	case p.resentToInput(h):
		return Resent
	}
	return ""
}

// resentToInput reports whether a letter went back as version 1 sent them: to the topic
// that it came from.
func (p *progress) resentToInput(h *held) bool {
	return p.replayed[h.at.partition] <= h.at.offset && h.at.offset < p.next[h.at.partition] && h.Offset != letter.NoOffset && !h.Truncated
}

func (n *note) add(at place, state State) {
	if last := len(n.Runs) - 1; last >= 0 && n.Runs[last].Partition == at.partition && n.Runs[last].Last+1 == at.offset {
		n.Runs[last].Last++
	} else {
		n.Runs = append(n.Runs, run{at.partition, at.offset, at.offset, state})
	}
}

// record returns a note under a key that no other has, as a letter is dealt with once in a generation.
func (p *progress) record(n *note, generation int) plan.Out {
	n.Version, n.Generation = progressVersion, generation
	value, _ := json.Marshal(n) // it has no type that can fail
	key := fmt.Appendf(nil, "%s/%d/%d", p.prefix, n.Runs[0].Partition, n.Runs[0].From)
	if generation > 0 {
		key = fmt.Appendf(key, "/%d", generation)
	}
	return plan.Out{Topic: p.topic, Raw: record.Raw{Key: key, Value: value, Time: record.NoTime}}
}
