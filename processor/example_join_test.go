package processor_test

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var addresses = processor.NewTopic("addresses", codec.String, codec.String)

func tableOf(t *processor.Topology, topic processor.Topic[string, string]) processor.Table[string, string] {
	return topic.Read(t).ToTable(kstore.Define(topic.Name(), codec.String, codec.String))
}

// deliver sends Ann's address, and then an order from her and one from Bo.
func deliver(join func(*processor.Topology) processor.Stream[string, string]) {
	d := processortest.New(nil, func(t *processor.Topology) { join(t).To(receipts) })
	processortest.Send(d, addresses, text{Key: "ann", Value: "Leeds"})
	processortest.Send(d, orders, text{Key: "ann", Value: "tea"}, text{Key: "bo", Value: "jam"})
	printTopic(d, receipts)
}

func label(_, item, town string) (string, error) { return item + " to " + town, nil }

func labelOrHold(customer, item string, town processor.Optional[string]) (string, error) {
	if !town.Present {
		return item + " on hold", nil
	}
	return label(customer, item, town.Value)
}

func ExampleJoinTable() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.JoinTable(orders.Read(t), tableOf(t, addresses), label)
	})
	// Output: ann=tea to Leeds
}

func ExampleLeftJoinTable() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.LeftJoinTable(orders.Read(t), tableOf(t, addresses), labelOrHold)
	})
	// Output: ann=tea to Leeds, bo=jam on hold
}

func ExampleJoinTables() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.JoinTables(tableOf(t, orders), tableOf(t, addresses), label)
	})
	// Output: ann=tea to Leeds
}

func ExampleLeftJoinTables() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.LeftJoinTables(tableOf(t, orders), tableOf(t, addresses), labelOrHold)
	})
	// Output: ann=tea to Leeds, bo=jam on hold
}

func ExampleOuterJoinTables() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.OuterJoinTables(tableOf(t, orders), tableOf(t, addresses), func(customer string, item, town processor.Optional[string]) (string, error) {
			if !item.Present {
				item.Value = "nothing"
			}
			return labelOrHold(customer, item.Value, town)
		})
	})
	// Output: ann=nothing to Leeds, ann=tea to Leeds, bo=jam on hold
}

// All the tea goes to Ann, and all else to the one who ordered it.
func recipient(customer, item string) (string, bool) {
	if item == "tea" {
		return "ann", true
	}
	return customer, true
}

func ExampleJoinForeignKey() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.JoinForeignKey("recipients", tableOf(t, orders), tableOf(t, addresses), recipient, label)
	})
	// Output: ann=tea to Leeds
}

func ExampleLeftJoinForeignKey() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.LeftJoinForeignKey("recipients", tableOf(t, orders), tableOf(t, addresses), recipient, labelOrHold)
	})
	// Output: ann=tea to Leeds, bo=jam on hold
}

func ExampleJoinGlobal() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.JoinGlobal(orders.Read(t), processor.NewGlobalTable(t, addresses), recipient, label)
	})
	// Output: ann=tea to Leeds
}

func ExampleLeftJoinGlobal() {
	deliver(func(t *processor.Topology) processor.Stream[string, string] {
		return processor.LeftJoinGlobal(orders.Read(t), processor.NewGlobalTable(t, addresses), recipient, labelOrHold)
	})
	// Output: ann=tea to Leeds, bo=jam on hold
}
