package simkafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

type fetcher struct{ client *Client }

// Fetcher returns a fetcher, whose streams must be closed.
func (c *Client) Fetcher(context.Context, int64) kafka.Fetcher { return fetcher{c} }

func (f fetcher) Open(topic *plan.Topic, partition int32, offset int64, notify func()) kafka.Stream {
	s := &stream{client: f.client, log: f.client.cluster.log(place{topic.Kafka, partition}), notify: notify, position: offset, fetched: offset}
	s.log.streams = append(s.log.streams, s)
	f.client.cluster.world.Note(f.client.Name, "reads %s from %d; it ends at %d", s.log.place, offset, s.log.end)
	s.poll()
	return s
}

// A stream gets its log's records a few at a time, and a little late.
type stream struct {
	client *Client
	log    *log
	notify func()

	position, fetched  int64
	queue              []entry // between those
	end, high          int64
	arrived, fetchedAt time.Time
	heardAt            time.Time // zero until the end is known
	err                error
	gaps               int
	polling, closed    bool

	// lent is reused, as the real stream's memory is, to catch a reader that keeps it.
	lent    record.Raw
	scratch []byte
}

func (s *stream) poll() {
	known := !s.heardAt.IsZero()
	if s.polling || s.closed || s.err != nil || known && s.fetched >= s.log.stable() && s.high == s.log.end {
		return
	}
	if known {
		s.heardAt = s.client.Now() // until now it had all that there was
	}
	s.polling = true
	s.client.AfterFunc(s.client.latency()+s.client.cutOffFor()+s.client.stalledFor(s.log.place.partition), s.receive)
}

func (s *stream) receive() {
	s.polling = false
	if s.closed {
		return
	}
	defer s.notify()
	if s.fetched < s.log.start || s.fetched > s.log.end {
		s.err = fmt.Errorf("reading %s at %d: %w", s.log.place, s.fetched, kerr.OffsetOutOfRange)
		return
	}
	s.end, s.high, s.heardAt = s.log.stable(), s.log.end, s.client.Now()
	upTo := min(s.end, s.fetched+2<<s.client.cluster.world.Random.IntN(7))
	for _, e := range s.log.from(s.fetched) {
		if e.Offset >= upTo {
			break
		}
		if e.visible() {
			s.queue, s.fetchedAt = append(s.queue, e), s.heardAt
		}
	}
	s.fetched = max(s.fetched, upTo)
	s.poll()
}

func (s *stream) Next() (*record.Raw, error) {
	clear(s.scratch)
	if len(s.queue) == 0 {
		s.reach(s.fetched)
		return nil, s.err
	}
	s.lent, s.queue = s.queue[0].Raw, s.queue[1:]
	s.reach(s.lent.Offset)
	s.position, s.arrived = s.lent.Offset+1, s.fetchedAt
	key, value := s.lent.Key, s.lent.Value
	s.scratch = append(append(append(s.scratch[:0], 0), key...), value...)
	if key != nil {
		s.lent.Key = slices.Clip(s.scratch[1 : 1+len(key)])
	}
	if value != nil {
		s.lent.Value = slices.Clip(s.scratch[1+len(key):])
	}
	return &s.lent, nil
}

func (s *stream) Preview(visit func(*record.Raw) bool) {
	for _, e := range s.queue {
		if !visit(&e.Raw) {
			return
		}
	}
}

// reach may count a gap that was made after the fetch.
func (s *stream) reach(offset int64) {
	if int64(len(s.log.from(s.position))-len(s.log.from(offset))) < offset-s.position {
		s.gaps++
	}
	s.position = offset
}

func (s *stream) Gaps() int       { return s.gaps }
func (s *stream) Position() int64 { return s.position }
func (s *stream) AtEnd() bool     { return !s.heardAt.IsZero() && s.position >= s.end }
func (s *stream) Ready() bool     { return s.position < s.fetched || s.err != nil }

func (s *stream) End() (offset int64, at time.Time, known bool) {
	if !s.polling && s.err == nil {
		return s.end, s.client.Now(), true
	}
	return s.end, s.heardAt, !s.heardAt.IsZero()
}

func (s *stream) News() record.News {
	if _, at, known := s.End(); known {
		return record.News{At: at, End: s.high}
	}
	return record.News{End: record.UnknownEnd}
}

// Refresh has nothing to do: the news is of this moment unless a poll is on its way.
func (s *stream) Refresh() {}

func (s *stream) Arrived() time.Time { return s.arrived }

func (s *stream) Rewind(offset int64) {
	s.position, s.fetched, s.queue = offset, offset, nil
	s.poll()
}

func (s *stream) Close() {
	s.client.cluster.world.Note(s.client.Name, "stops reading %s at %d", s.log.place, s.position)
	s.closed = true
	s.log.streams = slices.DeleteFunc(s.log.streams, func(other *stream) bool { return other == s })
}
