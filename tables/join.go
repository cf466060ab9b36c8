package tables

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	joins "github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/processor"
)

// A Side is a table, and the key that it is to be joined on.
type Side[J, K, V any] struct {
	rows relation.Table[K, V]
	keys codec.Codec[J]
	key  func(K, V) (J, bool)
}

// On joins a table on a key of each row. One for which the function returns false has no
// partners, as with a null in SQL. A join uses its left side's codec for both.
func On[J, K, V any](t processor.Table[K, V], keys codec.Codec[J], key func(K, V) (J, bool)) Side[J, K, V] {
	return Side[J, K, V]{inner(t), keys, key}
}

// ByKey joins a table on its own key.
func ByKey[K, V any](t processor.Table[K, V]) Side[K, K, V] {
	return On(t, inner(t).Keys, func(key K, _ V) (K, bool) { return key, true })
}

// Join has a row for each pair of rows with one join key, many to many. Its key is both of
// theirs, and its time the later. The codec is used as that of [MapValues] is.
//
// If there are conditions, two rows are partners only if those all hold too. Each change tries
// them on all of the other side's rows with its join key.
//
// Both sides are repartitioned and kept, under names that begin with the one given. A change
// with many partners takes several commits. The results cost one more repartition, and a store
// with that very name, only if they are written or looked up.
func Join[J, LK, L, RK, R, O any](
	name string, left Side[J, LK, L], right Side[J, RK, R], values codec.Codec[O], join func(L, R) (O, error), conditions ...func(L, R) bool,
) processor.Table[codec.Pair[LK, RK], O] {
	return joinOf(name, left, right, conditions, joins.Inner, codec.PairOf(left.rows.Keys, right.rows.Keys), values,
		func(l processor.Optional[LK], r processor.Optional[RK]) codec.Pair[LK, RK] {
			return codec.Pair[LK, RK]{First: l.Value, Second: r.Value}
		},
		func(l processor.Optional[L], r processor.Optional[R]) (O, error) { return join(l.Value, r.Value) })
}

// LeftJoin is [Join] with a row for each left row that has no partner, too.
func LeftJoin[J, LK, L, RK, R, O any](
	name string, left Side[J, LK, L], right Side[J, RK, R], values codec.Codec[O], join func(L, processor.Optional[R]) (O, error),
	conditions ...func(L, R) bool,
) processor.Table[codec.Pair[LK, processor.Optional[RK]], O] {
	return joinOf(name, left, right, conditions, joins.LeftOuter, codec.PairOf(left.rows.Keys, optionalOf(right.rows.Keys)), values,
		func(l processor.Optional[LK], r processor.Optional[RK]) codec.Pair[LK, processor.Optional[RK]] {
			return codec.Pair[LK, processor.Optional[RK]]{First: l.Value, Second: r}
		},
		func(l processor.Optional[L], r processor.Optional[R]) (O, error) { return join(l.Value, r) })
}

// FullJoin is [Join] with a row for each row of either side that has no partner, too.
func FullJoin[J, LK, L, RK, R, O any](
	name string, left Side[J, LK, L], right Side[J, RK, R], values codec.Codec[O], join func(processor.Optional[L], processor.Optional[R]) (O, error),
	conditions ...func(L, R) bool,
) processor.Table[codec.Pair[processor.Optional[LK], processor.Optional[RK]], O] {
	type key = codec.Pair[processor.Optional[LK], processor.Optional[RK]]
	return joinOf(name, left, right, conditions, joins.FullOuter, codec.PairOf(optionalOf(left.rows.Keys), optionalOf(right.rows.Keys)), values,
		func(l processor.Optional[LK], r processor.Optional[RK]) key { return key{First: l, Second: r} }, join)
}

// SemiJoin has the left rows that have a partner, each once. It is kept as a [Join] is, but for
// the right rows' values, unless there are conditions.
func SemiJoin[J, LK, L, RK, R any](name string, left Side[J, LK, L], right Side[J, RK, R], conditions ...func(L, R) bool) processor.Table[LK, L] {
	return leftRows(name, left, right, conditions, joins.Semi)
}

