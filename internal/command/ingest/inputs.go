package ingest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
)

const (
	maxBufferedBytes   = 8 << 20
	maxBufferedRecords = 50_000
	// Records and their bytes are cut from slabs, to spare two allocations each.
	slabRecords = 256
	slabBytes   = 32 << 10
	// patience is how long the broker has for what is buffered, after a signal.
	patience = 5 * time.Second
)

// inputs makes Kafka's records for an app's input topics.
type inputs struct {
	byName  map[string]*input
	records []kgo.Record
	bytes   []byte
}

type input struct {
	*plan.Topic
	turn int32 // the partition of the next record with no key
}

// openInputs binds the graph, and creates its inputs and outputs that are missing, with the
// caller's own topics. The caller closes the client.
func openInputs(ctx context.Context, settings *config.Settings, graph *plan.Graph, own ...kafka.Need) (*inputs, *franz.Client, error) {
	if err := graph.Bind(settings); err != nil {
		return nil, nil, err
	}
	admin, err := franz.Connect(ctx, settings)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range graph.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() }) {
		t.Partitions = graph.App.Partitions // for those that are missing
	}
	if err := kafka.Ensure(ctx, admin, graph.App, append(kafka.NeedsOfLoad(graph), own...)...); err != nil {
		admin.Close()
		return nil, nil, err
	}
	// Keys go where the app has found its other producers to put them, so that it need not carry them.
	if stored, err := manifest.Read(ctx, admin, graph.App); err == nil {
		for _, t := range graph.TopicsWhere(func(t *plan.Topic) bool { return !t.Told && stored.Input(t).Home != nil }) {
			t.Partitioner = stored.Input(t).Home.Rules.First()
		}
	}
	in := &inputs{byName: map[string]*input{}}
	for _, topic := range graph.TopicsWhere((*plan.Topic).IsInput) {
		// Many short runs must not all begin at one partition.
		in.byName[topic.Name] = &input{topic, rand.Int32N(topic.Partitions)}
	}
	return in, admin, nil
}

func (in *inputs) producerOptions() []kgo.Opt {
	limits := map[string]int{}
	for _, to := range in.byName {
		limits[to.Kafka] = to.MaxRecordBytes
	}
	return []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedBytes(maxBufferedBytes), kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			limit, isInput := limits[topic]
			if !isInput {
				limit = math.MaxUint16
			}
			return int32(min(max(limit, 512), maxBufferedBytes/4))
		}),
	}
}

// prepare copies a record and places it.
func (in *inputs) prepare(record feed.Record) (*kgo.Record, *plan.Topic, error) {
	if record.Topic == "" {
		record.Topic = feed.Input
	}
	to := in.byName[record.Topic]
	if to == nil {
		return nil, nil, fmt.Errorf("a record is bound for the topic %q, which the app does not read: set the Topic of each feed.Record", record.Topic)
	}
	if len(in.records) == 0 {
		in.records = make([]kgo.Record, slabRecords)
	}
	out := &in.records[0]
	in.records = in.records[1:]
	out.Topic, out.Partition, out.Key, out.Value = to.Kafka, to.place(record.Key), in.keep(record.Key), in.keep(record.Value)
	return out, to.Topic, nil
}

func (in *input) place(key []byte) int32 {
	if key != nil {
		return partition.Of(in.Partitioner, key, in.Partitions)
	}
	in.turn = (in.turn + 1) % in.Partitions
	return in.turn
}

// keep copies bytes, leaving null null and empty empty.
func (in *inputs) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	if len(data) >= len(in.bytes) {
		in.bytes = make([]byte, max(len(data), slabBytes))
	}
	kept := in.bytes[:copy(in.bytes, data):len(data)]
	in.bytes = in.bytes[len(data):]
	return kept
}

// outlast returns a context that ends at the first failure, which is its cause, or a few
// seconds after the caller's.
func outlast(caller context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, fail := context.WithCancelCause(context.WithoutCancel(caller))
	release := context.AfterFunc(caller, func() {
		time.AfterFunc(patience, func() {
			fail(fmt.Errorf("the broker did not take the last records within %v of the signal", patience))
		})
	})
	context.AfterFunc(ctx, func() { release() })
	return ctx, fail
}
