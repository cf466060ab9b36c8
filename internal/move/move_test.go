package move_test

import (
	"context"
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
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A site is an app whose input has numbers that rise, under a few keys.
type site struct {
	*simrig.Rig
	sent map[string][]int64
	next int64
}

func newSite(t *testing.T, partitions int32) *site {
	s := &site{Rig: simrig.New(t), sent: map[string][]int64{}}
	s.Kafka.Create("app-in", partitions, false)
	return s
}

func (s *site) send(n int) {
	for range n {
		s.next++
		key := fmt.Sprint("k", s.next*7%23)
		value, _ := codec.Int64.Append(nil, s.next)
		s.sent[key] = append(s.sent[key], s.next)
		s.Produce("app-in", record.Raw{Key: []byte(key), Value: value, Time: s.next})
	}
}

func chain(sum, n int64) int64 { return (sum*31 + n) % 1_000_003 }

// chains folds each key's numbers in a way that shows their order, directly and behind a repartition.
func chains(t *processor.Topology) {
	in := simrig.Numbers("in").Read(t)
	fold := func(s processor.Stream[string, int64], name string) {
		store := kstore.Define(name, codec.String, codec.Int64)
		processor.Process(s, name, func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			sums := store.Open(c)
			return func(r processor.Record[string, int64]) error {
				sum, _ := sums.Get(r.Key)
				r.Value = chain(sum, r.Value)
				sums.Put(r.Key, r.Value)
				emit(r)
				return nil
			}, nil
		}, store, processor.KeepsKey).To(simrig.Numbers(name))
	}
	fold(in, "direct")
	fold(in.Repartition("hop", codec.String, codec.Int64), "hopped")
}

// checkChains wants each running result once.
func (s *site) checkChains() {
	s.T.Helper()
	want := map[string][]int64{}
	for key, numbers := range s.sent {
		sum := int64(0)
		for _, n := range numbers {
			sum = chain(sum, n)
			want[key] = append(want[key], sum)
		}
	}
	for _, output := range []string{"app-direct", "app-hopped"} {
		got := map[string][]int64{}
		for _, raw := range s.Kafka.Records(output) {
			sum, _ := codec.Int64.Decode(raw.Value)
			got[string(raw.Key)] = append(got[string(raw.Key)], sum)
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			s.T.Errorf("%s has\n%v, want\n%v", output, got, want)
		}
	}
}

func (s *site) manifest() (m *manifest.Manifest) {
	client := s.Client("reader")
	s.Check(s.Do(client, func(ctx context.Context) error {
		stored, err := manifest.Read(ctx, client, plan.App{Manifest: "app-manifest"})
		m = stored.Manifest
		return err
	}))
	return m
}

// interrupt stops an app once it has begun on its backlog, with records on their way.
func (s *site) interrupt(app simrig.App) {
	s.Settings.MaxRate = 200
	i := s.Launch("a", app, config.UntilCancelled)
	s.Settings.MaxRate = 0
	had := s.Kafka.Lag("app-in")
	s.Await("some progress", func() bool { return s.Kafka.Lag("app-in") < had*2/3 })
	i.Stop()
	s.Check(s.Exit(i))
}

func (s *site) rescale(app simrig.App, partitions int32) *move.Plan {
	s.T.Helper()
	planned, err := s.Move(app, move.Options{Rescale: true, Partitions: partitions})
	s.Check(err)
	return planned
}

func (s *site) wantRefusal(err error, phrases ...string) {
	s.T.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		s.T.Fatalf("got %v, want a refusal with %q", err, phrases)
	}
}

