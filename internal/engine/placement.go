package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func (s shell) Place(stray *plan.Stray) {
	s.spawn(func() func() {
		err := kafka.Persist(s.ctx, s.Cluster, "place the keys of "+stray.Topic.Kafka, func() error { return s.admission.Place(s.ctx, stray) })
		return func() { s.core.Placed(err) }
	})
}

func (e *Engine) logArrangement() {
	for _, t := range e.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Carrier != nil }) {
		e.log.Info("carrying an input to its keys' homes, which costs a write, a read and a commit for each record",
			"topic", t.Kafka, "through", t.Carrier.Kafka, "why", t.WhyCarried)
	}
	for _, t := range e.Graph.TopicsWhere((*plan.Topic).Loops) {
		e.log.Warn("records may wait for older ones to come round a repartition, at a commit for each wait: "+
			"give the stream that meets them a Repartition of its own, or a second lookup its own table behind one", "repartition", t.Kafka)
	}
}

// noteHandovers comes before a carried partition, or its home, is first worked on. The group
// gives neither to anyone while the task that read it directly is claimed.
func (s *survey) noteHandovers(ctx context.Context) error {
	var carriers []plan.TaskID
	for _, id := range s.ids {
		for _, t := range s.Graph.Stage(id.Stage).InputsOf(id.Partition) {
			carrier := plan.TaskID{Stage: t.Carried().Reader.Stage.Name, Partition: id.Partition}
			if s.admission.Latest().AwaitsHandover(t, id.Partition) && !slices.Contains(carriers, carrier) {
				carriers = append(carriers, carrier)
			}
		}
	}
	if len(carriers) == 0 {
		return nil
	}
	positions, err := group.Stable(ctx, s.Cluster, s.Graph, carriers)
	if err != nil { // the carrier may be running, and then has noted them
		return cmp.Or(s.admission.Confirm(ctx), err)
	}
	for _, t := range s.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Carrier != nil }) {
		direct := map[int32]wire.Position{}
		for _, id := range carriers {
			if id.Stage == t.Reader.Stage.Name {
				direct[id.Partition] = positions[t][id.Partition]
			}
		}
		if len(direct) == 0 {
			continue
		}
		overtaken, err := s.admission.NoteHandovers(ctx, t, direct)
		if err != nil {
			return err
		}
		if overtaken > 0 {
			s.log.Warn("records that were not in their keys' partitions come after newer ones of their keys: "+
				"a table keeps the newer, and `replay` puts them in order for any other step", "topic", t.Kafka, "records", overtaken)
		}
	}
	return nil
}
