//go:build integration

package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/redissink"
)

func expectOffset(t *testing.T, store *redissink.Store, want int64) {
	t.Helper()
	if offset, err := store.Offset(t.Context(), cursor); offset != want || err != nil {
		t.Errorf("the offset is %d, want %d: %v", offset, want, err)
	}
}

func TestSinkAppliesNothingUntilRedisIsMended(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct{ spoil, mend string }{
		"HINCRBY":    {"ACL SETUSER default -hincrby", "ACL SETUSER default +hincrby"},
		"{s}:h":      {"ACL SETUSER default resetkeys ~{s}:n ~{s}:weir-*", "ACL SETUSER default allkeys"},
		"OOM":        {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"},
		"NOREPLICAS": {"CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"},
		"WRONGTYPE":  {"RPUSH {s}:h x", "DEL {s}:h"},
	} {
		t.Run(reason, func(t *testing.T) {
			url := startPlain(t)
			store, client := openSink(t, url), connect(t, url)
			do := func(command string) {
				var args []any
				for word := range strings.FieldsSeq(command) {
					args = append(args, word)
				}
				check(t, client.Do(t.Context(), args...).Err())
			}
			batch := batchOf(0, 1, redissink.IncrBy("n", 1), redissink.HIncrBy("h", "a", 1))
			do(c.spoil)
			err := store.Commit(t.Context(), batch)
			if strings.HasPrefix(reason, "{") { // Redis refuses the whole script, in its own words
				reason = "NOPERM"
			}
			check(t, mentions(fmt.Sprint(err), reason))
			expectOffset(t, store, 0)
			expectReplies(t, client, map[string]string{"EXISTS {s}:n": "0"})
			do(c.mend)
			check(t, store.Commit(t.Context(), batch))
			expectReplies(t, client, map[string]string{"GET {s}:n": "1", "HGET {s}:h a": "1"})
		})
	}
}

func TestSinkForeseesWhatItsOwnBatchWouldDo(t *testing.T) {
	t.Parallel()
	url := startPlain(t)
	store, client := openSink(t, url), connect(t, url)
	for reason, bad := range map[string]redissink.Command{
		"WRONGTYPE": redissink.IncrBy("l", 1), "NOSUCH": {Name: "NOSUCH", Key: "k"}, "arguments": {Name: "RPUSH", Key: "wide", Args: make([]string, 10_000)},
	} {
		check(t, mentions(fmt.Sprint(store.Commit(t.Context(), batchOf(0, 1, redissink.RPush("l", "x"), bad))), reason))
		expectReplies(t, client, map[string]string{"DBSIZE": "0"})
	}
	check(t, store.Commit(t.Context(), batchOf(0, 1, redissink.RPush("l", "x"), redissink.Del("l"), redissink.IncrBy("l", 1),
		redissink.HSet("h", "a", "1"), redissink.HDel("h", "a"), redissink.RPush("h", "x"), redissink.Set("h", "y"))))
	expectReplies(t, client, map[string]string{"GET {s}:l": "1", "GET {s}:h": "y"})
}

func TestSinkGoesOnFromACommandThatFailedUnforeseen(t *testing.T) {
	t.Parallel()
	count := redissink.IncrBy("n", 1)
	bad := redissink.Write{redissink.RPush("l", "x"), redissink.IncrBy("text", 1)}
	batch := func(from int64, writes ...redissink.Write) processor.Batch[redissink.Write] {
		return processor.Batch[redissink.Write]{Cursor: cursor, From: from, To: from + int64(len(writes)), Writes: writes}
	}
	for name, c := range map[string]struct {
		retries []processor.Batch[redissink.Write]
		text    string
	}{
		"whole":                    {[]processor.Batch[redissink.Write]{batch(0, redissink.Write{count}, redissink.Write{count}, bad, redissink.Write{count})}, "1"},
		"one at a time":            {[]processor.Batch[redissink.Write]{batch(0, redissink.Write{count}), batch(1, redissink.Write{count}), batch(2, bad), batch(3, redissink.Write{count})}, "1"},
		"with the record left out": {[]processor.Batch[redissink.Write]{batch(0, redissink.Write{count}, redissink.Write{count}), batch(2, redissink.Write{count})}, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			url := startPlain(t)
			store, client := openSink(t, url), connect(t, url)
			check(t, client.Set(t.Context(), "{s}:text", "words", 0).Err())
			for range 2 {
				err := store.Commit(t.Context(), batch(0, redissink.Write{count}, redissink.Write{count}, bad, redissink.Write{count}))
				check(t, mentions(fmt.Sprint(err), "INCRBY {s}:text"))
				expectOffset(t, store, 0)
			}
			check(t, client.Set(t.Context(), "{s}:text", "0", 0).Err())
			for _, retry := range c.retries {
				check(t, store.Commit(t.Context(), retry))
				expectOffset(t, store, retry.To)
			}
			expectReplies(t, client, map[string]string{"GET {s}:n": "3", "LLEN {s}:l": "1", "GET {s}:text": c.text})
		})
	}
}

func TestSinkRefusesARedisThatMayEvict(t *testing.T) {
	t.Parallel()
	for fix, args := range map[string][]string{
		"maxmemory-policy noeviction": {"--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"},
		"+info":                       {"--user", "default", "on", "nopass", "~*", "+@all", "-info"},
	} {
		_, err := redissink.Open(parse(t, "redis://"+testrig.StartRedis(t, args...).Addr()), "")
		check(t, mentions(fmt.Sprint(err), fix))
	}
}

func TestSinkStopsTheAppIfRedisBeginsToEvict(t *testing.T) {
	t.Parallel()
	url := "redis://" + testrig.StartRedis(t, "--maxmemory-policy", "volatile-lru").Addr() // with no limit, it evicts nothing
	store, client, in := openSink(t, url), connect(t, url), processor.NewTopic("in", codec.String, codec.String)
	d := processortest.New(nil, func(t *processor.Topology) {
		processor.Commit(in.Read(t), "totals", store, func(processor.Record[string, string]) (redissink.Write, error) {
			return redissink.Write{redissink.IncrBy("n", 1)}, nil
		})
	})
	processortest.Send(d, in, processor.Record[string, string]{})
	check(t, client.ConfigSet(t.Context(), "maxmemory", "100mb").Err())
	defer func() {
		check(t, mentions(fmt.Sprint(recover()), "maxmemory-policy noeviction"))
		expectReplies(t, client, map[string]string{"GET {s}:n": "1"})
	}()
	processortest.Send(d, in, processor.Record[string, string]{})
}
