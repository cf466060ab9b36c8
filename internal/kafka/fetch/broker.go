package fetch

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/wire/record"
)

const (
	// A stream that is opened, rewound or refreshed waits for the poll in flight. So polls
	// are short while a full stream may want its turn, and for a time after a refresh.
	shortPoll = 5 * time.Millisecond
	hurryFor  = time.Second
	// A broker gives up on a slow read, as from tiered storage, when the poll's time is over.
	// So a stream that is owed records and gets none doubles that, between these.
	minPatience = 250 * time.Millisecond
	maxPatience = 32 * time.Second

	trickleBytes    = 16 << 10
	trickleGap      = 4 * time.Millisecond
	gapPerPartition = 25 * time.Microsecond

	minPartitionBytes = 32 << 10
	maxPartitionBytes = 1 << 20
	readCommitted     = 1
)

var errStarved = errors.New("the broker has records, and does not give them")

// A poll is one request, and whom each part of it is for.
type poll struct {
	request *kmsg.FetchRequest
	asks    []ask
	wait    time.Duration
	sent    time.Time
}

type place struct {
	topic     [16]byte
	partition int32
}

type ask struct {
	place
	stream                *Stream
	round                 int
	offset                int64
	maxBytes, leaderEpoch int32
	unheard               bool
}

// An answer is what a response says of one partition.
type answer struct {
	*kmsg.FetchResponseTopicPartition
	batches []batch
	// err is the broker's, and flaw one that no other try would mend.
	err, flaw error
}

// serve fetches from one broker for as long as the fetcher lives.
func (f *Fetcher) serve(broker int32, wake host.Signal) {
	var session session
	var p poll
	for busy := false; f.ctx.Err() == nil; {
		p = f.plan(broker, busy, p.asks[:0])
		if len(p.asks) == 0 {
			_ = host.Real.Wait(f.ctx, wake, host.Forever)
			continue
		}
		session.fill(p.request, p.asks)
		response, err := p.request.RequestWith(f.ctx, f.client.Broker(int(broker)))
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		switch {
		case err == nil:
			session.answered(response)
			busy = f.deliver(p, response)
			time.Sleep(time.Until(p.sent.Add(p.gapAfter(response))))
		case p.request.SessionEpoch > 0 && slices.Contains(sessionErrors, err):
			session.reset()
		default:
			session.reset()
			f.failed(p, err)
		}
	}
}

var sessionErrors = []error{kerr.FetchSessionIDNotFound, kerr.InvalidFetchSessionEpoch, kerr.FetchSessionTopicIDError, kerr.InconsistentTopicID}

// gapAfter returns the least time from a poll to the next. Each costs something for every
// partition, so under a trickle of records they are spaced out for more to gather.
func (p *poll) gapAfter(response *kmsg.FetchResponse) time.Duration {
	bytes := 0
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			bytes += len(topic.Partitions[i].RecordBatches)
		}
	}
	if bytes == 0 || bytes >= trickleBytes || p.wait <= shortPoll {
		return 0
	}
	return trickleGap + time.Duration(len(p.asks))*gapPerPartition
}

// plan is told whether the last poll brought records, and given its memory.
func (f *Fetcher) plan(broker int32, busy bool, asks []ask) poll {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := poll{request: kmsg.NewPtrFetchRequest(), asks: asks, wait: f.Wait, sent: time.Now()}
	r, budget := p.request, f.queueBudget()
	r.MinBytes, r.IsolationLevel, r.Rack = 1, readCommitted, f.Rack
	r.MaxBytes = int32(min(max(budget/4/int64(len(f.brokers)), minPartitionBytes), 32<<20))
	fullShare := max(budget/int64(2*max(len(f.streams), 1)), minPartitionBytes)
	share := min(fullShare, maxPartitionBytes)
	overBudget := f.held.Load() > budget
	var patience time.Duration
	// The broker exceeds the limits only for the first partition with data, and may leave
	// the last with none, so the order must vary. In a session it sees to that itself.
	first := rand.IntN(len(f.streams) + 1)
	for i := range f.streams {
		s := f.streams[(first+i)%len(f.streams)]
		if s.broker != broker || s.err != nil {
			continue
		}
		if s.queuedBytes >= fullShare || s.queuedBytes >= share && !s.previewed || overBudget && len(s.queue) > 0 {
			p.wait = min(p.wait, shortPoll)
			continue
		}
		a := ask{place{s.topic.ID, s.partition}, s, s.round, s.wanted, int32(share), s.leaderEpoch, s.news.Load().stable == record.UnknownEnd}
		p.asks, p.wait, patience = append(p.asks, a), min(p.wait, s.longestWait(p.sent, busy)), max(patience, s.patience)
		if s.shunsFollowers() {
			r.Rack = ""
		}
	}
	p.wait = max(p.wait, patience)
	r.MaxWaitMillis = int32(p.wait.Milliseconds())
	return p
}

