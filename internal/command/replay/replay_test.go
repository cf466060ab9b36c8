package replay_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// The app has run to its end on the same disk, so all that could come back is there:
// local copies, repartition records, and watermarks that would make every record late.
func TestAReplayEqualsAFreshAppFedFromThere(t *testing.T) {
	t.Parallel()
	for name, topology := range map[string]func(*processor.Topology){"wordcount": wordcount.App().Topology, "topk": topk.App().Topology} {
		for _, c := range []struct {
			name, from string
			starts     []int // by partition
		}{
			{"time", "2024-01-01T00:00:14.5Z", []int{15, 15}},
			{"offset", "1:22", []int{0, 22}},
			{"time and more partitions", "2024-01-01T01:00:09+01:00", []int{9, 9, 9}},
			{"offset and more partitions", "input/0:7,2:30", []int{7, 0, 30}},
		} {
			t.Run(name+" "+c.name, func(t *testing.T) {
				a := newApp(t, topology)
				a.Send("input", 0, posts(0, 0)...)
				a.Send("input", 1, posts(1, 0)...)
				a.run()
				fresh := app{livetest.New(t, a.Brokers, topology), t}
				if len(c.starts) == 3 {
					a.grow(3)
					a.Send("input", 2, posts(2, 0)...)
					fresh.grow(3)
				}
				for partition, start := range c.starts {
					fresh.Send("input", int32(partition), posts(int32(partition), start)...)
				}
				fresh.run()

				plan := a.replay(c.from)
				a.run()
				a.expect(plan, fresh.results(nil))
			})
		}
	}
}

// The other disk sleeps until the new changelog is longer than the one that it
// copied, so that its offsets alone would pass.
func TestADiskThatSleptThroughAReplayBringsNothingBack(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("old both")...)
	a.run()
	asleep := a.StateDir
	a.StateDir = t.TempDir()
	plan := a.replay("latest")
	want := map[string]int{"old": 1, "both": 2}
	a.Send("input", 0, lines("both")...)
	for letter := 'a'; letter <= 'z'; letter++ {
		want[string(letter)] = 1
		a.Send("input", 1, lines(string(letter))...)
	}
	a.run()
	a.StateDir = asleep
	a.Send("input", 0, lines("old both")...)
	a.run()
	a.expect(plan, totals(want))
}

// onLog is a logger that calls a function with each message.
type onLog struct {
	slog.Handler
	call func(message string)
}

func logTo(call func(string)) *slog.Logger { return slog.New(onLog{slog.DiscardHandler, call}) }

func (onLog) Enabled(context.Context, slog.Level) bool { return true }

func (l onLog) Handle(_ context.Context, r slog.Record) error {
	l.call(r.Message)
	return nil
}

func TestAReplayIsRefusedWhileAnInstanceRuns(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.InstanceID = "the-instance"
	a.Send("input", 0, lines("a")...)
	a.run()
	early, err := a.prepare("latest", false)
	a.Check(err)

	stop := a.Start()
	testrig.Eventually(t, livetest.Patience, func() error {
		if _, err = a.prepare("latest", false); err == nil {
			return errors.New("the instance has not joined")
		}
		return nil
	})
	a.Refused(err, "is running", "the-instance", "stop every instance")
	a.Refused(early.Execute(a.Context()), "is running")
	stop()
	a.Send("input", 0, lines("a")...)
	a.run()
	a.expect(nil, totals(map[string]int{"a": 2}))
}

func TestAnInstanceThatWasStartingDuringAReplayStartsAgain(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a b", "b")...)
	a.run()
	starting, admitted, replayed, ended := *a.App, make(chan struct{}), make(chan struct{}), make(chan error)
	var once sync.Once
	starting.Logger = logTo(func(message string) {
		if message == "joining the group" {
			once.Do(func() { close(admitted); <-replayed })
		}
	})
	go func() { ended <- starting.Run(config.UntilEnd) }()
	<-admitted
	plan := a.replay("0:1")
	close(replayed)
	a.Check(<-ended)
	a.expect(plan, totals(map[string]int{"b": 1}))
}

func TestTheStartHoldsIfTheOffsetsExpireBeforeTheAppRuns(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a b", "b")...)
	a.run()
	admin := testrig.Admin(t, a.Brokers)
	_, err := admin.DeleteGroup(a.Context(), a.AppID)
	a.Check(err)
	_, err = a.prepare("earliest", true)
	a.Refused(err, "--keep-state is refused", "expired")

	plan := a.replay("0:1")
	_, err = admin.DeleteGroup(a.Context(), a.AppID)
	a.Check(err)
	a.run()
	a.expect(plan, totals(map[string]int{"b": 1}))
}

