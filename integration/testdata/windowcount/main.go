// Command windowcount is the app of the window tests and benchmarks. It counts the
// records that have each value, so it must repartition them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

var (
	input  = processor.NewTopic("input", codec.String, codec.String)
	output = processor.NewTopic("output", codec.String, codec.String)
	counts = kstore.Define("counts", codec.String, codec.Int64)
)

func words(t *processor.Topology) processor.Stream[string, string] {
	return processor.KeyBy(input.Read(t), func(_, word string) string { return word })
}

// countIn keys each row by the process that wrote it.
func countIn(w windows.Windows) func(*processor.Topology) {
	writer := fmt.Sprint(os.Getpid())
	return func(t *processor.Topology) {
		results, _ := windows.Count(words(t), counts, w)
		processor.Map(results, func(k windows.Key[string], n int64) (string, string, error) {
			return writer, fmt.Sprint(k.Key, " ", k.Start, " ", k.End, " ", n), nil
		}).To(output)
	}
}

// shuffle only repartitions. With timers downstream, watermarks cross too.
func shuffle(uses ...processor.Resource) func(*processor.Topology) {
	return func(t *processor.Topology) {
		processor.Process(words(t).Repartition("words", codec.String, codec.String), "discard",
			func(*processor.Context, processor.Emit[string, string]) (processor.Handler[string, string], error) {
				return func(processor.Record[string, string]) error { return nil }, nil
			}, uses...)
	}
}

func main() {
	settings := config.Default("")
	flag.StringVar(&settings.AppID, "app-id", "", "the app's ID")
	flag.StringVar(&settings.StateDir, "state-dir", "", "the folder for state")
	flag.Float64Var(&settings.MaxRate, "max-rate", 0, "the most input records a second")
	drain := flag.Bool("drain", false, "close every window at the end of the input, and stop")
	brokers := flag.String("brokers", "", "the brokers, with commas between")
	size := flag.Duration("size", time.Second, "the windows' size")
	advance := flag.Duration("advance", time.Second, "the time between windows")
	grace := flag.Duration("grace", 0, "the windows' grace")
	only := flag.String("only", "", `count nothing, and repartition only "records", or "watermarks" too`)
	flag.Parse()
	settings.Brokers, settings.IdleTimeout = strings.Split(*brokers, ","), 0
	if *drain {
		settings.Until = config.UntilDrained
	}

	define := countIn(windows.Hopping{Size: *size, Advance: *advance, Grace: *grace})
	switch *only {
	case "records":
		define = shuffle(processor.NewTimerSet("timers", codec.None, processor.WallClock))
	case "watermarks":
		define = shuffle(processor.NewTimerSet("timers", codec.None, processor.EventTime))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := processor.Run(ctx, settings, define)
	if stop(); err != nil {
		log.Fatal(err)
	}
}
