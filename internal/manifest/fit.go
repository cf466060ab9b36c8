package manifest

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// fit sizes a bound graph whose inputs are found, and gives it what the manifest has
// pinned: the generation, the repartitions' widths, the stages' names and the first TTLs.
func (m *Manifest) fit(g *plan.Graph, e *evidence) error {
	g.SetReturns(nil)
	g.SetGeneration(m.Generation)
	g.App.SinkGeneration = m.SinkGeneration
	// In an input that has grown, a key's records may lie in two partitions, in no order.
	grown := m.Migrating() || slices.ContainsFunc(g.Topics, func(t *plan.Topic) bool {
		return t.IsInput() && m.Input(t).Partitions != 0 && m.Input(t).Partitions != t.Partitions
	})
	for _, t := range g.Topics {
		t.Pinned, t.Leftovers, t.Floors = 0, m.Input(t).Leftovers, m.Input(t).Floors
		if t.Role == plan.Repartition && m.Inputs[t.Kafka] != nil && !grown {
			t.Pinned = e.topic(t.Kafka).Partitions
		}
	}
	for _, s := range g.Stores {
		s.FirstTTL = s.TTL
		if stored := m.Stores[s.Name]; stored != nil && stored.TTL > 0 {
			s.FirstTTL = stored.TTL
		}
	}
	m.nameStages(g)
	if e.err != nil {
		return e.err
	}
	if err := g.Size(); err != nil {
		return kafka.Permanent{Err: err}
	}
	g.SetReturns(m.Returns)
	return nil
}

// nameStages lets each stage keep the name under which one of its inputs was read, so that
// two versions can share its tasks whatever inputs it gains.
func (m *Manifest) nameStages(g *plan.Graph) {
	for _, stage := range g.Stages {
		stage.Name = ""
	}
	for _, stage := range g.Stages {
		i := slices.IndexFunc(stage.Inputs, func(t *plan.Topic) bool { return g.Stage(m.Input(t).Stage) == nil && m.Input(t).Stage != "" })
		if i >= 0 {
			stage.Name = m.Input(stage.Inputs[i]).Stage
		}
	}
	for _, stage := range g.Stages {
		for n, name := 2, stage.Inputs[0].Name; stage.Name == ""; n++ {
			if g.Stage(name) == nil {
				stage.Name = name
			}
			name = stage.Inputs[0].Name + "." + strconv.Itoa(n)
		}
	}
}

// checkName refuses another app's ID.
func (m *Manifest) checkName(g *plan.Graph, abandon []string) error {
	if m.App == "" || g.App.Name == "" || m.App == g.App.Name || slices.Contains(abandon, m.App) {
		return nil
	}
	return refuse("the ID %s belongs to the app %s, and this is %s: give another --app-id or, if the app has been renamed, --abandon %s",
		g.App.ID, m.App, g.App.Name, m.App)
}

// Locate fits a bound graph to an app as it is now, for a command. It creates nothing, so
// an internal topic that is missing has no partitions.
func Locate(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, abandon []string) (*Snapshot, error) {
	s, err := Read(ctx, cluster, g.App)
	if err != nil {
		return nil, err
	}
	m := s.clone()
	if err := m.checkName(g, abandon); err != nil {
		return nil, err
	}
	if err := kafka.Find(ctx, cluster, g.TopicsWhere(isExternal)...); err != nil {
		return nil, err
	}
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		if !kafka.Exists(t) {
			return nil, fmt.Errorf("topic %s does not exist: run the app first, or check --app-id and --topics", t.Kafka)
		}
	}
	if err := m.fit(g, newEvidence(clusterLogs{ctx, cluster, g.App.ID}, "", m.Generation)); err != nil {
		return nil, err
	}
	return s, kafka.Find(ctx, cluster, g.TopicsWhere((*plan.Topic).IsInternal)...)
}

func isExternal(t *plan.Topic) bool { return t.Role == plan.External }
