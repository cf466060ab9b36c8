// Package ingest writes records to an app's input topics, in bounded memory: a [Writer] for
// those that are made up, and a [Load] for those of files.
package ingest

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
)

// A Writer is for one goroutine. It waits for a broker that is away, and writes
// each record once.
type Writer struct {
	client *franz.Client
	inputs *inputs
	// ctx ends at the first failure, which is its cause.
	ctx          context.Context
	fail         context.CancelCauseFunc
	acknowledge  func(*kgo.Record, error)
	acknowledged atomic.Int64
}

// Open binds the graph, and creates its inputs and outputs that are missing. Once ctx
// has ended, the writer has a few more seconds to deliver what it was given.
func Open(ctx context.Context, settings *config.Settings, graph *plan.Graph) (*Writer, error) {
	in, admin, err := openInputs(ctx, settings, graph)
	if err != nil {
		return nil, err
	}
	admin.Close()
	w := &Writer{inputs: in}
	if w.client, err = franz.NewClient(settings, in.producerOptions()...); err != nil {
		return nil, err
	}
	w.ctx, w.fail = outlast(ctx)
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
	out, _, err := w.inputs.prepare(record)
	if err != nil {
		w.fail(err)
	}
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	out.Timestamp = timestamp
	w.client.Produce(w.ctx, out, w.acknowledge)
	return nil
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
	w.fail(nil)
	w.client.Close()
}
