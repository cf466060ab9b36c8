package restore

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

const (
	reportInterval = 2 * time.Second
	// A standby applies its changelogs this often, in batches worth writing.
	standbyInterval = 50 * time.Millisecond
	// A copy this close to its changelog's end is restored in a small part of a second.
	warmLag = 10_000
)

// Checkpoints offers copies that are kept outside Kafka.
type Checkpoints interface {
	// Restore replaces the local copy if it has a better one, and reports whether it did.
	// A checkpoint may be ahead of the log as it was, so current lists the log again.
	Restore(ctx context.Context, local *state.Copy, log Log, current func() (Log, error)) bool
}

// An Observer is told what restores do.
type Observer interface {
	Replayed(offsets int64)
	Restored(id plan.TaskID, offsets int64, took time.Duration)
}

// A Restorer fills the copies of one instance's tasks, any number at once.
type Restorer struct {
	Cluster     kafka.Cluster
	Fetcher     kafka.Fetcher
	DB          *state.DB
	Graph       *plan.Graph
	Checkpoints Checkpoints // nil if there are none
	Observer    Observer
	// Threads is a semaphore, which bounds the restores that are on a core.
	Threads host.Signal
	Sorting Sorting

	pileBytes atomic.Int64
}

// Progress says that Left of Total changelog offsets are still to be replayed. Any
// goroutine may read it.
type Progress struct{ Left, Total atomic.Int64 }

// Restore replays a task's changelogs up to the ends in bounds.
func (r *Restorer) Restore(ctx context.Context, id plan.TaskID, bounds kafka.Bounds, progress *Progress) error {
	t, err := r.begin(ctx, id, bounds, progress)
	if err != nil {
		return err
	}
	defer t.close()
	for t.left() > 0 {
		if err := t.step(ctx, false); err != nil {
			return err
		}
	}
	took, total := r.Cluster.Now().Sub(t.began), progress.Total.Load()
	if total > 0 {
		r.Cluster.Log().Info("restored", "task", id, "records", total, "took", took.Round(time.Millisecond))
	}
	if len(t.stores) > 0 {
		r.Observer.Restored(id, total, took)
	}
	return nil
}

// StandBy keeps a task's copies up to date until the context ends. It calls warm once,
// when they have caught up.
func (r *Restorer) StandBy(ctx context.Context, id plan.TaskID, progress *Progress, warm func()) error {
	var changelogs []*plan.Topic
	for _, store := range r.Graph.Stage(id.Stage).Stores {
		changelogs = append(changelogs, store.Changelog)
	}
	bounds, err := kafka.AwaitBounds(ctx, r.Cluster, changelogs)
	if err != nil {
		return err
	}
	t, err := r.begin(ctx, id, bounds, progress)
	if err != nil {
		return err
	}
	defer t.close()
	for cold := true; ; {
		if err := t.step(ctx, true); err != nil {
			return err
		}
		if cold && t.caughtUp() {
			cold = false
			warm()
		}
	}
}

func (r *Restorer) begin(ctx context.Context, id plan.TaskID, bounds kafka.Bounds, progress *Progress) (*taskReplay, error) {
	now := r.Cluster.Now()
	t := &taskReplay{Restorer: r, id: id, progress: progress, arrived: host.NewSignal(), began: now, reported: now}
	for _, store := range r.Graph.Stage(id.Stage).Stores {
		local, err := r.DB.Copy(store.Name, id.Partition)
		if err != nil {
			return nil, err
		}
		log := r.tryCheckpoint(ctx, local, logOf(store.Changelog, id.Partition, bounds))
		if err := log.checkWhole(local); err != nil {
			return nil, err
		}
		if log.lacksHead() {
			r.Cluster.Log().Warn("a changelog has lost its first records, so the app will stop when this task needs a new copy: replay it",
				"topic", log.Topic.Kafka, "task", id)
		}
		replay, err := Begin(local, log)
		if err != nil {
			return nil, err
		}
		if replay.Discarded != "" {
			log := r.Cluster.Log().Warn
			if replay.Discarded == anotherChangelog {
				log = r.Cluster.Log().Info
			}
			log("rebuilding a store, as the local copy cannot be used", "store", store.Name, "task", id, "reason", replay.Discarded)
		}
		currentAt := replay.mark.AsOf
		if log.hasNothingAfter(replay.Offset()) {
			currentAt = log.At
		}
		t.stores = append(t.stores, &storeReplay{Replay: replay, log: log, currentAt: currentAt, pileBytes: r.pileFor(log.End - replay.Offset())})
	}
	progress.Left.Store(t.left())
	progress.Total.Store(t.left())
	return t, nil
}

func logOf(changelog *plan.Topic, partition int32, bounds kafka.Bounds) Log {
	return Log{Topic: changelog, Start: bounds.Starts[changelog][partition], End: bounds.Ends[changelog][partition], At: bounds.At}
}

// tryCheckpoint returns the log to go on with, which reaches as far as the copy does.
func (r *Restorer) tryCheckpoint(ctx context.Context, local *state.Copy, log Log) Log {
	if r.Checkpoints != nil {
		r.Checkpoints.Restore(ctx, local, log, func() (Log, error) {
			bounds, err := kafka.AwaitBounds(ctx, r.Cluster, []*plan.Topic{log.Topic})
			if err == nil {
				log = logOf(log.Topic, local.Partition, bounds)
			}
			return log, err
		})
	}
	return log
}
