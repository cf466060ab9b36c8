package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
)

// Owned is listed in place of a store whose keys are not those of its processor's records, such
// as a customer and a day. Owner returns the key of the records that an entry belongs to, and keys
// is their codec. A rescale then moves each entry with those records, where it would have to refuse.
// It can be added at any time.
func Owned[S, V, K any](store *kstore.Definition[S, V], keys codec.Codec[K], owner func(S) K) Resource {
	return owned(store, store.Name(), store.Keys(), keys, owner)
}

// OwnedTimers is [Owned] for timers. Behind a repartition or a carried input, a record then fires
// those that it owns as soon as its own watermark has passed them. See [EventTime].
func OwnedTimers[S, K any](timers *TimerSet[S], keys codec.Codec[K], owner func(S) K) Resource {
	return owned(timers, timers.name, timers.keys, keys, owner)
}

func owned[S, K any](state Resource, name string, stored codec.Codec[S], keys codec.Codec[K], owner func(S) K) Resource {
	return plan.Declare(func(g *plan.Graph, n *plan.Node) {
		g.Use(n, state)
		if keys == nil || owner == nil {
			g.Refuse("the owners of %q need a codec and a function", name)
			return
		}
		g.Use(n, plan.Dealt(name, plan.Dealing{Chosen: true, Keys: plan.CodecOf(keys), Owner: func(key []byte) ([]byte, bool, error) {
			decoded, err := stored.Decode(key)
			if err == nil {
				key, err = keys.Append([]byte{}, owner(decoded))
			}
			return key, true, err
		}}))
	})
}
