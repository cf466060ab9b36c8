package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
)

const (
	nowhere = -1
	// A leader that has been replaced, and cut off, goes on saying that it has nothing new.
	// So the leaders are looked up this often though nothing has failed.
	lookupInterval = 2 * time.Second
	lookupTimeout  = 5 * time.Second
	// A topic may be unknown to a broker for this long, as a new one is at first.
	unknownTopicPatience = 15 * time.Second
	// An older leader epoch is taken for one broker's stale word, until this many tries have failed.
	staleTries = 5
)

// A route is where a stream is fetched from.
type route struct {
	broker, leader, leaderEpoch int32
	// unchecked is set from a change of leader until the new one is known to have all
	// that has been fetched.
	unchecked bool
	// A follower is used until leaseEnd, and the leader is then asked again.
	leaseEnd time.Time

	failures     int
	retryAt      time.Time
	missingSince time.Time
}

var noRoute = route{broker: nowhere, leader: nowhere, leaderEpoch: -1}

// followLeaders gives each stream a broker, for as long as the fetcher lives.
func (f *Fetcher) followLeaders() {
	for last := time.Now(); f.ctx.Err() == nil; {
		names, due := f.nextLookup(last)
		if wait := time.Until(due); wait > 0 {
			_ = host.Real.Wait(f.ctx, f.lost, wait)
			continue
		}
		if last = time.Now(); len(names) == 0 {
			continue
		}
		ctx, cancel := context.WithTimeout(f.ctx, lookupTimeout)
		topics, err := kafka.Metadata(ctx, f.client, names...)
		f.setLeaders(topics, err)
		f.checkLogs(ctx)
		cancel()
		f.watchTransactions(time.Now())
		f.host.Troubles().Lasting(time.Now()) // for its warnings, as no engine may be running
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.streams {
		s.recover()
		s.endHoldup()
	}
}

func (f *Fetcher) nextLookup(last time.Time) (topics []string, due time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	due = last.Add(max(lookupInterval, time.Duration(len(f.streams))*10*time.Millisecond))
	for _, s := range f.where(func(*Stream) bool { return true }) {
		topics = append(topics, s.topic.Kafka)
		if s.broker == nowhere && s.retryAt.Before(due) {
			due = s.retryAt
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), due
}

func (s *Stream) awaitsBroker() bool { return s.broker == nowhere && !time.Now().Before(s.retryAt) }

func (f *Fetcher) setLeaders(topics []kmsg.MetadataResponseTopic, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.where(func(s *Stream) bool { return s.broker != nowhere || s.awaitsBroker() }) {
		cause := err
		if i := slices.IndexFunc(topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic != nil && *t.Topic == s.topic.Kafka }); i >= 0 {
			cause = s.locate(&topics[i])
		}
		if cause != nil && s.broker == nowhere {
			s.stumble(cause, time.Now())
		}
	}
}

// locate returns why the topic's metadata gives the stream no leader.
func (s *Stream) locate(topic *kmsg.MetadataResponseTopic) error {
	err := kerr.ErrorForCode(topic.ErrorCode)
	if topic.ErrorCode != kerr.UnknownTopicOrPartition.Code {
		s.missingSince = time.Time{}
	} else if s.missingSince.IsZero() {
		s.missingSince = time.Now()
	}
	i := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == s.partition })
	switch {
	case err == nil && topic.TopicID != s.topic.ID, !s.missingSince.IsZero() && time.Since(s.missingSince) > unknownTopicPatience:
		return kafka.Permanent{Err: fmt.Errorf("the topic %s was deleted while the app was running", s.topic.Kafka)}
	case err != nil:
		return err
	case i < 0:
		return kerr.UnknownTopicOrPartition
	}
	p := &topic.Partitions[i]
	switch moved := p.Leader != s.leader || p.LeaderEpoch != s.leaderEpoch; {
	case p.LeaderEpoch < s.leaderEpoch && s.failures < staleTries:
		return kerr.FencedLeaderEpoch
	case moved:
		s.leave()
		s.leader, s.leaderEpoch, s.unchecked = p.Leader, p.LeaderEpoch, s.news.Load().Leaders > 0
	}
	if s.leader < 0 {
		return kerr.LeaderNotAvailable
	}
	if s.broker == nowhere && !s.unchecked {
		s.sendTo(s.leader)
	}
	return nil
}

// checkLogs asks each new leader whether it has what was fetched from the last. One that was
// elected out of sync has other records at those offsets, or will have.
func (f *Fetcher) checkLogs(ctx context.Context) {
	f.mu.Lock()
	streams := f.where(func(s *Stream) bool { return s.unchecked && s.awaitsBroker() })
	readings := make([]kafka.Reading, len(streams))
	for i, s := range streams {
		readings[i] = kafka.Reading{Topic: s.topic, Partition: s.partition, Offset: s.wanted, Leaders: s.news.Load().Leaders, Current: s.leaderEpoch + 1}
	}
	f.mu.Unlock()
	kept := kafka.Kept(ctx, f.client, readings)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range streams {
		switch k := kept[i]; {
		case k.Err != nil:
			s.stumble(k.Err, time.Now())
		case k.Offset < readings[i].Offset:
			s.stumble(fmt.Errorf("its new leader has lost the records from offset %d on: %w", k.Offset, kerr.OffsetOutOfRange), time.Now())
		default:
			s.unchecked = false
			s.sendTo(s.leader)
		}
	}
}

func (s *Stream) sendTo(broker int32) {
	f := s.fetcher
	if f.brokers[broker] == nil {
		f.brokers[broker] = host.NewSignal()
		go f.serve(broker, f.brokers[broker])
	}
	s.broker = broker
	s.round++
	f.brokers[broker].Send()
}

// leave takes the stream from its broker. What that has said is no longer news.
func (s *Stream) leave() {
	s.broker = nowhere
	s.round++
	s.news.Store(unheard(s.news.Load().Leaders))
}

// stumble ends the stream if the error is final, and else has it look for its leader.
func (s *Stream) stumble(err error, since time.Time) {
	switch onFollower := s.onFollower(); {
	case s.closed, s.fetcher.ctx.Err() != nil:
	case kafka.Refused(err), errors.Is(err, kerr.OffsetOutOfRange) && !onFollower: // a follower's log may only be behind
		s.fail(fmt.Errorf("reading %s, partition %d, at offset %d: %w", s.topic.Kafka, s.partition, s.wanted, err))
	default:
		s.leave()
		s.failures++
		s.retryAt = time.Now().Add(kafka.Backoff(s.failures))
		if onFollower {
			s.leaseEnd = time.Now().Add(followerLease)
		}
		s.fetcher.host.Troubles().Note(s.attempt(), err, since)
		s.fetcher.lost.Send()
	}
}

func (s *Stream) recover() {
	if s.failures > 0 {
		s.failures = 0
		s.fetcher.host.Troubles().Note(s.attempt(), nil, time.Time{})
	}
}

func (s *Stream) attempt() host.Attempt {
	return host.Attempt{Action: "read", Topic: s.topic.Kafka, Partition: s.partition}
}
