package instance_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// patience ends a hung test. It measures nothing.
const patience = 90 * time.Second

// An app is one test's application: its cluster, its settings and what it has been sent.
type app struct {
	t *testing.T
	// brokers is the test's own way in, past any proxy.
	brokers  []string
	admin    *kadm.Client
	settings config.Settings
	define   func(*processor.Topology)
	run      func(context.Context, config.Settings, func(*processor.Topology)) error
	ledger
}

// newApp runs on Apache Kafka if the tests have one, and else in memory.
func newApp(t *testing.T) *app {
	t.Parallel()
	return newAppOn(t, testrig.Brokers(t))
}

func newAppOn(t *testing.T, brokers []string) *app {
	a := &app{t: t, brokers: brokers, admin: testrig.Admin(t, brokers), settings: config.Default(testrig.AppID(t)), define: wordCount, run: processor.Run}
	a.settings.Brokers, a.settings.Partitions, a.settings.Memory = brokers, 2, 64<<20
	a.createTopic(a.topic("input"))
	return a
}

func (a *app) createTopic(name string) { testrig.CreateTopic(a.t, a.brokers, name, 2) }

func (a *app) topic(name string) string { return a.settings.Topic(name) }

func (a *app) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// An option changes the settings of one instance.
type option func(*config.Settings)

func onDisk(dir string) option { return func(s *config.Settings) { s.StateDir = dir } }

func untilEnd(s *config.Settings) { s.Until = config.UntilEnd }

func (a *app) settingsWith(options []option) config.Settings {
	settings := a.settings
	settings.StateDir = a.t.TempDir()
	for _, apply := range options {
		apply(&settings)
	}
	return settings
}

// A run is an instance inside the test's process, on an empty disk unless given one.
type run struct {
	t      *testing.T
	cancel context.CancelFunc
	done   chan struct{}
	err    error

	mu  sync.Mutex
	log bytes.Buffer
}

func (a *app) start(options ...option) *run {
	ctx, cancel := context.WithCancel(context.Background())
	i := &run{t: a.t, cancel: cancel, done: make(chan struct{})}
	settings, define := a.settingsWith(options), a.define
	settings.Logger = slog.New(slog.NewTextHandler(i, nil))
	go func() {
		defer close(i.done)
		i.err = a.run(ctx, settings, define)
	}()
	a.t.Cleanup(func() {
		cancel()
		<-i.done
		if a.t.Failed() {
			a.t.Logf("an instance ended with %v, and logged:\n%s", i.err, i.logged())
		}
	})
	return i
}

func (i *run) Write(line []byte) (int, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.log.Write(line)
}

func (i *run) logged() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.log.String()
}

func (i *run) wait() error {
	i.t.Helper()
	select {
	case <-i.done:
	case <-time.After(patience):
		i.t.Fatal("the instance is still running")
	}
	return i.err
}

func (i *run) stop() {
	i.t.Helper()
	i.cancel()
	if err := i.wait(); err != nil {
		i.t.Fatalf("a graceful stop gave %v", err)
	}
}

// runToEnd processes all that has been sent, and returns the instance's log.
func (a *app) runToEnd(options ...option) string {
	a.t.Helper()
	i := a.start(append(options, untilEnd)...)
	a.check(i.wait())
	return i.logged()
}

// expectRefusal starts an instance that must end with an error that has each phrase.
func (a *app) expectRefusal(phrases []string, options ...option) {
	a.t.Helper()
	err := a.start(append(options, untilEnd)...).wait()
	if err == nil {
		a.t.Fatalf("the instance ran, and should have said %q", phrases)
	}
	expectPhrases(a.t, err.Error(), phrases...)
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from: %s", phrase, text)
		}
	}
}

func expectNoPhrase(t *testing.T, text, phrase string) {
	t.Helper()
	if strings.Contains(text, phrase) {
		t.Errorf("%q is in: %s", phrase, text)
	}
}

func (a *app) await(what string, met func() bool) {
	a.t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			a.t.Fatalf("still waiting for %s", what)
		}
	}
}

func (a *app) awaitPhrase(text func() string, phrase string) {
	a.t.Helper()
	a.await(phrase, func() bool { return strings.Contains(text(), phrase) })
}

// awaitBalance returns once the group has that many members, each with work, and
// no task is about to move.
func (a *app) awaitBalance(members int) (described group.Description) {
	a.t.Helper()
	client := testrig.Client(a.t, a.brokers)
	a.await("the tasks to be shared out", func() bool {
		described, _ = group.Describe(a.t.Context(), client, a.settings.AppID)
		for _, m := range described.Members {
			if len(m.Assignment.Active) == 0 || len(m.Assignment.Warming) > 0 || m.Assignment.Rejoin {
				return false
			}
		}
		return described.State == "Stable" && len(described.Members) == members
	})
	return described
}
