package fetch

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Stream is the committed records of one partition. It is a kafka.Stream.
type Stream struct {
	fetcher   *Fetcher
	topic     *plan.Topic
	partition int32
	notify    func()
	news      atomic.Pointer[news]
	ready     atomic.Bool // the queue has a batch, or err is set

	// The reader's own.
	position int64
	arrived  time.Time
	gaps     int
	decoder  decoder

	// Shared, under the fetcher's lock.
	route
	holdup      holdup
	queue       []batch
	queuedBytes int64
	wanted      int64 // the offset to fetch next
	round       int   // rises to disown the poll in flight
	patience    time.Duration
	previewed   bool
	refreshing  bool
	refreshedAt time.Time
	closed      bool
	err         error // given once the queue is empty
}

type news struct {
	record.News
	stable int64 // the last stable offset
}

func unheard(leaders int32) *news {
	return &news{record.News{End: record.UnknownEnd, Leaders: leaders}, record.UnknownEnd}
}

func (s *Stream) fail(err error) {
	s.err = err
	s.recover()
	s.ready.Store(true)
	s.notify()
}

func (s *Stream) receive(got answer, sent, arrived time.Time) {
	n := *s.news.Load()
	for _, b := range got.batches {
		b.arrived = arrived
		s.queue, s.queuedBytes, s.wanted = append(s.queue, b), s.queuedBytes+b.size, max(s.wanted, b.next)
		n.Leaders = max(b.leaderEpoch+1, 0)
		s.ready.Store(true)
	}
	if got.FetchResponseTopicPartition != nil {
		n.stable = got.LastStableOffset
	}
	if !s.onFollower() {
		if n.At = sent; got.FetchResponseTopicPartition != nil {
			n.End = got.HighWatermark
		}
	}
	if s.tell(&n); len(got.batches) > 0 {
		s.notify()
	}
}

// tell wakes the reader if there is anything in the news for it.
func (s *Stream) tell(n *news) {
	was := s.news.Swap(n)
	answered := s.refreshing && n.At.After(was.At)
	s.refreshing = s.refreshing && n.At.Before(s.refreshedAt)
	if answered || n.End != was.End || n.stable != was.stable {
		s.notify()
	}
}

// Next returns the next record, or nil if none has arrived.
func (s *Stream) Next() (*record.Raw, error) {
	for {
		for s.decoder.left > 0 {
			raw, err := s.decoder.next()
			if err != nil {
				return nil, s.corrupt(s.position, err)
			}
			if raw.Offset >= s.position { // a fetch begins with a whole batch
				s.reach(raw.Offset)
				s.position++
				return raw, nil
			}
		}
		s.reach(s.decoder.end)
		s.decoder.release()
		b, ok, err := s.take()
		if !ok {
			return nil, err
		}
		s.arrived = b.arrived
		if s.reach(b.first); b.size == 0 {
			s.position = max(s.position, b.next)
		}
		if err := s.decoder.start(b, s.recordLimit()); err != nil {
			return nil, s.corrupt(s.position, err)
		}
	}
}

// reach moves on to an offset with no record between.
func (s *Stream) reach(offset int64) {
	if offset > s.position {
		s.position, s.gaps = offset, s.gaps+1
	}
}

// Gaps counts the times that Next has passed over offsets which compaction has removed.
func (s *Stream) Gaps() int { return s.gaps }

func (s *Stream) recordLimit() int64 {
	if limit := s.fetcher.MaxRecordBytes; limit > 0 && s.topic.IsInput() {
		return max(limit, int64(s.topic.MaxRecordBytes))
	}
	return 0
}

func (s *Stream) corrupt(offset int64, err error) error {
	if errors.As(err, new(state.DiskError)) {
		return err
	}
	return fmt.Errorf("%s, partition %d, is unreadable at offset %d: %w", s.topic.Kafka, s.partition, offset, err)
}

func (s *Stream) take() (b batch, ok bool, err error) {
	if !s.ready.Load() {
		return b, false, nil
	}
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	if len(s.queue) == 0 {
		return b, false, s.err
	}
	b, s.queue[0], s.queue = s.queue[0], batch{}, s.queue[1:]
	s.queuedBytes -= b.size
	s.ready.Store(len(s.queue) > 0 || s.err != nil)
	s.fetcher.brokers[s.broker].Send()
	return b, true, nil
}

// Position returns the offset from which Next goes on.
func (s *Stream) Position() int64 { return s.position }

// AtEnd reports whether all that is known to be committed has been read.
func (s *Stream) AtEnd() bool { return s.position >= s.news.Load().stable }

// Ready reports whether Next has anything to go on with.
func (s *Stream) Ready() bool { return s.ready.Load() || s.decoder.end != 0 }

// News returns the last that the leader has said. Any goroutine may call it.
func (s *Stream) News() record.News { return s.news.Load().News }

// Arrived returns when the last record that Next gave had been fetched.
func (s *Stream) Arrived() time.Time { return s.arrived }

// Refresh asks for news soon, and has the reader notified of it.
func (s *Stream) Refresh() {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	s.refreshing, s.refreshedAt = true, time.Now()
}

// End returns the last stable offset and when the broker gave it, if it is known.
// Any goroutine may call it.
func (s *Stream) End() (offset int64, at time.Time, known bool) {
	n := s.news.Load()
	return n.stable, n.At, n.stable != record.UnknownEnd && !n.At.IsZero()
}

// Rewind drops what has arrived, and fetches from an offset.
func (s *Stream) Rewind(offset int64) {
	s.decoder.release()
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	s.empty()
	s.position, s.wanted = offset, offset
	s.fetcher.brokers[s.broker].Send()
}

// Close stops the fetching.
func (s *Stream) Close() {
	s.decoder.release()
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	s.empty()
	s.recover()
	s.endHoldup()
	s.closed = true
	s.fetcher.streams = slices.DeleteFunc(s.fetcher.streams, func(other *Stream) bool { return other == s })
}

func (s *Stream) empty() {
	s.fetcher.drop(s.queue)
	s.queue, s.queuedBytes = nil, 0
	s.round++
	s.ready.Store(s.err != nil)
}
