package kstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// Collections take three stores. The one with their name has a head for each key. That is
// what a query reads and a TTL expires, so a collection lives and dies whole. The second has
// an entry for each item, under its key, its generation and its number or member.
//
// No step could delete a million items. So a collection is cleared by moving its head to
// the next generation, and the third store has a timer, due at once, that sweeps the dead
// items away a portion at a time. Only a sweep deletes a head. Within a handler, then, a
// generation never comes back, which is how an iteration knows that its items have gone.
//
// A new head takes its generation from the wall clock. Nothing depends on that but speed:
// the items lie clear of the deletions that the key's earlier collections have left.
//
// Package members was turned down for this. It holds bytes, where a value must stay decoded
// to be changed in place, and it cannot be written during a scan.

const (
	itemsSuffix  = plan.ItemsSuffix
	sweepsSuffix = "-sweeps"
)

// A collectionDefinition is what the definitions of lists, maps and sets share.
type collectionDefinition[K, V any] struct {
	*declaration
	name   string
	keys   codec.Codec[K]
	values codec.Codec[V]
}

// defineCollection takes the codec of what tells a collection's items apart as members.
func defineCollection[K, M, V any](kind, name string, keys codec.Codec[K], members codec.Codec[M], values codec.Codec[V], options []Option) collectionDefinition[K, V] {
	var d *declaration
	history := func(g *plan.Graph) *plan.History {
		return historyOf(g, plan.Form{Name: name, Keys: plan.CodecOf(keys), Values: plan.CodecOf(values), Collection: kind, Members: plan.CodecOf(members)}, options)
	}
	d = plan.DeclareStore(history, func(g *plan.Graph, n *plan.Node) {
		if keys == nil || members == nil || values == nil {
			g.Refuse("the %s %q lacks a codec", kind, name)
			return
		}
		if g.Store(name) == nil { // of the processors that share it, the first sweeps
			sweepIn(n, name, func(items *state.Store) walk { return walkOf(items, values) })
		}
		owner := plan.CodecOf(keys)
		heads := g.UseStore(n, name, d)
		heads.Keys, heads.Values = owner, plan.CodecOf(headCodec)
		heads.Values.Encoding, heads.Values.Decode = encoding.Compose(kind), summarize
		heads.Owners = &plan.Owners{At: plan.ByKey, Keys: owner}
		apply(g, n, heads, d, options)

		items := g.UseStore(n, name+itemsSuffix, d)
		items.Kind, items.Settings, items.Keys, items.Values = plan.Upkeep, "items of a "+kind, owner, plan.CodecOf(values)
		items.Keys.Encoding = encoding.Compose("item", owner.Encoding, encoding.Of(members))
		g.Use(n, plan.KeyedAt(items.Name, plan.ByGroup, owner))
		heads.Collection = contentsOf(kind, items, plan.CodecOf(members))

		sweeps := g.UseStore(n, name+sweepsSuffix, d)
		sweeps.Kind, sweeps.Settings, sweeps.Keys, sweeps.Values = plan.Upkeep, "timers on the wall clock", owner, plan.CodecOf(codec.Varint)
		g.Use(n, plan.KeyedAt(sweeps.Name, plan.ByTimer, owner))
	})
	return collectionDefinition[K, V]{d, name, keys, values}
}

// Name returns the store's name.
func (d *collectionDefinition[K, V]) Name() string { return d.name }

// collections are one task's.
type collections[K, V any] struct {
	directory *directory
	keys      codec.Codec[K]
	items     *Store[[]byte, V]
}

func (d *collectionDefinition[K, V]) open(scope Scope) collections[K, V] {
	dir := openDirectory(scope, d.name)
	return collections[K, V]{dir, value.Audited(d.keys), open(dir.items, codec.Bytes, d.values)}
}

func (c *collections[K, V]) of(key K) collection {
	encoded, err := c.keys.Append(c.directory.scratch[:0], key)
	if err != nil { // the record has failed, so whatever it goes on to do is undone
		c.directory.heads.Fail(fmt.Errorf("encoding a key: %w", err))
	}
	c.directory.scratch = encoded
	return c.directory.at(encoded)
}

// A directory is the part of one task's collections that needs no types.
type directory struct {
	heads, items *state.Store
	cache        state.Cache[head]
	clock        clock // nil where nothing can be written
	scratch      []byte
}

type clock interface{ Now() int64 }

func openDirectory(scope Scope, name string) *directory {
	d := &directory{heads: state.StoreIn(scope, name), items: state.StoreIn(scope, name+itemsSuffix)}
	d.cache = state.CacheOf(d.heads, headCodec)
	d.clock, _ = scope.(clock)
	return d
}

func (d *directory) at(key []byte) collection {
	prefix := wire.AppendSized(make([]byte, 0, len(key)+2), key)
	return collection{d, slices.Clip(prefix), prefix[len(prefix)-len(key):]}
}

// A collection is one key's. It keeps no head, so any number may stand for the same one.
type collection struct {
	*directory
	prefix []byte // of its items' keys
	key    []byte
}

// stored returns the head even if a TTL hides it, as its items have yet to be deleted.
func (c collection) stored() head {
	hides := c.heads.Hides
	c.heads.Hides = nil
	h, _ := c.cache.Get(c.key)
	c.heads.Hides = hides
	return h
}

// overLimit ends a handler whose writes are being dropped, or its loop to empty a collection
// never would. The step has already failed, and keeps that reason.
const overLimit task.BadRecord = "the step is over its limit"

func (c collection) head() head {
	if c.heads.Spent() {
		panic(overLimit)
	}
	h := c.stored()
	if h.length > 0 && c.heads.Hides != nil && c.heads.Hides(c.key) {
		return h.emptied()
	}
	return h
}

// headToGrow returns the head under which an item is to be added.
func (c collection) headToGrow() head {
	h := c.head()
	if h.length == 0 && c.clock != nil {
		h.generation = max(h.generation, c.clock.Now())
	}
	return h
}

// note stores a head, and leaves its time to live as it is.
func (c collection) note(h head) {
	onWrite := c.heads.OnWrite
	c.heads.OnWrite = nil
	c.cache.Put(c.key, h)
	c.heads.OnWrite = onWrite
}

var errTooEarly = errors.New("a collection cannot be emptied while its processors are being opened")

// save stores the head of a collection that has changed.
func (c collection) save(h head) {
	if h.length == 0 {
		h = h.emptied()
	}
	c.note(h)
	if c.heads.OnWrite != nil {
		c.heads.OnWrite(c.key, h.length == 0)
	}
	switch {
	case h.length > 0 && h.dead == "":
	case c.items.Expire == nil:
		c.heads.Fail(errTooEarly)
	default:
		c.items.Expire(c.key)
	}
}

func (c collection) clear(h head) {
	if h.length > 0 {
		c.save(h.emptied())
	}
}

// start returns what the keys of the live items begin with. It is valid until the next call.
func (c collection) start(h head) []byte {
	c.scratch = appendNumber(append(slices.Grow(c.scratch[:0], len(c.prefix)+32), c.prefix...), h.generation)
	return c.scratch
}
