package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func texts(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}

// hotJoin joins two streams, where one key may have any number of records.
func hotJoin() cli.App {
	lefts, rights := kstore.Define("lefts", codec.String, codec.String), kstore.Define("rights", codec.String, codec.String)
	return cli.App{Name: "hotjoin", Topology: func(t *processor.Topology) {
		pairs, _ := windows.Join(texts("input").Read(t), texts("right").Read(t), lefts, rights, windows.Within{Before: time.Hour, After: time.Hour},
			func(_, left, right string) (string, error) { return right + left, nil })
		pairs.To(texts("output"))
	}}
}

// fanOut makes as many records of 1 KB as a value says.
func fanOut() cli.App {
	kilobyte := strings.Repeat("x", 1000)
	return cli.App{Name: "fanout", Topology: func(t *processor.Topology) {
		processor.FlatMap(texts("input").Read(t), func(key, value string, emit func(string, string)) error {
			n, err := strconv.Atoi(value)
			for i := range n {
				emit(key, strconv.Itoa(i)+kilobyte)
			}
			return err
		}).To(texts("output"))
	}}
}

// fanIn stores as many values of 1 KB as a value says, and passes the record on.
func fanIn() cli.App {
	kilobyte, rows := strings.Repeat("x", 1000), kstore.Define("rows", codec.String, codec.String)
	return cli.App{Name: "fanin", Topology: func(t *processor.Topology) {
		processor.Process(texts("input").Read(t).Local(), "store", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			store := rows.Open(c)
			return func(r processor.Record[string, string]) error {
				n, err := strconv.Atoi(r.Value)
				for i := range n {
					store.Put(strconv.Itoa(i), strconv.Itoa(i)+kilobyte)
				}
				emit(r)
				return err
			}, nil
		}, rows).To(texts("output"))
	}}
}
