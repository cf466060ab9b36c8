package move_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/storage"
)

// A flakyPlace is a folder whose writes can be made to fail.
type flakyPlace struct {
	storage.Folder
	failure error
}

func (p *flakyPlace) Put(ctx context.Context, name string, blob []byte) error {
	if p.failure != nil {
		return p.failure
	}
	return p.Folder.Put(ctx, name, blob)
}

func (s *site) schedule(interval time.Duration, keep int) *flakyPlace {
	place := &flakyPlace{Folder: storage.Folder(s.T.TempDir())}
	s.Settings.Savepoints.Storage, s.Settings.SavepointInterval, s.Settings.KeepSavepoints = place, interval, keep
	return place
}

func (s *site) savepoints() []savepoint.Info {
	s.T.Helper()
	all, err := savepoint.List(s.T.Context(), s.Settings.Savepoints.Storage)
	s.Check(err)
	return all
}

// feed sends a few records each second for a while.
func (s *site) feed(seconds int) {
	for range seconds {
		s.send(3)
		s.Run(time.Second)
	}
}

func TestAGroupSavesOnItsScheduleAcrossARebalance(t *testing.T) {
	s := newSite(t, 2)
	place := s.schedule(8*time.Second, 100)
	a := s.Launch("a", chains, config.UntilCancelled)
	s.feed(3)
	b := s.Launch("b", chains, config.UntilCancelled)
	s.feed(9)
	a.Stop()
	s.feed(14)
	all := s.savepoints()
	if len(all) != 4 {
		t.Fatalf("there are %+v", all)
	}
	for i, info := range all[1:] {
		if gap := info.At.Sub(all[i].At); gap < 8*time.Second || gap > 9*time.Second {
			t.Errorf("%s comes %v after the one before", info.Name, gap)
		}
	}
	s.Run(25 * time.Second)
	if all = s.savepoints(); len(all) != 5 {
		t.Fatalf("an app that has stood still has %+v", all)
	}
	b.Stop()
	s.Check(errors.Join(s.Exit(a), s.Exit(b)))
	s.checkChains()

	saved, err := savepoint.Open(t.Context(), place, all[2].Name)
	s.Check(err)
	s.Settings.AppID, s.Settings.Topics = "copy", map[string]string{"in": "app-in"}
	_, err = s.Move(chains, move.Options{Cut: saved})
	s.Check(err)
	s.Check(s.RunApp(chains, config.UntilEnd))
	results := func(topic string) map[string][]int64 {
		sums := map[string][]int64{}
		for _, raw := range s.Kafka.Records(topic) {
			sum, _ := codec.Int64.Decode(raw.Value)
			sums[string(raw.Key)] = append(sums[string(raw.Key)], sum)
		}
		return sums
	}
	whole, rest := results("app-hopped"), results("copy-hopped")
	for key, sums := range whole {
		if n := len(rest[key]); n == 0 || n >= len(sums) || !slices.Equal(rest[key], sums[len(sums)-n:]) {
			t.Errorf("the copy gives %v for %s, which is not the end of %v", rest[key], key, sums)
		}
	}
}

func TestAShortRunLeavesASavepoint(t *testing.T) {
	s := newSite(t, 2)
	s.schedule(time.Minute, 2)
	for run, want := range []int{1, 1, 2, 2, 2} {
		s.send(20)
		s.Check(s.RunApp(chains, config.UntilEnd))
		if all := s.savepoints(); len(all) != want || s.Now().Sub(all[want-1].At) > time.Minute {
			t.Fatalf("after run %d there are %+v", run, all)
		}
		s.Run(40 * time.Second)
	}
}

func TestARunWithNothingToReadLeavesASavepoint(t *testing.T) {
	s := newSite(t, 2)
	s.send(20)
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.schedule(time.Minute, 2)
	s.Check(s.RunApp(chains, config.UntilEnd))
	if all := s.savepoints(); len(all) != 1 {
		t.Fatalf("there are %+v", all)
	}
}

func TestAPlaceThatFailsDoesNotStopTheApp(t *testing.T) {
	s := newSite(t, 2)
	place := s.schedule(time.Hour, 2)
	place.failure = errors.New("the bucket is on fire")
	i := s.Launch("a", chains, config.UntilCancelled)
	s.feed(3)
	s.checkChains()
	if i.Err != nil || !s.Logged("could not take a savepoint", "on fire") {
		t.Fatalf("it has ended with %v, or has not warned", i.Err)
	}
	place.failure = nil
	s.Run(6 * time.Second)
	if all := s.savepoints(); len(all) != 1 {
		t.Errorf("there are %+v", all)
	}
}

func TestAnErasedKeyLeavesTheScheduledSavepoints(t *testing.T) {
	s := newSite(t, 2)
	s.send(46)
	s.Check(s.RunApp(chains, config.UntilEnd))
	place := s.schedule(time.Hour, 5)
	s.Launch("a", chains, config.UntilCancelled)
	s.Run(2 * time.Second)
	entries := func() int {
		all, n := s.savepoints(), 0
		for _, info := range all {
			saved, err := savepoint.Open(t.Context(), place, info.Name)
			s.Check(err)
			for partition := range saved.Stores["hopped"].Partitions() {
				for _, err := range saved.Stores["hopped"].Read(t.Context(), partition) {
					s.Check(err)
					n++
				}
			}
		}
		return n
	}
	if n := entries(); n != 23 {
		t.Fatalf("the savepoints have %d keys", n)
	}
	client, g := s.Client("eraser"), s.Bound(chains)
	s.Check(s.Do(client, func(ctx context.Context) error {
		planned, err := erase.Prepare(ctx, client, g, "k7", 20*time.Second)
		if err != nil {
			return err
		}
		return planned.Execute(ctx)
	}))
	s.Run(20 * time.Second)
	if n := entries(); n != 22 {
		t.Errorf("the savepoints have %d keys: %+v", n, s.savepoints())
	}
}
