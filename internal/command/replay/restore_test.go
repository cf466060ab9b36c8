package replay_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// spoiling is a table whose new rows are in upper case while bad is set. Otherwise it passes over those with a "!".
func spoiling(bad *bool) func(*processor.Topology) {
	return func(t *processor.Topology) {
		in := text("input").Read(t).Filter(func(_, value string) bool { return *bad || !strings.Contains(value, "!") })
		tableOf(processor.MapValues(in, func(_, value string) (string, error) {
			if *bad {
				value = strings.ToUpper(value)
			}
			return value, nil
		}), "rows").Changes().To(text("output"))
	}
}

// spoil saves the app, and has a bad version change a row, add two and delete one.
func (s *site) spoil(bad *bool) *cut.Cut {
	s.feed("a=old", "b=old", "c=old", "d=old")
	saved := s.save()
	*bad = true
	s.feed("a=x!", "e=x!", "f=new", "c")
	*bad = false
	return saved
}

func joining(s texts) texts {
	return processor.Fold(s, kstore.Define("all", codec.String, codec.String), func(all, value string) (string, error) { return all + value, nil })
}

func TestARollbackPutsATablesRowsBack(t *testing.T) {
	bad := new(bool)
	s := newSite(t, spoiling(bad))
	saved := s.spoil(bad)
	for range 2 {
		s.wantSaid(s.restore(saved), "app-output since the savepoint are put back")
		s.wantRows("app-output", "a=old", "b=old", "c=old", "d=old")
		s.feed()
		s.wantRows("app-output", "a=old", "b=old", "d=old", "f=new")
	}
}

func TestARollbackThatIsCutShortIsFinishedByTheNext(t *testing.T) {
	for wait, finished := time.Duration(0), false; !finished; wait += 5 * time.Millisecond {
		bad := new(bool)
		s := newSite(t, spoiling(bad))
		saved := s.spoil(bad)
		client, mover := s.Mover(s.app)
		var r *replay.Rollback
		s.Check(s.Do(client, func(ctx context.Context) (err error) {
			r, err = replay.Restore(ctx, mover, move.Options{Cut: saved}, replay.Options{})
			return err
		}))
		settle, settling := r.AfterSwitch, false
		r.AfterSwitch = func(ctx context.Context) error { settling = true; return settle(ctx) }
		client.Go(func() { finished = r.Execute(t.Context()) == nil })
		s.Await("the switch", func() bool { return settling })
		s.Run(wait)
		client.Kill()
		if wait == 0 {
			s.wantSaid(fmt.Sprint(s.RunApp(s.app, config.UntilEnd)), "did not finish")
		}
		s.restore(saved)
		s.feed()
		s.wantRows("app-output", "a=old", "b=old", "d=old", "f=new")
	}
}

func TestARollbackAsksAboutRowsThatItCannotBeSureOf(t *testing.T) {
	withdraw := replay.Options{Rows: map[string]string{"output": replay.RowsWithdraw}}
	for name, harm := range map[string]func(*site){
		"others may have written": func(s *site) { s.Settings.Topics = map[string]string{"output": "app-output"} },
		"retention may have":      func(s *site) { s.Kafka.Expire("app-output", 0, 1); s.Kafka.Expire("app-output", 1, 1) },
		"compaction may have": func(s *site) {
			s.Kafka.Configure("app-output", "cleanup.policy", "compact")
			for range 20 {
				s.Kafka.Compact()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			bad := new(bool)
			s := newSite(t, spoiling(bad))
			saved := s.spoil(bad)
			harm(s)
			s.wantAsked(saved, name, "--rows output=withdraw", "--rows output=keep")
			_, err := s.tryRestore(saved, withdraw)
			s.Check(err)
			for _, raw := range s.Kafka.Records("app-output") {
				if string(raw.Key) == "e" && raw.Value == nil {
					return
				}
			}
			t.Error("a row of the bad version has no tombstone")
		})
	}
}

func TestAnotherAppsSavepointDoesNotEmptyATableUnasked(t *testing.T) {
	s := newSite(t, mirroring(""))
	s.feed("a=1", "b=2")
	saved := s.save()
	s.Settings.AppID, s.Settings.Topics = "side", map[string]string{"input": "app-input"}
	s.restore(saved)
	s.feed("c=3")
	saved = s.save()
	s.Settings.AppID, s.Settings.Topics = "app", nil
	s.wantAsked(saved, "went to side-output", "--rows output=keep", "--rows output=withdraw to delete them all")
	_, err := s.tryRestore(saved, replay.Options{Rows: map[string]string{"output": replay.RowsKeep}})
	s.Check(err)
	s.wantRows("app-output", "a=1", "b=2")
	says, err := s.tryRestore(saved, replay.Options{Rows: map[string]string{"output": replay.RowsWithdraw}})
	s.Check(err)
	s.wantSaid(says, "Every row of app-output gets a tombstone")
	s.wantRows("app-output")
}

func TestARollbackNeedNotAskWhereCompactionHasYetToCome(t *testing.T) {
	bad := new(bool)
	s := newSite(t, spoiling(bad))
	s.Kafka.Create("app-output", 1, true)
	s.feed("a=first")
	s.restore(s.spoil(bad))
	s.wantRows("app-output", "a=old", "b=old", "c=old", "d=old")
}

