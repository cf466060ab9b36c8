package processor

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/memo"
)

// A Lookup is a slow function behind a cache, for the calls of [Async]. Each instance has
// one cache for it, which all its tasks and steps share. That is in memory, and is not state.
type Lookup[K comparable, V any] struct{ cached memo.Lookup[K, V] }

// NewLookup returns a lookup that keeps the values of up to size keys, those that were used
// last, each until ttl has passed on the wall clock since its load began. Errors are not
// kept: to remember that a key is absent, return an [Optional].
//
// Calls that miss one key at the same time share one load. Its context is none of theirs,
// and ends when they have all given up.
func NewLookup[K comparable, V any](t *Topology, size int, ttl time.Duration, load func(ctx context.Context, key K) (V, error)) *Lookup[K, V] {
	if size < 1 || ttl <= 0 || load == nil {
		t.graph().Refuse("a lookup has the size %d and the time to live %v: it needs both above zero, and a function", size, ttl)
	}
	return &Lookup[K, V]{memo.Lookup[K, V]{Size: size, TTL: ttl, Load: func(ctx context.Context, key K) (_ V, err error) {
		defer func() {
			if panicked := recover(); panicked != nil {
				err = Permanent(task.Recovered(panicked))
			}
		}()
		return load(ctx, key)
	}}}
}

var errOutsideAsync = Permanent(task.Stop("a Lookup was not given the context of an Async call: use it only there, and pass that context on"))

// Get returns a copy of a key's value. The context must come from that of an [Async] call.
//
// Every call that waited for a load gets its error as it is, so [Retry] and [Permanent]
// keep their meanings. A panic in the load is a Permanent error.
func (l *Lookup[K, V]) Get(ctx context.Context, key K) (V, error) {
	value, err := l.cached.Get(ctx, key)
	if errors.Is(err, memo.ErrNoCaches) {
		err = errOutsideAsync
	}
	return value, err
}
