// Package ingest writes records to an app's input topics, in bounded memory.
package ingest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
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

// A Writer is for one goroutine. It waits for a broker that is away, and writes
// each record once.
type Writer struct {
	client *franz.Client
	inputs map[string]*input
	// ctx ends at the first failure, which is its cause.
	ctx  context.Context
	fail context.CancelCauseFunc
	// release ends the watch on the caller's context.
	release      func() bool
	acknowledge  func(*kgo.Record, error)
	acknowledged atomic.Int64

	records []kgo.Record
	bytes   []byte
}

type input struct {
	*plan.Topic
	turn int32 // the partition of the next record with no key
}

// Open binds the graph, and creates its inputs and outputs that are missing. Once ctx
// has ended, the writer has a few more seconds to deliver what it was given.
func Open(ctx context.Context, settings *config.Settings, graph *plan.Graph) (*Writer, error) {
	if err := graph.Bind(settings); err != nil {
		return nil, err
	}
	admin, err := franz.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	if err := kafka.EnsureExternal(ctx, admin, graph); err != nil {
		return nil, err
	}
	w := &Writer{inputs: map[string]*input{}}
	maxBatch := math.MaxInt32
	for _, topic := range graph.TopicsWhere((*plan.Topic).IsInput) {
		// Many short runs must not all begin at one partition.
		w.inputs[topic.Name] = &input{topic, rand.Int32N(topic.Partitions)}
		maxBatch = min(maxBatch, topic.MaxRecordBytes)
	}
	w.client, err = franz.NewClient(settings, kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(int32(min(max(maxBatch, 512), maxBufferedBytes/4))),
		kgo.MaxBufferedBytes(maxBufferedBytes), kgo.MaxBufferedRecords(maxBufferedRecords))
	if err != nil {
		return nil, err
	}
	w.ctx, w.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	w.release = context.AfterFunc(ctx, func() {
		time.AfterFunc(patience, func() {
			w.fail(fmt.Errorf("the broker did not take the last records within %v of the signal", patience))
		})
	})
	w.acknowledge = func(record *kgo.Record, err error) {
		if err != nil {
			w.fail(fmt.Errorf("writing to %s: %w", record.Topic, err))
		} else {
			w.acknowledged.Add(1)
		}
	}
	return w, nil
}

// Write copies a record and queues it, waiting while the queue is full. Its error
// may be that of an earlier record, and is final.
func (w *Writer) Write(record feed.Record) error { return w.WriteAt(record, time.Time{}) }

// WriteAt is Write with a Kafka timestamp other than the present.
func (w *Writer) WriteAt(record feed.Record, timestamp time.Time) error {
	if record.Topic == "" {
		record.Topic = feed.Input
	}
	to := w.inputs[record.Topic]
	if to == nil {
		w.fail(fmt.Errorf("a record is bound for the topic %q, which the app does not read: set the Topic of each feed.Record", record.Topic))
	}
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	if len(w.records) == 0 {
		w.records = make([]kgo.Record, slabRecords)
	}
	out := &w.records[0]
	w.records = w.records[1:]
	out.Topic, out.Partition, out.Key, out.Value = to.Kafka, to.place(record.Key), w.keep(record.Key), w.keep(record.Value)
	out.Timestamp = timestamp
	w.client.Produce(w.ctx, out, w.acknowledge)
	return nil
}

func (in *input) place(key []byte) int32 {
	if key != nil {
		return partition.Of(in.Partitioner, key, in.Partitions)
	}
	in.turn = (in.turn + 1) % in.Partitions
	return in.turn
}

// keep copies bytes, leaving null null and empty empty.
func (w *Writer) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	if len(data) >= len(w.bytes) {
		w.bytes = make([]byte, max(len(data), slabBytes))
	}
	kept := w.bytes[:copy(w.bytes, data):len(data)]
	w.bytes = w.bytes[len(data):]
	return kept
}

// Flush returns once the broker has every record.
func (w *Writer) Flush() error {
	_ = w.client.Flush(w.ctx) // it fails only with the context
	return context.Cause(w.ctx)
}

// Written returns how many records the broker has acknowledged.
func (w *Writer) Written() int64 { return w.acknowledged.Load() }

// Close drops whatever has not been flushed.
func (w *Writer) Close() {
	w.release()
	w.fail(nil)
	w.client.Close()
}
