//go:build integration

package redis_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/redissink"
)

var cursor = processor.Cursor{App: "app", Sink: "sink", TopicID: [16]byte{15: 1}, Partition: 2}

func openSink(t *testing.T, url string) *redissink.Store {
	store, err := redissink.Open(parse(t, url), "{s}:")
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func batchOf(from, to int64, commands ...redissink.Command) processor.Batch[redissink.Write] {
	return processor.Batch[redissink.Write]{Cursor: cursor, From: from, To: to, Writes: []redissink.Write{nil, commands}}
}

func expectReplies(t *testing.T, client redis.UniversalClient, want map[string]string) {
	t.Helper()
	for command, reply := range want {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		if got := fmt.Sprint(client.Do(t.Context(), args...).Val()); got != reply {
			t.Errorf("%s gave %q, want %q", command, got, reply)
		}
	}
}

func TestSinkCommitsOnceOnEveryKindOfRedis(t *testing.T) {
	onEveryKind(t, func(t *testing.T, url string) {
		store := openSink(t, url)
		if offset, err := store.Offset(t.Context(), cursor); offset != 0 || err != nil {
			t.Fatal(offset, err)
		}
		const far = 1<<53 + 1 // more than a Lua number holds
		first := batchOf(0, far,
			redissink.IncrBy("n", 5), redissink.Set("s", "')\x00"), redissink.Set("gone", ""), redissink.Del("gone"),
			redissink.HSet("h", "a", "1"), redissink.HSet("h", "b", "1"), redissink.HDel("h", "b"), redissink.HIncrBy("h", "a", -3),
			redissink.RPush("l", "x"), redissink.ZIncrBy("z", "m", 1.5), redissink.Expire("s", time.Hour))
		check(t, store.Commit(t.Context(), first))
		for _, stale := range []processor.Batch[redissink.Write]{first, batchOf(far-1, far+9, redissink.IncrBy("n", 1))} {
			check(t, mentions(fmt.Sprint(store.Commit(t.Context(), stale)), "the offset has moved"))
		}
		check(t, store.Commit(t.Context(), batchOf(far, far+2, redissink.IncrBy("n", 2))))
		expectReplies(t, connect(t, url), map[string]string{
			"GET {s}:n": "7", "GET {s}:s": "')\x00", "EXISTS {s}:gone": "0", "HVALS {s}:h": "[-2]", "LRANGE {s}:l 0 -1": "[x]",
			"ZSCORE {s}:z m": "1.5", "PERSIST {s}:s": "1",
			"GET {s}:weir-offset:app:sink:00000000000000000000000000000001:2": strconv.Itoa(far + 2),
		})
	})
}

func TestSinkWritesNothingToAFullRedis(t *testing.T) {
	t.Parallel()
	url := "redis://" + testrig.StartRedis(t, "--maxmemory", "1").Addr()
	check(t, mentions(fmt.Sprint(openSink(t, url).Commit(t.Context(), batchOf(0, 1, redissink.IncrBy("n", 1)))), "OOM"))
	expectReplies(t, connect(t, url), map[string]string{"DBSIZE": "0"})
}

func TestSinkOnAClusterNeedsAHashTag(t *testing.T) {
	for _, prefix := range []string{"", "shop:", "{}:", "{shop"} {
		_, err := redissink.Open(parse(t, "redis+cluster://"+testrig.FreeAddr(t)), prefix)
		check(t, mentions(fmt.Sprint(err), "hash tag"))
	}
}

func TestSinkTotalsAreExactUnderKillsAZombieAndAnOutage(t *testing.T) {
	t.Parallel()
	brokers, appID, program := testrig.Kafka(t), testrig.AppID(t), testrig.Build(t, "./integration/redis/testdata/tally")
	server := testrig.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	client, dir := connect(t, "redis://"+server.Addr()), t.TempDir()
	testrig.CreateTopic(t, brokers, appID+"-input", 4)
	start := func(args ...string) *testrig.Process {
		cmd := exec.Command(program, append([]string{"run", "--brokers", strings.Join(brokers, ","), "--app-id", appID, "--state-dir", dir,
			"--session-timeout", "3s", "--max-rate", "10000", "--backlog-commit-interval", "200ms"}, args...)...)
		cmd.Env = append(os.Environ(), "SINK_URL=redis://"+server.Addr())
		return testrig.StartCmd(t, cmd)
	}
	const names = 20
	want, sent := map[string][]string{}, 0
	stored := func() (sum int) {
		for _, total := range client.HVals(t.Context(), "tally:totals").Val() {
			n, _ := strconv.Atoi(total)
			sum += n
		}
		return sum
	}
	// busy returns while the sink is at work on new records.
	busy := func() {
		before, records := stored(), make([]*kgo.Record, 6000)
		for i := range records {
			key, value := strconv.Itoa(sent%names), strconv.Itoa(sent)
			records[i], want[key], sent = kgo.KeyStringRecord(key, value), append(want[key], value), sent+1
		}
		testrig.Produce(t, brokers, appID+"-input", records...)
		testrig.Eventually(t, patience, func() error {
			if stored() == before {
				return fmt.Errorf("the sink stands at %d of %d", before, sent)
			}
			return nil
		})
	}

	instances, random := []*testrig.Process{start(), start()}, rand.New(rand.NewPCG(1, 1))
	for round := range 8 {
		busy()
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		victim := instances[round%2]
		switch round {
		case 3:
			server.Restart()
		case 6:
			victim.Freeze()
			testrig.Eventually(t, patience, func() error { // the other has taken all over
				return mentions(fmt.Sprintf("(%d)", stored()), fmt.Sprintf("(%d)", sent))
			})
			victim.Thaw()
		default:
			victim.Kill()
			instances[round%2] = start()
		}
	}
	if code := start("--until-end").Wait(patience); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	for key, values := range want {
		total, got := client.HGet(t.Context(), "tally:totals", key).Val(), client.LRange(t.Context(), "tally:of:"+key, 0, -1).Val()
		if total != strconv.Itoa(len(values)) || !slices.Equal(got, values) {
			t.Errorf("key %s has the total %s and %d values; want %d, in order", key, total, len(got), len(values))
		}
	}
}
