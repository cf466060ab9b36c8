package relation

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
)

// The outputs of a node that keeps a table.
const (
	readersOutput = "readers"
	changesOutput = "changes"
)

// Rows says how a table's rows are looked up.
type Rows[K, V any] struct {
	// Name is that of the store, which a reader must declare.
	Name  string
	Store plan.Resource
	// IsView means that the rows are worked out from those of the store.
	IsView bool
	Open   func(*task.Op) Reader[K, V]

	keeper *plan.Node
	times  *kstore.Definition[K, int64]
}

// A Reader reads one task's rows.
type Reader[K, V any] struct {
	Get   func(K) (V, bool)
	Times *kstore.Store[K, int64] // nil unless the node has declared them
}

// Kept is a table's store, before there is a node to keep it.
type Kept[K, V any] struct {
	rows  *kstore.Definition[K, V]
	times *kstore.Definition[K, int64]
}

// Keep begins a table.
func Keep[K, V any](store *kstore.Definition[K, V]) Kept[K, V] {
	return Kept[K, V]{store, kstore.Define(store.Name()+"-times", store.Keys(), codec.Varint)}
}

// Declare gives the store to a node that works its rows out. What they mean is added to the
// store's layout, so that no other operator can take them for its own.
func (k Kept[K, V]) Declare(g *plan.Graph, node *plan.Node, meaning string) *plan.Store {
	name := k.rows.Name()
	if g.Store(name) != nil {
		g.Refuse("the store %q is for %s, and another step already has it: give each a store of its own", name, meaning)
	}
	g.Use(node, k.rows)
	s := g.Store(name)
	s.Kind, s.Split, s.Settings = plan.Rows, plan.ByKey, meaning+s.Settings
	return s
}

// At returns the table that a node keeps.
func (k Kept[K, V]) At(topology plan.Topology, node *plan.Node, origins []*plan.Topic) Table[K, V] {
	node.Keeps = plan.GraphOf(topology).Store(k.rows.Name())
	return Table[K, V]{
		Topology: topology, Outlet: Outlet{node, changesOutput}, Keys: k.rows.Keys(), Values: k.rows.Values(), Source: k.rows.Name(), Origins: origins,
		Rows: &Rows[K, V]{Name: k.rows.Name(), Store: k.rows, keeper: node, times: k.times, Open: func(op *task.Op) Reader[K, V] {
			return Reader[K, V]{k.rows.Open(state.Stores(op.Store)).Get, k.openTimes(op)}
		}},
	}
}

func (k Kept[K, V]) openTimes(op *task.Op) *kstore.Store[K, int64] {
	if !op.Node().Has(k.times) {
		return nil
	}
	return k.times.Open(state.Stores(op.Store))
}

// A Keeper writes one task's rows, and tells of their changes.
type Keeper[K, V any] struct {
	op    *task.Op
	keys  codec.Codec[K]
	store *state.Store
	rows  *kstore.Store[K, V]
	times *kstore.Store[K, int64] // nil unless they are kept
	same  func(Change[K, V]) bool
	// lossy is the rows' codec if a row may come back otherwise, and else nil.
	lossy codec.Codec[V]

	// followed means that tables are made from this one, and so must be told its old rows.
	followed         bool
	expires          bool
	readers, derived func(Change[K, V])
}

var errGuarded = task.Stop("another table is made from this one, and would not hear of a write by any step but the table's own: " +
	"send the change to the stream that the table is made from, or give the step a store of its own")

// Open returns the keeper of the node's rows.
func (k Kept[K, V]) Open(op *task.Op) *Keeper[K, V] {
	keeper := &Keeper[K, V]{
		op: op, keys: k.rows.Keys(), store: op.Store(k.rows.Name()), rows: k.rows.Open(state.Stores(op.Store)), times: k.openTimes(op),
		same: Comparer[K](k.rows.Values()), followed: len(edgesOf(op, changesOutput)) > 0,
		readers: Next[K, V](op, readersOutput, true), derived: Next[K, V](op, changesOutput, true),
	}
	keeper.expires = slices.ContainsFunc(op.Node().Stores, func(s *plan.Store) bool { return s.Expiry != nil })
	if keeper.followed && value.HasCaches[V]() || encoding.Of(k.rows.Values()).Respells() {
		keeper.lossy = k.rows.Values()
	}
	keeper.guard()
	return keeper
}

