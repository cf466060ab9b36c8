package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/metrics"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

const (
	// stopTimeout bounds the last commit of a graceful stop.
	stopTimeout = 20 * time.Second
	// abandonAfter bounds each step of tidying up after it.
	abandonAfter = 3 * time.Second
)

var (
	errFinished  = errors.New("the end was reached")
	errAbandoned = errors.New("a handler or the disk did not return")
)

// A session is one stay of the instance on one Pebble, with one set of topics.
type session struct {
	// These do not change, and any goroutine may use them.
	ctx context.Context // outlives the caller's, for the last commit
	*instance
	log      *slog.Logger
	manifest *manifest.Manifest
	env      *task.Env
	client   *kgo.Client
	fetcher  *fetch.Fetcher
	member   *group.Member
	uploads  *uploads       // nil without Redis
	stopAt   offsets.Listed // where the inputs ended at the start, if the run is to end
	poke     fetch.Signal   // makes the loop look again
	posted   chan func()
	spawned  sync.WaitGroup
	applying chan struct{} // bounds the restores that are on a core
	warm     sync.Map      // of the plan.TaskID of each standby that has caught up

	// The rest is the loop's own.
	view    group.View
	runners map[plan.TaskID]*runner
	scheduler
	committer
	upkeep
	draining bool
	// stopping is why the session is ending, once it is.
	stopping error
	stopBy   time.Time
}

func (i *instance) runSession(caller context.Context, db *state.DB) error {
	settings, graph := i.settings, i.graph
	defer i.meter.Publish(&metrics.Standing{Unready: "it is stopping, or starting again"})
	client, err := kafka.Connect(caller, settings, i.meter.Client("main"))
	if err != nil {
		return err
	}
	defer client.Close()
	admitted, err := manifest.Admit(caller, client, settings, graph)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(caller))
	defer cancel()
	s := &session{
		ctx: ctx, instance: i, log: settings.Log(), manifest: admitted, client: client,
		env:     &task.Env{Graph: graph, Policy: task.PolicyOf(settings), DB: db, Replays: admitted.Replays, AnnounceInterval: markInterval(graph)},
		fetcher: fetch.New(ctx, client, settings.Log(), settings.Memory*task.FetchShare/100),
		poke:    fetch.NewSignal(), posted: make(chan func(), 64), applying: make(chan struct{}, settings.Threads),
		runners: map[plan.TaskID]*runner{}, scheduler: newScheduler(settings),
	}
	s.env.Share(settings.Memory, graph.Tasks())
	s.member = group.New(client, settings, s.report, s.poke.Send)
	if err = s.start(caller); err == nil {
		err = s.loop(caller)
	}
	cancel()
	return s.finish(err)
}

// markInterval lets watermark traffic grow in step with the partitions: every
// announcement goes to each of them.
func markInterval(g *plan.Graph) time.Duration {
	var widest int32
	for _, stage := range g.Stages {
		widest = max(widest, stage.Partitions)
	}
	return min(max(25*time.Millisecond, time.Duration(widest)*8*time.Millisecond), 2*time.Second)
}

func (s *session) start(caller context.Context) (err error) {
	if err := s.openRedis(); err != nil {
		return err
	}
	if s.settings.Until != config.UntilCancelled {
		fromOutside := s.graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && len(t.Writers) == 0 })
		if s.stopAt, err = s.ends(caller, fromOutside); err != nil {
			return err
		}
	}
	s.serve(caller)
	// Before joining, or tasks would be taken from others only to wait.
	if err := s.loadGlobals(caller); err != nil {
		return err
	}
	s.log.Info("joining the group", "app", s.settings.AppID, "instance", s.settings.InstanceID)
	s.watch(s.member.Run)
	s.watch(s.watchPartitions)
	if s.graph.UsesTime() && s.settings.IdleTimeout > 0 {
		s.watch(s.followGroup)
	}
	if s.settings.Until != config.UntilCancelled {
		s.watch(s.runToEnd)
	}
	return nil
}

