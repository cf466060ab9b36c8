package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

type (
	saleID  = codec.Pair[string, string]
	saleRow = tables.Row[saleID, int64]
)

const topSize, orderKeys = 3, 40

var saleIDs, rankings = codec.PairOf(codec.String, codec.String), codec.JSON[[]saleRow]()

// A join whose rows are written has a store and a hop that the other has not.
var regroupedJoin, writtenJoin = views("a join of tables, its sums and its Top-N", false), views("a join of tables that is also written", true)

func views(name string, written bool) *app {
	return &app{name: name, inputs: two, onTables: true, define: func(t *processor.Topology, s surroundings) {
		sales, _ := joinSales(t, s)
		if written {
			sales.Changes().To(processor.NewTopic("pairs", saleIDs, codec.Int64))
		}
		regions := tables.GroupBy(sales, func(_ saleID, sale int64) string { return batch.RegionOf(sale) })
		tables.Sum(regions, store("sums"), func(_ saleID, sale int64) int64 { return sale }).Changes().To(simrig.Numbers("out"))
		byRank := tables.Descending(func(_ saleID, sale int64) int64 { return batch.RankOf(sale) })
		tables.TopN(regions, kstore.Define("best", codec.String, rankings), topSize, byRank).Changes().To(processor.NewTopic("top", codec.String, rankings))
	}, check: func(r *run) { r.expectViews(written) }}
}

func joinSales(t *processor.Topology, s surroundings) (sales processor.Table[saleID, int64], customers processor.Table[string, int64]) {
	orders, customers := simrig.Numbers("left").Read(t).ToTable(store("orders")), simrig.Numbers("right").Read(t).ToTable(store("customers"))
	ofCustomer := tables.On(orders, codec.String, func(_ string, id int64) (string, bool) {
		s.dawdle()
		return batch.CustomerOf(id), true
	})
	return tables.Join("sales", ofCustomer, tables.ByKey(customers), codec.Int64, func(order, customer int64) (int64, error) {
		return batch.Pair(order, customer), nil
	}), customers
}

// To count every version keeps all in order. So each customer's change waits for the last to
// come back through the join's stage, whichever of the tasks on the way has been opened anew.
var loopedJoin = &app{name: "a table that is joined to its own sums, in order", inputs: two, onTables: true, define: func(t *processor.Topology, s surroundings) {
	sales, customers := joinSales(t, s)
	ofCustomer := tables.GroupBy(sales, func(id saleID, _ int64) string { return id.Second })
	sums := tables.Sum(ofCustomer, store("sums"), func(_ saleID, sale int64) int64 { return sale })
	joined := processor.JoinTables(customers, sums, func(_ string, _, sum int64) (int64, error) { return sum, nil })
	processor.Count(joined.EveryVersion(), store("versions"))
	tables.Store(joined.ToTable(store("joined")), store("changed")).Changes().To(simrig.Numbers("out"))
}, check: func(r *run) {
	sums := map[string]int64{}
	for _, sale := range batch.Sales(r.sent) {
		sums[sale.Customer] += sale.Value
	}
	expectTable(r, "out", codec.String, codec.Int64, sums, func(a, b int64) bool { return a == b })
}}

// changeARow makes an event an insert, an update or a delete, at times of a row that is not
// there. Most orders are of one customer, so under the small budget a change to it pauses.
func (r *run) changeARow(e *batch.Event) {
	if e.ID <= orderKeys { // the table is full before anything changes
		e.Key, e.Right = fmt.Sprintf("o%02d", e.ID-1), false
		return
	}
	e.Key, e.Deletes = fmt.Sprintf("o%02d", r.Random.IntN(orderKeys)), r.Chance(0.15)
	if e.Right = r.Chance(0.25); e.Right {
		e.Key = oneOf(r.World, "c0", "c0", "c1", "c2")
	}
}

func (r *run) expectViews(written bool) {
	sales := batch.Sales(r.sent)
	sums, best := batch.ByRegion(sales, topSize)
	expectTable(r, "out", codec.String, codec.Int64, sums, func(a, b int64) bool { return a == b })

	tops := map[string][]saleRow{}
	for region, sales := range best {
		for _, sale := range sales {
			tops[region] = append(tops[region], saleRow{Key: saleID{First: sale.Order, Second: sale.Customer}, Value: sale.Value})
		}
	}
	expectTable(r, "top", codec.String, rankings, tops, slices.Equal)

	if written {
		pairs := map[saleID]int64{}
		for _, sale := range sales {
			pairs[saleID{First: sale.Order, Second: sale.Customer}] = sale.Value
		}
		expectTable(r, "pairs", saleIDs, codec.Int64, pairs, func(a, b int64) bool { return a == b })
	}
	r.expect("dlq", "its records", int64(len(r.records("dlq"))), 0)
}

// expectTable has a topic end with those rows, and each of its records change one.
func expectTable[K comparable, V any](r *run, name string, keys codec.Codec[K], values codec.Codec[V], want map[K]V, equal func(V, V) bool) {
	got := map[K]V{}
	for _, raw := range r.records(name) {
		key, err := keys.Decode(raw.Key)
		if err != nil {
			r.fail("%s has the key %q", name, raw.Key)
		}
		old, there := got[key]
		if raw.Value == nil {
			if delete(got, key); !there {
				r.fail("%s has a tombstone for %v, which has no row", name, key)
			}
			continue
		}
		if got[key], err = values.Decode(raw.Value); err != nil {
			r.fail("%s has the value %q", name, raw.Value)
		} else if there && equal(old, got[key]) {
			r.fail("%s repeats %v for %v", name, old, key)
		}
	}
	if !maps.EqualFunc(got, want, equal) {
		r.fail("%s ends with %v, want %v", name, got, want)
	}
}
