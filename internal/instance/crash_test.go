//go:build integration

package instance_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestAFrozenInstanceWakesAndCommitsNothing(t *testing.T) {
	a := newApp(t)
	a.settings.SessionTimeout = 3 * time.Second
	stopLoad := a.load()
	frozen := a.spawn("wordCount")
	a.awaitProgress()
	frozen.Freeze()
	a.awaitPhrase(a.start().logged, "assigned")
	a.awaitProgress()

	frozen.Thaw()
	a.awaitPhrase(frozen.Stderr, "the group went on without this instance")
	a.awaitBalance(2)
	a.awaitProgress()
	stopLoad()
	a.awaitExact()
}

// The session and the transaction timeout outlast the test's patience.
func TestAStandbyReplacesAKilledInstanceBeforeItsSessionEnds(t *testing.T) {
	a := newApp(t)
	a.settings.Standbys, a.settings.SessionTimeout = 1, 3*patience
	stopLoad := a.load()
	a.start()
	a.awaitProgress()
	killed := a.spawn("wordCount")
	a.awaitBeats(2)
	killed.Kill()
	a.awaitBalance(1)
	a.awaitProgress()
	stopLoad()
	a.awaitExact()
}

// awaitBeats returns once each member has sent a new beat that allows its eviction.
func (a *app) awaitBeats(members int) {
	a.t.Helper()
	var before kadm.OffsetResponses
	a.await("the members to beat", func() bool {
		described := a.awaitBalance(members)
		now, _ := a.admin.FetchOffsets(a.t.Context(), a.settings.AppID)
		if before == nil {
			before = now
		}
		return !slices.ContainsFunc(described.Members, func(m group.Described) bool {
			was, _ := before.Lookup(m.Assignment.Post.Topic, m.Assignment.Post.Partition)
			is, _ := now.Lookup(m.Assignment.Post.Topic, m.Assignment.Post.Partition)
			fields := strings.Fields(is.Metadata)
			return is.Metadata == was.Metadata || len(fields) < 6 || fields[4] == "0"
		})
	})
}

// ticking counts each task's ticks, and reads nothing.
func ticking(t *processor.Topology) {
	ticks, ticker := kstore.Define("ticks", codec.String, codec.Int64), processor.NewTicker("ticker", 50*time.Millisecond, processor.WallClock)
	processor.Process(input.Read(t), "tick", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, string], error) {
		store := ticks.Open(c)
		ticker.Open(c, func(int64) error {
			task, _ := c.Task()
			count, _ := store.Get("")
			store.Put("", count+1)
			emit(processor.Record[string, int64]{Key: strconv.Itoa(task), Value: count + 1})
			return nil
		})
		return func(processor.Record[string, string]) error { return nil }, nil
	}, ticks, ticker).To(output)
}

func TestAFrozenInstanceWithOnlyTimersCommitsNothing(t *testing.T) {
	a := newApp(t)
	a.define, a.settings.SessionTimeout = ticking, 3*time.Second
	frozen := a.spawn("ticking")
	a.awaitProgress()
	frozen.Freeze()
	a.awaitPhrase(a.start().logged, "assigned")
	a.awaitProgress()

	frozen.Thaw()
	a.awaitPhrase(frozen.Stderr, "the group went on without this instance")
	a.awaitBalance(2)
	a.awaitProgress()
	if totals := a.totals(); len(totals) != 2 { // which also fails if a count came twice
		t.Errorf("the tasks that ticked are %v", totals)
	}
}

func TestEachGuaranteeHoldsUnderKills(t *testing.T) {
	for _, guarantee := range []config.Guarantee{config.ExactlyOnce, config.AtLeastOnce, config.AtMostOnce} {
		t.Run(guarantee.String(), func(t *testing.T) {
			a := newApp(t)
			a.settings.Guarantee, a.settings.CheckpointInterval = guarantee, 200*time.Millisecond
			disk, random := onDisk(t.TempDir()), rand.New(rand.NewPCG(3, 4))
			stopLoad := a.load()
			for range 8 {
				victim := a.spawn("wordCount", disk)
				a.awaitPhrase(victim.Stderr, "assigned")
				a.awaitProgress()
				time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
				victim.Kill()
			}
			stopLoad()
			a.runToEnd(disk)
			a.expectGuarantee(guarantee)
		})
	}
}

func (a *app) expectGuarantee(guarantee config.Guarantee) {
	lost, repeated := a.echoes()
	a.t.Logf("of %d lines, %d were lost and %d repeated", a.lines, lost, repeated)
	mayLose, mayRepeat := guarantee == config.AtMostOnce, guarantee == config.AtLeastOnce
	if lost > 0 && !mayLose || repeated > 0 && !mayRepeat || lost > a.lines/2 {
		a.t.Fail()
	}
	last := a.lastCounts()
	for word, want := range a.want {
		if got := last[word]; got < want && !mayLose || got > want && !mayRepeat {
			a.t.Fatalf("the count of %q is %d, and %d were sent", word, got, want)
		}
	}
}

func TestRestoreReadsPastADeadWritersOpenTransaction(t *testing.T) {
	// What a restart sees when the dead writer lies before newer, committed state.
	buryJunk := func(a *app, transactionalID string, timeout time.Duration) {
		running := a.start()
		a.send("a b")
		a.awaitExact()
		a.beginJunk(a.topic(changelog), transactionalID, timeout)
		a.send("a b a")
		a.awaitExact()
		running.stop()
		a.send("a b")
	}
	t.Run("a stranger's must time out", func(t *testing.T) {
		a := newApp(t)
		buryJunk(a, "other-"+a.settings.AppID, 8*time.Second)
		a.runToEnd()
		a.expectExact()
	})
	t.Run("a former member's is aborted, and no other app's", func(t *testing.T) {
		a := newApp(t)
		buryJunk(a, a.settings.AppID+"-dead", 10*time.Minute)
		neighbour := a.topic("two-output")
		a.createTopic(neighbour)
		open := a.beginJunk(neighbour, a.settings.AppID+"-two-alive", 10*time.Minute)
		expectPhrases(t, a.runToEnd(), "aborting a former member's transaction")
		a.expectExact()
		a.check(open.EndTransaction(t.Context(), true))
	})
}

func TestAVersionWithAnotherRepartitionSurvivesAKillAndRollsBack(t *testing.T) {
	a := newApp(t)
	a.settings.SessionTimeout = 3 * time.Second
	disk, stopLoad := onDisk(t.TempDir()), a.load()
	old := a.spawn("wordCount", disk)
	a.awaitProgress()

	a.define = func(t *processor.Topology) {
		lines := input.Read(t)
		lines.To(echo)
		processor.Aggregate(words(lines), counts, processor.Sum).To(output)
		lengths := processor.KeyBy(lines, func(_, line string) string { return strconv.Itoa(len(line)) }).Repartition("lengths", codec.String, codec.String)
		processor.Count(lengths.Filter(func(_, _ string) bool {
			time.Sleep(20 * time.Millisecond) // so that the repartition has unread records
			return true
		}), kstore.Define("lengths", codec.String, codec.Int64)).To(processor.NewTopic("lengths", codec.String, codec.Int64))
	}
	upgraded := a.start()
	a.awaitBalance(2)
	a.await("the new count's output", func() bool { return len(a.read("lengths")) > 0 })

	old.Kill()
	a.awaitPhrase(a.spawn("wordCount", disk).Stderr, "assigned")
	a.awaitProgress()
	upgraded.stop()
	a.define = wordCount
	a.awaitPhrase(a.start().logged, "assigned")
	stopLoad()
	a.awaitExact()
}
