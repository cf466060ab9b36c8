package tables

import (
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// CountDistinct counts the different values that each group's rows have, exactly. They are
// told apart as keys are, by their encoding, and each takes an entry of a store.
func CountDistinct[G, K, V, D any](g Groups[G, K, V], store *kstore.Definition[G, int64], values codec.Codec[D], valueOf func(K, V) D) processor.Table[G, int64] {
	requireCodecs(g.rows.Graph(), "tables.CountDistinct", values != nil)
	a := newAggregate(store, "distinct counts", plan.ByGroup, encoding.Compared(encoding.Of(values)))
	a.Meaning += " of " + encoding.Of(values).String() // they must keep their very bytes
	topic := g.swaps(a, func() relation.Router[K, V] {
		values := value.Audited(values)
		return relation.Router[K, V]{Thins: relation.EachMember, Member: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) {
			return values.Append(dst, valueOf(r.Key, r.Value))
		}}
	})
	apply := countRows
	if g.rows.Appends() {
		apply = noteValue
	}
	return aggregateOf(g, store, a, topic, reducerOfSets(apply, func(set *members.Set) (int64, []byte, error) { return set.Len(), nil, nil }))
}

func noteValue(set *members.Set, s relation.Swap) error {
	if _, found := set.Get(s.In); !found {
		set.Add(s.In, []byte{})
	}
	return nil
}

// countRows keeps with each value the number of rows that have it.
func countRows(set *members.Set, s relation.Swap) error {
	if s.Out != nil {
		if err := addRows(set, s.Out, -1); err != nil {
			return err
		}
	}
	if s.In == nil {
		return nil
	}
	return addRows(set, s.In, 1)
}

func addRows(set *members.Set, member []byte, weight int64) error {
	encoded, found := set.Get(member)
	rows, _ := binary.Varint(encoded)
	rows += weight
	switch {
	case rows < 0:
		return relation.ErrNeverAsserted
	case rows == 0:
		set.Remove(member)
	case found:
		set.Replace(member, binary.AppendVarint(nil, rows))
	default:
		set.Add(member, binary.AppendVarint(nil, rows))
	}
	return nil
}
