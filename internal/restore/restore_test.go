package restore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

var firstTask = plan.TaskID{Stage: "in"}

type rig struct {
	*simrig.Rig
	restore.Restorer
	client   *simkafka.Client
	disk     state.MemoryDisk
	replayed int64
}

func (r *rig) Replayed(offsets int64)                   { r.replayed += offsets }
func (*rig) Restored(plan.TaskID, int64, time.Duration) {}

func newRig(t *testing.T) *rig {
	r := &rig{Rig: simrig.New(t)}
	r.Kafka.DeleteRetention = time.Hour
	g, err := r.Admit("a", simrig.Count)
	r.Check(err)
	r.client = r.Client("a")
	r.Restorer = restore.Restorer{
		Cluster: r.client, Fetcher: r.client.Fetcher(t.Context(), 0), DB: r.disk.Open(), Graph: g, Observer: r, Threads: host.NewSemaphore(1),
	}
	return r
}

// change commits "key=value", or "key" for a deletion. It takes two offsets, with its marker.
func (r *rig) change(text string) {
	r.hold(text, 0, true)
	r.Run(time.Millisecond)
}

func (r *rig) hold(text string, open time.Duration, commit bool) {
	key, value, isPut := strings.Cut(text, "=")
	raw := record.Raw{Key: []byte(key)}
	if isPut {
		raw.Value = append([]byte{wire.Version}, value...)
	}
	r.Kafka.AppendHeld("app-counts-changelog", 0, raw, open, commit)
}

// purge lets compaction take every tombstone.
func (r *rig) purge() {
	r.change("padding=1")
	r.change("padding")
	r.Kafka.Compact()
	r.Run(r.Kafka.DeleteRetention)
	r.Kafka.Compact()
}

func (r *rig) restore() {
	r.T.Helper()
	r.Check(r.tryRestore())
}

func (r *rig) tryRestore() error {
	r.T.Helper()
	r.replayed = 0
	return r.Do(r.client, func(ctx context.Context) error {
		bounds, err := kafka.BoundsOf(ctx, r.client, []*plan.Topic{r.Graph.Store("counts").Changelog})
		r.Check(err)
		return r.Restore(ctx, firstTask, bounds, new(restore.Progress))
	})
}

func (r *rig) expect(contents string, replayed int64) {
	r.T.Helper()
	local, err := r.DB.Copy("counts", 0)
	r.Check(err)
	var entries []string
	r.Check(local.Scan(state.Span{}, func(key, value []byte) bool {
		entries = append(entries, fmt.Sprintf("%s=%s", key, value))
		return true
	}))
	if got := strings.Join(entries, " "); got != contents || r.replayed != replayed {
		r.T.Errorf("got %q from %d offsets, want %q from %d", got, r.replayed, contents, replayed)
	}
}

func TestARestoreGoesOnFromItsCopy(t *testing.T) {
	r := newRig(t)
	r.change("a=1")
	r.change("b=2")
	r.restore()
	r.expect("a=1 b=2", 4)
	r.change("a")
	r.restore()
	r.expect("b=2", 2)
}

func TestACrashAtAnyPointOfARestoreIsMendedByTheNext(t *testing.T) {
	for kept, total := 0, 1; kept <= total; kept++ {
		r := newRig(t)
		for i := range 30 {
			r.change(fmt.Sprintf("%c=%d", 'a'+i%4, i))
		}
		r.change("c")
		r.restore()
		r.disk.Crash(func(batches int) int {
			total = batches
			return kept
		})
		r.DB = r.disk.Open()
		r.restore()
		r.expect("a=28 b=29 d=27", r.replayed)
	}
}

func TestARestoreReadsPastAnOpenTransaction(t *testing.T) {
	r := newRig(t)
	r.hold("a=zombie", 20*time.Second, false)
	r.change("b=1")
	r.restore()
	r.expect("b=1", 4)
}

func TestAnOldCopyIsKeptOnlyIfItHasMissedNothing(t *testing.T) {
	r := newRig(t)
	r.change("a=1")
	r.change("b=2")
	r.restore()
	r.Run(10 * r.Kafka.DeleteRetention)
	r.restore()
	r.expect("a=1 b=2", 0)

	r.change("a")
	r.purge()
	r.restore()
	r.expect("b=2", 10)
}

