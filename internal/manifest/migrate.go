package manifest

import (
	"encoding/json"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Migration has what is left of a manifest of version 1, until a version has been admitted
// and has filled in what that did not record. In a later generation, it only holds the app
// back while a replay withdraws old rows.
type Migration struct {
	// Replaying says that a replay had cleared some of the state, and did not finish.
	Replaying bool `json:"replaying,omitempty"`
	// Rewound says that one finished, and that the app has not run since.
	Rewound bool `json:"rewound,omitempty"`
}

type version1 struct {
	Replaying, Rewound bool
	Replays            int
	Retired            []string
	Inputs             map[string]struct {
		ID, Stage   string
		Repartition bool
		Start       []int64
	}
	Stores map[string]struct {
		ChangelogID, Settings string
		Inputs                []string
	}
}

func migrate(encoded []byte) (m *Manifest, ok bool) {
	var old version1
	if json.Unmarshal(encoded, &old) != nil {
		return nil, false
	}
	m = newManifest()
	m.At, m.Reloads, m.Migration = unplaced, old.Replays, &Migration{Replaying: old.Replaying, Rewound: old.Rewound}
	for _, name := range old.Retired {
		m.Inputs[name] = &Input{Queue: new(Queue)}
	}
	for name, input := range old.Inputs {
		m.Inputs[name] = &Input{ID: input.ID, Stage: input.Stage, Start: input.Start}
		if input.Repartition {
			m.Inputs[name].Queue = new(Queue)
		}
	}
	for name, store := range old.Stores {
		m.Stores[name] = &Store{ChangelogID: store.ChangelogID, Kind: kindOf(store.Settings), Settings: store.Settings, Inputs: map[string]Placement{}}
		for _, input := range store.Inputs {
			m.Stores[name].Inputs[input] = Placement{}
		}
	}
	return m, true
}

func kindOf(settings string) plan.StoreKind {
	switch {
	case settings == "pending calls":
		return plan.Calls
	case strings.HasPrefix(settings, "timers on "):
		return plan.Timers
	case strings.HasPrefix(settings, "batches of "), strings.HasPrefix(settings, "Storm's windows"):
		return plan.Windows
	case settings == "wall clock", settings == "event time":
		return plan.Upkeep
	}
	return plan.Values
}

// noteInherited tells a join how far the release that wrote version 1 had let its records go.
// While an instance of that release runs, there is no end to it.
func (r *review) noteInherited(s *plan.Store, was, is *Store) {
	const unbounded = -record.NoTime
	switch open := was.Inherited != nil && *was.Inherited == unbounded; {
	case !open && (was.Split != "" || !strings.HasPrefix(was.Settings, "a side of a join")):
	case r.earlierReleaseRuns():
		s.Inherited = new(int64(unbounded))
	default:
		inputs, highest := inputsOf(usersOf(s)), int64(record.NoTime)
		for task := range s.Partitions() {
			highest = max(highest, r.watermarkOf(inputs, task))
		}
		s.Inherited = &highest
	}
	is.Inherited = s.Inherited
}

// Migrating reports whether no version has been admitted since version 1 was written.
func (m *Manifest) Migrating() bool { return m != nil && m.Migration != nil && m.Generation == 0 }

// Replaying reports whether a replay has begun to clear the state or the output, and has not finished.
func (m *Manifest) Replaying() bool { return m != nil && m.Migration != nil && m.Migration.Replaying }
