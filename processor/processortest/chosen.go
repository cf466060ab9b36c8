package processortest

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

// A choice is a topic that a record has named: its family's name, and its own in Kafka.
type choice struct{ family, topic string }

func (d *Driver) openChosen(t *plan.Topic) error {
	t.Partitions = int32(cmp.Or(d.options.partitions[t.Family.Name], int(t.Partitions)))
	d.cluster.Create(t)
	d.chosen[choice{t.Family.Name, t.Kafka}] = true
	return nil
}

// ReadChosen is [Read] for the topics that [processor.Stream.ToChosen] writes like one. It has
// those with new records, by the names that were chosen.
func ReadChosen[K, V any](d *Driver, like processor.Topic[K, V]) map[string][]processor.Record[K, V] {
	d.t.Helper()
	if d.env.Graph.Family(like.Name()) == nil {
		d.check(fmt.Errorf("the topology chooses no topics like %q", like.Name()))
	}
	byTopic := map[string][]processor.Record[K, V]{}
	for c := range d.chosen {
		if c.family == like.Name() && len(d.written[c.topic]) > 0 {
			byTopic[c.topic] = take(d, like, c.topic)
		}
	}
	return byTopic
}