func TestAStandbyIsRebuiltOnlyIfCompactionMayHaveOutrunIt(t *testing.T) {
	r := newRig(t)
	var (
		warm bool
		err  error
	)
	r.change("a=1")
	r.client.Go(func() { err = r.StandBy(t.Context(), firstTask, new(restore.Progress), func() { warm = true }) })
	r.Await("a warm copy", func() bool { return warm })
	r.Run(r.Kafka.DeleteRetention + time.Minute)
	r.change("b=2")
	r.Run(time.Second)
	r.expect("a=1 b=2", 4)

	r.client.Freeze(r.Kafka.DeleteRetention + time.Second)
	r.change("a")
	r.purge()
	r.Await("the standby to end", func() bool { return err != nil })
	if !errors.Is(err, restore.ErrOutrun) {
		t.Fatal(err)
	}
	r.restore()
	r.expect("b=2", 10)
}

func TestNoStoreIsBuiltFromPartOfItsChangelog(t *testing.T) {
	r := newRig(t)
	expectStop := func(err error) {
		t.Helper()
		if !kafka.Refused(err) || !strings.Contains(err.Error(), "app-counts-changelog, partition 0") || !strings.Contains(err.Error(), "replay") {
			t.Errorf("got %v", err)
		}
	}
	r.change("a=1")
	r.restore()
	r.change("b=2")
	r.Kafka.Expire("app-counts-changelog", 0, 2)
	r.restore()
	r.expect("a=1 b=2", 2)

	r.change("c=3")
	r.change("d=4")
	r.Kafka.Expire("app-counts-changelog", 0, 6)
	expectStop(r.tryRestore())
	r.expect("a=1 b=2", 0) // all that is left of them

	r.DB = new(state.MemoryDisk).Open()
	expectStop(r.tryRestore())
	expectStop(r.Do(r.client, func(ctx context.Context) error { return r.StandBy(ctx, firstTask, new(restore.Progress), func() {}) }))
}

func TestACheckpointIsSoughtForAChangelogThatHasBeenEmptied(t *testing.T) {
	log := restore.Log{Topic: &plan.Topic{ID: [16]byte{1}}, Start: 10, End: 10}
	if baseline := log.Baseline(state.Mark{}); baseline.Quick() || baseline.Beats(10, 1000) {
		t.Errorf("the baseline is %+v", baseline)
	}
}

func TestWhatARestoreStartsFrom(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	log := restore.Log{Topic: &plan.Topic{ID: [16]byte{1}, DeleteRetention: time.Hour}, Start: 10, End: 1_000_000, At: now}
	const checkpointAt, checkpointEntries = 990_000, 1_600_000
	for name, test := range map[string]struct {
		mark state.Mark
		want string
	}{
		"no copy":             {state.Mark{}, "the checkpoint"},
		"near the end":        {state.Mark{TopicID: log.Topic.ID, Offset: 985_000, AsOf: now}, "the copy, at once"},
		"a little behind":     {state.Mark{TopicID: log.Topic.ID, Offset: 900_000, AsOf: now}, "the copy"},
		"far behind":          {state.Mark{TopicID: log.Topic.ID, Offset: 500_000, AsOf: now}, "the checkpoint"},
		"too old":             {state.Mark{TopicID: log.Topic.ID, Offset: 985_000, AsOf: now.Add(-time.Hour)}, "the checkpoint"},
		"of another topic":    {state.Mark{TopicID: [16]byte{2}, Offset: 985_000, AsOf: now}, "the checkpoint"},
		"ahead of the log":    {state.Mark{TopicID: log.Topic.ID, Offset: 1_000_001, AsOf: now}, "the checkpoint"},
		"before the log does": {state.Mark{TopicID: log.Topic.ID, Offset: 9, AsOf: now}, "the checkpoint"},
	} {
		got := "the checkpoint"
		if baseline := log.Baseline(test.mark); baseline.Quick() {
			got = "the copy, at once"
		} else if baseline.Beats(checkpointAt, checkpointEntries) {
			got = "the copy"
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
