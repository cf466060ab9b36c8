package lookup

import (
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

var errMayBeElsewhere = errors.New("the key may be in another partition")

// askAbout is ask for a question about one key. It asks the key's home, and the other partitions
// only if the store may have keys away from theirs. Package manifest says how that is known.
func (r *Router) askAbout(ctx context.Context, store *plan.Store, key []byte, q Question, use func([]part) error) error {
	if q.Partitions = r.homesOf(store, key); q.Partitions != nil {
		err := r.ask(ctx, store, q, func(parts []part) error {
			if !slices.ContainsFunc(parts, hasAnything) && !r.Engine.ConfirmKeysAtHome(ctx, store) {
				return errMayBeElsewhere
			}
			return use(parts)
		})
		if !errors.Is(err, errMayBeElsewhere) {
			return err
		}
	}
	q.Partitions = partitionsOf(store)
	return r.ask(ctx, store, q, use)
}

// homesOf returns nil unless what a key's home has is all that there is to say. In an aggregate
// or a table it always is, since that is the entry which the key's records meet.
func (r *Router) homesOf(store *plan.Store, key []byte) []int32 {
	locator := r.Graph.Locator(store)
	if locator == nil || store.Home() == nil && !r.Engine.KeysAtHome(store) {
		return nil
	}
	return locator.Homes(key)
}

// hasAnything is false for a part with no entries, and for a function's null.
func hasAnything(p part) bool { return p.size() > int64(len("null")) }