// post has the loop call f, or finish if the loop has ended.
func (s *session) post(f func()) {
	s.posted <- f
}

// spawn runs work beside the loop, and then what it returns in the loop.
func (s *session) spawn(work func() (then func())) {
	s.spawned.Go(func() { s.post(work()) })
}

// watch runs a function for as long as the session, whose end its error is.
func (s *session) watch(run func(context.Context) error) {
	s.spawn(func() func() {
		err := run(s.ctx)
		return func() { s.stop(err) }
	})
}

// stop ends the session, unless the reason is nil. What has been processed is
// committed first, where that can still be done.
func (s *session) stop(reason error) {
	if reason == nil {
		return
	}
	if s.stopping == nil {
		s.stopBy = time.Now().Add(stopTimeout)
	}
	if s.stopping == nil || orderly(s.stopping) && !orderly(reason) {
		s.stopping = reason
	}
	if errors.Is(reason, kerr.FencedInstanceID) || errors.As(reason, new(state.DiskError)) {
		s.stopBy = time.Now()
	}
}

func orderly(reason error) bool {
	return errors.Is(reason, errFinished) || errors.Is(reason, errInputGrew) ||
		errors.Is(reason, context.Canceled) || errors.Is(reason, context.DeadlineExceeded)
}

func (s *session) loop(caller context.Context) error {
	timer := time.NewTimer(0)
	cancelled, diskFailed := caller.Done(), s.env.DB.Failed()
	for {
		now := time.Now()
		s.nextLook = now.Add(time.Second)
		s.reconcile()
		s.advanceEpoch(now)
		s.keepUp(now)
		s.schedule(now)
		s.publish(now)
		if s.stopping != nil && len(s.runners) == 0 && !s.committing {
			return s.stopping
		}
		if s.stopping != nil && !now.Before(s.stopBy) {
			s.stop(fmt.Errorf("the last commit took more than %v, so its work will be done again", stopTimeout))
			return s.stopping
		}
		timer.Reset(s.nextLook.Sub(now))
		select {
		case <-timer.C:
		case <-s.poke:
		case f := <-s.posted:
			f()
		case <-cancelled:
			cancelled = nil
			s.log.Info("stopping")
			s.stop(caller.Err())
		case <-diskFailed:
			diskFailed = nil
			s.stop(s.env.DB.Err())
		}
	}
}

// finish tidies up once the session's context has ended.
func (s *session) finish(reason error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), abandonAfter)
	defer cancel()
	done := make(chan struct{})
	go func() {
		s.spawned.Wait()
		close(done)
	}()
	for waiting := true; waiting || len(s.posted) > 0; {
		select {
		case f := <-s.posted:
			f()
		case <-done:
			waiting = false
		case <-ctx.Done():
			return errors.Join(reason, errAbandoned)
		}
	}
	for _, r := range s.runners {
		r.release()
	}
	if s.producer != nil {
		s.producer.Abort(ctx)
		s.producer.Close()
	}
	comingBack := s.settings.KeepPlace && orderly(reason) || errors.Is(reason, errInputGrew) || state.Corrupt(reason)
	if !comingBack && !errors.Is(reason, kerr.FencedInstanceID) {
		if err := s.member.Leave(ctx); err != nil {
			s.log.Warn("could not leave the group, which will notice after the session timeout", "error", err)
		}
	}
	return reason
}

func (s *session) ends(ctx context.Context, topics []*plan.Topic) (offsets.Listed, error) {
	return kafka.Retry(ctx, s.log, "list offsets", func() (offsets.Listed, error) { return offsets.Ends(ctx, s.client, topics) })
}

func (s *session) bounds(ctx context.Context, topics []*plan.Topic) (offsets.Bounds, error) {
	return kafka.Retry(ctx, s.log, "list offsets", func() (offsets.Bounds, error) { return offsets.BoundsOf(ctx, s.client, topics) })
}
