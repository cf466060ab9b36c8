// Package livetest runs an app inside a test, for the tests of the commands that
// operate on one.
package livetest

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// Patience ends a hung test. It measures nothing.
const Patience = 2 * time.Minute

// An App is a topology on a cluster. All its runs share one state directory.
type App struct {
	config.Settings
	Topology func(*processor.Topology)
	t        *testing.T
}

// New returns an app with a name of its own, whose topics have two partitions.
func New(t *testing.T, brokers []string, topology func(*processor.Topology)) *App {
	a := &App{Settings: config.Default(testrig.AppID(t)), Topology: topology, t: t}
	a.Brokers, a.Partitions, a.Memory, a.StateDir, a.IdleTimeout = brokers, 2, 64<<20, t.TempDir(), 0
	a.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for _, input := range a.Graph().TopicsWhere((*plan.Topic).IsInput) {
		testrig.CreateTopic(t, brokers, input.Kafka, 2)
	}
	return a
}

// Check fails the test on an error.
func (a *App) Check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// Refused fails the test unless an error has each phrase.
func (a *App) Refused(err error, phrases ...string) {
	a.t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			a.t.Fatalf("the error is %v, and should say %q", err, phrase)
		}
	}
}

// Graph builds the topology afresh, as each command does.
func (a *App) Graph() *plan.Graph {
	g, err := plan.Build(a.Topology)
	a.Check(err)
	a.Check(g.Bind(&a.Settings))
	return g
}

// Client returns a new client, as each command has.
func (a *App) Client() *franz.Client {
	client, err := franz.NewClient(&a.Settings)
	a.Check(err)
	a.t.Cleanup(client.Close)
	return client
}

// Context ends when the test does, or has hung.
func (a *App) Context() context.Context {
	ctx, cancel := context.WithTimeout(a.t.Context(), Patience)
	a.t.Cleanup(cancel)
	return ctx
}

// Run runs one instance until it stops by itself.
func (a *App) Run(until config.Until) error {
	settings := a.Settings
	settings.Until = until
	return processor.Run(a.Context(), settings, a.Topology)
}

// Start runs an instance until stop is called.
func (a *App) Start() (stop func()) {
	ctx, cancel := context.WithCancel(a.t.Context())
	done, settings, topology := make(chan struct{}), a.Settings, a.Topology
	go func() {
		defer close(done)
		if err := processor.Run(ctx, settings, topology); err != nil {
			a.t.Errorf("an instance ended with %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	a.t.Cleanup(stop)
	return stop
}

// Send writes records to a partition of a topic, by the topology's name for it.
func (a *App) Send(topic string, partition int32, records ...*kgo.Record) {
	a.t.Helper()
	testrig.ProduceTo(a.t, a.Brokers, a.Topic(topic), partition, records...)
}

// Read returns a topic's committed records.
func (a *App) Read(topic string) []*kgo.Record {
	a.t.Helper()
	return testrig.ReadTopic(a.t, a.Brokers, a.Topic(topic))
}
