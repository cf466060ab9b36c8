package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

const rebuild = "stop every instance and run `replay --from earliest` to rebuild the state, or start afresh with another --app-id"

// An Applicant is an instance that asks to run a graph.
type Applicant struct {
	InstanceID string
	// Start is where it would begin, if the app is new.
	Start config.Start
}

// Admit readies the cluster for a bound graph: it creates the topics, checks the graph
// against what the app has stored, and returns the manifest now in force.
func Admit(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, applicant Applicant) (*Manifest, error) {
	if err := kafka.EnsureExternal(ctx, cluster, g); err != nil {
		return nil, err
	}
	if err := g.Size(); err != nil {
		return nil, err
	}
	topic, err := Open(ctx, cluster, g.App)
	if err != nil {
		return nil, err
	}
	stored, err := topic.Read(ctx)
	if err != nil {
		return nil, err
	}
	if stored != nil && stored.Replaying {
		return nil, errors.New("a replay of this app did not finish: run the same `replay` command again")
	}
	if err := kafka.EnsureInternal(ctx, cluster, g); err != nil {
		return nil, err
	}
	a := admission{Applicant: applicant, cluster: cluster, graph: g}
	m, err := kafka.Retry(ctx, cluster, "check the app's stored data", func() (*Manifest, error) { return a.admit(ctx, stored) })
	if err != nil || m.equal(stored) {
		return m, err
	}
	return m, topic.Write(ctx, m)
}

func (m *Manifest) equal(other *Manifest) bool {
	a, _ := json.Marshal(m) // it has no type that can fail
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}

type admission struct {
	Applicant
	cluster kafka.Cluster
	graph   *plan.Graph
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

func (a admission) admit(ctx context.Context, stored *Manifest) (*Manifest, error) {
	// In this order: a task commits its first offsets before it writes anything.
	ends, err := kafka.Ends(ctx, a.cluster, a.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role != plan.External }))
	if err != nil {
		return nil, err
	}
	committed, err := group.AllOffsets(ctx, a.cluster, a.graph.App.ID)
	if err != nil {
		return nil, err
	}
	m := Of(a.graph)
	written := a.graph.TopicsWhere(func(t *plan.Topic) bool { return ends[t] != nil && slices.Max(ends[t]) > 0 })
	if len(committed) == 0 && len(written) > 0 {
		return nil, refuse("%s holds this app's data, but the group %s has no offsets (they expire after offsets.retention.minutes), "+
			"so input would be counted twice: %s", written[0].Kafka, a.graph.App.ID, rebuild)
	}
	if stored == nil {
		return m, a.setStarts(ctx, m, nil, len(committed) == 0)
	}
	// A replay leaves no state to disagree with, whatever parameters it was given.
	if len(committed) > 0 && (!stored.Rewound || len(written) > 0) {
		if err := errors.Join(m.checkStores(stored), a.checkInputs(ctx, m, stored)); err != nil {
			return nil, err
		}
	}
	m.inherit(stored)
	m.Rewound = stored.Rewound && len(committed) == 0
	return m, a.setStarts(ctx, m, stored, len(committed) == 0 && !stored.Rewound)
}

// inherit keeps what older versions stored: one may still be running, or come back.
func (m *Manifest) inherit(stored *Manifest) {
	m.Replays = stored.Replays
	for name, store := range stored.Stores {
		if _, ok := m.Stores[name]; !ok {
			m.Stores[name] = store
		}
	}
	for _, name := range stored.repartitions() {
		if _, ok := m.Inputs[name]; !ok {
			m.Retired = append(m.Retired, name)
		}
		if destinations, known := stored.Destinations[name]; known && m.Inputs[name].ID == "" {
			m.Destinations[name] = destinations
		}
	}
}

func (m *Manifest) checkStores(stored *Manifest) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(m.Stores)) {
		is := m.Stores[name]
		switch was, ok := stored.Stores[name]; {
		case !ok:
		case was.ChangelogID != is.ChangelogID:
			problems = append(problems, refuse("the changelog of the store %q was deleted, and its state with it: %s", name, rebuild))
		case was.Settings != is.Settings:
			problems = append(problems, refuse("the store %q holds state for %q, but the topology now has %q: give the store a new name, or %s",
				name, was.Settings, is.Settings, rebuild))
		case !slices.ContainsFunc(is.Inputs, func(input string) bool { return slices.Contains(was.Inputs, input) }):
			problems = append(problems, refuse("the store %q is partitioned like %v, but is now fed from %v: give the store a new name, or %s",
				name, was.Inputs, is.Inputs, rebuild))
		}
	}
	return errors.Join(problems...)
}

func (a admission) checkInputs(ctx context.Context, m, stored *Manifest) error {
	for _, name := range slices.Sorted(maps.Keys(stored.Inputs)) {
		if is, ok := m.Inputs[name]; ok && is.Stage != stored.Inputs[name].Stage {
			if err := a.checkAlone(ctx, "this version reads "+name+" in another stage than the running one does"); err != nil {
				return err
			}
		}
	}
	if err := a.checkMoves(ctx, m, stored); err != nil {
		return err
	}
	return stored.CheckOwed(ctx, a.cluster, a.graph, a.InstanceID)
}

// checkAlone refuses a change that two versions cannot share.
func (a admission) checkAlone(ctx context.Context, change string) error {
	described, err := group.Describe(ctx, a.cluster, a.graph.App.ID)
	if slices.ContainsFunc(described.Members, func(m group.Described) bool { return m.Instance != a.InstanceID }) {
		return refuse("%s, so the two cannot run side by side: stop every instance first", change)
	}
	return err
}

// setStarts fixes where a new app begins, once, so that every task and every
// restart agree on it.
func (a admission) setStarts(ctx context.Context, m, stored *Manifest, fresh bool) (err error) {
	inputs := a.graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && !t.IsReference() })
	var starts kafka.Offsets
	switch start := a.Start; {
	case fresh && start.Latest:
		starts, err = kafka.Ends(ctx, a.cluster, inputs)
	case fresh && !start.Time.IsZero():
		starts, err = kafka.OffsetsAfter(ctx, a.cluster, inputs, start.Time)
	}
	for _, topic := range inputs {
		input := m.Inputs[topic.Kafka]
		input.Start = starts[topic]
		if !fresh && stored != nil && stored.Inputs[topic.Kafka].ID == input.ID {
			input.Start = stored.Inputs[topic.Kafka].Start
		}
		m.Inputs[topic.Kafka] = input
	}
	return err
}
