package processortest

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// The topics that take what could not be processed, for use with [Read].
var (
	DeadLetters = processor.NewTopic(names.DeadLetters, codec.String, codec.String)
	Late        = processor.NewTopic(names.Late, codec.String, codec.String)
)

type written = record.Raw

func (d *Driver) note(epoch *task.Epoch) {
	for _, out := range epoch.Records {
		if out.Topic.Role == plan.External {
			if out.Time == record.NoTime {
				out.Time = d.Now().UnixMilli()
			}
			if out.Topic == d.env.Graph.DeadLetters {
				d.letters = append(d.letters, out.Raw)
			}
			out.Headers, _ = record.CutHeader(out.Headers, wire.WriterHeader)
			d.written[out.Topic.Kafka] = append(d.written[out.Topic.Kafka], out.Raw)
		}
	}
	for event, n := range epoch.Counts.Events {
		d.events[event] += n
	}
}

func (d *Driver) topic(name string) *plan.Topic {
	d.t.Helper()
	topic := d.env.Graph.Topic(plan.External, name)
	if topic == nil {
		d.check(fmt.Errorf("the topology has no topic %q", name))
	}
	return topic
}

// Send writes records to an input, each to its key's partition, and processes
// them together. A record's Time is its Kafka timestamp. To send bytes that the app
// cannot decode, use a topic of the same name with other codecs.
func Send[K, V any](d *Driver, topic processor.Topic[K, V], records ...processor.Record[K, V]) {
	d.t.Helper()
	SendTo(d, topic, -1, records...)
}

// SendTo is [Send] to one partition.
func SendTo[K, V any](d *Driver, topic processor.Topic[K, V], to int, records ...processor.Record[K, V]) {
	d.t.Helper()
	input := d.topic(topic.Name())
	if to >= int(input.Partitions) {
		d.check(fmt.Errorf("topic %q has no partition %d", input.Name, to))
	}
	for _, r := range records {
		raw := record.Raw{Time: r.Time, Headers: r.Headers}
		raw.Key, raw.Value = encode(d, topic.Keys(), r.Key, r.NullKey), encode(d, topic.Values(), r.Value, r.NullValue)
		in := int32(to)
		switch {
		case to >= 0:
		case r.NullKey:
			in = d.turn % input.Partitions
			d.turn++
		default:
			in = partition.Of(input.Partitioner, raw.Key, input.Partitions)
		}
		d.notice(input, in, raw.Key)
		d.cluster.Append(input, in, raw)
	}
	d.settle()
}

// notice finds a stray before any task has run, as an instance does in the backlog that it
// starts on.
func (d *Driver) notice(input *plan.Topic, in int32, key []byte) {
	if home := input.Home; key != nil && input.IsChecked() {
		spelt, err := input.Spell(key)
		if fits := home.Rules().Placing(spelt, in, home.Width); err == nil && fits != home.Rules() {
			d.cluster.Place(d.env.Graph, &plan.Stray{Topic: input, Partition: in, Offset: d.cluster.End(input, in), Fits: fits})
		}
	}
}

// Together processes nothing until send has returned. So the app meets all that
// it sends, to whichever topics, as one backlog.
func (d *Driver) Together(send func()) {
	d.t.Helper()
	was := d.holding
	d.holding = true
	send()
	d.holding = was
	d.settle()
}

func encode[T any](d *Driver, c codec.Codec[T], v T, null bool) []byte {
	if null {
		return nil
	}
	encoded, err := c.Append([]byte{}, v)
	d.check(err)
	return encoded
}

func decode[T any](d *Driver, c codec.Codec[T], encoded []byte) (v T, null bool) {
	if encoded == nil {
		return v, true
	}
	v, err := c.Decode(encoded)
	d.check(err)
	return v, false
}

// Read returns what has been written to an output since it was last read, in the
// order of commit. Each record's Time is its Kafka timestamp.
func Read[K, V any](d *Driver, topic processor.Topic[K, V]) []processor.Record[K, V] {
	d.t.Helper()
	return take(d, topic, d.topic(topic.Name()).Kafka)
}

// take reads the topic that has a name in Kafka, with the codecs of one in the topology.
func take[K, V any](d *Driver, topic processor.Topic[K, V], name string) (records []processor.Record[K, V]) {
	d.t.Helper()
	for _, raw := range d.written[name] {
		r := processor.Record[K, V]{Time: raw.Time, Headers: raw.Headers}
		r.Key, r.NullKey = decode(d, topic.Keys(), raw.Key)
		r.Value, r.NullValue = decode(d, topic.Values(), raw.Value)
		records = append(records, r)
	}
	delete(d.written, name)
	return records
}

// Contents returns the entries of a store, partition by partition, as records.
func Contents[K, V any](d *Driver, store *kstore.Definition[K, V]) (entries []processor.Record[K, V]) {
	d.t.Helper()
	d.scan(func(name string, isNotes bool) bool { return name == store.Name() && !isNotes }, func(key, value []byte) {
		var r processor.Record[K, V]
		r.Key, _ = decode(d, store.Keys(), key)
		r.Value, _ = decode(d, store.Values(), append([]byte{}, value...))
		entries = append(entries, r)
	})
	return entries
}

// StoredEntries counts the entries of all stores and timers, to show that state
// does not pile up.
func (d *Driver) StoredEntries() (entries int) {
	d.t.Helper()
	d.scan(func(string, bool) bool { return true }, func(_, _ []byte) { entries++ })
	return entries
}

func (d *Driver) scan(wanted func(store string, isNotes bool) bool, visit func(key, value []byte)) {
	for _, t := range d.tasks {
		_, err := t.WriteBack()
		d.check(err)
	}
	copies, err := d.env.DB.Copies()
	d.check(err)
	for _, c := range copies {
		store := d.env.Graph.Store(c.Store)
		isNotes := store != nil && store.Source != nil && c.Partition == plan.NotesPartition
		if wanted(c.Store, isNotes) {
			d.check(c.Scan(state.Span{}, func(key, value []byte) bool {
				visit(key, value)
				return true
			}))
		}
	}
}

// Ignored returns how many records operators have ignored, by reason.
func (d *Driver) Ignored() map[string]int {
	ignored := map[string]int{}
	for event, n := range d.events {
		if event.Kind == task.Ignored {
			ignored[event.Reason] += int(n)
		}
	}
	return ignored
}
