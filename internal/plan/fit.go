package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/wire/names"
)

// Bind gives each topic its name in Kafka and its partitioner.
func (g *Graph) Bind(settings *config.Settings) error {
	var problems []error
	g.App = App{
		ID: settings.AppID, Name: settings.AppName, Manifest: settings.Topic(names.Manifest), Partitions: int32(settings.Partitions),
		Replicas: int16(settings.ReplicationFactor), TopicConfigs: settings.TopicConfigs, Guarantee: settings.Guarantee, StampInputTime: settings.StampInputTime,
		Savepoints: publicName(settings.Savepoints),
	}
	byKafkaName := map[string]*Topic{}
	for _, t := range g.Topics {
		t.Kafka = g.App.TopicName(t.Role, t.Name)
		if t.Role == External {
			t.Kafka = settings.Topic(t.Name)
		}
		if t.Withdraws && settings.Guarantee != config.ExactlyOnce {
			problems = append(problems, fmt.Errorf("a table's changes cross the repartition %q, and one that is lost or repeated would leave a wrong row for ever: "+
				"run with --guarantee exactly-once, not %v", t.Name, settings.Guarantee))
		}
		_, t.UsersOwn = settings.Topics[t.Name]
		if t.Named != "" && !t.UsersOwn {
			problems = append(problems, fmt.Errorf("the table %q has the 'topic' %s, but the settings would give it %s: pass them to sql.Configure first", t.Name, t.Named, t.Kafka))
		}
		problems = append(problems, names.Check("a topic's name", t.Kafka))
		if other := byKafkaName[t.Kafka]; other != nil {
			problems = append(problems, fmt.Errorf("%q and %q are both the topic %s: give each its own", other.Name, t.Name, t.Kafka))
		}
		byKafkaName[t.Kafka] = t
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Topics)) {
		if g.Topic(External, name) == nil && name != names.Late {
			problems = append(problems, fmt.Errorf("--topics names %q, but the app's topics are %q", name, g.externalNames()))
		}
	}
	for name, partitioner := range settings.Partitioners {
		if t := cmp.Or(g.Topic(External, name), byKafkaName[name], g.Family(name)); t != nil && t.Role == External {
			t.Partitioner, t.Told = partitioner, true
		} else {
			problems = append(problems, fmt.Errorf("--partitioner names %q, but the app's topics are %q", name, g.externalNames()))
		}
	}
	return errors.Join(problems...)
}

// SetGeneration gives the internal topics of a bound graph their names in a generation.
func (g *Graph) SetGeneration(generation int) {
	g.App.Generation = generation
	for _, t := range g.TopicsWhere((*Topic).IsInternal) {
		t.Kafka = g.App.TopicName(t.Role, t.Name)
	}
}

func (g *Graph) externalNames() (external []string) {
	for _, t := range g.Topics {
		if t.Role == External {
			external = append(external, t.Name)
		}
	}
	return external
}

// Size works out the stages' and the internal topics' partition counts, from the inputs'
// and from the widths that are pinned.
func (g *Graph) Size() {
	widest := int32(1)
	for _, t := range g.TopicsWhere(func(t *Topic) bool { return t.IsInput() && t.Feeds == nil }) {
		widest = max(widest, t.Partitions)
	}
	for _, s := range g.Stages {
		s.size(widest)
	}
}

func (s *Stage) size(widest int32) {
	s.Partitions = 0
	for _, t := range s.Inputs {
		switch {
		case t.Role == Repartition && t.Home != nil:
			t.Partitions = t.Home.Width
		case t.Role == Repartition:
			t.Partitions = cmp.Or(t.Width, t.Pinned)
		}
		s.Partitions = max(s.Partitions, t.Partitions)
	}
	s.Partitions = cmp.Or(s.Partitions, widest)
	for _, t := range s.Inputs {
		t.Partitions = cmp.Or(t.Partitions, s.Partitions)
		if t.Role == Repartition && t.Home != nil {
			t.Home.Width = t.Partitions
		}
	}
	for _, store := range s.Stores {
		store.Changelog.Partitions = s.Partitions
	}
}

func (s *Stage) widen(partitions int32) {
	s.Partitions = max(s.Partitions, partitions)
	for _, store := range s.Stores {
		store.Changelog.Partitions = max(store.Changelog.Partitions, s.Partitions)
	}
}
