package processor

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// Erase returns a stream whose keys can be erased. Each request erases its key from all the
// state that the stream leads to and that has keys of its type: stores, timers, open windows,
// the sides of joins, pending calls, and tables, which give a tombstone. The key's records
// before the request are gone, and those after it count as a new key's would.
//
// Requests take their places among the records by time, so what follows keeps order and
// combines nothing before a repartition. They hold no watermark back. A request's value does
// not matter, and may be null, unless a Filter or a Branch has picked the requests: those let
// every tombstone through.
//
// Old values leave the changelogs, the disks and the checkpoints within the setting EraseWithin.
func Erase[K, V, R any](s Stream[K, V], requests Stream[K, R]) Stream[K, V] {
	var eraser *plan.Node
	stores := sync.OnceValue(func() []erasable[K] { return erasableBelow[K](eraser) }) // once the topology is whole
	picked := slices.ContainsFunc(plan.Reach([]*plan.Node{requests.node}, (*plan.Node).Previous), func(n *plan.Node) bool { return n.Drops })
	erasures := transform(requests, "erase", requests.placement, func(op *task.Op, _ Emit[K, V]) Emit[K, R] {
		return func(r Record[K, R]) {
			op.In++
			switch {
			case op.Failed():
			case r.NullValue && picked:
				op.Count(task.Ignored, reasonNullValue)
			case r.NullKey:
				op.Fail(errNothingToErase)
			default:
				erase(op, stores(), r.Key)
			}
		}
	})
	eraser = erasures.node
	merged := s.Merge(erasures)
	eraser.Revisions = plan.GivesEvents
	eraser.Erases = func(store *plan.Store) bool { return keysOf[K](store) != nil }
	merged.node.Complete = func() { checkEraser(s.topology.graph(), eraser, merged.scattered, reflect.TypeFor[K]()) }
	return merged
}

var errNothingToErase = errors.New("a request to erase has a null key")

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

func erasableBelow[K any](eraser *plan.Node) (stores []erasable[K]) {
	for _, node := range eraser.Erased() {
		for _, store := range node.Stores {
			if keys := keysOf[K](store); keys != nil {
				stores = append(stores, erasable[K]{store.Name, keys})
			}
		}
	}
	return stores
}

func checkEraser(g *plan.Graph, eraser *plan.Node, scattered bool, keys reflect.Type) {
	erased := eraser.Erased()
	if len(erased) == 0 {
		g.Refuse("Erase is followed by no state with keys of type %v: use the stream that it returns", keys)
	}
	for _, node := range erased {
		rekeys := func(n *plan.Node) bool { return n != node && n.Rekeys && eraser.Reaches(n) && n.Reaches(node) }
		if eraser.Reaches(node) && (scattered || slices.ContainsFunc(g.Nodes, rekeys)) {
			g.Refuse("%s keeps a key's state in whichever tasks have its records, and Erase would reach only one: "+
				"add a Repartition between the change of key and that step", node.Label)
		}
	}
}

func erase[K any](op *task.Op, stores []erasable[K], key K) {
	erasure := wire.Erasure{}
	for _, store := range stores {
		encoded, err := store.keys.Append([]byte{}, key)
		if err != nil {
			op.Fail(fmt.Errorf("encoding the key for the store %s: %w", store.name, err))
			return
		}
		erasure[store.name] = encoded
	}
	op.Erase(erasure)
}
