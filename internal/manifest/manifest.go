// Package manifest keeps, in a topic of its own, what an app's stored data
// means, and refuses a start that would misread it.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
)

// Version is the newest version of the manifest.
const Version = 1

// A Manifest describes what an app has read and stored, over all its versions.
type Manifest struct {
	Version int `json:"version"`
	// Replaying is set while a replay is half done.
	Replaying bool `json:"replaying,omitempty"`
	// Replays counts the times that the state has been cleared.
	Replays int `json:"replays,omitempty"`
	// Rewound says that a replay chose the inputs' starts, and that the app has not
	// yet run from them. They hold even if the group's offsets expire first.
	Rewound bool `json:"rewound,omitempty"`
	// Retired has the repartition topics of earlier versions, for a replay to delete.
	Retired []string `json:"retired,omitempty"`

	Inputs map[string]Input `json:"inputs"` // by Kafka's name; repartitions too
	Stores map[string]Store `json:"stores"`
	// Destinations has, for each input and each retired repartition, the topics and
	// changelogs that its stage writes from it.
	Destinations map[string][]string `json:"destinations,omitempty"`
}

// An Input is a topic that the app reads.
type Input struct {
	ID          string `json:"id"`
	Stage       string `json:"stage"`
	Repartition bool   `json:"repartition,omitempty"`
	// Start has the offsets to begin from where the group has none. A partition
	// that is not listed begins from its earliest.
	Start []int64 `json:"start,omitempty"`
}

// A Store is a store with a changelog.
type Store struct {
	ChangelogID string `json:"changelogId"`
	Settings    string `json:"settings,omitempty"`
	// Inputs are the topics whose partitioning the store's keys follow.
	Inputs []string `json:"inputs"`
}

// Of describes a graph whose topics exist.
func Of(g *plan.Graph) *Manifest {
	m := &Manifest{Version: Version, Inputs: map[string]Input{}, Stores: map[string]Store{}, Destinations: map[string][]string{}}
	for _, stage := range g.Stages {
		var inputs []string
		for _, topic := range stage.Inputs {
			inputs, m.Destinations[topic.Kafka] = append(inputs, topic.Kafka), destinationsOf(topic)
			m.Inputs[topic.Kafka] = Input{ID: hex.EncodeToString(topic.ID[:]), Stage: stage.Name, Repartition: topic.Role == plan.Repartition}
		}
		for _, store := range stage.Stores {
			m.Stores[store.Name] = Store{ChangelogID: hex.EncodeToString(store.Changelog.ID[:]), Settings: store.Settings, Inputs: inputs}
		}
	}
	return m
}

// InternalTopics returns the repartitions and changelogs of every version of the app.
func (m *Manifest) InternalTopics(appID string) []string {
	internal := m.repartitions()
	for store := range m.Stores {
		internal = append(internal, names.Changelog(appID, store))
	}
	return internal
}

func (m *Manifest) repartitions() []string {
	repartitions := slices.Clone(m.Retired)
	for name, input := range m.Inputs {
		if input.Repartition {
			repartitions = append(repartitions, name)
		}
	}
	slices.Sort(repartitions)
	return repartitions
}

// Fingerprint is the same for two graphs if they have the same tasks and stores.
func Fingerprint(g *plan.Graph) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(Of(g))
	_ = json.NewEncoder(hash).Encode(g.Tasks())
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Decode reads a manifest.
func Decode(encoded []byte) (*Manifest, error) {
	const what = "the app's manifest"
	var m Manifest
	err := json.Unmarshal(encoded, &m)
	if err := wire.CheckVersion(what, m.Version, Version); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w", what, wire.ErrMalformed)
	}
	return &m, nil
}
