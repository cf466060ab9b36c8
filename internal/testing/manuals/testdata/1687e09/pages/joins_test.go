package pages

import (
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func TestJoins(t *testing.T) {
	type (
		topology = *processor.Topology
		joined   = processor.Stream[string, string]
	)
	within := windows.Within{Before: time.Second, After: time.Second, Grace: time.Second}
	lefts := func(t topology) processor.Table[string, int64] { return sales.Read(t).ToTable(totals) }
	rights := func(t topology) processor.Table[string, int64] { return refunds.Read(t).ToTable(sums) }
	onTime := func(results joined, _ processor.Stream[string, processor.Either[int64, int64]]) joined {
		return results
	}
	same := func(key string, _ int64) (string, bool) { return key, true }
	negate := func(store *kstore.Store[string, int64], r sale) error {
		store.Put(r.Key, -r.Value)
		return nil
	}
	for name, c := range map[string]struct {
		join func(topology) joined
		want string
	}{
		"Join": {func(t topology) joined {
			return onTime(windows.Join(sales.Read(t), refunds.Read(t), totals, sums, within, pair[int64, int64]))
		}, "both=1,3"},
		"LeftJoin": {func(t topology) joined {
			return onTime(windows.LeftJoin(sales.Read(t), refunds.Read(t), totals, sums, within, leftPair))
		}, "both=1,3 left=2,0"},
		"OuterJoin": {func(t topology) joined {
			return onTime(windows.OuterJoin(sales.Read(t), refunds.Read(t), totals, sums, within, outerPair))
		}, "both=1,3 left=2,0 right=0,4"},
		"JoinTable":       {func(t topology) joined { return processor.JoinTable(sales.Read(t), rights(t), pair[int64, int64]) }, "both=1,3"},
		"LeftJoinTable":   {func(t topology) joined { return processor.LeftJoinTable(sales.Read(t), rights(t), leftPair) }, "both=1,3 left=2,0"},
		"JoinTables":      {func(t topology) joined { return processor.JoinTables(lefts(t), rights(t), pair[int64, int64]) }, "both=1,3"},
		"LeftJoinTables":  {func(t topology) joined { return processor.LeftJoinTables(lefts(t), rights(t), leftPair) }, "both=1,3 left=2,0"},
		"OuterJoinTables": {func(t topology) joined { return processor.OuterJoinTables(lefts(t), rights(t), outerPair) }, "both=0,3 right=0,4 both=1,3 left=2,0"},
		"JoinForeignKey": {func(t topology) joined {
			return processor.JoinForeignKey("join", lefts(t), rights(t), same, pair[int64, int64])
		}, "both=1,3"},
		"LeftJoinForeignKey": {func(t topology) joined {
			return processor.LeftJoinForeignKey("join", lefts(t), rights(t), same, leftPair)
		}, "both=1,3 left=2,0"},
		"JoinGlobal": {func(t topology) joined {
			return processor.JoinGlobal(sales.Read(t), processor.NewGlobalTable(t, refunds), same, pair[int64, int64])
		}, "both=1,3"},
		"LeftJoinGlobal": {func(t topology) joined {
			return processor.LeftJoinGlobal(sales.Read(t), processor.NewGlobalStore(t, refunds, sums, negate), same, leftPair)
		}, "both=1,-3 left=2,0"},
		"a processor that reads a global table": {func(t topology) joined {
			global := processor.NewGlobalTable(t, refunds)
			return processor.Process(sales.Read(t), "look-up", func(c *processor.Context, emit emitNote) (onSale, error) {
				rows := global.Open(c)
				return func(r sale) error {
					row, _ := rows.Get(r.Key)
					emit(note{Key: r.Key, Value: must(pair(r.Key, r.Value, row))})
					return nil
				}, nil
			}, global)
		}, "both=1,3 left=2,0"},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t topology) { show(c.join(t)) })
			processortest.Send(d, refunds, sale{Key: "both", Value: 3, Time: 5000}, sale{Key: "right", Value: 4, Time: 5000})
			processortest.Send(d, sales, sale{Key: "both", Value: 1, Time: 5500}, sale{Key: "left", Value: 2, Time: 5500})
			d.Drain()
			expect(t, d, strings.Fields(c.want)...)
		})
	}
}
