// Package fetch reads partitions for tasks, restores and global stores.
//
// It sends Fetch requests through franz-go, but does not use its consumer, which
// decodes a whole response at once and can pause a partition only by dropping
// what it has fetched. Here batches wait compressed, each partition is fetched
// only while it has room, and the task that reads a batch decodes it into reused
// memory. That is what bounds memory under any backlog. It also tells a reader
// exactly where the log ends, which restores and watermarks need.
package fetch

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// A Fetcher keeps its streams filled. No two of them may be of one partition.
type Fetcher struct {
	ctx    context.Context
	client *kgo.Client
	log    *slog.Logger
	budget int64
	held   atomic.Int64 // bytes in all the streams
	lost   host.Signal  // a stream has no leader

	// mu guards the fields below, and the shared part of every stream.
	mu      sync.Mutex
	streams []*Stream
	brokers map[int32]host.Signal
}

const noLeader = -1

// New returns a fetcher that holds about budget bytes, and works until the
// context ends.
func New(ctx context.Context, client *kgo.Client, log *slog.Logger, budget int64) *Fetcher {
	f := &Fetcher{ctx: ctx, client: client, log: log, budget: budget, lost: host.NewSignal(), brokers: map[int32]host.Signal{}}
	go f.findLeaders()
	return f
}

// Open starts reading a partition. Notify is called, and must not block, whenever
// the stream has something new to say.
func (f *Fetcher) Open(topic *plan.Topic, partition int32, offset int64, notify func()) kafka.Stream {
	s := &Stream{fetcher: f, topic: topic, partition: partition, notify: notify, position: offset, wanted: offset, leader: noLeader}
	s.end.Store(unknownEnd)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams = append(f.streams, s)
	f.lost.Send()
	return s
}

// A topic may be unknown to a broker for this long, as a new one is at first.
const unknownTopicPatience = 15 * time.Second

func (f *Fetcher) findLeaders() {
	for failures := 0; ; {
		select {
		case <-f.ctx.Done():
			return
		case <-f.lost:
		}
		names := f.leaderlessTopics()
		if len(names) == 0 {
			continue
		}
		topics, err := kafka.Metadata(f.ctx, f.client, names...)
		if err == nil && f.setLeaders(topics) {
			failures = 0
			continue
		}
		failures++
		if failures%10 == 0 && f.ctx.Err() == nil {
			f.log.Warn("waiting for partition leaders", "topics", names, "error", err)
		}
		_ = host.Real.Sleep(f.ctx, kafka.Backoff(failures))
		f.lost.Send()
	}
}

func (f *Fetcher) leaderlessTopics() (names []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.streams {
		if s.leader == noLeader && s.err == nil && !slices.Contains(names, s.topic.Kafka) {
			names = append(names, s.topic.Kafka)
		}
	}
	return names
}

// setLeaders reports whether every stream of those topics has found its leader.
func (f *Fetcher) setLeaders(topics []kmsg.MetadataResponseTopic) (all bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all = true
	for _, topic := range topics {
		for _, s := range f.streams {
			if s.leader != noLeader || topic.Topic == nil || *topic.Topic != s.topic.Kafka {
				continue
			}
			s.locate(&topic)
			if s.leader == noLeader {
				all = all && s.err != nil
				continue
			}
			if f.brokers[s.leader] == nil {
				f.brokers[s.leader] = host.NewSignal()
				go f.serve(s.leader, f.brokers[s.leader])
			}
			f.brokers[s.leader].Send()
		}
	}
	return all
}

func (s *Stream) locate(topic *kmsg.MetadataResponseTopic) {
	err := kerr.ErrorForCode(topic.ErrorCode)
	if topic.ErrorCode != kerr.UnknownTopicOrPartition.Code {
		s.missingSince = time.Time{}
	} else if s.missingSince.IsZero() {
		s.missingSince = time.Now()
	}
	switch {
	case kafka.Refused(err):
		s.fail(fmt.Errorf("reading %s: %w", s.topic.Kafka, err))
	case err == nil && topic.TopicID != s.topic.ID,
		!s.missingSince.IsZero() && time.Since(s.missingSince) > unknownTopicPatience:
		s.fail(fmt.Errorf("the topic %s was deleted while the app was running", s.topic.Kafka))
	}
	for _, p := range topic.Partitions {
		if p.Partition == s.partition && s.err == nil {
			s.leader = max(p.Leader, noLeader)
		}
	}
}
