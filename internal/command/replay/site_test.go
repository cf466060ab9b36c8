package replay_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
)

// A site is an app on the simulator, with a folder for its savepoints.
type site struct {
	*simrig.Rig
	app   simrig.App
	place config.Place
}

func newSite(t *testing.T, app simrig.App) *site {
	s := &site{simrig.New(t), app, config.Place{URL: t.TempDir()}}
	s.Kafka.Create("app-input", 2, false)
	return s
}

// feed writes rows given as key=value, or a key for a tombstone, and runs the app on them.
func (s *site) feed(rows ...string) {
	s.T.Helper()
	s.write("app-input", rows...)
	s.Check(s.RunApp(s.app, config.UntilEnd))
}

func (s *site) write(topic string, rows ...string) {
	for _, row := range rows {
		key, value, has := strings.Cut(row, "=")
		raw := record.Raw{Key: []byte(key), Time: s.Now().UnixMilli()}
		if has {
			raw.Value = []byte(value)
		}
		s.Produce(topic, raw)
	}
}

// command runs one in a process of its own.
func (s *site) command(do func(context.Context, move.Mover) error) error {
	s.T.Helper()
	client, mover := s.Mover(s.app)
	return s.Do(client, func(ctx context.Context) error { return do(ctx, mover) })
}

func (s *site) save() (saved *cut.Cut) {
	s.T.Helper()
	blobs, err := storage.Open(s.place)
	s.Check(err)
	s.Check(s.command(func(ctx context.Context, m move.Mover) error {
		if _, err := manifest.Locate(ctx, m.Cluster, m.Graph, nil); err != nil {
			return err
		}
		taken, _, err := cut.Taker{Cluster: m.Cluster, Graph: m.Graph, Scratch: m.Scratch}.Take(ctx)
		if err != nil {
			return err
		}
		info, err := savepoint.Write(ctx, blobs, taken, m.Scratch, nil)
		if err == nil {
			saved, err = savepoint.Open(ctx, blobs, info.Name)
		}
		return err
	}))
	s.Run(time.Second)
	return saved
}

// tryRestore returns what the plan says.
func (s *site) tryRestore(saved *cut.Cut, answers replay.Options) (says string, _ error) {
	s.T.Helper()
	err := s.command(func(ctx context.Context, m move.Mover) error {
		r, err := replay.Restore(ctx, m, move.Options{Cut: saved}, answers)
		if err != nil {
			return err
		}
		says = strings.Join(append(r.Effects(), r.Consequences()...), "\n")
		return r.Execute(ctx)
	})
	return says, err
}

func (s *site) restore(saved *cut.Cut) string {
	s.T.Helper()
	says, err := s.tryRestore(saved, replay.Options{})
	s.Check(err)
	return says
}

func (s *site) wantAsked(saved *cut.Cut, phrases ...string) {
	s.T.Helper()
	_, err := s.tryRestore(saved, replay.Options{})
	s.wantSaid(fmt.Sprint(err), phrases...)
}

func (s *site) wantSaid(text string, phrases ...string) {
	s.T.Helper()
	if slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) }) {
		s.T.Fatalf("got %q, want it to have %q", text, phrases)
	}
}

func (s *site) replayAll() {
	s.T.Helper()
	s.Check(s.command(func(ctx context.Context, m move.Mover) error {
		p, err := replay.Prepare(ctx, m.Cluster, &s.Settings, m.Graph, replay.Options{})
		if err != nil {
			return err
		}
		return p.Execute(ctx)
	}))
}

func (s *site) rescale(partitions int32) {
	s.T.Helper()
	_, err := s.Move(s.app, move.Options{Rescale: true, Partitions: partitions})
	s.Check(err)
}

// wantRows reads a topic as a table.
func (s *site) wantRows(topic string, want ...string) {
	s.T.Helper()
	rows := map[string]string{}
	for _, raw := range s.Kafka.Records(topic) {
		if rows[string(raw.Key)] = fmt.Sprintf("%s=%s", raw.Key, raw.Value); raw.Value == nil {
			delete(rows, string(raw.Key))
		}
	}
	if got := slices.Sorted(maps.Values(rows)); !slices.Equal(got, want) {
		s.T.Fatalf("%s has the rows %q, want %q", topic, got, want)
	}
}

func (s *site) resend() {
	s.T.Helper()
	s.Check(s.command(func(ctx context.Context, m move.Mover) error {
		return deadletter.Repair{}.Do(ctx, m.Cluster, m.Graph, func([]deadletter.Letter) error { return nil })
	}))
	s.feed()
}

// wantLetters takes each one's key and state.
func (s *site) wantLetters(want ...string) {
	s.T.Helper()
	var got []string
	s.Check(s.command(func(ctx context.Context, m move.Mover) error {
		return deadletter.List(ctx, m.Cluster, m.Graph, deadletter.Filter{}, func(letters []deadletter.Letter) error {
			for _, l := range letters {
				got = append(got, strings.Trim(string(l.Key), `"\`)+" "+string(l.State))
			}
			return nil
		})
	}))
	if slices.Sort(got); !slices.Equal(got, want) {
		s.T.Fatalf("the letters are %q, want %q", got, want)
	}
}
