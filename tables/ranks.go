package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Min gives the least value of each group's rows, and the next when that is withdrawn. A NaN fails.
func Min[G, K, V any, N cmp.Ordered](g Groups[G, K, V], store *kstore.Definition[G, N], valueOf func(K, V) N) processor.Table[G, N] {
	return extreme(g, store, "minima", Ascending(valueOf), valueOf)
}

// Max is [Min] for the greatest.
func Max[G, K, V any, N cmp.Ordered](g Groups[G, K, V], store *kstore.Definition[G, N], valueOf func(K, V) N) processor.Table[G, N] {
	return extreme(g, store, "maxima", Descending(valueOf), valueOf)
}

func extreme[G, K, V any, N cmp.Ordered](g Groups[G, K, V], store *kstore.Definition[G, N], meaning string, by Order[K, V], valueOf func(K, V) N) processor.Table[G, N] {
	a, appends := newAggregate(store, meaning+" of "+kindOf[N](), plan.ByGroup, encoding.Of(store.Values())), g.rows.Appends()
	topic := g.swaps(a, func() relation.Router[K, V] {
		values := value.Audited(store.Values())
		return relation.Router[K, V]{
			Thins: relation.FirstMember,
			Member: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) {
				dst, err := by.append(dst, r.Key, r.Value)
				if !appends {
					dst = appendIdentity(dst, r.EncodedKey, r.Version)
				}
				return dst, err
			},
			Value: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) {
				return values.Append(dst, valueOf(r.Key, r.Value))
			},
		}
	})
	return aggregateOf(g, store, a, topic, reducerOfSets(ranking(1, appends), func(set *members.Set) (first N, cutoff []byte, err error) {
		for _, encoded := range set.From(nil) {
			first, err = store.Values().Decode(encoded)
			return first, nil, err
		}
		return first, nil, wire.ErrMalformed
	}))
}

// A Row is one of a table's.
type Row[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// maxRanks bounds the work of one change, as a group's result is one value.
const maxRanks = 1000

// TopN gives the first n rows of each group, and refills from the rest when one is withdrawn.
// Each order settles the ties of the one before, and the rows' encoded keys settle the last.
// N is from 1 to 1,000. [Unnest] makes a row of each rank.
func TopN[G, K, V any](g Groups[G, K, V], store *kstore.Definition[G, []Row[K, V]], n int, by ...Order[K, V]) processor.Table[G, []Row[K, V]] {
	if n < 1 || n > maxRanks {
		g.rows.Graph().Refuse("the Top-N %q asks for %d rows: it can have from 1 to %d", store.Name(), n, maxRanks)
	}
	rows, appends := g.rows, g.rows.Appends()
	a := newAggregate(store, "ranked rows", plan.ByGroup, encoding.Of(rows.Keys), encoding.Of(rows.Values))
	a.Meaning = fmt.Sprint("the first ", n, " rows")
	for _, order := range by {
		a.Meaning += ", by " + order.meaning
	}
	topic := g.swaps(a, func() relation.Router[K, V] {
		values := value.Audited(rows.Values)
		var encoded []byte
		return relation.Router[K, V]{
			Member: func(dst []byte, r *relation.Row[K, V]) (_ []byte, err error) {
				for _, order := range by {
					if dst, err = order.append(dst, r.Key, r.Value); err != nil {
						return nil, err
					}
				}
				dst = appendIdentity(dst, r.EncodedKey, r.Version)
				if appends { // events with one key must not be ranked by which came first
					encoded, err = values.Append(encoded[:0], r.Value)
					dst = appendEnded(dst, encoded)
				}
				return dst, err
			},
			Value: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) {
				return values.Append(wire.AppendNullable(dst, r.EncodedKey), r.Value)
			},
		}
	})
	return aggregateOf(g, store, a, topic, reducerOfSets(ranking(n, appends), func(set *members.Set) (_ []Row[K, V], cutoff []byte, _ error) {
		first := make([]Row[K, V], 0, min(int64(n), set.Len()))
		for member, encoded := range set.From(nil) {
			c := wire.Cursor{Rest: encoded}
			key, keyErr := rows.Keys.Decode(c.Nullable())
			row, rowErr := rows.Values.Decode(c.Rest)
			first = append(first, Row[K, V]{key, row})
			if len(first) == n {
				cutoff = bytes.Clone(member)
			}
			if err := cmp.Or(c.Err(), keyErr, rowErr); err != nil || len(first) == cap(first) {
				return first, cutoff, err
			}
		}
		return nil, nil, wire.ErrMalformed
	}))
}

func appendIdentity(dst, key []byte, version uint64) []byte {
	return binary.AppendUvarint(appendEnded(dst, key), version)
}

// ranking keeps all of a table's rows, and of events only the first n.
func ranking(n int, appends bool) func(*members.Set, relation.Swap) error {
	if !appends {
		return replaceRow
	}
	return func(set *members.Set, s relation.Swap) error {
		full := set.Len() == int64(n)
		if full && bytes.Compare(s.In, set.Last()) >= 0 {
			return nil
		}
		set.Add(freeKey(set, s.In), s.Value)
		if full {
			set.Remove(set.Last())
		}
		return nil
	}
}

func replaceRow(set *members.Set, s relation.Swap) error {
	if s.Out != nil {
		if _, found := set.Get(s.Out); !found {
			return relation.ErrNeverAsserted
		}
		set.Remove(s.Out)
	}
	if s.In != nil {
		set.Add(s.In, s.Value)
	}
	return nil
}

// freeKey numbers the events that are alike in every way.
func freeKey(set *members.Set, member []byte) []byte {
	key := member
	for number := uint16(0); ; number++ {
		if _, taken := set.Get(key); !taken {
			return key
		}
		key = binary.BigEndian.AppendUint16(slices.Clip(member), number)
	}
}
