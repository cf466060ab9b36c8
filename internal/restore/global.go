package restore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Global is the one writer of a global store in an instance. The store has no
// changelog: its data, its loader's notes and its source offsets are written in one batch.
type Global struct {
	env     *task.Env
	store   *plan.Store
	caches  []*state.Store // the store's, and then that of the notes if there are any
	owner   state.Owner
	loader  plan.Loader
	failure error
	meaning string
	retries int     // of the record that is next
	offsets []int64 // as last written
	sources []source
	turn    int

	resumed bool      // from a copy that was there
	asOf    time.Time // as last written
	vigils  []*vigil  // nil where the log loses no tombstones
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
	notes, err := env.DB.Copy(store.Name, plan.NotesPartition)
	if err != nil {
		return nil, err
	}
	encodings := fmt.Sprint(store.Keys.Encoding, store.Values.Encoding, store.Source.Keys.Encoding, store.Source.Values.Encoding, store.Settings)
	g := &Global{env: env, store: store, offsets: slices.Clone(starts), meaning: encodings + orderOf(store, len(starts)) + dialectsOf(store)}
	if mark := local.Mark(); mark.Reloads == env.Reloads && cmp.Or(mark.Meaning, encodings) == g.meaning && usable(mark, store.Source, starts, ends) {
		copy(g.offsets, mark.Sources)
		g.resumed, g.asOf = true, mark.AsOf
	} else if err := errors.Join(local.Wipe(), notes.Wipe()); err != nil {
		return nil, err
	}
	g.owner.Fail = func(err error) { g.failure = errors.Join(g.failure, err) }
	g.caches = []*state.Store{state.NewStore(local, &g.owner)}
	var noted *state.Store
	if store.AnyOrder && len(starts) > 1 {
		noted = state.NewStore(notes, &g.owner)
		g.caches = append(g.caches, noted)
	}
	g.loader = store.Load(state.Stores(func(string) *state.Store { return g.caches[0] }), noted)
	for p, offset := range g.offsets {
		partition := int32(p)
		g.sources = append(g.sources, source{Reader: env.Graph.SieveOf(store.Source).Sift(partition, read(partition, offset)), partition: partition})
	}
	return g, g.failure
}

// orderOf names the times that a copy's contents depend on, so that one which was made
// without them is loaded afresh.
func orderOf(store *plan.Store, partitions int) string {
	switch {
	case store.ByEventTime && (partitions > 1 || !store.AnyOrder):
		return " by event time"
	case partitions > 1:
		return " by timestamp"
	}
	return ""
}

// usable is false for a copy that has missed records which are gone: one may have deleted a row.
func usable(mark state.Mark, source *plan.Topic, starts, ends []int64) bool {
	if mark.TopicID != source.ID || len(mark.Sources) == 0 || len(mark.Sources) > len(ends) {
		return false
	}
	for p, offset := range mark.Sources {
		if offset < starts[p] || offset > ends[p] {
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
	err = g.applyAll()
	if err := g.publish(); err != nil {
		return 0, err
	}
	if !errors.As(err, new(retryable.Error)) {
		g.retries = 0
		return host.Forever, err
	}
	wait = task.RetryDelay(g.retries)
	g.retries++
	if g.retries&(g.retries-1) == 0 {
		g.env.Policy.Log.Warn("holding a global store to try again", "store", g.store.Name, "tries", g.retries, "error", err)
	}
	return wait, nil
}

func (g *Global) applyAll() error {
	changed := 0
	count := func(key string, change []byte) { changed += state.RecordOverhead + len(key) + len(change) }
	for {
		s, err := g.next()
		if s == nil || err != nil {
			return err
		}
		if !g.try(func() error { return g.apply(s) }) {
			if err := g.passOver(s); err != nil {
				return err
			}
			continue
		}
		for _, cache := range g.caches {
			cache.Save(count)
		}
		s.advance()
		if changed > batchBytes {
			if err := g.publish(); err != nil {
				return err
			}
			changed = 0
		}
	}
}

func (g *Global) apply(s *source) error {
	err := g.loader.Apply(s.partition)
	for _, cache := range g.caches {
		if err == nil && g.failure == nil {
			err = cache.Prepare()
		}
	}
	return err
}

// try runs the user's code, and reports whether it passed.
func (g *Global) try(step func() error) (passed bool) {
	g.failure = nil
	defer func() {
		if r := recover(); r != nil {
			g.owner.Fail(task.Recovered(r))
		}
	}()
	if err := step(); err != nil {
		g.owner.Fail(err)
	}
	return g.failure == nil
}

// passOver undoes a head that has failed, and goes past it if the error policy allows.
func (g *Global) passOver(s *source) error {
	for _, cache := range g.caches {
		cache.Rollback()
	}
	s.decoded = false // apply may have changed its value
	err := g.judge(fmt.Errorf("the record in %s, partition %d, offset %d: %w", g.store.Source.Kafka, s.partition, s.head.Offset, g.failure))
	if err == nil {
		s.advance()
	}
	return err
}

// judge returns nil if the store may do without a record that has failed.
func (g *Global) judge(err error) error {
	undecodable := errors.As(err, new(plan.Undecodable))
	switch policy := g.env.Policy.OnError; {
	case task.Fatal(err), errors.As(err, new(retryable.Error)):
		return err
	case undecodable && (policy == config.DeadLetter || policy == config.SkipOnError):
		return nil // the task that reads its partition reports it, once for the app
	case policy == config.SkipOnError:
		g.env.Policy.Log.Warn("a record was left out of a global store", "store", g.store.Name, "error", err)
		return nil
	case undecodable:
		return fmt.Errorf("%w; %w, or run with --on-error dlq to set the record aside", err, ErrStale)
	}
	return fmt.Errorf("%w; %w, or run with --on-error skip to go past it", err, ErrStale)
}

// ErrStale is in the error of a record that a global store cannot do without.
var ErrStale = errors.New("the store would miss it, and give stale answers from then on: mend the cause")

func (g *Global) publish() error {
	offsets := make([]int64, len(g.sources))
	for p := range offsets {
		offsets[p] = g.sources[p].offset()
	}
	asOf := g.currentAt()
	if slices.Equal(offsets, g.offsets) && asOf.Sub(g.asOf) < tombstoneLife(g.store.Source)/4 {
		return nil
	}
	g.offsets, g.asOf = offsets, asOf
	changed := g.caches[0].Unwritten()
	if err := state.WriteBackTogether(state.Mark{TopicID: g.store.Source.ID, AsOf: asOf, Sources: offsets, Reloads: g.env.Reloads, Meaning: g.meaning}, g.caches); err != nil {
		return err
	}
	if changed {
		g.env.GlobalVersion.Add(1)
	}
	if g.owner.CachedBytes > g.env.CacheBytes.Load() {
		for _, cache := range g.caches {
			cache.Evict(0.5)
		}
	}
	return nil
}

// dialectsOf returns those that the manifest has had the keys' codec keep.
func dialectsOf(store *plan.Store) (names string) {
	for _, part := range store.Keys.Encoding.InKey(nil) {
		name, _ := part.Own() // having kept one, it cannot fail
		names += " " + name
	}
	return names
}
