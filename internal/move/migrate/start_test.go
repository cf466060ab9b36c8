package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// A site is an app on the simulator, each of whose keys has had so many ones.
type site struct {
	*simrig.Rig
	rounds int64
}

var (
	shouted = kstore.Define("sums", codec.String, codec.Varint, kstore.MigrateKeys(cents, upper))
	before  = regrouping(euros, 1, strings.ToLower)
	after   = regrouping(shouted, 100, strings.ToUpper)
)

func newSite(t *testing.T, first app) *site {
	s := &site{Rig: simrig.New(t)}
	s.Kafka.Create("app-in", 3, false)
	s.send(2)
	s.Check(s.RunApp(first, config.UntilEnd))
	return s
}

func (s *site) send(rounds int) {
	one, _ := codec.Int64.Append(nil, 1)
	for i := range rounds * keys {
		s.Produce("app-in", record.Raw{Key: []byte(keyOf(i)), Value: one, Time: 1000})
	}
	s.rounds += int64(rounds)
}

// finish has a version take one more round, and wants its last result for each key.
func (s *site) finish(last app, factor int64, spell func(string) string) {
	s.T.Helper()
	s.send(1)
	s.Check(s.Exit(s.Launch("last", last, config.UntilEnd)))
	s.wantTotals(factor, spell)
}

func (s *site) wantTotals(factor int64, spell func(string) string) {
	s.T.Helper()
	got, want := map[string]int64{}, each(s.rounds*factor, spell)
	for _, raw := range s.Kafka.Records("app-out") {
		if _, wanted := want[string(raw.Key)]; wanted {
			got[string(raw.Key)], _ = codec.Int64.Decode(raw.Value)
		}
	}
	if !maps.Equal(got, want) {
		s.T.Fatalf("the totals are %v, want %v", got, want)
	}
}

func (s *site) migrations() (n int) {
	for _, line := range s.Transcript {
		n += strings.Count(line, "the state has been migrated")
	}
	return n
}

// interrupt stops a version that has records on their way through its repartition.
func (s *site) interrupt(version app) {
	s.send(10)
	s.Settings.MaxRate = 200
	i := s.Launch("a", version, config.UntilCancelled)
	s.Settings.MaxRate = 0
	s.Await("some progress", func() bool { return s.Kafka.Lag("app-in") < 5*keys })
	i.Stop()
	s.Check(s.Exit(i))
}

func (s *site) wantInFlight(version app) {
	s.T.Helper()
	client, mover := s.Mover(version)
	var planned *move.Plan
	s.Check(s.Do(client, func(ctx context.Context) (err error) {
		planned, err = mover.Prepare(ctx, move.Options{})
		return err
	}))
	if !slices.ContainsFunc(planned.Copies, func(c move.Copy) bool { return c.Store == "" && c.Entries > 0 }) {
		s.T.Fatalf("nothing is in flight: %+v", planned.Copies)
	}
}

func TestPartialResultsInFlightAreConverted(t *testing.T) {
	s := newSite(t, before)
	s.interrupt(before)
	s.wantInFlight(after)
	s.finish(after, 100, strings.ToUpper)
	s.finish(after, 100, strings.ToUpper)
	if s.migrations() != 1 || !s.Logged("migrating the state", `it becomes \"sums\"`) || !slices.Contains(s.Kafka.Doomed, "app-totals-changelog") {
		t.Errorf("it has migrated %d times, and deleted %v", s.migrations(), s.Kafka.Doomed)
	}
	wantRefusal(t, s.RunApp(before, config.UntilEnd), "has been renamed")
}

func TestAWindowsPartialResultsAreConverted(t *testing.T) {
	version := func(totals store, factor int64) app {
		return func(t *processor.Topology) {
			groups := processor.KeyBy(scaled(t, factor), func(key string, _ int64) string { return key })
			results, _ := windows.Aggregate(groups, totals, windows.Tumbling{Size: time.Hour, Emit: windows.Final}, processor.Sum)
			processor.KeyBy(results, func(key windows.Key[string], _ int64) string { return key.Key }).To(out)
		}
	}
	second := version(kstore.Define("sums", codec.String, codec.Varint, kstore.MigrateFrom(cents)), 100)
	s := newSite(t, version(euros, 1))
	s.interrupt(version(euros, 1))
	s.wantInFlight(second)
	s.Check(s.RunApp(second, config.UntilDrained))
	s.wantTotals(100, strings.ToLower)
}

func TestARunningVersionMustStopFirst(t *testing.T) {
	s := newSite(t, before)
	s.send(1)
	running := s.Launch("old", before, config.UntilCancelled)
	s.Await("its input", func() bool { return s.Kafka.Lag("app-in") == 0 })
	wantRefusal(t, s.RunApp(after, config.UntilEnd), `migrate the store "totals"`, "stop every instance")
	running.Stop()
	s.Check(s.Exit(running))
	s.finish(after, 100, strings.ToUpper)
}

