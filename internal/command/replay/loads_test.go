package replay_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	load "github.com/weirstream/weir/internal/command/lines"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func counting(t *processor.Topology) {
	in := text("input").Read(t)
	for _, name := range []string{"counts", "others"} {
		processor.Count(in, kstore.Define(name, codec.String, codec.Int64))
	}
}

func planLoad(ctx context.Context, m move.Mover, store string) (*move.Plan, error) {
	source := feed.Source{Name: "file", Reader: strings.NewReader(`{"key":"seeded","value":1000}`)}
	planned, _, err := load.Prepare(ctx, m, move.Options{}, m.Graph.Store(store), source)
	return planned, err
}

func (s *site) tryLoad(store string) error {
	s.T.Helper()
	return s.command(func(ctx context.Context, m move.Mover) error {
		planned, err := planLoad(ctx, m, store)
		if err != nil {
			return err
		}
		return planned.Execute(ctx)
	})
}

func TestAReplayDoesNotGoBackPastALoadFromBeforeItsTime(t *testing.T) {
	s := newSite(t, counting)
	s.feed("a=1")
	first := s.save()
	before := s.Now()
	s.Run(time.Second)
	s.Check(s.tryLoad("counts"))
	s.feed("a=2")
	_, err := s.find(s.place, s.Now())
	s.wantSaid(fmt.Sprint(err), `"counts" was loaded`, "state restore")

	s.Run(time.Second)
	between := s.Now()
	s.Run(time.Second)
	second := s.save()
	_, err = s.find(s.place, between)
	s.wantSaid(fmt.Sprint(err), `"counts" was loaded`, "the next is from")
	for by, want := range map[time.Time]*cut.Cut{before: first, s.Now(): second} {
		if found, err := s.find(s.place, by); err != nil || !found.At.Equal(want.At) {
			t.Fatalf("got %+v and %v, want the savepoint of %v", found, err, want.At)
		}
	}
	if says := s.restore(second); strings.Contains(says, "load") {
		t.Errorf("the savepoint has the load, yet the plan says %q", says)
	}
	s.wantSaid(s.restore(first), `The load of "counts"`, "is undone")
	if found, err := s.find(s.place, s.Now()); err != nil || !found.At.Equal(first.At) {
		t.Fatalf("once the load is undone, got %+v and %v", found, err)
	}
}

func TestAStartSavesAtOnceIfAReplayCouldUseNoSavepoint(t *testing.T) {
	for name, change := range map[string]func(*site){
		"a load":                  func(s *site) { s.Check(s.tryLoad("counts")) },
		"a replay from the start": (*site).replayAll,
		"another input": func(s *site) {
			saved := s.save()
			s.Kafka.Create("narrow", 1, false)
			s.Settings.Topics = map[string]string{"input": "narrow"}
			s.restore(saved)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, counting)
			s.Settings.Savepoints.Storage, s.Settings.SavepointInterval, s.Settings.KeepSavepoints = storage.Folder(s.place.URL), time.Hour, 5
			s.feed("a=1")
			change(s)
			changed := s.Now()
			s.feed()
			if found, err := s.find(s.place, s.Now()); err != nil || found.At.Before(changed) {
				t.Fatalf("got %+v and %v, want a savepoint from after %v", found, err, changed)
			}
		})
	}
}

func TestOnlyTheCommandThatWasCutShortLetsANewAppStart(t *testing.T) {
	kill := func(s *site, prepare func(context.Context, move.Mover) (*move.Plan, error)) {
		client, mover := s.Mover(s.app)
		var planned *move.Plan
		s.Check(s.Do(client, func(ctx context.Context) (err error) {
			planned, err = prepare(ctx, mover)
			return err
		}))
		writing := false
		planned.Progress = func(string, int64) { writing = true }
		client.Go(func() { _ = planned.Execute(s.T.Context()) })
		s.Await("the first write", func() bool { return writing })
		client.Kill()
		s.wantSaid(fmt.Sprint(s.RunApp(s.app, config.UntilEnd)), "did not finish")
	}
	s := newSite(t, counting)
	s.feed("a=1", "b=1", "c=1", "d=1")
	saved := s.save()

	s.Settings.AppID = "restored"
	kill(s, func(ctx context.Context, m move.Mover) (*move.Plan, error) {
		return m.Prepare(ctx, move.Options{Cut: saved})
	})
	s.wantSaid(fmt.Sprint(s.tryLoad("counts")), "did not finish")
	s.restore(saved)
	s.Check(s.tryLoad("counts"))

	s.Settings.AppID = "seeded"
	kill(s, func(ctx context.Context, m move.Mover) (*move.Plan, error) { return planLoad(ctx, m, "counts") })
	s.wantSaid(fmt.Sprint(s.tryLoad("others")), `"counts" did not finish`)
	s.Check(s.tryLoad("counts"))
	s.Check(s.tryLoad("others"))
}
