//go:build integration

package bench

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

const partitions = 4

// A watcher notes when each partition of the output gives committed records.
type watcher struct {
	*workload
	mu      sync.Mutex
	last    [partitions]time.Time
	longest time.Duration // of the silences since the last reset
}

// watch follows the output from its end, and hands check each record.
func (w *workload) watch(check func(*kgo.Record)) *watcher {
	client := testrig.Client(w.b, w.brokers, kgo.ConsumeTopics(w.id+"-output"), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	watching := &watcher{workload: w}
	go func() {
		for w.b.Context().Err() == nil {
			client.PollFetches(w.b.Context()).EachPartition(func(p kgo.FetchTopicPartition) {
				p.EachRecord(check)
				if len(p.Records) > 0 {
					watching.heard(p.Partition, time.Now())
				}
			})
		}
	}()
	return watching
}

func (w *watcher) heard(partition int32, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if silence := now.Sub(w.last[partition]); !w.last[partition].IsZero() && silence > w.longest {
		w.longest = silence
	}
	w.last[partition] = now
}

// settle returns once the input has no backlog and every partition is giving output.
func (w *watcher) settle() {
	admin := testrig.Admin(w.b, w.brokers)
	testrig.Eventually(w.b, patience, func() error {
		time.Sleep(200 * time.Millisecond)
		ends, _ := admin.ListEndOffsets(w.b.Context(), w.id+"-input")
		committed, err := admin.FetchOffsets(w.b.Context(), w.id)
		for partition := range int32(partitions) {
			end, _ := ends.Lookup(w.id+"-input", partition)
			if at, _ := committed.Lookup(end.Topic, partition); end.Offset-at.At > 4000 {
				err = errors.New("there is a backlog")
			}
		}
		return err
	})
	w.awaitOutput(time.Now())
}

// awaitOutput returns when every partition has given output since a time.
func (w *watcher) awaitOutput(since time.Time) time.Time {
	testrig.Eventually(w.b, patience, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if slices.ContainsFunc(w.last[:], since.After) {
			return errors.New("a partition is silent")
		}
		return nil
	})
	return time.Now()
}

// pause returns the longest silence of any partition from the start of an event until
// all has settled.
func (w *watcher) pause(event func()) time.Duration {
	w.settle()
	w.mu.Lock()
	w.longest = 0
	w.mu.Unlock()
	event()
	w.settle()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.longest
}