func TestARescaleKeepsEachKeysOrderAcrossUnreadRecords(t *testing.T) {
	for _, c := range []struct{ from, to, behind int32 }{{2, 4, 0}, {3, 5, 2}, {1, 3, 7}, {4, 4, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			s := newSite(t, c.from)
			s.send(150)
			s.interrupt(chains)
			s.Kafka.Grow("app-in", c.to)
			s.send(100)
			planned := s.rescale(chains, c.behind)
			if !slices.ContainsFunc(planned.Copies, func(c move.Copy) bool { return c.Store == "" && c.Entries > 0 }) {
				t.Fatalf("nothing was in flight: %+v", planned.Copies)
			}
			s.send(100)
			s.Check(s.RunApp(chains, config.UntilEnd))
			s.checkChains()
			if input := s.manifest().Inputs["app-in"]; input.Carried != "" || input.Home.Width != c.to {
				t.Errorf("the input is %+v, want it direct on %d partitions", input, c.to)
			}
			old := []string{"app-direct-changelog", "app-hop-repartition", "app-hop-waiting-changelog", "app-hopped-changelog", "app-offset-backups"}
			if !slices.Equal(s.Kafka.Doomed, old) {
				t.Errorf("it has deleted %v, want %v", s.Kafka.Doomed, old)
			}
		})
	}
}

func TestACarriedInputIsDirectAgain(t *testing.T) {
	s := newSite(t, 2)
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.Kafka.Grow("app-in", 3)
	s.send(150)
	s.interrupt(chains)
	s.rescale(chains, 0)
	s.rescale(chains, 5) // with no run between
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	if why := s.manifest().Inputs["app-in"].Carried; why != "" {
		t.Errorf("it is carried, as %s", why)
	}
	if !s.rescale(chains, 5).Idle {
		t.Error("a second rescale has found work to do")
	}
	s.Kafka.Grow("app-in", 4) // so the same repartition carries it again
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.checkChains()
}

func TestARunningAppIsRefused(t *testing.T) {
	s := newSite(t, 2)
	s.send(10)
	s.Launch("a", chains, config.UntilCancelled)
	s.Await("its input", func() bool { return s.Kafka.Lag("app-in") == 0 })
	_, err := s.Move(chains, move.Options{Rescale: true, Partitions: 3})
	s.wantRefusal(err, "is running", "stop every instance")
}

func TestAnAppThatRunsBeforeTheSwitchIsNotUndone(t *testing.T) {
	s := newSite(t, 2)
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	client, mover := s.Mover(chains)
	var planned *move.Plan
	s.Check(s.Do(client, func(ctx context.Context) (err error) {
		planned, err = mover.Prepare(ctx, move.Options{Rescale: true, Partitions: 3})
		return err
	}))
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.wantRefusal(s.Do(client, planned.Execute), "has been started", "run it again")
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.checkChains()
}

func TestABusyAppPausesForACut(t *testing.T) {
	s := newSite(t, 3)
	s.Settings.CommitInterval = time.Millisecond
	a, b := s.Launch("a", chains, config.UntilCancelled), s.Launch("b", chains, config.UntilCancelled)
	busy := true
	var feed func()
	feed = func() {
		if s.send(1); busy {
			s.After(2*time.Millisecond, feed)
		}
	}
	feed()
	s.Run(2 * time.Second)
	taken := s.take(chains)
	s.Run(time.Second)
	if lag := s.Kafka.Lag("app-in"); lag > 100 || s.manifest().Pause != nil {
		t.Errorf("the app has not gone on: it is %d behind", lag)
	}
	busy = false
	a.Stop()
	b.Stop()
	s.Check(s.Exit(a))
	s.Check(s.Exit(b))

	// Another ID goes on from the cut, so its results are the last of each key's.
	s.Settings.AppID, s.Settings.Topics = "copy", map[string]string{"in": "app-in"}
	_, err := s.Move(chains, move.Options{Cut: taken, Rescale: true, Partitions: 2})
	s.Check(err)
	s.Check(s.RunApp(chains, config.UntilEnd))
	for _, output := range []string{"copy-direct", "copy-hopped"} {
		last := map[string]int64{}
		for _, raw := range s.Kafka.Records(output) {
			last[string(raw.Key)], _ = codec.Int64.Decode(raw.Value)
		}
		for key, numbers := range s.sent {
			want := int64(0)
			for _, n := range numbers {
				want = chain(want, n)
			}
			if last[key] != want {
				t.Errorf("%s ends with %d for %s, want %d", output, last[key], key, want)
			}
		}
	}
}
