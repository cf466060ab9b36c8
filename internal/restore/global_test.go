package restore_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

var rows = processor.NewTopic("rows", codec.String, codec.String)

func globalTable(t *processor.Topology) { processor.NewGlobalTable(t, rows) }

// A globalRig has one disk, and a topic whose records arrive a few at a time.
type globalRig struct {
	*simrig.Rig
	env   *task.Env
	topic *plan.Topic
}

func newGlobalRig(t *testing.T, partitions int32, define func(*processor.Topology)) *globalRig {
	r := &globalRig{Rig: simrig.New(t)}
	r.Kafka.Create("app-rows", partitions, false)
	g, err := r.Admit("a", define)
	r.Check(err)
	r.topic = g.TopicsWhere((*plan.Topic).IsInput)[0]
	r.env = &task.Env{Graph: g, DB: new(state.MemoryDisk).Open(), Policy: task.Policy{Log: slog.New(slog.DiscardHandler)}}
	return r
}

func (r *globalRig) write(partition int32, value string, at int64) {
	r.Kafka.Append("app-rows", partition, record.Raw{Key: []byte("k"), Value: []byte(value), Time: at})
}

func (r *globalRig) load() {
	client := r.Client("a")
	_ = r.Do(client, func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		return restore.FollowGlobal(ctx, client, r.env, r.topic, 0, stop)
	})
}

func (r *globalRig) local() *state.Copy {
	local, err := r.env.DB.Copy(r.topic.Feeds.Name, 0)
	r.Check(err)
	return local
}

func (r *globalRig) contents() string {
	var entries []string
	r.Check(r.local().Scan(state.Span{}, func(key, value []byte) bool {
		entries = append(entries, fmt.Sprintf("%s=%s", key, value))
		return true
	}))
	return strings.Join(entries, " ")
}

func TestAGlobalStoreWaitsForThePartitionThatIsSlowToArrive(t *testing.T) {
	var applied, want []int64
	r := newGlobalRig(t, 4, func(t *processor.Topology) {
		processor.NewGlobalStore(t, rows, kstore.Define("all", codec.String, codec.String), func(_ *kstore.Store[string, string], r processor.Record[string, string]) error {
			applied = append(applied, r.Time)
			return nil
		})
	})
	random := rand.New(rand.NewPCG(1, 0))
	for at := range int64(1000) {
		r.write(random.Int32N(3), "v", at) // the fourth stays empty
		want = append(want, at)
	}
	r.Kafka.AppendHeld("app-rows", 1, record.Raw{Time: 5}, 0, false)
	r.Run(time.Millisecond)
	r.load()
	if !slices.Equal(applied, want) {
		t.Errorf("the times came as %v", applied)
	}
}

func TestACopyThatIgnoredTimeIsLoadedAfresh(t *testing.T) {
	for name, c := range map[string]struct {
		sources    []int64
		hasMeaning bool
	}{
		"of the release":             {sources: []int64{1, 1}},
		"from before the topic grew": {sources: []int64{1}, hasMeaning: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGlobalRig(t, 2, globalTable)
			r.write(0, "newer", 2)
			r.write(1, "older", 1)
			mark := state.Mark{TopicID: r.topic.ID, Sources: c.sources}
			if c.hasMeaning {
				single := newGlobalRig(t, 1, globalTable)
				single.write(0, "newer", 2)
				single.load()
				mark.Meaning = single.local().Mark().Meaning
			}
			w := r.local().Writer()
			w.Set([]byte("k"), []byte("older"))
			r.Check(w.Close(mark))
			r.load()
			if got := r.contents(); got != "k=newer" {
				t.Errorf("the table has %q", got)
			}
		})
	}
}

func TestTheReleasesCopyOfOnePartitionIsKept(t *testing.T) {
	r := newGlobalRig(t, 1, globalTable)
	r.write(0, "in the log", 1)
	w := r.local().Writer()
	w.Set([]byte("k"), []byte("kept"))
	r.Check(w.Close(state.Mark{TopicID: r.topic.ID, Sources: []int64{1}}))
	r.load()
	if got := r.contents(); got != "k=kept" {
		t.Errorf("the table has %q", got)
	}
}

// change writes "key=value", or "key" for a tombstone.
func (r *globalRig) change(texts ...string) {
	for _, text := range texts {
		key, value, isPut := strings.Cut(text, "=")
		raw := record.Raw{Key: []byte(key)}
		if isPut {
			raw.Value = []byte(value)
		}
		r.Kafka.Append("app-rows", 0, raw)
	}
}

// The ways in which the row "a" and its tombstone leave the log, within two days.
var removals = map[string]func(*globalRig){
	"compaction": func(r *globalRig) {
		r.Kafka.Configure("app-rows", "cleanup.policy", "compact")
		r.change("a", "b=2", "b=2", "b=2", "b=2")
		r.Kafka.Compact()
		r.Run(r.Kafka.DeleteRetention)
		r.Kafka.Compact()
	},
	"retention": func(r *globalRig) {
		r.change("a", "b=2")
		r.Kafka.Expire("app-rows", 0, 2)
	},
}

func (r *globalRig) expect(want string) {
	r.T.Helper()
	if got := r.contents(); got != want {
		r.T.Errorf("the table has %q, not %q", got, want)
	}
}

func TestARowThatWasDeletedWhileAnInstanceWasAwayIsGone(t *testing.T) {
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			r := newGlobalRig(t, 1, globalTable)
			r.change("a=1")
			r.load()
			remove(r)
			r.load()
			r.expect("b=2")
		})
	}
}

func TestARowThatWasDeletedWhileAnInstanceWasFrozenIsGone(t *testing.T) {
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			r := newGlobalRig(t, 1, globalTable)
			r.change("a=1")
			var err error
			client := r.Client("a")
			client.Go(func() { err = restore.FollowGlobal(t.Context(), client, r.env, r.topic, 0, func() {}) })
			r.Run(time.Second)
			client.Freeze(2 * r.Kafka.DeleteRetention)
			remove(r)
			r.Run(3 * r.Kafka.DeleteRetention)
			if !errors.Is(err, restore.ErrReload) {
				t.Fatalf("got %v", err)
			}
			r.load()
			r.expect("b=2")
		})
	}
}

func TestAGlobalCopyThatHasMissedNothingIsKept(t *testing.T) {
	applied := 0
	r := newGlobalRig(t, 2, func(t *processor.Topology) {
		processor.NewGlobalStore(t, rows, kstore.Define("all", codec.String, codec.String), func(*kstore.Store[string, string], processor.Record[string, string]) error {
			applied++
			return nil
		})
	})
	withGap := func() { // of its marker
		r.Kafka.AppendHeld("app-rows", 0, record.Raw{Key: []byte("k")}, 0, true)
		r.Run(time.Second)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	client := r.Client("a")
	client.Go(func() {
		if err := restore.FollowGlobal(ctx, client, r.env, r.topic, 0, func() {}); ctx.Err() == nil {
			t.Error(err)
		}
	})
	for range 2 { // quiet for long, but watched
		withGap()
		r.Run(3 * r.Kafka.DeleteRetention)
	}
	stop()
	r.Run(time.Hour)
	withGap()
	r.load()
	r.Run(3 * r.Kafka.DeleteRetention) // away for long, but nothing has been removed
	r.change("a=1")
	r.load()
	if applied != 4 {
		t.Errorf("4 records were applied %d times", applied)
	}
}
