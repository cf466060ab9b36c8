package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/plan"
)

// A savepoint's part is held up to three times, in the collector's share of the memory.
const partsInMemory = 64

// schedule says which savepoints are this app's own.
func (e *Engine) schedule(ctx context.Context) (*savepoint.Schedule, error) {
	topic := &plan.Topic{Kafka: e.Graph.App.Manifest}
	if err := kafka.Find(ctx, e.Cluster, topic); err != nil {
		return nil, err
	}
	if !kafka.Exists(topic) {
		return nil, fmt.Errorf("%s does not exist", topic.Kafka)
	}
	return &savepoint.Schedule{App: e.Graph.App.ID, Origin: topic.ID, Instance: e.member.InstanceID}, nil
}

// spawnSaving runs one phase of a round. Its failure is no trouble, which would make the instance
// unready: the app does its work as well without savepoints.
func spawnSaving[T any](s shell, action string, work func(context.Context) (T, error), then func(T, error)) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.cancelSave = cancel
	s.spawn(func() func() {
		defer cancel()
		result, err := work(ctx)
		if err != nil && ctx.Err() == nil {
			s.log.Warn("could not "+action+", and will try again", "error", err)
		}
		return func() { then(result, err) }
	})
}

func (s shell) CancelSave() { s.cancelSave() }

func (s shell) ListSavepoints() {
	spawnSaving(s, "list the savepoints", s.listSavepoints, s.core.SavepointsListed)
}

func (e *Engine) listSavepoints(ctx context.Context) (listed []core.Savepoint, _ error) {
	schedule, err := e.schedule(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := manifest.Read(ctx, e.Cluster, e.Graph.App)
	if err != nil {
		return nil, err
	}
	own, err := schedule.List(ctx, e.config.Savepoints)
	for _, info := range own {
		if info.Damage != nil {
			e.log.Warn("a savepoint cannot be restored", "error", info.Damage)
		}
		p := savepointOf(info)
		p.Outdated = !stored.FollowsFrom(info.Generation, info.At)
		listed = append(listed, p)
	}
	return listed, err
}

func savepointOf(info savepoint.Info) core.Savepoint {
	return core.Savepoint{Name: info.Name, At: info.At, Digest: info.Digest, Erasures: info.Erasures, Damaged: info.Damage != nil}
}

func (s shell) Save(unless string) {
	spawnSaving(s, "take a savepoint", func(ctx context.Context) (core.Savepoint, error) { return s.save(ctx, unless) }, s.core.Saved)
}

func (e *Engine) save(ctx context.Context, unless string) (none core.Savepoint, _ error) {
	schedule, err := e.schedule(ctx)
	if err != nil {
		return none, err
	}
	scratch, err := cut.NewScratch(e.DB)
	if err != nil {
		return none, err
	}
	defer func() { _ = scratch.Clear() }() // else the janitor will
	taken, _, err := cut.Taker{Cluster: e.Cluster, Graph: e.Graph, Scratch: scratch, Abandon: e.config.Abandon}.Take(ctx)
	if err != nil {
		return none, err
	}
	if savepoint.Digest(taken) == unless {
		return core.Savepoint{At: taken.At}, nil
	}
	saver := savepoint.Saver{Host: e.Cluster, To: e.config.Savepoints, Scratch: scratch, Schedule: schedule, MaxPartBytes: e.config.Memory / partsInMemory}
	info, err := saver.Write(ctx, taken)
	if err == nil {
		e.log.Info("took a savepoint", "name", info.Name, "entries", info.Entries, "bytes", info.Bytes)
	}
	return savepointOf(info), err
}

func (s shell) PruneSavepoints(names []string) {
	prune := func(ctx context.Context) (_ struct{}, err error) {
		for _, name := range names {
			err = errors.Join(err, savepoint.Delete(ctx, s.config.Savepoints, name))
		}
		return struct{}{}, errors.Join(err, savepoint.Sweep(ctx, s.config.Savepoints, s.Graph.App.ID, s.Cluster.Now()))
	}
	spawnSaving(s, "delete old savepoints", prune, func(_ struct{}, err error) { s.core.SavepointsPruned(err) })
}

// awaitSavepoint lets a run to the end of the input finish one that is due.
func (e *Engine) awaitSavepoint(ctx context.Context) error {
	for reached := e.Cluster.Now(); e.config.Savepoints != nil; {
		owes, err := ask(ctx, e, func() bool { return e.core.OwesSavepoint(reached) })
		if err != nil || !owes {
			return err
		}
		if err := e.Cluster.Sleep(ctx, haltInterval); err != nil {
			return err
		}
	}
	return nil
}
