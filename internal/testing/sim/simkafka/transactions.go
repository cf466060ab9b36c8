package simkafka

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A producerState is what the cluster knows of one producer ID.
type producerState struct {
	id              int64
	epoch           int16
	transactionalID string
	timeout         time.Duration
	// current is open, or has markers still to be written. Last has ended.
	current, last *transaction

	sequence int // of the last produce in this epoch
	offsets  []int64
}

type transaction struct {
	epoch          int16
	logs           []*log
	hasGroup       bool
	ended, aborted bool
	endedAt        time.Time
}

func (p *producerState) String() string {
	return cmp.Or(p.transactionalID, fmt.Sprint("producer ", p.id))
}

func (p *producerState) ongoing() bool { return p.current != nil && !p.current.ended }

func (p *producerState) bump() { p.epoch, p.sequence = p.epoch+1, 0 }

func (c *Cluster) initProducer(r *kmsg.InitProducerIDRequest) kmsg.Response {
	i := slices.IndexFunc(c.producers, func(p *producerState) bool {
		return r.TransactionalID != nil && p.transactionalID == *r.TransactionalID
	})
	if i < 0 {
		i, c.producers = len(c.producers), append(c.producers, &producerState{id: int64(len(c.producers))})
	}
	p := c.producers[i]
	if p.ongoing() {
		c.note("fences %s", p.transactionalID)
		p.bump()
		c.end(p, false)
	}
	if p.current != nil {
		return &kmsg.InitProducerIDResponse{ErrorCode: kerr.ConcurrentTransactions.Code}
	}
	p.bump()
	p.last = nil
	if r.TransactionalID != nil {
		p.transactionalID, p.timeout = *r.TransactionalID, time.Duration(r.TransactionTimeoutMillis)*time.Millisecond
	}
	return &kmsg.InitProducerIDResponse{ProducerID: p.id, ProducerEpoch: p.epoch}
}

// enter returns the producer's open transaction, which it begins if there is none.
func (c *Cluster) enter(id int64, epoch int16) (*transaction, *kerr.Error) {
	p := c.producers[id]
	switch {
	case epoch != p.epoch:
		return nil, kerr.ProducerFenced
	case p.current == nil:
		t := &transaction{epoch: epoch}
		p.current = t
		c.world.After(p.timeout, func() {
			if !t.ended {
				c.note("times %s's transaction out", p.transactionalID)
				p.bump()
				c.end(p, false)
			}
		})
	case p.current.ended:
		return nil, kerr.ConcurrentTransactions
	}
	return p.current, nil
}

type produceRequest struct {
	id       int64
	epoch    int16
	sequence int
	records  []plan.Out
}

type produceResponse struct {
	offsets []int64
	err     *kerr.Error
}

func (c *Cluster) produce(r produceRequest) (response produceResponse) {
	p := c.producers[r.id]
	switch {
	case r.epoch == p.epoch && r.sequence == p.sequence:
		return produceResponse{offsets: p.offsets}
	case r.epoch == p.epoch && r.sequence < p.sequence:
		return produceResponse{err: kerr.DuplicateSequenceNumber}
	}
	var t *transaction
	if p.transactionalID != "" {
		if t, response.err = c.enter(r.id, r.epoch); response.err != nil {
			return response
		}
	}
	for _, out := range r.records {
		l := c.log(place{out.Topic.Kafka, out.Partition})
		if t != nil && !slices.Contains(t.logs, l) {
			t.logs = append(t.logs, l)
		}
		if out.Time == record.NoTime {
			out.Time = c.world.Now().UnixMilli()
		}
		response.offsets = append(response.offsets, l.end)
		l.append(entry{Raw: out.Raw, transaction: t})
	}
	if c.world.Recording {
		c.note("takes from %s: %s", p, summarize(r.records))
	}
	p.sequence, p.offsets = r.sequence, response.offsets
	return response
}

func (c *Cluster) addOffsets(r *kmsg.AddOffsetsToTxnRequest) kmsg.Response {
	t, err := c.enter(r.ProducerID, r.ProducerEpoch)
	if err == nil {
		t.hasGroup = true
	}
	return &kmsg.AddOffsetsToTxnResponse{ErrorCode: code(err)}
}

func (c *Cluster) endTransaction(r *kmsg.EndTxnRequest) kmsg.Response {
	p := c.producers[r.ProducerID]
	var err *kerr.Error
	latest := cmp.Or(p.current, p.last)
	repeat := latest != nil && latest.ended && latest.epoch == r.ProducerEpoch && latest.aborted != r.Commit
	switch {
	case repeat && p.current != nil:
		err = kerr.ConcurrentTransactions
	case repeat:
	case r.ProducerEpoch != p.epoch:
		err = kerr.ProducerFenced
	case !p.ongoing():
		err = kerr.InvalidTxnState
	default:
		if c.EpochPerTransaction {
			p.bump()
		}
		c.end(p, r.Commit)
	}
	return &kmsg.EndTxnResponse{ErrorCode: code(err), ProducerID: p.id, ProducerEpoch: p.epoch}
}

// end decides a transaction at once. Each log, and the group, hears of it in its own time.
func (c *Cluster) end(p *producerState, commit bool) {
	t := p.current
	t.ended, t.aborted, t.endedAt = true, !commit, c.world.Now()
	if commit {
		c.note("commits for %s", p)
	} else {
		c.note("aborts for %s", p)
	}
	markers := []func(){func() { c.settleOffsets(t) }}
	for _, l := range t.logs {
		markers = append(markers, func() { l.mark(t) })
	}
	unwritten := len(markers)
	for _, write := range markers {
		delay := c.world.Within(3 * time.Millisecond)
		if c.world.Chance(c.SlowMarker) {
			delay = c.world.Within(2 * time.Second)
		}
		c.inFlight++
		c.world.After(delay, func() {
			write()
			c.inFlight--
			unwritten--
			if unwritten == 0 {
				p.current, p.last = nil, t
			}
		})
	}
}

func (c *Cluster) listTransactions() kmsg.Response {
	response := new(kmsg.ListTransactionsResponse)
	for _, p := range c.producers {
		if p.ongoing() {
			response.TransactionStates = append(response.TransactionStates, kmsg.ListTransactionsResponseTransactionState{TransactionalID: p.transactionalID})
		}
	}
	return response
}

func (c *Cluster) describeTransactions(r *kmsg.DescribeTransactionsRequest) kmsg.Response {
	response := new(kmsg.DescribeTransactionsResponse)
	for _, p := range c.producers {
		if p.current == nil || !slices.Contains(r.TransactionalIDs, p.transactionalID) {
			continue
		}
		described := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: p.transactionalID}
		for _, l := range p.current.logs {
			described.Topics = append(described.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: l.place.topic})
		}
		response.TransactionStates = append(response.TransactionStates, described)
	}
	return response
}
