package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/processor"
)

// A till is an outside store that adds.
type till struct {
	mu      sync.Mutex
	offsets map[processor.Cursor]int64
	total   int
}

func (s *till) Offset(_ context.Context, cursor processor.Cursor) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offsets[cursor], nil
}

func (s *till) Commit(_ context.Context, batch processor.Batch[int]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offsets[batch.Cursor] = batch.To
	for _, sale := range batch.Writes {
		s.total += sale
	}
	return nil
}

func TestAReplayAsksWhatIsToBecomeOfASink(t *testing.T) {
	direct, behind := &till{offsets: map[processor.Cursor]int64{}}, &till{offsets: map[processor.Cursor]int64{}}
	amount := func(r processor.Record[string, string]) (int, error) { return strconv.Atoi(r.Value) }
	a := newApp(t, func(t *processor.Topology) {
		sales := text("input").Read(t)
		processor.Commit(sales, "direct", direct, amount)
		sales.To(text("output"))
		processor.Commit(text("output").Read(t), "behind", behind, amount)
	})
	expectTotals := func(want string) {
		t.Helper()
		a.run()
		if got := fmt.Sprint(direct.total, behind.total); got != want {
			t.Fatalf("the totals are %s, want %s", got, want)
		}
	}
	a.Send("input", 0, lines("5")...)
	expectTotals("5 5")
	_, err := a.prepare("earliest", false)
	a.Refused(err, `the sink "behind"`, "--sinks cleared", "--sinks kept")

	direct.total, behind.total = 0, 0
	_, err = a.replayWith(a.Client(), replay.Options{Sinks: replay.SinksCleared})
	a.Check(err)
	expectTotals("5 5")
	_, err = a.replayWith(a.Client(), replay.Options{Sinks: replay.SinksKept})
	a.Check(err)
	expectTotals("5 10")
}

func TestAReplayDoesNotCostASinkItsDeadLetters(t *testing.T) {
	store := &till{offsets: map[processor.Cursor]int64{}}
	a := newApp(t, selling(store, "", "till"))
	a.Send("input", 0, lines("1", "$2", "4", "$8")...)
	a.run()
	a.Topology = selling(store, "$", "till")
	_, err := a.prepare("earliest", false)
	a.Refused(err, `the sink "till"`, "dead letters", "resend them and run the app")
	a.Check(deadletter.Repair{}.Do(a.Context(), a.Client(), a.Graph(), func([]deadletter.Letter) error { return nil }))
	_, err = a.prepare("earliest", false)
	a.Refused(err, "resend them and run the app")
	a.run()
	a.replay("earliest")
	a.run()
	if store.total != 15 {
		t.Errorf("the total is %d", store.total)
	}
}

// A pickyTill rejects refunds, until it is told to take them. It is never killed, so it keeps no rejections.
type pickyTill struct {
	*till
	takesRefunds bool
}

func (pickyTill) Rejections(context.Context, processor.Cursor, int64, int64) ([]processor.Rejection, error) {
	return nil, nil
}

func (s pickyTill) Commit(ctx context.Context, batch processor.Batch[int]) error {
	if i := slices.IndexFunc(batch.Writes, func(sale int) bool { return sale < 0 }); i >= 0 && !s.takesRefunds {
		return processor.Reject(i, errors.New("no refunds"))
	}
	return s.till.Commit(ctx, batch)
}

func TestAReplayDoesNotCostASinkWhatItHasRejected(t *testing.T) {
	store := pickyTill{till: &till{offsets: map[processor.Cursor]int64{}}}
	a := newApp(t, func(t *processor.Topology) {
		processor.Commit(text("input").Read(t), "till", store, func(r processor.Record[string, string]) (int, error) { return strconv.Atoi(r.Value) })
	})
	a.Send("input", 0, lines("8", "-2", "1")...)
	a.run()
	_, err := a.prepare("earliest", false)
	a.Refused(err, `the sink "till"`, "resend them and run the app")
	store.takesRefunds = true
	a.Check(deadletter.Repair{}.Do(a.Context(), a.Client(), a.Graph(), func([]deadletter.Letter) error { return nil }))
	a.run()
	a.replay("earliest")
	a.run()
	if store.total != 7 {
		t.Errorf("the total is %d", store.total)
	}
}

// selling adds each sale to the tills of some names. It reads "$2" once it trims "$".
func selling(store *till, trim string, names ...string) func(*processor.Topology) {
	return func(t *processor.Topology) {
		sales := text("input").Read(t)
		sales.To(text("output"))
		for _, name := range names {
			processor.Commit(sales, name, store, func(r processor.Record[string, string]) (int, error) {
				return strconv.Atoi(strings.Trim(r.Value, trim))
			})
		}
	}
}

func TestAReplayAsksAboutASinkThatHasNotHadAllOfItsTopic(t *testing.T) {
	for name, versions := range map[string][][]string{
		"renamed":    {{"old"}, {"till"}},
		"added late": {nil, {"till"}},
		"left out":   {{"till"}, nil, {"till"}},
	} {
		t.Run(name, func(t *testing.T) {
			store := &till{offsets: map[processor.Cursor]int64{}}
			a := newApp(t, selling(store, ""))
			for _, sinks := range versions {
				a.Topology = selling(store, "", sinks...)
				a.Send("input", 0, lines("1")...)
				a.run()
			}
			_, err := a.prepare("earliest", false)
			a.Refused(err, "the sink", "--sinks cleared")
			store.total = 0
			_, err = a.replayWith(a.Client(), replay.Options{Sinks: replay.SinksCleared})
			a.Check(err)
			a.run()
			a.replay("earliest")
			a.run()
			if store.total != len(versions) {
				t.Errorf("the total is %d", store.total)
			}
		})
	}
}