func TestKeepStateOnlyMovesTheOffsets(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a b", "b c")...)
	a.run()
	plan, err := a.tryReplay(a.Context(), "0:1", true)
	a.Check(err)
	a.run()
	a.expect(plan, totals(map[string]int{"b": 3, "c": 2}))

	a.grow(3)
	plan, err = a.tryReplay(a.Context(), "earliest", true)
	a.Check(err)
	a.run()
	a.expect(plan, totals(map[string]int{"a": 2, "b": 5, "c": 3}))

	a.Topology = topk.App().Topology
	_, err = a.prepare("earliest", true)
	a.Refused(err, "--keep-state is refused", "event time")
}

func TestAPlanChangesNothingAndRefusesOffsetsThatAreNotThere(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a", "a", "a")...)
	a.run()
	var expired kadm.Offsets
	expired.AddOffset(a.Topic("input"), 0, 1, -1)
	_, err := testrig.Admin(t, a.Brokers).DeleteRecords(a.Context(), expired)
	a.Check(err)
	for from, phrase := range map[string]string{
		"0:0": "from 1 to 3", "0:4": "from 1 to 3", "2:0": "are 0 to 1", "0:1,input/0:2": "twice", "output/0:0": "TOPIC is input",
	} {
		_, err := a.prepare(from, false)
		a.Refused(err, "--from", phrase)
	}
	plan, err := a.prepare("earliest", false)
	a.Check(err)
	if m := plan.Moves[0]; *m.Committed != 3 || m.From != 1 || m.End != 3 || !strings.Contains(fmt.Sprint(plan.Effects()), "Retention") {
		t.Errorf("the plan moves %+v, with the effects %q", m, plan.Effects())
	}
	a.Send("input", 0, lines("a")...)
	a.run()
	a.expect(nil, totals(map[string]int{"a": 4}))

	a.AppID += "-typo"
	_, err = a.prepare("earliest", false)
	a.Refused(err, "does not exist", "--app-id")
}

func text(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}

// enriching joins its input to a table, and then to a global store whose loading
// code is of some version.
func enriching(version string) func(*processor.Topology) {
	return func(t *processor.Topology) {
		table := processor.KeyBy(text("table").Read(t), func(key, _ string) string { return strings.ToLower(key) }).
			ToTable(kstore.Define("rows", codec.String, codec.String))
		model := processor.NewGlobalStore(t, text("training"), kstore.Define("model", codec.String, codec.String),
			func(s *kstore.Store[string, string], r processor.Record[string, string]) error {
				s.Put(r.Key, r.Value+version)
				return nil
			})
		// A table's changes are results too, so they show whether it was read in full.
		join := func(_, left, right string) (string, error) { return left + " " + right, nil }
		processor.JoinGlobal(table.Changes().Merge(text("input").Read(t)), model, func(string, string) (string, bool) { return "weight", true }, join).To(text("output"))
	}
}

func TestTablesAndGlobalStoresReloadInFull(t *testing.T) {
	a := newApp(t, enriching("1"))
	a.Send("table", 0, kgo.KeyStringRecord("ROW", "old"))
	a.Send("training", 1, kgo.KeyStringRecord("weight", "v"))
	a.Send("input", 0, kgo.KeyStringRecord("skipped", "event"))
	a.run()
	_, err := a.prepare("table/0:1", false)
	a.Refused(err, "TOPIC is input", "read in full")

	plan := a.replay("latest")
	a.Topology = enriching("2")
	a.Send("input", 0, kgo.KeyStringRecord("new", "event"))
	a.run()
	a.expect(plan, map[string]string{"row": "old v2", "new": "event v2"})
}

func TestAReplayDeletesTheTopicsOfEarlierVersions(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a")...)
	a.run()
	a.Topology = func(t *processor.Topology) { text("input").Read(t).To(text("output")) }
	a.run()
	plan := a.replay("earliest")
	listed, err := testrig.Admin(t, a.Brokers).ListTopics(a.Context())
	a.Check(err)
	if slices.ContainsFunc(listed.Names(), func(name string) bool { return strings.HasPrefix(name, a.Topic("counts")) }) {
		t.Errorf("a topic of the store is left after %v", plan.Rebuilds)
	}
	a.Topology = wordcount.App().Topology
	a.run()
	a.expect(plan, totals(map[string]int{"a": 1}))
}

func TestAReplayLetsAWindowChange(t *testing.T) {
	windowed := func(size string) func(*processor.Topology) {
		app := topk.App()
		if err := app.Params.Set("window", size); err != nil {
			t.Fatal(err)
		}
		return app.Topology
	}
	a := newApp(t, windowed("10s"))
	a.Send("input", 0, posts(0, 0)...)
	a.run()
	a.replay("earliest")
	a.Topology = windowed("20s")
	a.run()
	a.Topology = windowed("10s")
	a.Refused(a.Run(config.UntilEnd), `the store "counts"`, "replay")
}
