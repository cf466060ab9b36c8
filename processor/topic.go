package processor

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/spelling"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Topic is an input or an output, and how its records are encoded. Kafka's name
// for it is "<app-id>-<name>" unless the settings give another.
type Topic[K, V any] struct {
	name string
	serde[K, V]

	accept    func(Record[K, V]) error
	eventTime func(K, V) int64
	watermark func(K, V) (int64, bool)
	lag       time.Duration
	idle      *time.Duration
	stamped   bool
}

// NewTopic describes a topic. It can be a package variable.
func NewTopic[K, V any](name string, keys codec.Codec[K], values codec.Codec[V]) Topic[K, V] {
	return Topic[K, V]{name: name, serde: serde[K, V]{keys, values}}
}

// Name returns the topic's name in the topology.
func (t Topic[K, V]) Name() string { return t.name }

// Keys returns the codec of the topic's keys.
func (t Topic[K, V]) Keys() codec.Codec[K] { return t.keys }

// Values returns the codec of the topic's values.
func (t Topic[K, V]) Values() codec.Codec[V] { return t.values }

// WithCheck returns the topic read with a test that each record must pass, null or
// not. One that fails is treated as if it could not be decoded: it follows the error
// policy, moves no watermark, and has no work to undo.
func (t Topic[K, V]) WithCheck(check func(Record[K, V]) error) Topic[K, V] {
	t.accept = check
	return t
}

func (t Topic[K, V]) decode(raw *record.Raw, r *Record[K, V]) error {
	if err := t.serde.decode(raw, r); err != nil || t.accept == nil {
		return err
	}
	return t.accept(*r)
}

// WithEventTime returns the topic read with each record's event time taken from
// its contents, and not from its Kafka timestamp. A tombstone has no contents, so
// it keeps its Kafka timestamp, or takes the time of the next record in its partition if
// that is earlier. It moves no watermark.
func (t Topic[K, V]) WithEventTime(time func(K, V) int64) Topic[K, V] {
	t.eventTime = time
	return t
}

// WithLag returns the topic read with each partition's watermark that far behind
// its highest event time.
func (t Topic[K, V]) WithLag(lag time.Duration) Topic[K, V] {
	t.lag = lag
	return t
}

// WithIdleTimeout returns the topic read with an idle timeout of its own, in place of the
// setting. A partition that is silent for so long takes the others' time. Zero is for
// ever, and [config.AutoIdle] is the setting's default.
func (t Topic[K, V]) WithIdleTimeout(timeout time.Duration) Topic[K, V] {
	t.idle = &timeout
	return t
}

// WithWatermarks returns the topic read with its watermarks set by its producer.
// When the function returns true for a record, the partition's watermark moves to
// the time returned, after that record is handled. Event times do not move it.
func (t Topic[K, V]) WithWatermarks(watermark func(K, V) (int64, bool)) Topic[K, V] {
	t.watermark = watermark
	return t
}

// StampEventTime returns the topic written with event time as the Kafka timestamp.
// By default that is the time of writing, so that retention does not remove the
// results of old data at once.
func (t Topic[K, V]) StampEventTime() Topic[K, V] {
	t.stamped = true
	return t
}

func (t Topic[K, V]) use(topology *Topology) *plan.Topic {
	t.check(topology, "topic", t.name)
	topic := topology.graph().UseTopic(plan.External, t.name)
	if topic.Reader == nil { // an input is known by the codecs that read it
		topic.Keys, topic.Values = plan.CodecOf(t.keys), plan.CodecOf(t.values)
	}
	return topic
}

// Read returns the topic's records. Where keyed state follows, all of a key's come to one
// task, whatever has put them in their partitions.
func (t Topic[K, V]) Read(topology *Topology) Stream[K, V] {
	if t.lag < 0 {
		topology.graph().Refuse("topic %q has a negative lag, %v", t.name, t.lag)
	}
	if t.idle != nil && *t.idle < 0 && *t.idle != config.AutoIdle {
		topology.graph().Refuse("topic %q has a negative idle timeout, %v", t.name, *t.idle)
	}
	topic := t.use(topology)
	topic.IdleTimeout, topic.TimedByValue = t.idle, t.eventTime != nil
	if t.watermark == nil {
		topic.Lag = t.lag
	}
	topic.Spell, topic.OpenCarrier = spelling.AsRead(topic, t.keys), openCarrier[K, V](t.keys)
	stream := t.read(topology, topic)
	if own, ok := t.values.(ownSource[K, V]); ok && own.Rekeys() {
		stream.placement, stream.node.Rekeys = scattered, true
	}
	return stream
}

