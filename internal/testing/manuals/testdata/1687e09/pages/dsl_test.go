package pages

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func TestTheDSL(t *testing.T) {
	large := func(_ string, n int64) bool { return n > 1 }
	all := func(string, int64) string { return "all" }
	for name, c := range map[string]struct {
		wire func(amount)
		want string
	}{
		"Filter": {func(s amount) { show(s.Filter(large)) }, "a=2 b=4"},
		"Branch": {func(s amount) { show(s.Branch(large)[1]) }, "a=1"},
		"Merge":  {func(s amount) { show(s.Merge(s.Filter(large))) }, "a=1 a=2 a=2 b=4 b=4"},
		"MapValues": {func(s amount) {
			show(processor.MapValues(s, func(_ string, n int64) (int64, error) { return -n, nil }))
		}, "a=-1 a=-2 b=-4"},
		"FlatMap": {func(s amount) {
			show(processor.FlatMap(s, func(key string, n int64, emit func(int64, string)) error {
				emit(n, key)
				emit(-n, key)
				return nil
			}))
		}, "1=a -1=a 2=a -2=a 4=b -4=b"},
		"Connect": {func(s amount) {
			words := processor.MapValues(s.Filter(large), func(string, int64) (string, error) { return "large", nil })
			show(processor.MapValues(processor.Connect(s, words), func(_ string, e processor.Either[int64, string]) (string, error) {
				if e.IsRight {
					return e.Right, nil
				}
				return fmt.Sprint(e.Left), nil
			}))
		}, "a=1 a=2 a=large b=4 b=large"},
		"KeyBy and Aggregate": {func(s amount) { show(processor.Aggregate(processor.KeyBy(s, all), totals, processor.Sum)) }, "all=7"},
		"Count":               {func(s amount) { show(processor.Count(s, totals)) }, "a=2 b=1"},
		"Repartition and Fold": {func(s amount) {
			show(processor.Fold(processor.KeyBy(s, all).Repartition("by-all", codec.String, codec.Int64), totals, digits))
		}, "all=124"},
		"Latest": {func(s amount) { show(s.Latest(codec.String)) }, "a=2 b=4"},
		"Local":  {func(s amount) { show(processor.Fold(processor.KeyBy(s, all).Local(), totals, digits)) }, "all=124"},
		"Combine": {func(s amount) {
			show(s.Route("hop", codec.String, codec.Int64).Combine(processor.Sum).ByKey())
		}, "a=3 b=4"},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) { c.wire(sales.Read(t)) })
			processortest.Send(d, sales, sale{Key: "a", Value: 1}, sale{Key: "a", Value: 2}, sale{Key: "b", Value: 4})
			expect(t, d, strings.Fields(c.want)...)
		})
	}
}

func TestGroupings(t *testing.T) {
	type route = processor.Route[string, int64]
	whichTask := func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, int64], error) {
		return func(sale) error {
			task, _ := c.Task()
			emit(note{Value: fmt.Sprint(task)})
			return nil
		}, nil
	}
	for name, c := range map[string]struct {
		end  func(route) amount
		want string // the tasks that get the three records; Kafka's murmur2 puts "a" in 1 of 3
	}{
		"ByKey": {route.ByKey, "1 1 1"},
		"Fields": {func(r route) amount {
			return r.Fields(func(dst []byte, key string, _ int64) ([]byte, error) { return append(dst, key...), nil })
		}, "1 1 1"},
		"Shuffle": {route.Shuffle, "0 1 2"},
		"All":     {route.All, "0 0 0 1 1 1 2 2 2"},
		"Global":  {route.Global, "0 0 0"},
		"Direct": {func(r route) amount {
			return r.Direct(func(_ string, _ int64, tasks int) int { return tasks - 1 })
		}, "2 2 2"},
		"Custom": {func(r route) amount {
			return r.Custom(func(_ string, _ int64, tasks int, send func(int)) {
				send(0)
				send(tasks - 1)
			})
		}, "0 0 0 2 2 2"},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				processor.Process(c.end(sales.Read(t).Route("hop", codec.String, codec.Int64).Partitions(3)), "which", whichTask).To(notes)
			})
			processortest.Send(d, sales, sale{Key: "a"}, sale{Key: "a"}, sale{Key: "a"})
			expect(t, d, strings.Fields(c.want)...)
		})
	}
}

func TestTheDriver(t *testing.T) {
	results := processor.NewTopic("results", codec.String, codec.Int64)
	topology := func(t *processor.Topology) { processor.Count(orders.Read(t), totals).To(results) }
	order := Order{"tea", 3}

	d := processortest.New(t, topology, processortest.Partitions(3))
	processortest.Send(d, orders, processor.Record[string, Order]{Key: "ann", Value: order})
	d.Crash()
	got := processortest.Read(d, results)
	if len(got) != 1 || got[0].Key != "ann" || got[0].Value != 1 {
		t.Errorf("the results are %v", got)
	}

	d.Restart()
	d.Upgrade(func(t *processor.Topology) { show(processor.Count(orders.Read(t), totals)) })
	processortest.Send(d, orders, processor.Record[string, Order]{Key: "ann", Value: order})
	expect(t, d, "ann=2")
	if entries := processortest.Contents(d, totals); len(entries) != 1 || entries[0].Value != 2 {
		t.Errorf("the store has %v", entries)
	}
}
