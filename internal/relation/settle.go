package relation

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
)

// Scattered returns the table of a node whose changes have versions. If its rows come to be
// needed by key, they are kept in a store with that name.
func Scattered[K, V any](topology plan.Topology, node *plan.Node, name, source string, keys codec.Codec[K], values codec.Codec[V]) Table[K, V] {
	t := Table[K, V]{Topology: topology, Outlet: Outlet{Node: node}, Keys: keys, Values: values, Source: source}
	t.settled = sync.OnceValue(func() Table[K, V] { return Store(t, kstore.Define(name, keys, values)) })
	return t
}

// Store returns the table with its rows in a store.
func Store[K, V any](t Table[K, V], store *kstore.Definition[K, V]) Table[K, V] {
	g, name, rows, origins := t.Graph(), store.Name(), Keep(store), t.Origins
	var node *plan.Node
	if t.IsScattered() {
		node, origins = settle(t, rows)
	} else {
		node = Step(g, "table "+name, func(op *task.Op) func(Change[K, V]) { return rows.Open(op).Set }, t.Outlet)
	}
	kept := rows.Declare(g, node, "a table's rows")
	kept.MadeFrom = []string{t.Source}
	if t.isLocal() {
		kept.Split = plan.ByTask
	}
	if kept.Expiry != nil {
		RefuseTTL(g, name)
	}
	g.Use(node, Netting)
	node.Keyed(origins)
	stored := rows.At(t.Topology, node, origins)
	stored.TimesMayFall = t.IsScattered() || t.TimesMayFall
	return stored
}

// RefuseTTL is for a store whose rows follow another table's.
func RefuseTTL(g *plan.Graph, store string) {
	g.Refuse("the store %q has a TTL, but it follows a table whose rows would still be there: "+
		"give the TTL to the store of that table's ToTable, and its deletions will come here", store)
}

func settle[K, V any](t Table[K, V], rows Kept[K, V]) (*plan.Node, []*plan.Topic) {
	name, keys, values := rows.rows.Name(), rows.rows.Keys(), rows.rows.Values()
	layout := encoding.Compose("versions", encoding.Of(values))
	topic := Swaps(t, name, keys, layout, func() Router[K, V] {
		keys, values := value.Audited(keys), value.Audited(values)
		return Router[K, V]{
			To: func(dst []byte, r *Row[K, V]) ([]byte, error) { return keys.Append(dst, r.Key) },
			Member: func(dst []byte, r *Row[K, V]) ([]byte, error) {
				return binary.BigEndian.AppendUint64(dst, r.Version), nil
			},
			Value: func(dst []byte, r *Row[K, V]) ([]byte, error) { return values.Append(dst, r.Value) },
		}
	})
	rivals := Notes{Name: name + "-versions", Split: plan.ByKey, Keys: topic.Keys, Values: layout}
	node := Step(t.Graph(), "table "+name, func(op *task.Op) func(Entry) {
		s := settler[K, V]{rows.Open(op), values, state.CacheOf(op.Store(rivals.Name), codec.Bytes)}
		return func(e Entry) { op.Fail(s.take(e)) }
	}, Outlet{Node: topic.Reader})
	rivals.Declare(t.Graph(), node)
	return node, []*plan.Topic{topic}
}

// A settler shows the last version of each key to have come, of those that have not gone. A
// key has two only while a withdrawal is on its way, and only then are they noted.
type settler[K, V any] struct {
	*Keeper[K, V]
	values codec.Codec[V]
	rivals state.Cache[[]byte]
}

// A rival's version is nil if it came while it had no other.
type rival struct{ version, row []byte }

func (s settler[K, V]) take(e Entry) error {
	swap, err := SwapOf(e.Value)
	if err != nil {
		return err
	}
	c := Change[K, V]{Time: e.Time, Expired: swap.IsExpiry()}
	if c.Key, err = s.keys.Decode(e.Key); err != nil {
		return err
	}
	rivals, err := s.versionsOf(c.Key, e.Key, swap.Out == nil)
	if err != nil {
		return err
	}
	noted := len(rivals) > 1
	if swap.Out != nil {
		at := slices.IndexFunc(rivals, func(r rival) bool { return bytes.Equal(r.version, swap.Out) })
		if at < 0 {
			at = slices.IndexFunc(rivals, func(r rival) bool { return r.version == nil })
		}
		if at < 0 {
			return ErrNeverAsserted
		}
		rivals = slices.Delete(rivals, at, at+1)
	}
	if swap.In != nil {
		rivals = append(rivals, rival{swap.In, swap.Value})
	}
	s.note(e.Key, rivals, noted)
	if c.Has = len(rivals) > 0; c.Has {
		if c.New, err = s.values.Decode(rivals[len(rivals)-1].row); err != nil {
			return err
		}
	}
	s.Set(c)
	return nil
}

// versionsOf leaves out the row of an only version, unless that is to stay.
func (s settler[K, V]) versionsOf(key K, encodedKey []byte, stays bool) (rivals []rival, err error) {
	if noted, found := s.rivals.Get(encodedKey); found {
		c := wire.Cursor{Rest: noted}
		for len(c.Rest) > 0 {
			version := c.Nullable()
			rivals = append(rivals, rival{version, c.Nullable()})
		}
		return rivals, c.Err()
	}
	row, found := s.Get(key)
	if !found {
		return nil, nil
	}
	var only rival
	if stays {
		only.row, err = s.values.Append([]byte{}, row)
	}
	return []rival{only}, err
}

func (s settler[K, V]) note(key []byte, rivals []rival, noted bool) {
	switch {
	case len(rivals) > 1:
		var encoded []byte
		for _, r := range rivals {
			encoded = wire.AppendNullable(wire.AppendNullable(encoded, r.version), r.row)
		}
		s.rivals.Put(key, encoded)
	case noted:
		s.rivals.Delete(key)
	}
}
