package windows

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/processor"
)

// A judge gives a record its span, or finds it late. What a span means depends on
// the kind of window.
type judge[K any] func(key K, time int64) (_ span, late bool, _ error)

// assign is the first half of every aggregate. It judges each record where it is,
// before any repartition, so the verdict depends on that input partition alone.
// Then it brings each key's records together, combining those with one span.
func (a *aggregation[K, V, A]) assign(s processor.Stream[K, V], open func(*processor.Context) judge[K], uses ...processor.Resource) (processor.Stream[paneKey[K], V], processor.Stream[K, V]) {
	partitioned := s.Partitioned()
	shuffled := !partitioned && a.inputs != nil
	a.shuffled = shuffled
	combined := shuffled && a.emit != Updates
	if !partitioned {
		s = s.Local() // a judge's state is about its own task's records
		uses = append(uses, plan.Wrapping)
	} else {
		uses = append(uses, processor.KeepsKey)
	}
	assigned := processor.Process(s, "assign "+a.name, func(c *processor.Context, emit processor.Emit[paneKey[K], V]) (processor.Handler[K, V], error) {
		judge, reject := open(c), openLate(c, a.late)
		keys, values, cloneKey := value.NewAuditor(a.keys), value.NewAuditor(a.inputs), value.Cloner[K]()
		return func(r processor.Record[K, V]) error {
			if r.NullKey || r.NullValue {
				ignoreNulls(c, r.NullKey, r.NullValue)
				return nil
			}
			span, late, err := judge(r.Key, r.Time)
			if err == nil {
				err = keys.Check(r.Key)
			}
			if err == nil && a.inputs != nil && !a.accumulates { // totals that are stored packed meet no other check
				err = values.Check(r.Value)
			}
			if cloneKey != nil { // sessions keep it until a flush
				r.Key = cloneKey(r.Key)
			}
			switch {
			case err != nil:
			case late:
				reject(r)
			case len(r.Headers) > 0:
				emit(processor.Record[paneKey[K], V]{Key: paneKey[K]{span, r.Key}, Value: r.Value, Time: r.Time, Headers: ranked(c, r.Headers)})
			default:
				emit(processor.Record[paneKey[K], V]{Key: paneKey[K]{span, r.Key}, Value: r.Value, Time: r.Time})
			}
			return err
		}, nil
	}, append(uses, a.late, plan.Folding, plan.Aggregating)...)
	late := processor.OutputOf(assigned, a.late)
	if !shuffled {
		return assigned, late
	}
	route := assigned.Route(a.name, &paneKeyCodec[K]{a.keys}, a.inputs)
	switch {
	case a.accumulates:
		route = a.route(assigned, combined)
	case combined:
		route = route.Combine(any(a.merge).(func(V, V) V)) // this is Aggregate, where V is A
	}
	return route.Fields(func(dst []byte, k paneKey[K], _ V) ([]byte, error) { return a.keys.Append(dst, k.key) }), late
}
