package replay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// A gate fails the values with a "!" while it is shut.
type gate struct{ open bool }

func (g *gate) pass(_, value string) (string, error) {
	if !g.open && strings.Contains(value, "!") {
		return "", errors.New("not mended")
	}
	return value, nil
}

// delaying gives each value to a timer, which calls fire and emits it.
func delaying(s texts, fire func(key, value string) (string, error)) texts {
	store, timers := kstore.Define("held", codec.String, codec.String), processor.NewTimerSet("due", codec.String, processor.WallClock)
	return processor.Process(s, "delay", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		held := store.Open(c)
		due := timers.Open(c, func(key string, at int64) error {
			value, _ := held.Get(key)
			value, err := fire(key, value)
			if err == nil {
				emit(processor.Record[string, string]{Key: key, Value: value, Time: at})
			}
			return err
		})
		return func(r processor.Record[string, string]) error {
			held.Put(r.Key, r.Value)
			due.Set(r.Key, 1)
			return nil
		}, nil
	}, store, timers, processor.KeepsKey)
}

func forKeys(format string) (rows []string) {
	for key := 'a'; key <= 'h'; key++ {
		rows = append(rows, fmt.Sprintf(format, key))
	}
	return rows
}

func TestALetterFindsItsKeyAfterARescale(t *testing.T) {
	hop := func(s texts) texts { return s.Repartition("hop", codec.String, codec.String) }
	for name, before := range map[string]func(*gate, texts) texts{
		"input":       func(g *gate, s texts) texts { return processor.MapValues(s, g.pass) },
		"repartition": func(g *gate, s texts) texts { return processor.MapValues(hop(s), g.pass) },
		"timer":       func(g *gate, s texts) texts { return delaying(hop(s), g.pass) },
		"result":      func(g *gate, s texts) texts { return processor.MapValues(delaying(hop(s), (&gate{true}).pass), g.pass) },
		"async": func(g *gate, s texts) texts {
			step := processor.AsyncStep[string, string]{Name: "call", Keys: codec.String, Values: codec.String}
			return processor.Async(hop(s), step, func(_ context.Context, key, value string) (string, error) {
				value, err := g.pass(key, value)
				return value, processor.Permanent(err)
			})
		},
	} {
		for _, behind := range []int32{1, 5} {
			t.Run(fmt.Sprint(name, behind), func(t *testing.T) {
				g := new(gate)
				s := newSite(t, func(t *processor.Topology) { joining(before(g, text("input").Read(t))).To(text("output")) })
				s.Settings.OnError = config.DeadLetter
				s.feed(forKeys("%c=1")...)
				s.feed(forKeys("%c=!")...)
				s.wantLetters(forKeys("%c waiting")...)
				s.Kafka.Grow("app-input", 3)
				s.rescale(behind)
				g.open = true
				s.resend()
				s.rescale(4)
				s.resend()
				s.wantLetters(forKeys("%c resent")...)
				s.feed(forKeys("%c=2")...)
				s.wantRows("app-output", forKeys("%c=1!2")...)
				if topics := strings.Join(s.Kafka.Topics(), " "); strings.Contains(topics, "carried") {
					t.Errorf("a letter has had the input carried: %s", topics)
				}
			})
		}
	}
}

func TestAWindowsLetterOutlivesItsTask(t *testing.T) {
	g, keys := new(gate), windows.KeyCodec(codec.String)
	s := newSite(t, func(t *processor.Topology) {
		in := text("input").Read(t).Repartition("hop", codec.String, codec.String)
		counts, _ := windows.Count(in, kstore.Define("counts", codec.String, codec.Int64), windows.Tumbling{Size: time.Hour})
		passed := processor.MapValues(counts, func(_ windows.Key[string], n int64) (string, error) { return g.pass("", fmt.Sprint(n, "!")) })
		rows := passed.ToTable(kstore.Define("rows", keys, codec.String)).Changes()
		processor.KeyBy(rows, func(w windows.Key[string], _ string) string { return w.Key }).To(text("output"))
	})
	s.Settings.OnError = config.DeadLetter
	s.write("app-input", forKeys("%c=x")...)
	s.Check(s.RunApp(s.app, config.UntilDrained))
	s.wantRows("app-output")
	s.rescale(1)
	g.open = true
	s.resend()
	s.wantRows("app-output", forKeys("%c=1!")...)
}

func TestAResendStopsAMoveThatWouldLeaveItBehind(t *testing.T) {
	g := new(gate)
	s := newSite(t, func(t *processor.Topology) {
		joining(processor.MapValues(text("input").Read(t), g.pass)).To(text("output"))
	})
	s.Settings.OnError = config.DeadLetter
	s.feed("a=1", "a=!")
	s.resend() // so the way back is there, and a second letter
	s.Kafka.Grow("app-input", 3)
	var (
		once   sync.Once
		resent error
	)
	client, mover := s.Mover(s.app)
	mover.Progress = func(step string, _ int64) {
		if strings.HasPrefix(step, "writing") {
			once.Do(func() {
				resent = deadletter.Repair{}.Do(t.Context(), client, s.Bound(s.app), func([]deadletter.Letter) error { return nil })
			})
		}
	}
	err := s.Do(client, func(ctx context.Context) error {
		planned, err := mover.Prepare(ctx, move.Options{Rescale: true})
		if err != nil {
			return err
		}
		return planned.Execute(ctx)
	})
	s.Check(resent)
	if !errors.Is(err, move.ErrOvertaken) {
		t.Fatalf("the move has ended with %v", err)
	}
	g.open = true
	s.feed()
	s.wantRows("app-output", "a=1!")
}

func TestACarriedRecordsLetterComesBackOnceItsInputIsDirect(t *testing.T) {
	g, store := new(gate), &till{offsets: map[processor.Cursor]int64{}}
	s := newSite(t, func(t *processor.Topology) {
		in := text("input").Read(t)
		processor.Commit(in, "till", store, func(processor.Record[string, string]) (int, error) { return 1, nil })
		joining(processor.MapValues(in, g.pass)).To(text("output"))
	})
	s.Settings.OnError = config.DeadLetter
	s.feed(forKeys("%c=1")...)
	s.Kafka.Grow("app-input", 3)
	s.feed(forKeys("%c=!")...)
	s.rescale(0)
	g.open = true
	s.resend()
	s.wantRows("app-output", forKeys("%c=1!")...)
	if store.total != 16 {
		t.Errorf("the sink has had %d records, want 16", store.total)
	}
}

func TestLettersGoBackWithTheState(t *testing.T) {
	g := new(gate)
	s := newSite(t, func(t *processor.Topology) {
		joining(processor.MapValues(text("input").Read(t), g.pass)).To(text("output"))
	})
	mended := func(do func()) {
		g.open = true
		do()
		g.open = false
	}
	s.Settings.OnError = config.DeadLetter
	s.feed("a=1", "b=1", "c=1", "a=!")
	mended(s.resend)
	s.feed("b=!")
	saved := s.save()
	mended(s.resend)
	s.feed("c=!")
	later := s.save()

	s.restore(saved)
	s.wantLetters("a resent", "b waiting", "c replayed")
	mended(s.resend)
	s.wantLetters("a resent", "b resent", "c replayed")
	mended(func() { s.feed("a=2", "b=2", "c=2") })
	s.wantRows("app-output", "a=1!2", "b=1!2", "c=1!2")

	s.restore(later)
	s.wantLetters("a resent", "b resent", "c waiting")
}
