package processor

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
)

// Erase returns a stream whose keys can be erased. Each request erases its key from all the
// state that the stream leads to and that has its keys: stores, timers, open windows, the
// sides of joins, pending calls, and tables, which give a tombstone. The key's records before
// the request are gone, and those after it count as a new key's would. One that is older than
// the request and comes within a day after it is late.
//
// Where the key is changed to another of its type, the topology is refused until [AlsoIn] or
// [NotIn] says whether the state there is meant.
//
// Requests take their places among the records by time, so what follows keeps order and
// combines nothing before a repartition. They hold no watermark back. A request's value does
// not matter, and may be null, unless a Filter or a Branch has picked the requests: those let
// every tombstone through.
//
// Old values leave the changelogs, the disks and the checkpoints within the setting EraseWithin.
func Erase[K, V, R any](s Stream[K, V], requests Stream[K, R], reach ...Reach) Stream[K, V] {
	g := s.topology.graph()
	e := &eraser[K]{notes: defineNotes(g)}
	erasures := transform(requests, "erase", requests.placement, func(op *task.Op, _ Emit[K, V]) Emit[K, R] {
		erase := e.open(op)
		return func(r Record[K, R]) { erase(r.Key, r.Time, r.NullKey, r.NullValue) }
	})
	merged := s.Merge(erasures)
	screened := transform(merged, "screen", merged.placement, func(op *task.Op, next Emit[K, V]) Emit[K, V] {
		isStale := e.screen(op)
		return func(r Record[K, V]) {
			op.In++
			if !r.NullKey && !r.NullValue && isStale(r.Key, r.Time) {
				op.Late()
				return
			}
			op.Out++
			next(r)
		}
	})
	e.node = erasures.node
	e.node.Revisions, e.node.Erases = plan.GivesEvents, e.erases
	screened.node.Screens, screened.node.ReportsLate, screened.node.PartOf = true, true, e.node
	for _, node := range []*plan.Node{screened.node, e.node} {
		g.Use(node, e.notes)
		g.Use(node, plan.Ownerless(e.notes.Name()))
		g.Use(node, plan.About(e.notes.Name(), func(s *plan.Store) { s.Kind, s.Split = plan.Upkeep, plan.ByTask }))
		g.Use(node, plan.Dealt(e.notes.Name(), plan.Dealing{Copied: true, Merge: plan.Highest}))
		node.Keyed(merged.origins)
	}
	if merged.scattered {
		g.Refuse("Erase is given a stream whose key has changed, so a request and its key's records could be in different tasks: add a Repartition before it")
	}
	merged.node.Complete = func() { e.complete(g, reach) }
	return screened
}

// A Reach says whether an erasure is meant for some state behind a change of key.
type Reach struct {
	store string
	meant bool
}

// AlsoIn says that a store's keys name the same things as the requests' do. It covers all the
// state that has the same keys as that store.
func AlsoIn(store string) Reach { return Reach{store, true} }

// NotIn says that a store's keys name other things, so that it must be left as it is.
func NotIn(store string) Reach { return Reach{store, false} }

// A request goes among the records by time, but those may be out of order. So in a backlog
// it can pass an older record of its key, which live input would have put before it. A note
// of each request's time keeps such a record from bringing the key back.
const notesTTL = 24 * time.Hour

func defineNotes(g *plan.Graph) *kstore.Definition[[]byte, int64] {
	name := "erased"
	for n := 2; g.Store(name) != nil; n++ {
		name = fmt.Sprint("erased-", n)
	}
	return kstore.Define(name, codec.Bytes, codec.Varint, kstore.TTL(notesTTL))
}

// An eraser is what the tasks of one Erase share.
type eraser[K any] struct {
	node  *plan.Node
	notes *kstore.Definition[[]byte, int64] // under the key as the first store has it
	// These are known once the topology is whole.
	spared []*plan.Store
	stores []erasable[K]
	// picked says that tombstones pass for requests, and alone that they can mean nothing else.
	picked, alone bool
}

// An erasable is a store that has keys of one type.
type erasable[K any] struct {
	name string
	keys codec.Codec[K]
}

func keysOf[K any](store *plan.Store) codec.Codec[K] {
	owners, ok := store.Erasable()
	if keys, same := owners.Keys.Typed.(codec.Codec[K]); ok && same {
		return keys
	}
	return nil
}

func (e *eraser[K]) erases(store *plan.Store) bool {
	return keysOf[K](store) != nil && !slices.Contains(e.spared, store)
}

func (e *eraser[K]) complete(g *plan.Graph, reach []Reach) {
	meant := map[string]bool{}
	for _, r := range reach {
		meant[r.store] = r.meant
	}
	e.spared = g.Spare(e.node, meant)
	g.CheckEraser(e.node, reflect.TypeFor[K]().String())
	for _, node := range e.node.Erased() {
		for _, store := range node.Stores {
			if e.erases(store) {
				e.stores = append(e.stores, erasable[K]{store.Name, keysOf[K](store)})
			}
		}
	}
	above := plan.Reach(e.node.Parents, (*plan.Node).Previous)
	e.picked = slices.ContainsFunc(above, func(n *plan.Node) bool { return n.Drops })
	e.alone = !slices.ContainsFunc(above, func(n *plan.Node) bool { return len(n.Edges) > 1 })
}

var (
	errNothingToErase = errors.New("a request to erase has a null key")
	errUnpicked       = errors.New("a request to erase has a null value, which the Filter or Branch before Erase cannot judge: give it a value")
)

func (e *eraser[K]) open(op *task.Op) func(key K, at int64, nullKey, nullValue bool) {
	notes := e.notes.Open(&Context{stores: op.Store, handle: op.Handle(), op: op})
	return func(key K, at int64, nullKey, nullValue bool) {
		op.In++
		switch {
		case op.Failed():
		case nullValue && e.picked && e.alone:
			op.Fail(errUnpicked)
		case nullValue && e.picked:
			op.Count(task.Ignored, reasonNullValue)
		case nullKey:
			op.Fail(errNothingToErase)
		default:
			op.Fail(e.erase(op, notes, key, at))
		}
	}
}

func (e *eraser[K]) erase(op *task.Op, notes *kstore.Store[[]byte, int64], key K, at int64) error {
	erasure := wire.Erasure{}
	for _, store := range e.stores {
		encoded, err := store.keys.Append([]byte{}, key)
		if err != nil {
			return fmt.Errorf("encoding the key for the store %s: %w", store.name, err)
		}
		erasure[store.name] = encoded
	}
	noted := erasure[e.stores[0].name]
	if last, found := notes.Get(noted); !found || at > last {
		notes.Put(noted, at)
	}
	op.Erase(erasure)
	return nil
}

// screen returns what tells whether a record is older than a request that has been carried out.
func (e *eraser[K]) screen(op *task.Op) (isStale func(key K, at int64) bool) {
	notes, scratch := e.notes.Open(&Context{stores: op.Store, handle: op.Handle(), op: op}), []byte{}
	return func(key K, at int64) bool {
		encoded, err := e.stores[0].keys.Append(scratch[:0], key)
		if err != nil { // so no request has had it
			return false
		}
		scratch = encoded
		erased, found := notes.Get(encoded)
		return found && at < erased
	}
}
