package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// A taskReplay replays all of one task's changelogs side by side.
type taskReplay struct {
	*Restorer
	id       plan.TaskID
	stores   []*storeReplay
	arrived  host.Signal
	progress *Progress

	began, reported time.Time
}

type storeReplay struct {
	*Replay
	log    Log
	stream kafka.Stream // nil until there is something to read
	// currentAt is a time by which the copy had missed no deletion.
	currentAt time.Time
	// sorter, unless nil, has what has been read and is not yet in the copy.
	sorter    *state.Sorter
	pileBytes int // zero once changes are written as they come
}

// ErrOutrun means that a copy has been thrown away, and must be restored again.
var ErrOutrun = errors.New("the copy fell further behind than its changelog's delete.retention.ms, and may have missed a deletion; " +
	"if restores take that long, raise it")

// keepCurrent applies to a replay under way the test that its copy passed at the start.
// A standby that is frozen or cut off ages just as a copy on a shelf does.
func (s *storeReplay) keepCurrent(advanced bool) error {
	end, at, known := s.stream.End()
	if advanced && at.Sub(s.currentAt) >= tombstoneLife(s.log.Topic) {
		return cmp.Or(s.copy.Wipe(), fmt.Errorf("%s: %w", s.log.Topic.Kafka, ErrOutrun))
	}
	if known && end <= s.Offset() {
		s.currentAt = at
	}
	return nil
}

func (t *taskReplay) close() {
	for _, store := range t.stores {
		if store.stream != nil {
			store.stream.Close()
		}
		store.dropSorter()
	}
}

// left returns how many offsets lie before the ends that were listed.
func (t *taskReplay) left() (offsets int64) {
	for _, store := range t.stores {
		offsets += max(0, store.log.End-store.Offset())
	}
	return offsets
}

// step applies what has arrived, and waits if that was all. With follow it also
// reads the stores that have reached their ends.
func (t *taskReplay) step(ctx context.Context, follow bool) error {
	var more bool
	for _, store := range t.stores {
		if !follow && store.Offset() >= store.log.End {
			continue
		}
		storeMore, err := t.apply(ctx, store)
		if err != nil {
			return err
		}
		more = more || storeMore
	}
	t.report()
	switch {
	case more, !follow && t.left() == 0:
		return ctx.Err()
	case t.left() == 0:
		return t.Cluster.Sleep(ctx, standbyInterval)
	}
	return t.Cluster.Wait(ctx, t.arrived, host.Forever)
}

func (t *taskReplay) apply(ctx context.Context, store *storeReplay) (more bool, err error) {
	if store.stream == nil {
		store.stream = t.Fetcher.Open(store.log.Topic, t.id.Partition, store.Offset(), t.arrived.Send)
	}
	if !store.stream.Ready() {
		return false, store.keepCurrent(false)
	}
	if err := t.Cluster.Wait(ctx, t.Threads, host.Forever); err != nil {
		return false, err
	}
	defer t.Threads.Send()
	log, before := store.log, store.Offset()
	if end, at, known := store.stream.End(); known && end > log.End {
		log.End, log.At = end, at
	}
	if store.pileBytes > 0 {
		more, err = store.sort(ctx, t.DB, log, t.Sorting.LegBytes)
	} else {
		more, err = store.Apply(store.stream, log)
	}
	t.Observer.Replayed(store.Offset() - before)
	return more, cmp.Or(store.keepCurrent(true), err)
}

func (t *taskReplay) report() {
	left, total, now := t.left(), t.progress.Total.Load(), t.Cluster.Now()
	t.progress.Left.Store(left)
	if left == 0 || now.Sub(t.reported) < reportInterval {
		return
	}
	t.reported = now
	perSecond := max(1, float64(total-left)/now.Sub(t.began).Seconds())
	t.Cluster.Log().Info("restoring", "task", t.id, "done", fmt.Sprintf("%d%%", 100*(total-left)/total), "recordsLeft", left,
		"recordsPerSecond", int64(perSecond), "timeLeft", time.Duration(float64(left)/perSecond)*time.Second)
}

func (t *taskReplay) caughtUp() bool {
	var lag int64
	for _, store := range t.stores {
		if store.stream == nil || store.sorter != nil {
			return false
		}
		end, _, known := store.stream.End()
		if !known {
			return false
		}
		lag += end - store.Offset()
	}
	return lag <= warmLag
}