// AntiJoin is [SemiJoin] for the left rows that have none.
func AntiJoin[J, LK, L, RK, R any](name string, left Side[J, LK, L], right Side[J, RK, R], conditions ...func(L, R) bool) processor.Table[LK, L] {
	return leftRows(name, left, right, conditions, joins.Anti)
}

func leftRows[J, LK, L, RK, R any](name string, left Side[J, LK, L], right Side[J, RK, R], conditions []func(L, R) bool, kind joins.Kind) processor.Table[LK, L] {
	if len(conditions) == 0 {
		right.rows.Values = unkept[R]{}
	}
	return joinOf(name, left, right, conditions, kind, left.rows.Keys, left.rows.Values,
		func(l processor.Optional[LK], _ processor.Optional[RK]) LK { return l.Value },
		func(l processor.Optional[L], _ processor.Optional[R]) (L, error) { return l.Value, nil })
}

// unkept is the codec of rows of which only the keys matter.
type unkept[V any] struct{}

func (unkept[V]) Append(dst []byte, _ V) ([]byte, error) { return dst, nil }
func (unkept[V]) Decode([]byte) (v V, _ error)           { return v, nil }
func (unkept[V]) Encoding() encoding.Name                { return encoding.Of(codec.None) }

func optionalOf[V any](values codec.Codec[V]) codec.Codec[processor.Optional[V]] {
	return relation.OptionalOf[processor.Optional[V]](values)
}

func joinOf[J, LK, L, RK, R, K, O any](
	name string, left Side[J, LK, L], right Side[J, RK, R], conditions []func(L, R) bool, kind joins.Kind, keys codec.Codec[K], values codec.Codec[O],
	key func(processor.Optional[LK], processor.Optional[RK]) K, result func(processor.Optional[L], processor.Optional[R]) (O, error),
) processor.Table[K, O] {
	g := left.rows.Graph()
	requireCodecs(g, "the join "+name, left.keys != nil && values != nil)
	relation.RequireHomes(name, left.rows, right.rows)
	if slices.ContainsFunc(conditions, func(holds func(L, R) bool) bool { return holds == nil }) {
		g.Refuse("the join %s was given a nil condition: leave it out", name)
	}
	right.keys = left.keys
	node := joins.Join{
		Name: name, Kind: kind, Conditional: len(conditions) > 0, Sources: [2]string{left.rows.Source, right.rows.Source},
		Topics: [2]*plan.Topic{left.send(name+"-left", kind, joins.Left), right.send(name+"-right", kind, joins.Right)},
		Open: func(op *task.Op) joins.Results {
			return &pairs[LK, L, RK, R, K, O]{
				op: op, left: typedSideOf(left.rows), right: typedSideOf(right.rows), key: key, join: result, next: relation.Next[K, O](op, "", true),
				conditions: conditions, unfiltered: kind == joins.Inner,
			}
		},
	}.Add(g)
	if len(conditions) > 0 { // its rows are kept otherwise, so an upgrade can neither add nor drop them
		node.Keeps.Settings += ", with a condition"
	}
	return public(relation.Scattered(left.rows.Topology, node, name, node.Keeps.Name, keys, values))
}

// send repartitions a side. A row with no join key goes, if it is shown at all, to a key of
// its own, so that such rows spread over the tasks and meet nothing.
func (s Side[J, K, V]) send(name string, kind joins.Kind, side int) *plan.Topic {
	const hasJoinKey = 2
	destinations := encoding.Attach(encoding.Compose("join-key", encoding.Of(s.keys)), codec.Bytes)
	layout := encoding.Compose("rows", encoding.Of(s.rows.Keys), encoding.Of(s.rows.Values))
	return relation.Swaps(s.rows, name, destinations, layout, func(*task.Op) relation.Router[K, V] {
		keys, values := value.Audited(s.keys), value.Audited(s.rows.Values)
		return relation.Router[K, V]{
			To: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) {
				switch key, has := s.key(r.Key, r.Value); {
				case has:
					return keys.Append(append(dst, hasJoinKey), key)
				case kind.KeepsUnmatched(side):
					return append(append(dst, byte(side)), r.EncodedKey...), nil
				}
				return nil, nil
			},
			Member: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) {
				return joins.AppendMember(dst, r.Version, r.EncodedKey), nil
			},
			Value: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) { return values.Append(dst, r.Value) },
		}
	})
}
