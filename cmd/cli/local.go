package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/embedded"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

const (
	// embeddedCapacity is the most input that the embedded broker is given.
	embeddedCapacity = 256 << 20
	// embeddedMemory allows for that input and all that is made from it.
	embeddedMemory = 8 * embeddedCapacity
	demoRetention  = 30 * time.Second
)

// isolate points the settings at the embedded broker and a temporary directory.
// Every setting that names or admits to another service must be cleared here.
func (c *call) isolate(broker, stateDir string) {
	c.Brokers, c.StateDir = []string{broker}, stateDir
	c.Topics, c.Partitioners, c.Start, c.KeepPlace = nil, nil, config.Start{}, false
	c.ReplicationFactor, c.TopicConfigs = 0, nil
	c.Checkpoints, c.Savepoints = config.Place{}, config.Place{}
	c.Redis, c.TLS, c.SASL, c.SASLExtensions, c.KafkaOptions = config.Redis{}, config.TLS{}, config.SASL{}, nil, nil
}

// onEmbedded runs a function with a broker and a state directory of its own.
func (c *call) onEmbedded(options embedded.Options, run func() error) error {
	broker, err := embedded.Start(options)
	if err != nil {
		return err
	}
	defer broker.Close()
	stateDir, err := os.MkdirTemp("", "weir-")
	if err != nil {
		return fmt.Errorf("making a directory for the state: set TMPDIR to one that can be written: %w", err)
	}
	defer os.RemoveAll(stateDir)
	c.isolate(broker.Addr(), stateDir)
	unname := func(t *plan.Topic) { t.Named = "" } // as the settings no longer name any
	c.app.Topology = withTopics(c.app.Topology, unname)
	for _, topic := range c.graph.Topics {
		unname(topic)
	}
	if err := c.graph.Bind(&c.Settings); err != nil {
		return err
	}
	return run()
}

func (c *call) runFiles(ctx context.Context, f *runFlags) error {
	printResults, err := c.resultsOf(f.viewing)
	if err != nil {
		return err
	}
	job, err := c.planLoad(f.files, embeddedCapacity)
	if err != nil {
		return err
	}
	if c.script != nil {
		job.origins = newOrigins()
	}
	// The results must not depend on how fast the machine is.
	c.drain, c.IdleTimeout, c.IdleAdvance = true, 0, false
	c.app.Topology = neverIdle(c.app.Topology)
	if c.given["http"].text == "" {
		c.HTTP = config.HTTP{}
	}
	if c.logLevel == slog.LevelInfo && c.given["log-level"].text == "" {
		c.logLevel = slog.LevelError // rejects are summed up at the end instead
		if c.OnError == config.SkipOnError {
			c.logLevel = slog.LevelWarn // which skipped records cannot be
		}
	}
	return c.onEmbedded(embedded.Options{}, func() error {
		if _, err := job.run(ctx); err != nil {
			return err
		}
		if err := c.runInstance(ctx, embeddedMemory); err != nil {
			return err
		}
		return errors.Join(
			printResults(ctx),
			job.reportRejects(ctx, c.graph.DeadLetters, "could not be processed"),
			job.reportRejects(ctx, c.graph.Late, "came too late"))
	})
}

// neverIdle takes away the idle timeouts that topics have of their own.
func neverIdle(define func(*processor.Topology)) func(*processor.Topology) {
	return withTopics(define, func(t *plan.Topic) { t.IdleTimeout = nil })
}

// withTopics returns a topology with a change to each of its topics.
func withTopics(define func(*processor.Topology), change func(*plan.Topic)) func(*processor.Topology) {
	return func(t *processor.Topology) {
		define(t)
		for _, topic := range plan.GraphOf(t).Topics {
			change(topic)
		}
	}
}

func (c *call) runDemo(ctx context.Context, f *runFlags) error {
	output, err := c.viewOf(f.viewing)
	if err != nil {
		return err
	}
	job, err := c.planGeneration(&f.generation)
	if err != nil {
		return err
	}
	output.keyed = c.app.LastPerKey && c.isOutput(output.topic)
	c.drain, c.untilEnd = false, false
	return c.onEmbedded(embedded.Options{Retention: demoRetention}, func() error {
		c.Log().Info("running a demo on the embedded broker; stop it with Ctrl-C", "brokers", c.Brokers[0])
		// The engine may fall further behind the generator than records are kept.
		c.OnGap = config.SkipGap
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return c.runInstance(ctx, embeddedMemory) })
		group.Go(func() error {
			_, err := job.run(ctx)
			return unlessSignalled(ctx, err)
		})
		group.Go(func() error { return unlessSignalled(ctx, c.printTopic(ctx, output, tail.Options{})) })
		return group.Wait()
	})
}

// printByKey prints a topic in an order that does not depend on its partitions.
func (c *call) printByKey(ctx context.Context, view view) error {
	var results []*kgo.Record
	places := map[string]int{}
	err := tail.Read(ctx, &c.Settings, tail.Options{Topic: view.topic.Kafka, UntilEnd: true}, func(records []*kgo.Record) error {
		for _, r := range records {
			if view.keyed && r.Key != nil {
				if i, seen := places[string(r.Key)]; seen {
					results[i] = r
					continue
				}
				places[string(r.Key)] = len(results)
			}
			results = append(results, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(results, func(a, b *kgo.Record) int {
		return cmp.Or(compareKeys(a.Key, b.Key), cmp.Compare(a.Partition, b.Partition))
	})
	out := c.results()
	for _, r := range results {
		if r.Value != nil || !view.keyed {
			out.Print(view.render(r))
		}
	}
	return out.Flush()
}

// compareKeys puts text first, by its bytes, and then numbers, by their size.
func compareKeys(a, b []byte) int {
	digits := func(key []byte) int {
		if slices.ContainsFunc(key, func(c byte) bool { return c < '0' || c > '9' }) {
			return 0
		}
		return len(key)
	}
	return cmp.Or(cmp.Compare(digits(a), digits(b)), bytes.Compare(a, b))
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
