package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
)

const (
	progressInterval = 2 * time.Second
	// A standby applies its changelogs this often, in batches worth writing.
	standbyInterval = 50 * time.Millisecond
)

// A replayer brings all of one task's stores up to date.
type replayer struct {
	session *session
	runner  *runner
	id      plan.TaskID
	stores  []*replaying
	arrived fetch.Signal

	began, lastReport time.Time
	total             int64
}

type replaying struct {
	*restore.Replay
	log    restore.Log
	stream *fetch.Stream // nil until there is something to read
}

func (s *session) newReplayer(ctx context.Context, owner *runner, bounds offsets.Bounds) (*replayer, error) {
	id := owner.id
	r := &replayer{session: s, runner: owner, id: id, arrived: fetch.NewSignal(), began: time.Now(), lastReport: time.Now()}
	for _, store := range s.graph.Stage(id.Stage).Stores {
		log := restore.Log{
			Topic: store.Changelog, At: bounds.At, Transactional: s.settings.Guarantee == config.ExactlyOnce,
			Start: bounds.Starts[store.Changelog][id.Partition], End: bounds.Ends[store.Changelog][id.Partition],
		}
		local, err := s.env.DB.Copy(store.Name, id.Partition)
		if err != nil {
			return nil, err
		}
		log = s.restoreFromRedis(ctx, local, log)
		replay, err := restore.Begin(local, log)
		if err != nil {
			return nil, err
		}
		if replay.Discarded != "" {
			s.log.Warn("rebuilding a store, as the local copy cannot be used", "store", store.Name, "task", id, "reason", replay.Discarded)
		}
		r.stores = append(r.stores, &replaying{Replay: replay, log: log})
	}
	r.total = r.left()
	owner.left.Store(r.total)
	owner.total.Store(r.total)
	return r, nil
}

func (r *replayer) close() {
	for _, store := range r.stores {
		if store.stream != nil {
			store.stream.Close()
		}
	}
}

// left returns how many offsets lie before the ends that were noted.
func (r *replayer) left() (offsets int64) {
	for _, store := range r.stores {
		offsets += max(0, store.log.End-store.Offset())
	}
	return offsets
}

// step applies what has arrived, and waits if that was all. With follow it also
// reads the stores that have reached their ends.
func (r *replayer) step(ctx context.Context, follow bool) error {
	var more bool
	for _, store := range r.stores {
		if !follow && store.Offset() >= store.log.End {
			continue
		}
		storeMore, err := r.apply(ctx, store)
		if err != nil {
			return err
		}
		more = more || storeMore
	}
	r.reportProgress()
	if more || !follow && r.left() == 0 {
		return ctx.Err()
	}
	if follow && r.left() == 0 {
		return kafka.Sleep(ctx, standbyInterval)
	}
	return r.arrived.Wait(ctx)
}

func (r *replayer) apply(ctx context.Context, store *replaying) (more bool, err error) {
	if store.stream == nil {
		store.stream = r.session.fetcher.Open(store.log.Topic, r.id.Partition, store.Offset(), r.arrived.Send)
	}
	if !store.stream.Ready() {
		return false, nil
	}
	select {
	case r.session.applying <- struct{}{}:
		defer func() { <-r.session.applying }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	log, before := store.log, store.Offset()
	if end, at, known := store.stream.End(); known && end > log.End {
		log.End, log.At = end, at
	}
	more, err = store.Apply(store.stream, log)
	r.session.meter.Replayed(store.Offset() - before)
	return more, err
}

func (r *replayer) reportProgress() {
	left := r.left()
	if r.runner.left.Store(left); left == 0 || time.Since(r.lastReport) < progressInterval {
		return
	}
	r.lastReport = time.Now()
	perSecond := max(1, float64(r.total-left)/time.Since(r.began).Seconds())
	r.session.log.Info("restoring", "task", r.id, "done", fmt.Sprintf("%d%%", 100*(r.total-left)/r.total), "recordsLeft", left,
		"recordsPerSecond", int64(perSecond), "timeLeft", time.Duration(float64(left)/perSecond)*time.Second)
}

// restore replays a task's changelogs up to the ends in bounds.
func (s *session) restore(ctx context.Context, owner *runner, bounds offsets.Bounds) error {
	r, err := s.newReplayer(ctx, owner, bounds)
	if err != nil {
		return err
	}
	defer r.close()
	for err == nil && r.left() > 0 {
		err = r.step(ctx, false)
	}
	if err == nil && r.total > 0 {
		s.log.Info("restored", "task", r.id, "records", r.total, "took", time.Since(r.began).Round(time.Millisecond))
	}
	if err == nil && len(r.stores) > 0 {
		s.meter.Restored(r.id, r.total, time.Since(r.began))
	}
	return err
}

// standBy keeps a task's stores up to date until the context ends.
func (s *session) standBy(ctx context.Context, owner *runner) error {
	id := owner.id
	var changelogs []*plan.Topic
	for _, store := range s.graph.Stage(id.Stage).Stores {
		changelogs = append(changelogs, store.Changelog)
	}
	bounds, err := s.bounds(ctx, changelogs)
	if err != nil {
		return err
	}
	r, err := s.newReplayer(ctx, owner, bounds)
	if err != nil {
		return err
	}
	defer r.close()
	defer s.warm.Delete(id)
	for err == nil {
		if err = r.step(ctx, true); !s.isWarm(id) && r.caughtUp() {
			s.warm.Store(id, true)
			s.poke.Send()
		}
	}
	return err
}

// A copy this close to its changelog's end is restored in a small part of a second.
const warmLag = 10_000

func (r *replayer) caughtUp() bool {
	var lag int64
	for _, store := range r.stores {
		if store.stream == nil {
			return false
		}
		end, _, known := store.stream.End()
		if lag += end - store.Offset(); !known {
			return false
		}
	}
	return lag <= warmLag
}
