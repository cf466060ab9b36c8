// Package memo keeps the results of slow calls for all the tasks of an instance.
//
// Callers that miss one key together share one load, a flight. It belongs to none of them:
// it has a goroutine and a context of its own, so the one that began it may time out, or
// have its task closed, and the others still get their answer. It is cancelled when the
// last has gone.
//
// A hot key always has a caller, so that alone would let a load that hangs hold its key for
// ever. Therefore a flight that anyone has given up on takes no more callers, and the next
// begins another. That needs no timer: each caller's own patience is the bound.
package memo

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/value"
)

// A Lookup describes a cache. Its address is the cache's identity.
type Lookup[K comparable, V any] struct {
	Size int
	TTL  time.Duration
	// Load must not panic.
	Load func(context.Context, K) (V, error)
}

// Caches are those of one instance. Any goroutine may use them.
type Caches struct{ byLookup sync.Map }

// Empty forgets every value. A load that is under way answers those that already wait for
// it, and no one else.
func (c *Caches) Empty() { c.byLookup.Clear() }

// A scope is where a context's lookups keep their values, and how they wait.
type scope struct {
	*Caches
	host.Host
}

type scopeKey struct{}

// Within returns a context whose lookups use the caches.
func (c *Caches) Within(ctx context.Context, h host.Host) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope{c, h})
}

// ErrNoCaches means that a context does not come from Within.
var ErrNoCaches = errors.New("the context has no caches")

var errNoReturn = errors.New("the lookup's function ended its goroutine")

// Get returns a key's value, which is the caller's own.
func (l *Lookup[K, V]) Get(ctx context.Context, key K) (none V, _ error) {
	in, ok := ctx.Value(scopeKey{}).(scope)
	switch {
	case !ok:
		return none, ErrNoCaches
	case ctx.Err() != nil:
		return none, ctx.Err()
	case key != key: //nolint:gocritic // it has a NaN, and no map would ever let go of it
		return l.Load(ctx, key)
	}
	c := l.cacheIn(in)
	found, f := c.find(key)
	if f == nil {
		return c.copyOf(found.value), nil
	}
	if err := in.Wait(ctx, f.landed, host.Forever); err != nil {
		c.leave(f)
		return none, err
	}
	f.landed.Send() // for the next that waits
	if f.err != nil {
		return none, f.err
	}
	return c.copyOf(f.value), nil
}

func (l *Lookup[K, V]) cacheIn(in scope) *cache[K, V] {
	c, ok := in.byLookup.Load(l)
	if !ok {
		c, _ = in.byLookup.LoadOrStore(l, &cache[K, V]{
			Lookup: l, in: in, clone: value.Cloner[V](), entries: map[K]*list.Element{}, flights: map[K]*flight[K, V]{},
		})
	}
	return c.(*cache[K, V])
}

// A cache is one lookup's, in one instance.
type cache[K comparable, V any] struct {
	*Lookup[K, V]
	in    scope
	clone func(V) V // nil if assigning copies

	mu      sync.Mutex
	entries map[K]*list.Element
	recent  list.List // of the entries, with the last that was used first
	// flights has those that still take callers. Each has one at least.
	flights map[K]*flight[K, V]
}

// An entry is never changed once it is in a cache, so it is read with no lock.
type entry[K comparable, V any] struct {
	key   K
	value V
	// expires counts from when the load began, as the value may be that old.
	expires time.Time
}

type flight[K comparable, V any] struct {
	// These may be read once landed has been taken.
	entry[K, V]
	err error

	landed  host.Signal
	cancel  context.CancelFunc
	callers int
}

func (c *cache[K, V]) copyOf(v V) V {
	if c.clone == nil {
		return v
	}
	return c.clone(v)
}

// find returns a key's entry, or else a flight that the caller has joined.
func (c *cache[K, V]) find(key K) (*entry[K, V], *flight[K, V]) {
	now := c.in.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if place := c.entries[key]; place != nil {
		if e := place.Value.(*entry[K, V]); now.Before(e.expires) {
			c.recent.MoveToFront(place)
			return e, nil
		}
		c.drop(place)
	}
	f := c.flights[key]
	if f == nil {
		ctx, cancel := context.WithCancel(c.in.Within(context.Background(), c.in.Host))
		f = &flight[K, V]{entry: entry[K, V]{key: key, expires: now.Add(c.TTL)}, err: errNoReturn, landed: host.NewSignal(), cancel: cancel}
		c.flights[key] = f
		c.in.Go(func() { c.fly(ctx, f) })
	}
	f.callers++
	return nil, f
}

func (c *cache[K, V]) fly(ctx context.Context, f *flight[K, V]) {
	defer c.land(f)
	loaded, err := c.Load(ctx, f.key)
	f.value, f.err = c.copyOf(loaded), err // the function may keep its own
}

func (c *cache[K, V]) land(f *flight[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeToCallers(f)
	if f.err == nil {
		c.keep(f.entry)
	}
	f.cancel()
	f.landed.Send()
}

func (c *cache[K, V]) leave(f *flight[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeToCallers(f)
	f.callers--
	if f.callers == 0 {
		f.cancel()
	}
}

func (c *cache[K, V]) closeToCallers(f *flight[K, V]) {
	if c.flights[f.key] == f {
		delete(c.flights, f.key)
	}
}

// keep lets no flight that was overtaken put its value over a newer one.
func (c *cache[K, V]) keep(e entry[K, V]) {
	if place := c.entries[e.key]; place != nil {
		if !e.expires.After(place.Value.(*entry[K, V]).expires) {
			return
		}
		c.drop(place)
	}
	if c.recent.Len() == c.Size {
		c.drop(c.recent.Back())
	}
	c.entries[e.key] = c.recent.PushFront(&e)
}

func (c *cache[K, V]) drop(place *list.Element) {
	delete(c.entries, c.recent.Remove(place).(*entry[K, V]).key)
}
