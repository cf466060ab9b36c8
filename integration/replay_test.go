//go:build integration

package integration

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func replayCommand(t *testing.T, a *livetest.App, name string, args ...string) *testrig.Process {
	return testrig.Start(t, testrig.Build(t, "./cmd/weir"), append([]string{name, "wordcount", "--app-id", a.AppID, "--brokers", strings.Join(a.Brokers, ",")}, args...)...)
}

func expectReplayCommand(t *testing.T, p *testrig.Process, phrases ...string) {
	t.Helper()
	got := p.Wait(livetest.Patience)
	said := p.Stdout() + p.Stderr()
	for _, phrase := range phrases {
		if got != 0 || !strings.Contains(said, phrase) {
			t.Fatalf("the command should succeed and say %q, but exited with %d:\n%s", phrase, got, said)
		}
	}
}

func expectReplayedCount(t *testing.T, a *livetest.App, word string, want int) {
	t.Helper()
	a.Check(a.Run(config.UntilEnd))
	var last string
	for _, r := range a.Read("output") {
		if string(r.Key) == word {
			last = string(r.Value)
		}
	}
	if last != fmt.Sprintf(`{"word":%q,"count":%d}`, word, want) {
		t.Fatalf("the last count is %s, and should be %d", last, want)
	}
}

// The new changelog is made longer than the old, and the checkpoint is shown to
// serve before the replay, so that only its topic ID can be what voids it.
func TestARedisCheckpointBringsNothingBackAfterAReplay(t *testing.T) {
	a := livetest.New(t, testrig.Kafka(t), wordcount.App().Topology)
	server := config.Redis{Addrs: []string{testrig.StartRedis(t).Addr()}}
	client := redis.NewClient(&redis.Options{Addr: server.Addrs[0]})
	defer client.Close()
	a.Redis, a.CheckpointInterval = server, 50*time.Millisecond
	a.Send("input", 0, kgo.StringRecord("old old"))
	stop := a.Start()
	testrig.Eventually(t, livetest.Patience, func() error {
		if len(client.Keys(t.Context(), "*").Val()) == 0 {
			return errors.New("nothing has been uploaded")
		}
		return nil
	})
	stop()
	testrig.Eventually(t, livetest.Patience, func() error {
		a.Send("input", 0, kgo.StringRecord("old")) // or the run would end before it restores
		var log strings.Builder
		restoring := *a
		restoring.StateDir, restoring.Logger = t.TempDir(), slog.New(slog.NewTextHandler(&log, nil))
		a.Check(restoring.Run(config.UntilEnd))
		if !strings.Contains(log.String(), "restored from Redis") {
			return errors.New("the checkpoint does not serve")
		}
		return nil
	})

	expectReplayCommand(t, replayCommand(t, a, "replay", "--from", "latest"), `"action":"recreate"`, "add --yes")
	expectReplayCommand(t, replayCommand(t, a, "replay", "--from", "latest", "--yes"), `"action":"write"`, "is rewound")
	a.Redis = config.Redis{}
	a.Send("input", 0, kgo.StringRecord("a b c d e f g h i j k l m n o p q r s t u v w x y z"))
	a.Check(a.Run(config.UntilEnd))
	a.Redis, a.StateDir = server, t.TempDir()
	a.Send("input", 0, kgo.StringRecord("old"))
	expectReplayedCount(t, a, "old", 1)
}

func TestReplayAndResendSurviveBeingKilled(t *testing.T) {
	cluster := testrig.StartCluster(t, testrig.ClusterOptions{Proxied: true})
	a := livetest.New(t, cluster.Addrs(), wordcount.App().Topology)
	killAt := func(trap *testrig.Trap, name string, args ...string) {
		p := replayCommand(t, a, name, args...)
		trap.Wait(t)
		p.Kill()
	}
	a.Send("input", 0, kgo.StringRecord("word"), kgo.StringRecord("word word"), kgo.StringRecord("\xff"))
	expectReplayedCount(t, a, "word", 3)

	// Killed first before its one write, and then after it.
	write := cluster.Proxy().HoldRequest(kmsg.InitProducerID)
	killAt(write, "replay", "--from", "0:1", "--yes")
	write.Release()
	expectReplayedCount(t, a, "word", 3)
	deletion := cluster.Proxy().HoldResponse(kmsg.DeleteTopics)
	killAt(deletion, "replay", "--from", "0:1", "--yes")
	deletion.Release()
	expectReplayedCount(t, a, "word", 2)

	// Killed first with its transaction open, and then with it committed.
	uncommitted := cluster.Proxy().HoldRequest(kmsg.EndTxn)
	killAt(uncommitted, "dlq", "--resend")
	committed := cluster.Proxy().HoldResponse(kmsg.EndTxn)
	killAt(committed, "dlq", "--resend")
	uncommitted.Release()
	committed.Release()
	expectReplayCommand(t, replayCommand(t, a, "dlq", "--resend"), "Letters resent: 0.")
	expectReplayCommand(t, replayCommand(t, a, "dlq"), `"state":"replayed"`, `"state":"resent"`, "not valid UTF-8")
	if input := a.Read("input"); len(input) != 3 {
		t.Errorf("the input has %d records, and should have the three that were sent", len(input))
	}
}
