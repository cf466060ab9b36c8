package manifest

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A state's past is the generations that it has been moved from, less what rollbacks have undone.
// A restore builds on its savepoint's manifest, so that has just the rollbacks on the way to it, and
// to restore a savepoint that was undone brings its past back. Generations only rise, so what is
// written after a rollback is never taken for what that has undone.

// A Rollback undoes what the app did after a savepoint, and before a generation.
type Rollback struct {
	Before int `json:"before"`
	// Generation and At are the savepoint's. Generation is NoGeneration if another manifest has counted it.
	Generation int       `json:"generation"`
	At         time.Time `json:"at"`
	// Letters and Notes are where the dead letters, and the notes of those that were resent, ended then.
	Letters []int64 `json:"letters,omitempty"`
	Notes   int64   `json:"notes,omitempty"`
}

// NoGeneration is before all others.
const NoGeneration = -1

// undone reports whether a generation's state is gone, or a rollback since has undone something of it.
// The manifest may be nil.
func (m *Manifest) undone(generation int, isAfter func(Rollback) bool) bool {
	return m != nil && (generation < m.Generation-m.Moved ||
		slices.ContainsFunc(m.Rollbacks, func(r Rollback) bool { return generation < r.Before && isAfter(r) }))
}

// ComesFrom reports whether the app's state at some time has led to this one.
func (m *Manifest) ComesFrom(generation int, at time.Time) bool {
	return m != nil && generation <= m.Generation && !m.undone(generation, func(r Rollback) bool {
		return generation > r.Generation || generation == r.Generation && at.After(r.At)
	})
}

// VoidsLetter reports whether the state knows nothing of a dead letter.
func (m *Manifest) VoidsLetter(generation int, partition int32, offset int64) bool {
	return m.undone(generation, func(r Rollback) bool { return int(partition) >= len(r.Letters) || offset >= r.Letters[partition] })
}

// VoidsNote reports whether the state knows nothing of a resend or a discard.
func (m *Manifest) VoidsNote(generation int, offset int64) bool {
	return m.undone(generation, func(r Rollback) bool { return offset >= r.Notes })
}

// Beginning returns the offsets from which the state has been made.
func (in Input) Beginning() []int64 {
	if in.Began != nil {
		return in.Began
	}
	return in.Start
}

// NoteBeginnings comes before a move gives the inputs new starts.
func (m *Manifest) NoteBeginnings() {
	for _, input := range m.Inputs {
		if input.Queue == nil && input.Began == nil && input.Partitions > 0 && !m.Unstarted {
			input.Began = make([]int64, input.Partitions)
			copy(input.Began, input.Start)
		}
	}
}

// KeepFacts takes from the manifest that is in force what no rollback undoes, as it is true of
// topics and outside stores.
func (m *Manifest) KeepFacts(current *Manifest, g *plan.Graph) {
	if current.IsBlank() {
		return
	}
	if current.Savepoints != "" {
		m.Savepoints = current.Savepoints
	}
	m.SinkGeneration, m.Outputs = current.SinkGeneration, slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Outputs, current.Outputs))))
	for name, is := range current.Inputs {
		switch was := m.Inputs[name]; {
		case is.Queue != nil:
		case was == nil && (is.Unmarked != nil || is.Stage != ""): // so that it is known not to be the app's alone
			m.Inputs[name] = &Input{ID: is.ID, Unmarked: is.Unmarked}
		case was != nil && is.Unmarked != nil && (was.ID == is.ID || was.ID == ""):
			was.Unmarked = is.Unmarked
		}
	}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.IsReadBack() && current.Migrating() }) {
		m.input(t).Unmarked = new(Unmarked)
	}
	for name, whole := range current.Sinks {
		if m.Sinks == nil {
			m.Sinks = map[string]bool{}
		}
		m.Sinks[name] = whole
	}
}

// History yields the manifests that have been in force, from an offset of their topic on.
func History(ctx context.Context, cluster kafka.Cluster, topic *plan.Topic, from int64) iter.Seq2[*Manifest, error] {
	return func(yield func(*Manifest, error) bool) {
		bounds, err := kafka.BoundsOf(ctx, cluster, []*plan.Topic{topic})
		if err != nil {
			yield(nil, err)
			return
		}
		for raw, err := range kafka.Records(ctx, cluster, topic, 0, max(from, bounds.Starts[topic][0]), bounds.Ends[topic][0]) {
			var m *Manifest
			if err == nil {
				m, err = Decode(raw.Value)
			}
			if errors.Is(err, wire.ErrMalformed) || err == nil && m.At != raw.Offset {
				continue
			}
			if !yield(m, err) || err != nil {
				return
			}
		}
	}
}
