package main

import (
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// ledger numbers each key's records, and so shows one that is lost, repeated or at the
// wrong task. Its state follows the input's keys, with no repartition.
func ledger() cli.App {
	input, output := processor.NewTopic("input", codec.String, codec.String), processor.NewTopic("output", codec.String, codec.JSON[entry]())
	numbers := kstore.Define("numbers", codec.String, codec.Int64)
	number := func(c *processor.Context, emit processor.Emit[string, entry]) (processor.Handler[string, string], error) {
		last := numbers.Open(c)
		return func(r processor.Record[string, string]) error {
			n, _ := last.Get(r.Key)
			last.Put(r.Key, n+1)
			emit(processor.WithValue(r, entry{n + 1, r.Value}))
			return nil
		}, nil
	}
	return cli.App{Name: "ledger", Topology: func(t *processor.Topology) { processor.Process(input.Read(t), "number", number, numbers).To(output) }}
}

type entry struct {
	Number int64
	Value  string
}