func TestARollbackPassesOverItsOwnLaterRecords(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) {
		text("input").Read(t).To(text("loop"))
		joining(text("loop").Read(t)).To(text("output"))
	})
	s.feed("a=1")
	saved := s.save()
	s.feed("a=2")
	s.write("app-loop", "b=theirs")
	s.feed()
	s.rescale(3)
	for range 2 {
		s.restore(saved)
		s.feed()
		s.wantRows("app-output", "a=12", "b=theirs")
	}

	// To another ID on the same topics, and back.
	s.Settings.AppID, s.Settings.Topics = "green", map[string]string{"input": "app-input", "loop": "app-loop"}
	s.wantSaid(s.restore(saved), "green-output is not the topic that had the results")
	s.feed("a=3")
	s.wantRows("green-output", "a=123", "b=theirs")
	saved = s.save()
	s.Settings.AppID, s.Settings.Topics = "app", nil
	s.restore(saved)
	s.feed("a=4")
	s.wantRows("app-output", "a=1234", "b=theirs")
}

func TestARollbackAsksWhoseTheLaterUnmarkedRecordsAre(t *testing.T) {
	writing := func(t *processor.Topology) { text("input").Read(t).To(text("loop")) }
	reading := func(t *processor.Topology) {
		writing(t)
		joining(text("loop").Read(t)).To(text("output"))
	}
	s := newSite(t, reading)
	s.feed("a=1")
	s.write("app-loop", "a=+")
	saved := s.save()
	s.app = writing
	s.feed("a=2")
	s.app = reading
	s.wantAsked(saved, "app-loop", "--unmarked own", "--unmarked others")
	_, err := s.tryRestore(saved, replay.Options{Unmarked: replay.UnmarkedOwn})
	s.Check(err)
	s.feed()
	s.write("app-loop", "a=3")
	s.feed()
	s.wantRows("app-output", "a=1+23")
}

// A rowStore is an outside store whose writes replace.
type rowStore struct {
	till
	rows map[string]string
}

func (s *rowStore) Commit(_ context.Context, batch processor.Batch[processor.Record[string, string]]) error {
	s.offsets[batch.Cursor] = batch.To
	for _, r := range batch.Writes {
		if s.rows[r.Key] = r.Value; r.Value == "" {
			delete(s.rows, r.Key)
		}
	}
	return nil
}

func TestASinkThatMirrorsATableGetsItsRowsBack(t *testing.T) {
	bad, store := new(bool), &rowStore{till{offsets: map[processor.Cursor]int64{}}, map[string]string{}}
	s := newSite(t, func(t *processor.Topology) {
		spoiling(bad)(t)
		processor.Commit(text("output").Read(t), "table", store, func(r processor.Record[string, string]) (processor.Record[string, string], error) { return r, nil })
	})
	saved := s.spoil(bad)
	s.wantAsked(saved, `the sink "table"`, "the app's own results")
	_, err := s.tryRestore(saved, replay.Options{Sinks: replay.SinksKept})
	s.Check(err)
	s.feed()
	if got, want := fmt.Sprint(store.rows), "map[a:old b:old d:old f:new]"; got != want {
		t.Errorf("the store has %s, want %s", got, want)
	}
}

func TestErasedKeysDoNotComeBackWithASavepoint(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) { joining(text("input").Read(t)).To(text("output")) })
	s.feed("ann=1", "bob=1")
	saved := s.save()
	s.Check(s.command(func(ctx context.Context, m move.Mover) error {
		p, err := erase.Prepare(ctx, m.Cluster, m.Graph, "ann", time.Hour)
		if err != nil {
			return err
		}
		return p.Execute(ctx)
	}))
	s.feed()
	s.write("app-input", "ann=2", "bob=2")
	for _, id := range []string{"green", "app"} {
		s.Settings.AppID, s.Settings.Topics = id, map[string]string{"input": "app-input"}
		s.wantSaid(s.restore(saved), "given to erase since the savepoint (1)")
		s.feed()
		s.wantRows(id+"-output", "ann=2", "bob=12")
	}
}

func TestASinkGetsEachRecordOnceAcrossMoves(t *testing.T) {
	store := &till{offsets: map[processor.Cursor]int64{}}
	s := newSite(t, func(t *processor.Topology) {
		sales := text("input").Read(t)
		processor.Commit(sales, "till", store, func(r processor.Record[string, string]) (int, error) { return strconv.Atoi(r.Value) })
		joining(sales).To(text("output"))
	})
	wantTotal := func(want int) {
		t.Helper()
		if store.total != want {
			t.Fatalf("the total is %d, want %d", store.total, want)
		}
	}
	s.Settings.OnError = config.DeadLetter
	s.feed("a=1", "b=2")
	saved := s.save()
	s.Kafka.Grow("app-input", 3)
	s.feed("a=4", "c=8")
	s.rescale(0)
	s.feed("d=16")
	s.restore(saved)
	s.feed("e=32")
	wantTotal(63)
	s.Check(s.command(func(ctx context.Context, m move.Mover) error { // it has still had all of its topic
		_, err := replay.Prepare(ctx, m.Cluster, &s.Settings, m.Graph, replay.Options{})
		return err
	}))
	s.feed("a=$64")
	s.wantAsked(saved, `the sink "till" has gone past`, "resend them")

	s.Settings.AppID, s.Settings.Topics = "green", map[string]string{"input": "app-input"}
	s.wantAsked(saved, `the sink "till"`, "--sinks kept", "--sinks cleared")
	store.total = 0
	_, err := s.tryRestore(saved, replay.Options{Sinks: replay.SinksCleared})
	s.Check(err)
	s.feed()
	wantTotal(60)
}
