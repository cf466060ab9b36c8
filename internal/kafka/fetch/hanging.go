package fetch

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/host"
)

const (
	// A transaction that a stream has waited for is logged this often.
	longTransaction = time.Minute
	// Brokers allow none to be longer than this, by default.
	hangingTransaction = 15 * time.Minute
)

// A holdup is an open transaction that a stream has read up to.
type holdup struct {
	offset          int64
	since, warnedAt time.Time
}

// watchTransactions tells of those that last.
func (f *Fetcher) watchTransactions(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.streams {
		n := s.news.Load()
		open := s.wanted >= n.stable && n.stable < n.End && !n.At.IsZero()
		if !open || s.holdup.offset != n.stable {
			s.endHoldup()
		}
		switch h := &s.holdup; {
		case !open:
		case h.since.IsZero():
			*h = holdup{n.stable, now, now}
		case now.Sub(h.since) > hangingTransaction:
			cause := fmt.Errorf("it has been open at offset %d for longer than any should: abort it with kafka-transactions.sh", h.offset)
			f.host.Troubles().Note(s.passing(), cause, h.since)
		case now.Sub(h.warnedAt) >= longTransaction:
			h.warnedAt = now
			f.host.Log().Warn("waiting for a producer's open transaction",
				"topic", s.topic.Kafka, "partition", s.partition, "offset", h.offset, "for", now.Sub(h.since).Round(time.Second))
		}
	}
}

func (s *Stream) endHoldup() {
	if !s.holdup.since.IsZero() {
		s.holdup = holdup{}
		s.fetcher.host.Troubles().Note(s.passing(), nil, time.Time{})
	}
}

func (s *Stream) passing() host.Attempt {
	return host.Attempt{Action: "get past a transaction in", Topic: s.topic.Kafka, Partition: s.partition}
}
