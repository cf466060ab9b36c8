package tables_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

func isBelow(left, right string) bool { return numberOf("", left) < numberOf("", right) }

// Each change of p or q meets more rows than one step may, so it pauses with its matches half counted.
func TestAConditionHoldsAcrossThePausesOfAHotKey(t *testing.T) {
	const rows = 4500
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.FullJoin("both", onGroup(tableOf(t, "rows")), onGroup(tableOf(t, "others")), codec.String,
			func(l, r processor.Optional[string]) (string, error) { return concatenate(l.Value, r.Value) }, isBelow))
	}, processortest.Settings(func(s *config.Settings) { s.Memory = 32 << 20 }))
	var all []string
	for n := range rows {
		all = append(all, fmt.Sprintf("%04d=a:%[1]d", n))
	}
	send(d, "rows", all...)
	got, others := map[string]string{}, map[string]string{}
	for _, change := range []string{"p=a:10", "q=a:4400", "p=a:0", "q"} {
		send(d, "others", change)
		key, row, has := strings.Cut(change, "=")
		others[key] = row
		if !has {
			delete(others, key)
		}
		for _, r := range processortest.Read(d, textTopic("out")) {
			got[r.Key] = r.Value
		}
		maps.DeleteFunc(got, func(_, pair string) bool { return pair == "" })
		if want := fullJoinBelow(rows, others); !maps.Equal(got, want) {
			t.Fatalf("after %s the %d rows are not the %d of a recomputation", change, len(got), len(want))
		}
	}
}

func fullJoinBelow(rows int, others map[string]string) map[string]string {
	pairs := map[string]string{}
	for key, other := range others {
		if numberOf("", other) == 0 {
			pairs[fmt.Sprintf("{{ false} {%s true}}", key)] = "+" + other
		}
	}
	for n := range rows {
		row, before := fmt.Sprint("a:", n), len(pairs)
		for key, other := range others {
			if isBelow(row, other) {
				pairs[fmt.Sprintf("{{%04d true} {%s true}}", n, key)] = row + "+" + other
			}
		}
		if len(pairs) == before {
			pairs[fmt.Sprintf("{{%04d true} { false}}", n)] = row + "+"
		}
	}
	return pairs
}

func TestAnUpgradeCannotGiveAJoinACondition(t *testing.T) {
	define := func(conditions ...func(l, r string) bool) func(*processor.Topology) {
		return func(t *processor.Topology) {
			write(tables.LeftJoin("both", onGroup(tableOf(t, "rows")), onGroup(tableOf(t, "others")), codec.String,
				func(l string, r processor.Optional[string]) (string, error) { return concatenate(l, r.Value) }, conditions...))
		}
	}
	d := processortest.New(t, define())
	send(d, "rows", "x=a:1")
	expectError(t, d.TryUpgrade(define(isBelow)), "with a condition")
}

// Each customer's largest invoice is the one that no other beats.
func ExampleAntiJoin_condition() {
	d := processortest.New(nil, func(t *processor.Topology) {
		byCustomer := tables.On(invoiceTable(t), codec.String, func(_ string, i Invoice) (string, bool) { return i.Customer, true })
		unbeaten := tables.AntiJoin("unbeaten", byCustomer, byCustomer, func(i, other Invoice) bool { return other.Amount > i.Amount })
		tables.MapValues(unbeaten, codec.Int64, func(_ string, i Invoice) (int64, error) { return i.Amount, nil }).Changes().To(amountTopic)
	})
	processortest.Send(d, invoiceTopic, invoiceChange{Key: "a", Value: Invoice{Customer: "ada", Amount: 70}})
	processortest.Send(d, invoiceTopic, invoiceChange{Key: "b", Value: Invoice{Customer: "ada", Amount: 90}})
	largest := map[string]int64{}
	for _, r := range processortest.Read(d, amountTopic) {
		largest[r.Key] = r.Value
		if r.NullValue {
			delete(largest, r.Key)
		}
	}
	fmt.Println(largest)
	// Output: map[b:90]
}