func TestOneOfManyMigrates(t *testing.T) {
	for _, apart := range []time.Duration{0, 7 * time.Millisecond, 40 * time.Millisecond} {
		s := newSite(t, before)
		s.send(1)
		var all []*simrig.Instance
		for i := range 4 {
			all = append(all, s.Launch(fmt.Sprint("i", i), after, config.UntilCancelled))
			s.Run(apart)
		}
		s.Await("all to run", func() bool { return len(s.Kafka.Members()) == len(all) && s.Kafka.Lag("app-in") == 0 })
		for _, i := range all {
			i.Stop()
			s.Check(s.Exit(i))
		}
		s.finish(after, 100, strings.ToUpper)
		if s.migrations() != 1 {
			t.Errorf("it has migrated %d times", s.migrations())
		}
	}
}

// cutShort lets a migration go on for some of the simulator's events, and reports whether it has finished.
func (s *site) cutShort(events int) (_ *simrig.Instance, finished bool) {
	i := s.Launch("first", after, config.UntilCancelled)
	s.Await("the migration", func() bool { events--; return events < 0 || s.migrations() > 0 })
	return i, s.migrations() > 0
}

func TestAKillOrAStopLeavesOneFormWhole(t *testing.T) {
	for events, finished := 0, false; !finished; events += 17 {
		s := newSite(t, before)
		var first *simrig.Instance
		if first, finished = s.cutShort(events); events%2 == 0 {
			first.Client.Kill()
		} else {
			first.Stop()
			if err := s.Exit(first); !errors.Is(err, context.Canceled) {
				s.Check(err)
			}
		}
		if events%3 == 0 { // a rollback
			s.send(1)
			if err := s.RunApp(before, config.UntilEnd); err != nil {
				wantRefusal(t, err, "has been renamed")
			} else {
				s.wantTotals(1, strings.ToLower)
			}
		}
		s.finish(after, 100, strings.ToUpper)
	}
}

func TestOthersWaitForOneThatIsSlowAndOutlastOneThatIsFrozen(t *testing.T) {
	for frozen, second := range map[time.Duration]app{10 * time.Second: before, 40 * time.Second: after} {
		s := newSite(t, before)
		first := s.Launch("first", after, config.UntilCancelled)
		s.Await("the next generation", func() bool { return slices.Contains(s.Kafka.Topics(), "app-sums-changelog-g1") })
		first.Client.Freeze(frozen)
		other := s.Launch("second", second, config.UntilCancelled)
		s.Await("the first to run", func() bool { return slices.Contains(s.Kafka.Members(), "first") })
		if frozen < 15*time.Second {
			wantRefusal(t, s.Exit(other), "has been renamed")
		} else if !s.Logged("fallen silent") {
			t.Error("the second has not taken over")
		}
		s.send(1)
		s.Run(5 * time.Second)
		s.wantTotals(100, strings.ToUpper)
		if s.migrations() != 1 {
			t.Errorf("it has migrated %d times", s.migrations())
		}
	}
}

func TestARescaleAndARestoreMigrateToo(t *testing.T) {
	for _, restores := range []bool{false, true} {
		s, options := newSite(t, before), move.Options{Rescale: true, Partitions: 5}
		s.interrupt(before)
		if restores { // the simulator keeps the topics that the cut is in
			client, mover := s.Mover(before)
			s.Check(s.Do(client, func(ctx context.Context) (err error) {
				if _, err = manifest.Locate(ctx, client, mover.Graph, nil); err == nil {
					options.Cut, _, err = cut.Taker{Cluster: client, Graph: mover.Graph, Scratch: mover.Scratch}.Take(ctx)
				}
				return err
			}))
			s.finish(after, 100, strings.ToUpper)
		}
		planned, err := s.Move(after, options)
		s.Check(err)
		if effects := strings.Join(planned.Effects(), " "); !strings.Contains(effects, `The store "totals" is migrated`) {
			t.Errorf("the plan says %q", effects)
		}
		s.finish(after, 100, strings.ToUpper)
	}
}

func TestTheFirstReleasesStateIsMigratedOnlyIfItsFormCanBeTold(t *testing.T) {
	s := newSite(t, summing(euros, 1))
	s.Kafka.Forget("app-manifest")
	s.Kafka.Append("app-manifest", 0, record.Raw{Key: []byte("manifest"), Value: []byte(
		`{"version":1,"inputs":{"app-in":{"stage":"in"}},"stores":{"totals":{"inputs":["app-in"]}}}`)})
	wantRefusal(t, s.RunApp(summing(cents, 100), config.UntilEnd), "recorded no encodings", "kstore.Layout")
	told := kstore.Define("totals", codec.String, codec.Varint, kstore.Layout("cents"), kstore.MigrateValues(euros, times(100)))
	s.finish(summing(told, 100), 100, strings.ToLower)
	s.finish(summing(told, 100), 100, strings.ToLower)
}
