package simkafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

const untilDelivered = -1

// A producer does what franz-go's does.
type producer struct {
	client   *Client
	options  kafka.ProducerOptions
	id       int64
	epoch    int16
	sequence int
	closed   bool
}

// Producer returns once the ID's open transaction, if any, has been aborted.
func (c *Client) Producer(ctx context.Context, options kafka.ProducerOptions) (kafka.Producer, error) {
	request := kmsg.NewPtrInitProducerIDRequest()
	if options.TransactionalID != "" {
		request.TransactionalID, request.TransactionTimeoutMillis = &options.TransactionalID, int32(options.TransactionTimeout.Milliseconds())
	}
	p := &producer{client: c, options: options}
	return p, p.pastOtherTransactions(ctx, func() (int16, error) {
		response, err := request.RequestWith(ctx, c)
		if err != nil {
			return 0, err
		}
		p.id, p.epoch = response.ProducerID, response.ProducerEpoch
		return response.ErrorCode, nil
	})
}

func (p *producer) pastOtherTransactions(ctx context.Context, send func() (code int16, err error)) error {
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		code, err := send()
		if err != nil || code != kerr.ConcurrentTransactions.Code {
			return cmp.Or(err, kerr.ErrorForCode(code))
		}
		if err := p.client.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (p *producer) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if p.closed {
		return nil, errors.New("the client is closed")
	}
	if p.options.SendsOnce(kmsg.Key(request.Key())) {
		return p.client.request(ctx, request, 1)
	}
	return p.client.Request(ctx, request)
}

func (p *producer) ID(context.Context) (int64, int16, error) { return p.id, p.epoch, nil }
func (p *producer) Obstacle() (host.Attempt, error)          { return host.Attempt{}, nil }
func (p *producer) Begin() error                             { return nil }
func (p *producer) Close()                                   { p.closed = true }

// Write sends to two brokers in turn, so that a fault can come between them.
func (p *producer) Write(ctx context.Context, batches [][]plan.Out) error {
	var brokers [2][]*plan.Out
	var rejected kafka.Rejected
	first := p.client.cluster.world.Random.IntN(2)
	for _, batch := range batches {
		for i := range batch {
			if refuses := p.client.cluster.Refuses; refuses != nil && refuses(&batch[i]) {
				rejected = append(rejected, kafka.Rejection{Out: &batch[i], Cause: kerr.InvalidRecord})
				continue
			}
			broker := (first + int(batch[i].Topic.ID[0]) + int(batch[i].Partition)) % 2
			brokers[broker] = append(brokers[broker], &batch[i])
		}
	}
	for _, outs := range brokers {
		if len(outs) == 0 {
			continue
		}
		if err := p.produce(ctx, outs); err != nil {
			return err
		}
	}
	if rejected != nil {
		return rejected
	}
	return nil
}

func (p *producer) produce(ctx context.Context, outs []*plan.Out) error {
	p.sequence++
	request := produceRequest{id: p.id, epoch: p.epoch, sequence: p.sequence}
	for _, out := range outs {
		sent := *out
		sent.Key, sent.Value, sent.Headers = bytes.Clone(out.Key), bytes.Clone(out.Value), record.CloneHeaders(out.Headers)
		request.records = append(request.records, sent)
	}
	return p.pastOtherTransactions(ctx, func() (int16, error) {
		response, err := exchange(ctx, p.client, kmsg.Produce, untilDelivered, func(_ bool, reply func(produceResponse)) {
			reply(p.client.cluster.produce(request))
		})
		for i, offset := range response.offsets {
			outs[i].Offset = offset
		}
		return code(response.err), err
	})
}

func (p *producer) Commit(ctx context.Context) error { return p.end(ctx, true) }

func (p *producer) Abort(ctx context.Context) { _ = p.end(ctx, false) }

func (p *producer) end(ctx context.Context, commit bool) error {
	request := &kmsg.EndTxnRequest{ProducerID: p.id, ProducerEpoch: p.epoch, Commit: commit}
	return p.pastOtherTransactions(ctx, func() (int16, error) {
		response, err := request.RequestWith(ctx, p)
		if err != nil {
			return 0, err
		}
		if response.ErrorCode == 0 {
			p.epoch = response.ProducerEpoch
		}
		return response.ErrorCode, nil
	})
}
