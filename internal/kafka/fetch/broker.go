package fetch

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
)

const (
	// A stream that is opened or rewound waits for the poll in flight, so polls
	// are short, and shorter while a full stream may want its turn.
	longPoll  = 100 * time.Millisecond
	shortPoll = 5 * time.Millisecond

	minPartitionBytes = 32 << 10
	maxPartitionBytes = 1 << 20
	readCommitted     = 1
)

// A poll is one request, and whom each part of it is for.
type poll struct {
	request *kmsg.FetchRequest
	asked   map[place]asked
}

type place struct {
	topic     string
	partition int32
}

type asked struct {
	stream *Stream
	round  int
}

// serve fetches from one broker for as long as the fetcher lives.
func (f *Fetcher) serve(broker int32, wake host.Signal) {
	for failures := 0; f.ctx.Err() == nil; {
		f.awaitRoom(wake)
		p := f.plan(broker)
		if len(p.asked) == 0 {
			select {
			case <-f.ctx.Done():
			case <-wake:
			}
			continue
		}
		response, err := p.request.RequestWith(f.ctx, f.client.Broker(int(broker)))
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if f.deliver(p, response, err) {
			failures = 0
		} else {
			failures++
			_ = host.Real.Sleep(f.ctx, kafka.Backoff(failures)/4)
		}
	}
}

// awaitRoom slows fetching while the streams hold more than the budget, which
// batches larger than their shares can cause. It must not stop it: what is held
// may be waiting for an input that has nothing.
func (f *Fetcher) awaitRoom(wake host.Signal) {
	if f.held.Load() <= f.budget {
		return
	}
	for patience := time.After(longPoll); f.held.Load() > f.budget; {
		select {
		case <-wake:
		case <-patience:
			return
		}
	}
}

func (f *Fetcher) plan(broker int32) poll {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := poll{request: kmsg.NewPtrFetchRequest(), asked: map[place]asked{}}
	r := p.request
	r.MaxWaitMillis, r.MinBytes, r.IsolationLevel, r.SessionEpoch = int32(longPoll.Milliseconds()), 1, readCommitted, -1
	r.MaxBytes = int32(min(f.budget/4, 32<<20))
	share := min(max(f.budget/int64(2*max(len(f.streams), 1)), minPartitionBytes), maxPartitionBytes)
	overBudget := f.held.Load() > f.budget
	// The broker exceeds the limits only for the first partition with data, and
	// may leave the last with none, so the order must vary.
	for _, i := range rand.Perm(len(f.streams)) {
		s := f.streams[i]
		switch {
		case s.leader != broker || s.err != nil:
		case s.queuedBytes >= share || overBudget && len(s.queue) > 0:
			r.MaxWaitMillis = int32(shortPoll.Milliseconds())
		default:
			p.add(s, int32(share))
		}
	}
	return p
}

func (p *poll) add(s *Stream, maxBytes int32) {
	p.asked[place{s.topic.Kafka, s.partition}] = asked{s, s.round}
	if s.end.Load() == unknownEnd {
		p.request.MaxWaitMillis = 0 // a task may be waiting to hear that there is nothing
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = s.partition, s.wanted, maxBytes
	for i := range p.request.Topics {
		if topic := &p.request.Topics[i]; topic.Topic == s.topic.Kafka {
			topic.Partitions = append(topic.Partitions, partition)
			return
		}
	}
	p.request.Topics = append(p.request.Topics, kmsg.FetchRequestTopic{
		Topic: s.topic.Kafka, TopicID: s.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition},
	})
}

// name returns a topic's name, which newer responses leave out.
func (p *poll) name(topic *kmsg.FetchResponseTopic) string {
	for _, requested := range p.request.Topics {
		if topic.Topic == "" && requested.TopicID == topic.TopicID {
			return requested.Topic
		}
	}
	return topic.Topic
}

// deliver hands out a response, and reports whether all of it was good.
func (f *Fetcher) deliver(p poll, response *kmsg.FetchResponse, err error) (good bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		for _, a := range p.asked {
			a.stream.stumble(err)
		}
		return false
	}
	good = true
	for _, topic := range response.Topics {
		name := p.name(&topic)
		for _, partition := range topic.Partitions {
			a, ok := p.asked[place{name, partition.Partition}]
			if !ok || a.round != a.stream.round {
				continue
			}
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				a.stream.stumble(err)
				good = false
			} else {
				a.stream.receive(&partition)
			}
		}
	}
	return good
}

// stumble ends the stream if the error is final, and else looks for its leader.
func (s *Stream) stumble(err error) {
	if kafka.Refused(err) || kafka.IsOutOfRange(err) {
		s.fail(fmt.Errorf("reading %s, partition %d, at offset %d: %w", s.topic.Kafka, s.partition, s.wanted, err))
		return
	}
	s.leader = noLeader
	s.end.Store(unknownEnd) // a partition that cannot be heard is not idle
	s.fetcher.lost.Send()
}
