package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Global is the one writer of a global store in an instance. The store has no
// changelog: its data and its source offsets are written in one batch.
type Global struct {
	env     *task.Env
	store   *plan.Store
	cache   *state.Store
	owner   state.Owner
	apply   func(*record.Raw) error
	failure error
	meaning string
	retries int // of the record that is next
	offsets []int64
	readers []record.Reader
}

// Changes are written, and so shown to the tasks, at least this often.
const batchBytes = 2 << 20

// OpenGlobal resumes from the local copy, if it is of this topic and within the log's
// bounds, and else from the start.
func OpenGlobal(env *task.Env, store *plan.Store, starts, ends []int64, read func(partition int32, offset int64) record.Reader) (*Global, error) {
	local, err := env.DB.Copy(store.Name, 0)
	if err != nil {
		return nil, err
	}
	g := &Global{env: env, store: store, offsets: slices.Clone(starts)}
	g.meaning = fmt.Sprint(store.Keys.Encoding, store.Values.Encoding, store.Source.Keys.Encoding, store.Source.Values.Encoding, store.Settings)
	if mark := local.Mark(); mark.Reloads == env.Reloads && cmp.Or(mark.Meaning, g.meaning) == g.meaning && usable(mark, store.Source, ends) {
		for p, offset := range mark.Sources {
			g.offsets[p] = max(offset, starts[p])
		}
	} else if err := local.Wipe(); err != nil {
		return nil, err
	}
	g.owner.Fail = func(err error) { g.failure = errors.Join(g.failure, err) }
	g.cache = state.NewStore(local, &g.owner)
	g.apply = store.Load(state.Stores(func(string) *state.Store { return g.cache }))
	for p, offset := range g.offsets {
		g.readers = append(g.readers, env.Graph.Sieve(store.Source, int32(p), read(int32(p), offset)))
	}
	return g, g.failure
}

func usable(mark state.Mark, source *plan.Topic, ends []int64) bool {
	if mark.TopicID != source.ID || len(mark.Sources) == 0 || len(mark.Sources) > len(ends) {
		return false
	}
	for p, offset := range mark.Sources {
		if offset > ends[p] {
			return false
		}
	}
	return true
}

// Reached reports whether the store holds its topic up to those offsets.
func (g *Global) Reached(ends []int64) bool {
	for p, end := range ends {
		if g.offsets[p] < end {
			return false
		}
	}
	return true
}

// Load applies the records that have arrived. If one must be tried again, it returns how
// long to wait, and else host.Forever.
func (g *Global) Load() (wait time.Duration, err error) {
	wait = host.Forever
	for p, reader := range g.readers {
		err := g.loadPartition(p, reader)
		if !errors.As(err, new(retryable.Error)) {
			if err != nil {
				return 0, err
			}
			continue
		}
		wait = task.RetryDelay(g.retries)
		g.retries++
		if g.retries&(g.retries-1) == 0 {
			g.env.Policy.Log.Warn("holding a global store to try again", "store", g.store.Name, "tries", g.retries, "error", err)
		}
	}
	if wait == host.Forever {
		g.retries = 0
	}
	return wait, nil
}

func (g *Global) loadPartition(p int, reader record.Reader) error {
	for changed := 0; ; {
		raw, err := reader.Next()
		if raw == nil {
			return cmp.Or(err, g.publish(p, reader.Position()))
		}
		offset := raw.Offset
		n, err := g.applyRecord(p, raw)
		if err != nil {
			reader.Rewind(offset)
			return cmp.Or(g.publish(p, offset), err)
		}
		if changed += n; changed > batchBytes {
			if err := g.publish(p, reader.Position()); err != nil {
				return err
			}
			changed = 0
		}
	}
}

// applyRecord returns about how many bytes the record changed.
func (g *Global) applyRecord(partition int, raw *record.Raw) (changed int, err error) {
	g.failure = nil
	func() {
		defer func() {
			if r := recover(); r != nil {
				g.owner.Fail(task.Recovered(r))
			}
		}()
		if err := g.apply(raw); err != nil || g.failure != nil {
			g.owner.Fail(err)
		} else if err := g.cache.Prepare(); err != nil {
			g.owner.Fail(err)
		}
	}()
	if g.failure == nil {
		g.cache.Save(func(key string, change []byte) { changed += state.RecordOverhead + len(key) + len(change) })
		return changed, nil
	}
	g.cache.Rollback()
	err = fmt.Errorf("the record in %s, partition %d, offset %d: %w", g.store.Source.Kafka, partition, raw.Offset, g.failure)
	undecodable := errors.As(err, new(plan.Undecodable))
	switch policy := g.env.Policy.OnError; {
	case task.Fatal(err), errors.As(err, new(retryable.Error)):
		return 0, err
	case undecodable && (policy == config.DeadLetter || policy == config.SkipOnError):
		return 0, nil // the task that reads its partition reports it, once for the app
	case policy == config.SkipOnError:
		g.env.Policy.Log.Warn("a record was left out of a global store", "store", g.store.Name, "error", err)
		return 0, nil
	case undecodable:
		return 0, fmt.Errorf("%w; %w, or run with --on-error dlq to set the record aside", err, ErrStale)
	}
	return 0, fmt.Errorf("%w; %w, or run with --on-error skip to go past it", err, ErrStale)
}

// ErrStale is in the error of a record that a global store cannot do without.
var ErrStale = errors.New("the store would miss it, and give stale answers from then on: mend the cause")

func (g *Global) publish(partition int, offset int64) error {
	if g.offsets[partition] == offset {
		return nil
	}
	g.offsets[partition] = offset
	changed := g.cache.Unwritten()
	if err := g.cache.WriteBack(state.Mark{TopicID: g.store.Source.ID, Sources: slices.Clone(g.offsets), Reloads: g.env.Reloads, Meaning: g.meaning}); err != nil {
		return err
	}
	if changed {
		g.env.GlobalVersion.Add(1)
	}
	if g.owner.CachedBytes > g.env.CacheBytes.Load() {
		g.cache.Evict(0.5)
	}
	return nil
}

// FollowGlobal keeps a global store up to date with its topic until the context ends.
// It calls loaded whenever the store holds all that the topic did at the start.
func FollowGlobal(ctx context.Context, cluster kafka.Cluster, env *task.Env, topic *plan.Topic, budget int64, loaded func()) error {
	fork, err := cluster.Fork(ctx) // a task may be reading the same partitions
	if err != nil {
		return err
	}
	bounds, err := kafka.AwaitBounds(ctx, cluster, []*plan.Topic{topic})
	if err != nil {
		return err
	}
	fetcher, arrived := fork.Fetcher(ctx, budget), host.NewSignal()
	global, err := OpenGlobal(env, topic.Feeds, bounds.Starts[topic], bounds.Ends[topic], func(partition int32, offset int64) record.Reader {
		return fetcher.Open(topic, partition, offset, arrived.Send)
	})
	for err == nil {
		wait, failure := global.Load()
		if failure != nil {
			return failure
		}
		if global.Reached(bounds.Ends[topic]) {
			loaded()
		}
		if wait == host.Forever {
			err = cluster.Wait(ctx, arrived, wait)
		} else {
			err = cluster.Sleep(ctx, wait)
		}
	}
	return err
}
