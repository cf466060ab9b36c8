// Package txn is an instance's way of writing to Kafka: records, offsets and the
// transactions around them.
package txn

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

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Producer is a commit.Log for one tenure. After any error it must be closed;
// opening the next one ends whatever transaction it left.
type Producer struct {
	client   *kgo.Client
	settings *config.Settings
	member   *group.Member
	tenure   group.Tenure
	// implicit says that the cluster adds the group to a transaction by itself
	// (transaction.version 2).
	implicit bool
	open     bool
	sending  []kgo.Record // reused
}

// ID returns an instance's transactional ID.
func ID(appID, instanceID string) string { return appID + "-" + instanceID }

// A transaction opens at the seal, so it lasts one commit and at worst a rebalance.
func timeout(settings *config.Settings) time.Duration {
	return min(20*time.Second+settings.SessionTimeout, 15*time.Minute)
}

// Open returns a producer once the instance's earlier transactions have ended.
func Open(ctx context.Context, admin *kgo.Client, settings *config.Settings, g *plan.Graph, member *group.Member, tenure group.Tenure, measure kgo.Opt) (*Producer, error) {
	return kafka.Retry(ctx, settings.Log(), "start a producer", func() (p *Producer, err error) {
		p = &Producer{settings: settings, member: member, tenure: tenure}
		if p.implicit, err = addsImplicitly(ctx, admin); err != nil {
			return nil, err
		}
		if p.client, err = kafka.NewClient(settings, append(p.options(g), measure)...); err != nil {
			return nil, kafka.Permanent{Err: err}
		}
		if _, _, err = p.client.ProducerID(ctx); err != nil {
			p.Close()
			return nil, fmt.Errorf("transactional ID %s: %w", ID(settings.AppID, settings.InstanceID), err)
		}
		return p, nil
	})
}

func addsImplicitly(ctx context.Context, client *kgo.Client) (bool, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "weir", "1"
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	}), kerr.ErrorForCode(response.ErrorCode)
}

func (p *Producer) options(g *plan.Graph) []kgo.Opt {
	limits := map[string]int32{}
	for _, topic := range g.Topics {
		limits[topic.Kafka] = int32(topic.MaxRecordBytes)
	}
	versions := kafka.Versions()
	if !p.implicit {
		versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	}
	options := []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return max(limits[topic], 512) }),
		// The tasks' buffers are the bound, and Write flushes.
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ConcurrentTransactionsBackoff(2 * time.Millisecond),
	}
	if p.settings.Guarantee == config.ExactlyOnce {
		options = append(options, kgo.TransactionalID(ID(p.settings.AppID, p.settings.InstanceID)), kgo.TransactionTimeout(timeout(p.settings)))
	}
	return options
}

// Close drops the connections.
func (p *Producer) Close() { p.client.Close() }

// Abort ends a transaction that is open, if the broker can be reached in time.
func (p *Producer) Abort(ctx context.Context) {
	if p.open && p.client.AbortBufferedRecords(ctx) == nil {
		_ = p.client.EndTransaction(ctx, kgo.TryAbort) // else its successor or its timeout will
	}
}

// Begin opens a transaction.
func (p *Producer) Begin() error {
	p.open = true
	return p.client.BeginTransaction()
}

// End commits the transaction.
func (p *Producer) End(ctx context.Context) error {
	err := p.client.EndTransaction(ctx, kgo.TryCommit)
	p.open = err != nil
	return err
}

// A kgo.Record is larger than most records, so only this many are made at a time.
const recordsAtOnce = 16 << 10

// Write returns once every record is acknowledged, and sets their offsets.
func (p *Producer) Write(ctx context.Context, batches [][]plan.Out) error {
	var outs []*plan.Out
	for _, batch := range batches {
		for i := range batch {
			if outs = append(outs, &batch[i]); len(outs) < recordsAtOnce {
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

func (p *Producer) send(ctx context.Context, outs []*plan.Out) error {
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
		p.client.Produce(ctx, &p.sending[i], acknowledged)
	}
	if err := p.client.Flush(ctx); err != nil {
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
