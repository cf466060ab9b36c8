package fetch

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

const unknownEnd = math.MaxInt64

// A Stream is the committed records of one partition. It is a kafka.Stream.
type Stream struct {
	fetcher   *Fetcher
	topic     *plan.Topic
	partition int32
	notify    func()
	end       atomic.Int64 // the last stable offset
	ready     atomic.Bool  // the queue has a batch, or err is set

	// The reader's own.
	position int64
	decoder  decoder

	// Shared, under the fetcher's lock.
	queue        []batch
	queuedBytes  int64
	wanted       int64 // the offset to fetch next
	round        int   // rises to disown the poll in flight
	leader       int32
	missingSince time.Time
	heardAt      time.Time
	err          error // given once the queue is empty
}

func (s *Stream) fail(err error) {
	s.err = err
	s.ready.Store(true)
	s.notify()
}

func (s *Stream) receive(p *kmsg.FetchResponseTopicPartition) {
	batches, err := split(p)
	if err != nil {
		s.fail(fmt.Errorf("%s, partition %d, at offset %d: %w", s.topic.Kafka, s.partition, s.wanted, err))
		return
	}
	s.heardAt = time.Now()
	for _, b := range batches {
		s.queue, s.wanted = append(s.queue, b), max(s.wanted, b.next)
		s.hold(int64(len(b.bytes)))
		s.ready.Store(true)
	}
	if s.end.Swap(p.LastStableOffset) != p.LastStableOffset || len(batches) > 0 {
		s.notify()
	}
}

func (s *Stream) hold(bytes int64) {
	s.queuedBytes += bytes
	s.fetcher.held.Add(bytes)
}

// Next returns the next record, or nil if none has arrived.
func (s *Stream) Next() (*record.Raw, error) {
	for {
		for s.decoder.left > 0 {
			raw, err := s.decoder.next()
			if err != nil {
				return nil, s.corrupt(err)
			}
			if raw.Offset >= s.position { // a fetch begins with a whole batch
				s.position = raw.Offset + 1
				return raw, nil
			}
		}
		s.position = max(s.position, s.decoder.end)
		s.fetcher.held.Add(-s.decoder.release())
		b, ok, err := s.take()
		if !ok {
			return nil, err
		}
		err = s.decoder.start(b)
		s.fetcher.held.Add(s.decoder.size)
		if err != nil {
			return nil, s.corrupt(err)
		}
	}
}

func (s *Stream) corrupt(err error) error {
	return fmt.Errorf("%s, partition %d, is unreadable at offset %d: %w", s.topic.Kafka, s.partition, s.position, err)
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
	s.hold(-int64(len(b.bytes)))
	s.ready.Store(len(s.queue) > 0 || s.err != nil)
	s.fetcher.brokers[s.leader].Send()
	return b, true, nil
}

// Position returns the offset from which Next goes on.
func (s *Stream) Position() int64 { return s.position }

// AtEnd reports whether all that is known to be committed has been read.
func (s *Stream) AtEnd() bool { return s.position >= s.end.Load() }

// Ready reports whether Next has anything to go on with.
func (s *Stream) Ready() bool { return s.ready.Load() || s.decoder.end != 0 }

// End returns the last stable offset and when the broker gave it, if it is known.
// Any goroutine may call it.
func (s *Stream) End() (offset int64, at time.Time, known bool) {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	offset = s.end.Load()
	return offset, s.heardAt, offset != unknownEnd
}

// Rewind drops what has arrived, and fetches from an offset.
func (s *Stream) Rewind(offset int64) {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	s.empty()
	s.position, s.wanted = offset, offset
	s.fetcher.brokers[s.leader].Send()
}

// Close stops the fetching.
func (s *Stream) Close() {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	s.empty()
	s.fetcher.streams = slices.DeleteFunc(s.fetcher.streams, func(other *Stream) bool { return other == s })
}

func (s *Stream) empty() {
	s.fetcher.held.Add(-s.decoder.release())
	s.hold(-s.queuedBytes)
	s.queue = nil
	s.round++
	s.ready.Store(s.err != nil)
}
