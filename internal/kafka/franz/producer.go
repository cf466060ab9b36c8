package franz

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

type producer struct {
	*kgo.Client
	sending []kgo.Record // reused
}

// Producer returns a producer with connections of its own.
func (c *Client) Producer(ctx context.Context, options kafka.ProducerOptions) (kafka.Producer, error) {
	extra := producerOptions(options)
	if options.Measured && c.Measure != nil {
		extra = append(extra, c.Measure())
	}
	client, err := NewClient(c.settings, extra...)
	if err != nil {
		return nil, kafka.Permanent{Err: err}
	}
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return &producer{Client: client.Client}, nil
}

func producerOptions(o kafka.ProducerOptions) []kgo.Opt {
	limits := map[string]int32{}
	for _, topic := range o.Topics {
		limits[topic.Kafka] = int32(topic.MaxRecordBytes)
	}
	newest := versions()
	if !o.EpochPerTransaction {
		newest.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	}
	options := []kgo.Opt{
		kgo.MaxVersions(newest),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return max(limits[topic], 512) }),
		// The tasks' buffers are the bound, and Write flushes.
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ConcurrentTransactionsBackoff(2 * time.Millisecond),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			if o.SendsOnce(kmsg.Key(key)) {
				return time.Nanosecond // zero is no limit
			}
			return 30 * time.Second
		}),
	}
	if o.TransactionalID != "" {
		options = append(options, kgo.TransactionalID(o.TransactionalID), kgo.TransactionTimeout(o.TransactionTimeout))
	}
	return options
}

func (p *producer) ID(ctx context.Context) (int64, int16, error) { return p.ProducerID(ctx) }

func (p *producer) Begin() error { return p.BeginTransaction() }

func (p *producer) Commit(ctx context.Context) error { return p.EndTransaction(ctx, kgo.TryCommit) }

func (p *producer) Abort(ctx context.Context) {
	if p.AbortBufferedRecords(ctx) == nil {
		_ = p.EndTransaction(ctx, kgo.TryAbort) // else its successor or its timeout will
	}
}

// A kgo.Record is larger than most records, so only this many are made at a time.
const recordsAtOnce = 16 << 10

func (p *producer) Write(ctx context.Context, batches [][]plan.Out) error {
	var outs []*plan.Out
	for _, batch := range batches {
		for i := range batch {
			outs = append(outs, &batch[i])
			if len(outs) < recordsAtOnce {
				continue
			}
			if err := p.send(ctx, outs); err != nil {
				return err
			}
			outs = outs[:0]
		}
	}
	return p.send(ctx, outs)
}

func (p *producer) send(ctx context.Context, outs []*plan.Out) error {
	var (
		once    sync.Once
		failure error
	)
	// franz-go would commit a transaction in which a record has failed.
	acknowledged := func(r *kgo.Record, err error) {
		if err != nil {
			once.Do(func() { failure = writeError(r.Topic, err) })
		}
	}
	now := time.Now()
	p.sending = slices.Grow(p.sending[:0], len(outs))[:len(outs)]
	for i, out := range outs {
		convert(&p.sending[i], out, now)
		p.Produce(ctx, &p.sending[i], acknowledged)
	}
	if err := p.Flush(ctx); err != nil {
		return err
	}
	for i, out := range outs {
		out.Offset = p.sending[i].Offset
	}
	clear(p.sending)
	return failure
}

func convert(r *kgo.Record, out *plan.Out, now time.Time) {
	r.Topic, r.Partition, r.Key, r.Value, r.Timestamp = out.Topic.Kafka, out.Partition, out.Key, out.Value, now
	if out.Time != record.NoTime {
		r.Timestamp = time.UnixMilli(out.Time)
	}
	for _, h := range out.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Key, Value: h.Value})
	}
}

func writeError(topic string, err error) error {
	err = fmt.Errorf("writing to %s: %w", topic, err)
	if errors.Is(err, kerr.MessageTooLarge) {
		return kafka.Permanent{Err: fmt.Errorf("%w; if its max.message.bytes was lowered, restart the app", err)}
	}
	return err
}
