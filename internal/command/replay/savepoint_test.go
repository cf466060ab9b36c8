package replay_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
)

func (s *site) find(place config.Place, by time.Time) (found *cut.Cut, _ error) {
	err := s.command(func(ctx context.Context, m move.Mover) (err error) {
		_, found, err = replay.FindSavepoint(ctx, m.Cluster, m.Graph.App, place, by)
		return err
	})
	return found, err
}

func TestAReplayPicksASavepointOfTheAppsOwnPast(t *testing.T) {
	s := newSite(t, mirroring(""))
	wantFound := func(by time.Time, want *cut.Cut) {
		t.Helper()
		found, err := s.find(config.Place{}, by)
		if err != nil || found == nil || !found.At.Equal(want.At) {
			t.Fatalf("got %+v and %v, want the savepoint of %v", found, err, want.At)
		}
	}
	s.feed("a=1")
	if found, err := s.find(s.place, s.Now()); found != nil || err != nil {
		t.Fatalf("an app with no savepoints has got %v and %v", found, err)
	}
	s.Settings.Savepoints = s.place
	s.Kafka.Create("twin-input", 2, false)
	_, err := s.Admit("a", s.app)
	s.Check(err)
	s.Settings.Savepoints = config.Place{}
	first := s.save()
	s.feed("a=2")
	second := s.save()
	s.feed("a=3")
	third := s.save()
	s.Settings.AppID = "twin"
	s.restore(third)
	s.save()
	s.Settings.AppID = "app"
	wantFound(s.Now(), third)
	wantFound(third.At.Add(-time.Millisecond), second)
	_, err = s.find(config.Place{}, first.At.Add(-time.Millisecond))
	s.wantSaid(fmt.Sprint(err), "no savepoint of app", "--clear-state")

	s.restore(first)
	wantFound(s.Now(), first)
	s.feed()
	fourth := s.save()
	wantFound(s.Now(), fourth)
	wantFound(third.At, first)
	s.restore(third) // which brings its past back
	wantFound(s.Now(), third)
	wantFound(second.At, second)

	s.replayAll()
	_, err = s.find(config.Place{}, s.Now())
	s.wantSaid(fmt.Sprint(err), "4 that a replay or a restore has undone")

	s.Settings.Savepoints = config.Place{URL: "s3://me:secret@bucket/saves?token=secret"}
	_, err = s.Admit("a", s.app)
	s.Check(err)
	_, err = s.find(config.Place{}, s.Now())
	s.wantSaid(fmt.Sprint(err), "saves its state to s3://bucket/saves?…:", "--savepoints", "--clear-state")
}
