// Package fetch reads partitions for tasks, restores and global stores.
//
// It sends Fetch requests through franz-go, but does not use its consumer, which
// decodes a whole response at once and can pause a partition only by dropping
// what it has fetched. Here batches wait compressed, each partition is fetched
// only while it has room, and the task that reads a batch decodes it into reused
// memory. It also tells a reader exactly where the log ended and when, which
// restores and watermarks need.
//
// A broker gives whole batches, however large, and no partition can be left without one:
// the others' readers may be waiting for it. So what the budget has no room for waits on
// the disk. That is what bounds memory under any backlog.
package fetch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Options describes a fetcher.
type Options struct {
	// Budget is about how many bytes it holds.
	Budget int64
	// Dir takes what is over the budget. With none, all is kept in memory.
	Dir string
	// MaxRecordBytes, unless zero, is the size past which an input's record is given
	// without its contents, if only compression has got it into its topic.
	MaxRecordBytes int64
	// Wait is how long a broker may hold a fetch that has nothing to give.
	Wait time.Duration
	Rack string
}

// A Fetcher keeps its streams filled. No two of them may be of one partition.
type Fetcher struct {
	Options
	ctx      context.Context
	client   *kgo.Client
	host     host.System
	held     atomic.Int64 // bytes of memory, in all the streams
	lost     host.Signal  // a stream has no broker
	followed host.Signal  // a stream has been sent to a follower

	// mu guards the fields below, and the shared part of every stream.
	mu      sync.Mutex
	streams []*Stream
	brokers map[int32]host.Signal
}

// New returns a fetcher that works until the context ends.
func New(ctx context.Context, client *kgo.Client, system host.System, options Options) *Fetcher {
	f := &Fetcher{
		Options: options, ctx: ctx, client: client, host: system,
		lost: host.NewSignal(), followed: host.NewSignal(), brokers: map[int32]host.Signal{},
	}
	go f.followLeaders()
	go f.askLeaders()
	return f
}

// Open starts reading a partition. Notify is called, and must not block, whenever
// the stream has something new to say.
func (f *Fetcher) Open(topic *plan.Topic, partition int32, offset int64, notify func()) kafka.Stream {
	s := &Stream{fetcher: f, topic: topic, partition: partition, notify: notify, position: offset, wanted: offset, route: noRoute, decoder: decoder{fetcher: f}}
	s.news.Store(unheard(0))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams = append(f.streams, s)
	f.lost.Send()
	return s
}

// queueBudget is the part for batches that wait. The rest is for those being read.
func (f *Fetcher) queueBudget() int64 { return f.Budget * 2 / 3 }

// room returns how many bytes may be kept in memory, under some limit. Less than a
// partition's least share is not worth a file.
func (f *Fetcher) room(limit int64) int64 {
	if f.Dir == "" {
		return maxInflatedBytes
	}
	return max(limit-f.held.Load(), minPartitionBytes)
}

// where returns the streams that still read, and meet a condition. The lock must be held.
func (f *Fetcher) where(meets func(*Stream) bool) (streams []*Stream) {
	for _, s := range f.streams {
		if s.err == nil && meets(s) {
			streams = append(streams, s)
		}
	}
	return streams
}
