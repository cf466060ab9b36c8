package windows

import (
	"cmp"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// First keeps each key's earliest record by event time, and passes on each that is the
// earliest so far. So a result replaces the last of its key, nothing waits, and no record
// is late. Ties go as in [Sort]. Null keys and values are ignored.
//
// If the key has changed, the stream is repartitioned through a topic named after the store.
func First[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V]) processor.Stream[K, V] {
	return keepExtreme(s, store, "first", func(order int) bool { return order < 0 })
}

// Last is [First] for each key's latest record.
func Last[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V]) processor.Stream[K, V] {
	return keepExtreme(s, store, "last", func(order int) bool { return order >= 0 })
}

// An extreme is a key's first or last record. The exported fields are for a query to show.
type extreme[V any] struct {
	Value V     `json:"value"`
	Time  int64 `json:"time"`
	birth task.Birth
}

func extremeCodec[V any](values codec.Codec[V]) codec.Codec[extreme[V]] {
	return encoding.Attach(encoding.Compose("timed", encoding.Of(values)), codec.Func(func(dst []byte, e extreme[V]) ([]byte, error) {
		return values.Append(appendVarints(dst, e.Time, e.birth.Source, e.birth.Offset), e.Value)
	}, func(src []byte) (e extreme[V], err error) {
		src, err = readVarints(src, &e.Time, &e.birth.Source, &e.birth.Offset)
		if err == nil {
			e.Value, err = values.Decode(src)
		}
		return e, err
	}))
}

// keepExtreme gives replaces how a record compares with the one that is kept.
func keepExtreme[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], which string, replaces func(order int) bool) processor.Stream[K, V] {
	name := store.Name()
	checker{s.Topology(), name}.codecs(store.Keys() != nil && store.Values() != nil)
	extremes := kstore.Define(name, store.Keys(), extremeCodec(store.Values()), kstore.Layout("each key's "+which+" record"))
	return processor.Process(byKey(s, store), which+" "+name, func(c *processor.Context, emit processor.Emit[K, V]) (processor.Handler[K, V], error) {
		kept := extremes.Open(c)
		return func(r processor.Record[K, V]) error {
			if ignoreNulls(c, r.NullKey, r.NullValue) {
				return nil
			}
			next := extreme[V]{r.Value, r.Time, timeorder.Birth(c, func() []byte {
				encoded, _ := store.Values().Append(nil, r.Value) // the store will fail likewise
				return encoded
			})}
			old, found := kept.Get(r.Key)
			if !found || replaces(cmp.Or(cmp.Compare(next.Time, old.Time), cmp.Compare(next.birth.Source, old.birth.Source), cmp.Compare(next.birth.Offset, old.birth.Offset))) {
				kept.Put(r.Key, next)
				emit(r)
			}
			return nil
		}, nil
	}, extremes, plan.KeyedAt(name, plan.ByKey, plan.CodecOf(store.Keys())),
		plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays), plan.Folding, plan.Revising, plan.BreakingTies, processor.KeepsKey)
}
