package connector

import (
	"encoding/binary"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/spelling"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Reading says what a query needs of a table.
type Reading struct {
	// Paths lead into Columns. None is inside another, and there may be none.
	Paths []format.Path
	// Row has a field for each path, which is NULL if any row on the way is.
	Row *types.Type
	// Time is nil if there is no watermark, and else is called once for each task. An error fails
	// the record as if it could not be decoded.
	Time func() func(types.Row) (int64, error)
	Lag  time.Duration
}

// Read returns the table's rows, and is called at most once for a topology. Events have the key
// "", are never null, and count as not partitioned. A table that Changes gives puts and tombstones
// that are ready for ToTable, with keys as format.KeyCodec(t.KeyType()) has them.
func (t *Table) Read(topology *processor.Topology, r Reading) processor.Stream[types.Key, types.Row] {
	g := plan.GraphOf(topology)
	t = t.in(g)
	name := t.topicName()
	if shared := g.Topic(plan.External, name); shared != nil && shared.Reader != nil {
		topology.Refuse(syntax.Errorf(t.Name, "another table reads the topic %s too, and an app reads a topic once: "+
			"give one table the columns of both, and make %q a view of it", t.kafkaName, t.Name.Name))
		name = t.ownName // so that this is the only complaint
	}
	keys := format.Identities
	if t.takes == Upserts {
		keys = newKeyCodec(t)
	}
	from := processor.NewTopic[types.Key, types.Row](name, keys, rowSource{format.RowCodec(r.Row), keys, t, r}).WithLag(r.Lag)
	if o, found := t.option(idleTimeout); found {
		timeout, _ := ParseDuration(o.Value) // it has been checked
		from = from.WithIdleTimeout(timeout)
	}
	rows := from.Read(topology)
	topic := g.Topic(plan.External, name)
	topic.TimedByValue = r.Time != nil
	t.noteUse(g, topic.Reader)
	t.show(topic)
	if t.takes == Upserts { // its homes go by the codec
		typed := plan.CodecOf(keys)
		typed.Decode, typed.Parse = topic.Keys.Decode, topic.Keys.Parse
		topic.Keys = typed
	}
	if t.isBag() {
		return t.numberCopies(rows, r.Row)
	}
	return rows
}

// A rowSource stands where a topic has the codec of its values, and reads the topic by itself.
type rowSource struct {
	codec.Codec[types.Row]
	keys    codec.Codec[types.Key]
	table   *Table
	reading Reading
}

func (s rowSource) Rekeys() bool { return s.table.takes != Upserts }

func (s rowSource) OpenSource(op *task.Op, next processor.Emit[types.Key, types.Row]) task.Source {
	topic := op.Node().Topic
	r := &reader{decoder: newDecoder(s.table, s.reading), op: op, topic: topic, next: next, lag: s.reading.Lag.Milliseconds()}
	source := task.Source{Decode: r.take, Emit: r.emit, Forget: r.forget, Lag: r.lag, SetsTime: s.reading.Time != nil && topic.Carries == nil}
	if topic.IsChecked() {
		source.Spell = spelling.Decoded(topic.Home, s.keys, &r.firstKey)
	}
	return source
}

// A carried record is decoded twice, by its carrier and at its home, and in between has its event
// time for a timestamp. So the first brings Kafka's along in a header, which a letter keeps too.
const timestampHeader = "weir-written"

// A reader is a table's source in one task.
type reader struct {
	*decoder
	op    *task.Op
	topic *plan.Topic
	next  processor.Emit[types.Key, types.Row]
	lag   int64

	origin   origin
	firstKey types.Key
}

func (r *reader) take(raw *record.Raw) (int64, error) {
	r.origin.timestamp = raw.Time
	if len(r.metadata) > 0 {
		r.locate(raw)
	}
	if err := r.decode(raw, &r.origin); err != nil || len(r.rows) == 0 {
		return r.time, err
	}
	r.firstKey = r.rows[0].Key
	if r.topic.Carrier != nil { // it sends the record as it was read, and so just once
		r.rows = r.rows[:1]
		r.rows[0].Headers = r.carriedHeaders(raw)
	}
	return r.time, nil
}

// locate finds where a record was first read, though it may have been carried or resent since.
func (r *reader) locate(raw *record.Raw) {
	r.origin = origin{topic: r.topic.Carried().Kafka, partition: r.op.Partition(), offset: raw.Offset, timestamp: raw.Time, headers: raw.Headers}
	id, found := r.op.MessageID()
	if found {
		r.origin.partition = id.Partition
	}
	if r.topic.Carries == nil {
		return
	}
	var timestamp []byte
	r.origin.offset = id.Offset
	r.origin.headers, timestamp = record.CutHeader(raw.Headers, timestampHeader)
	if timestamp != nil {
		r.origin.timestamp, _ = binary.Varint(timestamp)
	}
}

func (r *reader) carriedHeaders(raw *record.Raw) []record.Header {
	headers := record.CloneHeaders(raw.Headers)
	if r.timeOf != nil && r.table.metadatum(timestampKey) != nil {
		return append(headers, record.Header{Key: timestampHeader, Value: binary.AppendVarint(nil, raw.Time)})
	}
	return headers
}

func (r *reader) emit() {
	if len(r.rows) == 0 {
		r.op.Count(task.Ignored, r.ignored)
	}
	for _, row := range r.rows {
		if row.Time == undated {
			row.Time = r.latest()
		}
		if row.Time != r.op.Time() {
			r.op.Resume(row.Time, r.op.RecordWatermark())
		}
		r.op.Out++
		r.next(row)
	}
}

// latest returns the highest event time that the record's partition has had, or else its timestamp.
func (r *reader) latest() int64 {
	if highest := r.op.RecordWatermark() + r.lag; highest > undated {
		return highest
	}
	return r.origin.timestamp
}

func (r *reader) forget() {
	r.decoder.forget()
	r.origin, r.firstKey = origin{}, ""
}