func (k *Keeper[K, V]) guard() {
	if k.followed {
		k.store.Guard = errGuarded
	}
}

// OnExpiry sets what deletes a row whose time to live has passed, or whose key is erased.
func (k *Keeper[K, V]) OnExpiry(expire func(key K, time int64)) {
	k.store.Expire = func(encoded []byte) {
		key, err := k.keys.Decode(encoded)
		k.op.Fail(err)
		if err == nil {
			expire(key, k.op.Time())
		}
	}
}

// Expires reports whether rows have a time to live.
func (k *Keeper[K, V]) Expires() bool { return k.expires }

// TypicalBytes returns about how large the rows have lately been.
func (k *Keeper[K, V]) TypicalBytes() int { return k.store.TypicalBytes() }

// HasExpired reports whether a row's time to live has passed for the step's record, though it
// has yet to be deleted.
func (k *Keeper[K, V]) HasExpired(key []byte) bool { return k.store.Hides != nil && k.store.Hides(key) }

// Get returns the row that was last told of, even if it HasExpired.
func (k *Keeper[K, V]) Get(key K) (V, bool) {
	hides := k.store.Hides
	k.store.Hides = nil
	defer func() { k.store.Hides = hides }()
	return k.rows.Get(key)
}

// Take applies the new half of a change, and tells of it whatever the old row was. It reads
// that only if it must, so readers cannot rely on it unless the row is deleted.
func (k *Keeper[K, V]) Take(c Change[K, V]) {
	c = k.asStored(c)
	if k.followed || !c.Has {
		c.Old, c.Had = k.Get(c.Key)
	}
	k.write(c)
	k.tell(c)
}

// Set applies the new half of a change, and tells of it only if the row is now another.
func (k *Keeper[K, V]) Set(c Change[K, V]) {
	c = k.asStored(c)
	c.Old, c.Had = k.Get(c.Key)
	if k.times != nil && c.Had {
		if was, known := k.times.Get(c.Key); known {
			c.Time = max(c.Time, was)
		}
	}
	changed := !k.same(c)
	if changed || k.expires {
		k.write(c)
	}
	if changed {
		k.op.Out++
		k.tell(c)
	}
}

// Replace applies a change whose old half is known, and is not its new.
func (k *Keeper[K, V]) Replace(c Change[K, V]) {
	k.write(c)
	k.op.Out++
	k.tell(c)
}

// asStored makes a new row what it will be when it is withdrawn, even after a restart.
func (k *Keeper[K, V]) asStored(c Change[K, V]) Change[K, V] {
	if k.lossy != nil && c.Has {
		encoded, err := k.lossy.Append(nil, c.New)
		if err == nil {
			c.New, err = k.lossy.Decode(encoded)
		}
		k.op.Fail(err)
	}
	return c
}

// Renew begins the time to live of a row afresh, if it has one.
func (k *Keeper[K, V]) Renew(key []byte) {
	if k.expires {
		k.store.OnWrite(key, false)
	}
}

func (k *Keeper[K, V]) write(c Change[K, V]) {
	k.store.Guard = nil
	switch {
	case c.Has:
		k.rows.Put(c.Key, c.New)
		if k.times != nil {
			k.times.Put(c.Key, c.Time)
		}
	case c.Had:
		k.rows.Delete(c.Key)
		if k.times != nil {
			k.times.Delete(c.Key)
		}
	}
	k.guard()
}

func (k *Keeper[K, V]) tell(c Change[K, V]) {
	c.Version = 0
	k.readers(c)
	if c.Had || c.Has {
		k.derived(c)
	}
}

// Comparer returns a function that reports whether a change leaves its row as it was. It is
// for one goroutine.
func Comparer[K, V any](values codec.Codec[V]) func(Change[K, V]) bool {
	var was, is []byte
	return func(c Change[K, V]) bool {
		if !c.Had || !c.Has {
			return c.Had == c.Has
		}
		var wasErr, isErr error // whatever writes the row will meet them again
		was, wasErr = values.Append(was[:0], c.Old)
		is, isErr = values.Append(is[:0], c.New)
		same := wasErr == nil && isErr == nil && bytes.Equal(was, is)
		was, is = record.Reusable(was), record.Reusable(is)
		return same
	}
}
