package processor

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// ToChosen is [Stream.To] for a topic that each record chooses, such as one for each tenant.
// The function returns Kafka's name for it, in full. It is given tombstones too, and must
// not change its record.
//
// Like gives all those topics their codecs and [Topic.StampEventTime], and its name is the
// step's, and the one by which the settings give them a partitioner. It is no topic itself.
//
// A topic that is missing is created as any output is. If the cluster does not allow that, or
// its use, the record's partition waits until it does. A record fails if it chooses a name that
// Kafka cannot take, an input of the app or one of Weir's own topics; or a new topic when the
// instance has written to 1,000 since it started.
func (s Stream[K, V]) ToChosen(like Topic[K, V], choose func(Record[K, V]) (topic string, err error)) {
	like.check(s.topology, "topic", like.name)
	writer := s.write(s.topology.graph().UseFamily(like.name), func(op *task.Op) Emit[K, V] {
		e := encoder[K, V]{serde: like.serde, op: op}
		return func(r Record[K, V]) {
			op.In++
			if op.Failed() {
				return
			}
			topic, err := choose(r)
			op.Fail(err)
			r.Time = timestamp(op, like.stamped, r.Time)
			if raw := e.encode(&r); raw != nil {
				op.WriteTo(topic, raw)
			}
		}
	})
	declareChooser(s.topology.graph(), writer, like.stamped)
}

func declareChooser(g *plan.Graph, writer *plan.Node, stamped bool) {
	family := writer.Topic
	family.Stamped = family.Stamped || stamped
	g.Use(writer, readsTime) // the function may
	writer.Complete = func() {
		if g.Topic(plan.External, family.Name) != nil {
			g.Refuse("%q is the name of a topic, and of those that ToChosen writes: rename one", family.Name)
		}
	}
}
