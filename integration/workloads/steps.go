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
