package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/topics"
	"github.com/weirstream/weir/internal/plan"
)

const rebuild = "stop every instance and run `replay --from earliest` to rebuild the state, or start afresh with another --app-id"

// Admit readies the cluster for a graph: it creates the topics, checks the graph
// against what the app has stored, and returns the manifest now in force.
func Admit(ctx context.Context, client *kgo.Client, settings *config.Settings, g *plan.Graph) (*Manifest, error) {
	if err := topics.EnsureExternal(ctx, client, settings, g); err != nil {
		return nil, err
	}
	if err := g.Size(); err != nil {
		return nil, err
	}
	topic, err := Open(ctx, client, settings)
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
	if err := topics.EnsureInternal(ctx, client, settings, g); err != nil {
		return nil, err
	}
	a := admission{client: client, settings: settings, graph: g}
	m, err := kafka.Retry(ctx, settings.Log(), "check the app's stored data", func() (*Manifest, error) { return a.admit(ctx, stored) })
	if err != nil || reflect.DeepEqual(m, stored) {
		return m, err
	}
	return m, topic.Write(ctx, m)
}

type admission struct {
	client   *kgo.Client
	settings *config.Settings
	graph    *plan.Graph
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

func (a admission) admit(ctx context.Context, stored *Manifest) (*Manifest, error) {
	// In this order: a task commits its first offsets before it writes anything.
	ends, err := offsets.Ends(ctx, a.client, a.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role != plan.External }))
	if err != nil {
		return nil, err
	}
	committed, err := kadm.NewClient(a.client).FetchOffsets(ctx, a.settings.AppID)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("group %s: %w", a.settings.AppID, err)
	}
	m := Of(a.graph)
	written := a.graph.TopicsWhere(func(t *plan.Topic) bool { return ends[t] != nil && slices.Max(ends[t]) > 0 })
	if len(committed) == 0 && len(written) > 0 {
		return nil, refuse("%s holds this app's data, but the group %s has no offsets (they expire after offsets.retention.minutes), "+
			"so input would be counted twice: %s", written[0].Kafka, a.settings.AppID, rebuild)
	}
	if stored == nil {
		return m, a.setStarts(ctx, m, nil, len(committed) == 0)
	}
	// A replay leaves no state to disagree with, whatever parameters it was given.
	if len(committed) > 0 && (!stored.Rewound || len(written) > 0) {
		if err := errors.Join(m.checkStores(stored), a.checkInputs(ctx, m, stored, committed)); err != nil {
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

func (a admission) checkInputs(ctx context.Context, m, stored *Manifest, committed kadm.OffsetResponses) error {
	for name, was := range stored.Inputs {
		var err error
		switch is, ok := m.Inputs[name]; {
		case ok && is.Stage != was.Stage:
			err = a.checkAlone(ctx, name)
		case !ok && was.Repartition:
			err = a.checkConsumed(ctx, name, committed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkAlone refuses to let two versions run one partition as different tasks.
func (a admission) checkAlone(ctx context.Context, topic string) error {
	described, err := group.Describe(ctx, a.client, a.settings.AppID)
	if slices.ContainsFunc(described.Members, func(m group.Described) bool { return m.Instance != a.settings.InstanceID }) {
		return refuse("this version reads %s in another stage than the running one does, so they cannot run side by side: stop every instance first", topic)
	}
	return err
}

func (a admission) checkConsumed(ctx context.Context, topic string, committed kadm.OffsetResponses) error {
	ends, err := kadm.NewClient(a.client).ListEndOffsets(ctx, topic)
	for partition, end := range ends[topic] {
		// The last offset is a transaction's marker, which may come after the last read.
		if at, _ := committed.Lookup(topic, partition); end.Err == nil && at.At+1 < end.Offset {
			return refuse("this version no longer reads %s, which still has records: run the old version with --until-end first, or %s", topic, rebuild)
		}
	}
	return err
}

// setStarts fixes where a new app begins, once, so that every task and every
// restart agree on it.
func (a admission) setStarts(ctx context.Context, m, stored *Manifest, fresh bool) (err error) {
	inputs := a.graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && !t.IsReference() })
	var starts offsets.Listed
	switch start := a.settings.Start; {
	case fresh && start.Latest:
		starts, err = offsets.Ends(ctx, a.client, inputs)
	case fresh && !start.Time.IsZero():
		starts, err = offsets.After(ctx, a.client, inputs, start.Time)
	}
	for _, topic := range inputs {
		input := m.Inputs[topic.Kafka]
		if input.Start = starts[topic]; !fresh && stored != nil && stored.Inputs[topic.Kafka].ID == input.ID {
			input.Start = stored.Inputs[topic.Kafka].Start
		}
		m.Inputs[topic.Kafka] = input
	}
	return err
}
