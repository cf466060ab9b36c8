package relation

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/spelling"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Entry is what crosses a table's repartition. Its bytes are valid only during a call.
type Entry struct {
	Key, Value []byte
	Time       int64
	// Via is set for the step that receives it.
	Via *plan.Topic
}

// Exchange adds a repartition, whose reader gives entries. Open returns what makes them of one
// task's changes. It may hold them until a flush, unless the node is Eager.
func Exchange[D, K, V any](
	t Table[K, V], name string, destinations codec.Codec[D], layout encoding.Name,
	open func(op *task.Op, write func(Entry)) func(Change[K, V]),
) *plan.Topic {
	g := t.Graph()
	topic := g.UseTopic(plan.Repartition, name)
	topic.Keys, topic.Values, topic.Withdraws = plan.CodecOf(destinations), plan.CodecOf(encoding.Attach(layout, codec.Bytes)), !t.Appends()

	writer := Step(g, "write "+name, func(op *task.Op) func(Change[K, V]) { return open(op, writerOf(op, destinations)) }, t.Outlet)
	writer.Kind, writer.Topic, topic.Writers = plan.Sink, topic, append(topic.Writers, writer)
	g.Use(writer, Netting)

	g.AddReader(topic).Open = func(operator plan.Operator) error {
		op := operator.(*task.Op)
		next, e := op.Child(op.Node().Edges[0].To).Handler.(func(Entry)), Entry{Via: topic}
		op.Source = task.Source{
			Decode: func(raw *record.Raw) (int64, error) {
				e.Key, e.Value, e.Time = append(e.Key[:0], raw.Key...), append(e.Value[:0], raw.Value...), raw.Time
				return raw.Time, nil
			},
			Forget: func() { e = Entry{Via: topic} },
			Emit: func() {
				op.Out++
				next(e)
			},
		}
		return nil
	}
	return topic
}

// An Inlet gives entries at their homes, which its origins place.
type Inlet struct {
	Outlet
	Origins []*plan.Topic
}

// InletOf returns that of an Exchange.
func InletOf(topic *plan.Topic) Inlet { return Inlet{Outlet{Node: topic.Reader}, []*plan.Topic{topic}} }

// InPlace is Exchange for a table whose rows already lie at the homes of their destinations.
func InPlace[K, V any](t Table[K, V], name string, origins []*plan.Topic, open func(op *task.Op, write func(Entry)) func(Change[K, V])) Inlet {
	node := Step(t.Graph(), "gather "+name, func(op *task.Op) func(Change[K, V]) {
		next := op.Child(op.Node().Edges[0].To).Handler.(func(Entry))
		return open(op, func(e Entry) {
			op.Out++
			next(e)
		})
	}, t.Outlet)
	t.Graph().Use(node, Netting)
	return Inlet{Outlet{Node: node}, origins}
}

func writerOf[D any](op *task.Op, destinations codec.Codec[D]) func(Entry) {
	homeOf, spelt := spelling.HomeFinder(op, destinations), spelling.IsOwn(op.Node().Topic)
	var raw record.Raw
	return func(e Entry) {
		var (
			key D
			err error
		)
		if e.Key == nil { // which would be no key at all
			e.Key = []byte{}
		}
		if !spelt {
			key, err = destinations.Decode(e.Key)
			op.Fail(err)
		}
		if !op.Failed() {
			raw = record.Raw{Key: e.Key, Value: e.Value, Time: e.Time}
			op.Write(homeOf(key, e.Key), &raw)
			raw = record.Raw{}
		}
	}
}
