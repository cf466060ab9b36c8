package manifest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// of returns a graph's app in the manifest's generation.
func (m *Manifest) of(g *plan.Graph) plan.App {
	return plan.App{ID: g.App.ID, Generation: m.Generation}
}

// A teacher knows more of a graph's arrangement than the manifest does.
type teacher struct {
	learn func(h *plan.Home, recorded bool)
	sorts func(repartition *plan.Topic, needed bool) bool
}

// fit arranges and sizes a bound graph whose inputs are found, and gives it what the manifest
// has pinned: the generation, the homes, the repartitions' widths, the stages' names and the
// first TTLs. It notes the inputs that must now be carried.
func (m *Manifest) fit(g *plan.Graph, e *evidence, with teacher) error {
	g.App.Generation, g.App.SinkGeneration, g.App.Moved = m.Generation, m.SinkGeneration, m.Moved
	g.Arrange(plan.Arrangement{})
	for _, t := range g.Topics {
		t.Pinned, t.Leftovers = 0, m.Input(t).Leftovers
		if t.Role == plan.Repartition && m.Inputs[t.Kafka] != nil {
			t.Pinned = cmp.Or(m.Input(t).Partitions, e.topic(t.Kafka).Partitions)
		}
	}
	leading := m.carryLoops(g, with)
	m.pinHomes(g, e, with.learn)
	g.Arrange(plan.Arrangement{Carried: m.carried(g, leading), Sorts: with.sorts})
	for _, t := range g.Topics {
		t.Floors, t.Formers = m.Input(t).Floors, m.Input(t).Formers
	}
	for _, s := range g.Stores {
		s.FirstTTL, s.Inherited = s.TTL, nil
		if stored := m.Stores[s.Name]; stored != nil {
			s.Inherited = stored.Inherited
		}
		if stored := m.Stores[s.Name]; stored != nil && stored.TTL > 0 {
			s.FirstTTL = stored.TTL
		}
	}
	m.nameStages(g)
	g.Size()
	g.SetReturns(m.Returns)
	return e.err
}

// FitAfresh arranges and sizes a located graph as a new generation would begin.
func FitAfresh(g *plan.Graph) {
	m := newManifest()
	m.Generation, m.SinkGeneration = g.App.Generation, g.App.SinkGeneration
	_ = m.fit(g, new(evidence), teacher{}) // with nothing recorded, it asks nothing
}

// nameStages lets each stage keep the name under which one of its inputs was read, so that
// two versions can share its tasks whatever inputs it gains.
func (m *Manifest) nameStages(g *plan.Graph) {
	for _, stage := range g.Stages {
		stage.Name = ""
	}
	for _, stage := range g.Stages {
		for _, t := range stage.Inputs {
			// The stage that a carried input leaves has the state, and so keeps the name.
			name := cmp.Or(m.Input(t).Stage, m.Input(t.Carried()).Stage)
			if stage.Name == "" && name != "" && g.Stage(name) == nil && (t.Carrier == nil || m.Input(t.Carrier).Stage != "") {
				stage.Name = name
			}
		}
	}
	for _, stage := range g.Stages {
		for n, name := 2, stage.FirstName(); stage.Name == ""; n++ {
			if g.Stage(name) == nil {
				stage.Name = name
			}
			name = stage.FirstName() + "." + strconv.Itoa(n)
		}
	}
}

// CheckName refuses another app's ID. The manifest may be nil.
func (m *Manifest) CheckName(g *plan.Graph, abandon []string) error {
	if m == nil || m.App == "" || g.App.Name == "" || m.App == g.App.Name || slices.Contains(abandon, m.App) {
		return nil
	}
	return refuse("the ID %s belongs to the app %s, and this is %s: give another --app-id or, if the app has been renamed, --abandon %s",
		g.App.ID, m.App, g.App.Name, m.App)
}

// Locate fits a bound graph to an app as it is now, for a command. It creates nothing, so
// an internal topic that is missing has no partitions.
func Locate(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, abandon []string) (*Snapshot, error) {
	if _, err := kafka.CheckBroker(ctx, cluster); err != nil {
		return nil, err
	}
	s, err := Read(ctx, cluster, g.App)
	if err != nil {
		return nil, err
	}
	m := s.clone()
	if err := m.CheckName(g, abandon); err != nil {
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
	_ = m.RecallDialects(g) // a version that clashes is refused when it runs, and must be able to replay
	recorded := teacher{sorts: func(t *plan.Topic, needed bool) bool { return m.sorts(t) || needed && m.Input(t).Stage == "" }}
	if err := m.fit(g, newEvidence(clusterLogs{ctx, cluster, g.App.ID}, "", m.of(g)), recorded); err != nil {
		return nil, err
	}
	return s, kafka.Find(ctx, cluster, g.TopicsWhere((*plan.Topic).IsInternal)...)
}

func isExternal(t *plan.Topic) bool { return t.Role == plan.External }
