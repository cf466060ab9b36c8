package fetch

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
)

// A leader may send a client to a follower in its rack. A follower that has fallen behind
// says that it has nothing new, so only its records are taken from it: where the log ends
// is still asked of the leader.

// followerLease is how long a stream stays with a follower, or away from one that has failed.
const followerLease = 30 * time.Second

const minAskInterval = 50 * time.Millisecond

func (s *Stream) onFollower() bool { return s.broker != nowhere && s.broker != s.leader }

// shunsFollowers reports whether the stream must be fetched with no rack, as its follower has failed.
func (s *Stream) shunsFollowers() bool { return !s.onFollower() && time.Now().Before(s.leaseEnd) }

func (s *Stream) follow(replica int32) {
	s.sendTo(replica)
	s.leaseEnd = time.Now().Add(followerLease)
	s.fetcher.followed.Send()
}

// askLeaders keeps the news of the streams that are on followers, for as long as the fetcher lives.
func (f *Fetcher) askLeaders() {
	for host.Real.Wait(f.ctx, f.followed, host.Forever) == nil {
		for f.askOnce() && host.Real.Sleep(f.ctx, max(f.Wait, minAskInterval)) == nil {
		}
	}
}

func (f *Fetcher) askOnce() (asked bool) {
	f.mu.Lock()
	streams := f.where((*Stream).onFollower)
	readings := make([]kafka.Reading, len(streams))
	for i, s := range streams {
		readings[i] = kafka.Reading{Topic: s.topic, Partition: s.partition, Current: s.leaderEpoch + 1}
	}
	f.mu.Unlock()
	sent := time.Now()
	ctx, cancel := context.WithTimeout(f.ctx, lookupTimeout)
	defer cancel()
	ends := kafka.EndsOf(ctx, f.client, readings)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range streams {
		switch n := *s.news.Load(); {
		case !s.onFollower():
		case ends[i].Err != nil:
			s.stumble(ends[i].Err, sent)
		case time.Now().After(s.leaseEnd):
			s.sendTo(s.leader)
		default:
			n.At, n.End = sent, ends[i].Offset
			s.tell(&n)
		}
	}
	return len(streams) > 0
}