// An ownSource is a codec of values that reads its topic by itself, from whole records. Only
// Weir's own packages can name these types.
type ownSource[K, V any] interface {
	// OpenSource is called for each task.
	OpenSource(op *task.Op, next Emit[K, V]) task.Source
	// Rekeys reports whether what it emits has other keys than the topic's.
	Rekeys() bool
}

func (t Topic[K, V]) read(topology *Topology, topic *plan.Topic) Stream[K, V] {
	node := topology.graph().AddReader(topic)
	node.Open = func(operator plan.Operator) error {
		op := operator.(*task.Op)
		op.Source = t.source(op)
		return nil
	}
	return Stream[K, V]{topology: topology, node: node, placement: placement{origins: []*plan.Topic{topic}}}
}

func (t Topic[K, V]) source(op *task.Op) task.Source {
	next := downstream[K, V](op, "")
	if own, ok := t.values.(ownSource[K, V]); ok {
		return own.OpenSource(op, next)
	}
	var r Record[K, V]
	topic := op.Node().Topic
	if topic.Carries != nil { // the carrier has seen to these
		t.accept, t.eventTime, t.watermark = nil, nil, nil
	}
	var spell func([]byte) ([]byte, error)
	if topic.IsChecked() {
		spell = spelling.Decoded(topic.Home, t.keys, &r.Key)
	}
	return task.Source{
		Spell:         spell,
		Lag:           t.lag.Milliseconds(),
		SetsWatermark: t.watermark != nil,
		SetsTime:      t.eventTime != nil,
		Decode: func(raw *record.Raw) (int64, error) {
			err := t.decode(raw, &r)
			if err == nil && t.eventTime != nil && !r.NullValue {
				r.Time = t.eventTime(r.Key, r.Value)
			}
			return r.Time, err
		},
		Forget: func() { r = Record[K, V]{} },
		Emit: func() {
			op.Out++
			next(r)
			if t.watermark != nil && !r.NullValue {
				if watermark, ok := t.watermark(r.Key, r.Value); ok {
					op.Advance(watermark)
				}
			}
		},
	}
}

// To writes the stream to a topic. A record goes to its key's partition or, if
// the key is null, to the one with its task's number.
func (s Stream[K, V]) To(to Topic[K, V]) {
	topic := to.use(s.topology)
	writer := s.write(topic, func(op *task.Op) Emit[K, V] {
		e, homeOf := encoder[K, V]{serde: to.serde, op: op}, spelling.HomeFinder(op, to.keys)
		return func(r Record[K, V]) {
			op.In++
			r.Time = timestamp(op, to.stamped, r.Time)
			if raw := e.encode(&r); raw != nil {
				op.Write(homeOf(r.Key, raw.Key), raw)
			}
		}
	})
	if to.stamped {
		topic.Stamped = true
		s.topology.graph().Use(writer, readsTime)
	}
}

// timestamp returns the time that a record is written with.
func timestamp(op *task.Op, stamped bool, eventTime int64) int64 {
	if !stamped {
		return NoTime
	}
	if eventTime < 0 {
		op.Fail(fmt.Errorf("the event time %d is before 1970, which a Kafka timestamp cannot be", eventTime))
	}
	return eventTime
}

func (s Stream[K, V]) write(topic *plan.Topic, bind func(*task.Op) Emit[K, V]) *plan.Node {
	node := s.then(plan.Sink, "write "+topic.Name, func(op *task.Op) (Emit[K, V], error) { return bind(op), nil })
	node.Topic, topic.Writers = topic, append(topic.Writers, node)
	return node
}

// openCarrier is an input's plan.Topic.OpenCarrier.
func openCarrier[K, V any](keys codec.Codec[K]) func(plan.Operator) error {
	return func(operator plan.Operator) error {
		op := operator.(*task.Op)
		homeOf := spelling.HomeFinder(op, keys)
		op.Handler = Emit[K, V](func(r Record[K, V]) {
			op.In++
			op.Carry(homeOf(r.Key, op.KeyAsRead()), r.Time, r.Headers)
		})
		return nil
	}
}
