package franz

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

type producer struct {
	*Client
	witness *witness
	limits  *sizeLimits
	sending []kgo.Record // reused
}

// Producer returns a producer with connections of its own.
func (c *Client) Producer(ctx context.Context, options kafka.ProducerOptions) (kafka.Producer, error) {
	w, limits := new(witness), new(sizeLimits)
	for _, topic := range options.Topics {
		limits.note(topic)
	}
	w.next, _ = c.OptValue(kgo.WithLogger).(kgo.Logger)
	extra := append(producerOptions(options), kgo.WithLogger(w), kgo.ProducerBatchMaxBytesFn(limits.of))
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
	return &producer{Client: client, witness: w, limits: limits}, nil
}

// sizeLimits has the topics by name. franz-go asks for one's limit, in a goroutine of its own,
// after the first record for it.
type sizeLimits struct{ topics sync.Map }

func (l *sizeLimits) note(t *plan.Topic) { l.topics.LoadOrStore(t.Kafka, t) }

func (l *sizeLimits) of(topic string) int32 {
	const least = 512
	if t, ok := l.topics.Load(topic); ok {
		return int32(max(t.(*plan.Topic).MaxRecordBytes, least))
	}
	return least
}

func producerOptions(o kafka.ProducerOptions) []kgo.Opt {
	newest := versions()
	if !o.EpochPerTransaction {
		newest.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	}
	options := []kgo.Opt{
		kgo.MaxVersions(newest),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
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
	if bytes, known := requestBytes(o.Topics); known {
		options = append(options, kgo.BrokerMaxWriteBytes(bytes))
	}
	if o.TransactionalID != "" {
		options = append(options, kgo.TransactionalID(o.TransactionalID), kgo.TransactionTimeout(o.TransactionTimeout))
	}
	return options
}

// requestBytes is little more than a batch, since franz-go grows a request's buffer from nothing
// after each collection. The limits of topics that are chosen later are not known.
func requestBytes(topics []*plan.Topic) (bytes int32, known bool) {
	const slack, most = 1 << 20, 16 << 20
	largest := 0
	for _, t := range topics {
		if t.Family != nil || t.MaxRecordBytes > most {
			return 0, false
		}
		largest = max(largest, t.MaxRecordBytes)
	}
	return int32(largest + slack), true
}

func (p *producer) ID(ctx context.Context) (int64, int16, error) { return p.ProducerID(ctx) }

func (p *producer) Begin() error { return p.BeginTransaction() }

func (p *producer) Commit(ctx context.Context) error { return p.EndTransaction(ctx, kgo.TryCommit) }

func (p *producer) Abort(ctx context.Context) {
	if p.AbortBufferedRecords(ctx) == nil {
		_ = p.EndTransaction(ctx, kgo.TryAbort) // else its successor or its timeout will
	}
}

const (
	// A kgo.Record is larger than most records, so only this many are made at a time.
	recordsAtOnce = 16 << 10
	// The search for rejected records ends with this many, as its transaction has a time limit.
	maxRejections = 100
)

func (p *producer) Write(ctx context.Context, batches [][]plan.Out) error {
	defer p.witness.watch()()
	var outs []*plan.Out
	for _, batch := range batches {
		for i := range batch {
			outs = append(outs, &batch[i])
			if len(outs) < recordsAtOnce {
				continue
			}
			if err := p.sift(ctx, outs); err != nil {
				return err
			}
			outs = outs[:0]
		}
	}
	return p.sift(ctx, outs)
}

// sift writes records. A broker refuses a whole batch for one of them, so those that it
// refuses are sent again in halves, in order, until each is written or is refused alone.
func (p *producer) sift(ctx context.Context, outs []*plan.Out) error {
	var rejected kafka.Rejected
	for parts := [][]*plan.Out{outs}; len(parts) > 0 && len(rejected) < maxRejections; {
		part := parts[len(parts)-1]
		parts = parts[:len(parts)-1]
		switch failed, err := p.send(ctx, part); {
		case err == nil:
		case !kafka.BlamesRecords(err) && len(rejected) > 0:
			return rejected
		case !kafka.BlamesRecords(err):
			return err
		case len(part) == 1:
			rejected = append(rejected, kafka.Rejection{Out: part[0], Cause: errors.Unwrap(err)})
		default:
			parts = append(parts, failed[len(failed)/2:], failed[:len(failed)/2])
		}
	}
	if len(rejected) > 0 {
		return rejected
	}
	return nil
}

// send returns the records that have failed, in order. Once one has, so do all that follow it
// in its partition.
func (p *producer) send(ctx context.Context, outs []*plan.Out) (failed []*plan.Out, _ error) {
	var (
		mu      sync.Mutex
		failure error
	)
	// franz-go would commit a transaction in which a record has failed.
	acknowledged := func(r *kgo.Record, err error) {
		if err == nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if r.Offset = -1; failure == nil || kafka.BlamesRecords(failure) && !kafka.BlamesRecords(err) {
			failure = fmt.Errorf("writing to %s, partition %d: %w", r.Topic, r.Partition, err)
		}
	}
	now := time.Now()
	p.sending = slices.Grow(p.sending[:0], len(outs))[:len(outs)]
	for i, out := range outs {
		if out.Topic.Family != nil {
			p.limits.note(out.Topic)
		}
		convert(&p.sending[i], out, now)
		p.Produce(ctx, &p.sending[i], acknowledged)
	}
	if err := p.Flush(ctx); err != nil {
		return nil, err
	}
	for i, out := range outs {
		if out.Offset = p.sending[i].Offset; out.Offset < 0 {
			failed = append(failed, out)
		}
	}
	clear(p.sending)
	return failed, failure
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