// longestWait is short if the stream's reader may be waiting to hear that there is nothing.
func (s *Stream) longestWait(now time.Time, busy bool) time.Duration {
	switch {
	case s.news.Load().stable == record.UnknownEnd:
		return 0
	case s.refreshedAt.IsZero(), s.onFollower():
		return host.Forever
	case s.refreshing, busy:
		return 0
	case now.Sub(s.refreshedAt) < hurryFor:
		return shortPoll
	}
	return host.Forever
}

func (f *Fetcher) failed(p poll, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range p.asks {
		if a.round == a.stream.round {
			a.stream.stumble(err, p.sent)
		}
	}
}

// deliver hands out a response, and reports whether it had records.
func (f *Fetcher) deliver(p poll, response *kmsg.FetchResponse) (busy bool) {
	answers, arrived := f.unpack(p, response), time.Now()
	// Within a session, a partition that is left out is as it was. Over a quota, all are.
	unchanged := p.request.SessionEpoch > 0 && response.ThrottleMillis == 0
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range p.asks {
		switch s, got := a.stream, answers[a.place]; {
		case a.round != s.round:
			f.drop(got.batches)
		case got.flaw != nil:
			s.fail(s.corrupt(a.offset, got.flaw))
		case got.err != nil:
			s.stumble(got.err, p.sent)
		case got.FetchResponseTopicPartition != nil && got.PreferredReadReplica >= 0 && got.PreferredReadReplica != s.broker:
			f.drop(got.batches)
			s.follow(got.PreferredReadReplica)
		case got.FetchResponseTopicPartition != nil || unchanged && !a.unheard:
			s.receive(got, p.sent, arrived)
			s.pace(len(got.batches) > 0, arrived.Sub(p.sent) >= p.wait && response.ThrottleMillis == 0, p.sent)
			busy = busy || len(got.batches) > 0
		}
	}
	return busy
}

// unpack takes no lock, as it may write to the disk.
func (f *Fetcher) unpack(p poll, response *kmsg.FetchResponse) map[place]answer {
	answers := map[place]answer{}
	for _, topic := range response.Topics {
		id := topic.TopicID
		if i := slices.IndexFunc(p.asks, func(a ask) bool { return a.stream.topic.Kafka == topic.Topic }); topic.Topic != "" && i >= 0 {
			id = p.asks[i].topic // older responses have names
		}
		for i := range topic.Partitions {
			answers[place{id, topic.Partitions[i].Partition}] = answer{FetchResponseTopicPartition: &topic.Partitions[i]}
		}
	}
	for _, a := range p.asks {
		got, answered := answers[a.place]
		if !answered {
			continue
		}
		if got.err = kerr.ErrorForCode(got.ErrorCode); got.err == nil {
			got.batches, got.flaw = split(got.FetchResponseTopicPartition)
		}
		if n := len(got.batches); n > 0 && got.batches[n-1].next <= a.offset {
			got.batches, got.err = nil, errStarved
		}
		if got.flaw == nil {
			got.flaw = f.keep(got.batches)
		}
		answers[a.place] = got
	}
	return answers
}

// pace sets how long the broker is given for the stream's next records.
func (s *Stream) pace(fed, timedOut bool, sent time.Time) {
	switch owed := s.wanted < s.news.Load().stable; {
	case !owed:
		s.patience = 0
	case fed, !timedOut:
	case s.patience == maxPatience:
		s.failures++
		s.fetcher.host.Troubles().Note(s.attempt(), errStarved, sent)
	default:
		s.patience = min(max(2*s.patience, minPatience), maxPatience)
	}
	if fed || s.patience < maxPatience {
		s.recover()
	}
}
