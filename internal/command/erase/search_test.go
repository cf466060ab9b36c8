//go:build integration

package erase_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// hoard keeps each value in a table, a window, a join and a call that never ends.
func hoard(s processor.Stream[string, string]) {
	store := func(name string) *kstore.Definition[string, string] {
		return kstore.Define(name, codec.String, codec.String)
	}
	s.ToTable(rows)
	moved := processor.KeyBy(s, func(key, _ string) string { return key })
	windows.Aggregate(moved, store("window"), windows.Tumbling{Size: time.Hour, Grace: time.Hour}, func(a, b string) string { return min(a, b) + max(a, b) })
	windows.LeftJoin(s, s.Filter(func(string, string) bool { return false }), store("lefts"), store("rights"), windows.Within{After: time.Hour},
		func(_, left string, _ processor.Optional[string]) (string, error) { return left, nil })
	step := processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String, Timeout: time.Hour, MaxPending: 10_000}
	processor.Async(s.Repartition("to-call", codec.String, codec.String), step, func(ctx context.Context, _, _ string) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
}

// A search looks at bytes. The values are random, so no compression hides them.
type search struct {
	*livetest.App
	t     *testing.T
	redis *redis.Client
}

// places returns those that have any of some values.
func (s search) places(values []string) []string {
	found := map[string]bool{}
	look := func(place string, data []byte) {
		if slices.ContainsFunc(values, func(v string) bool { return bytes.Contains(data, []byte(v)) }) {
			found[place] = true
		}
	}
	for _, topic := range s.Graph().TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Changelog }) {
		for _, r := range testrig.ReadTopic(s.t, s.Brokers, topic.Kafka) {
			look(topic.Name, r.Value)
		}
	}
	s.Check(filepath.WalkDir(s.StateDir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // it may be a folder, or be gone by now
		slot, _, _ := strings.Cut(strings.TrimPrefix(path, filepath.Join(s.StateDir, s.AppID)+"/"), "/")
		look("disk "+slot, data)
		return nil
	}))
	keys, err := s.redis.Keys(s.Context(), "*").Result()
	s.Check(err)
	for _, key := range keys {
		for _, chunk := range s.redis.HVals(s.Context(), key).Val() { // a manifest is no hash
			look("Redis", []byte(chunk))
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// await returns once the values are in all of some places or, given none, nowhere.
func (s search) await(values []string, want ...string) {
	s.t.Helper()
	testrig.Eventually(s.t, livetest.Patience, func() error {
		got := s.places(values)
		if len(want) == 0 && len(got) > 0 || slices.ContainsFunc(want, func(place string) bool { return !slices.Contains(got, place) }) {
			return fmt.Errorf("the values are in %q, want %q", got, want)
		}
		return nil
	})
}

func TestNoSearchFindsAnErasedKeysValues(t *testing.T) {
	brokers := testrig.StartCluster(t, testrig.ClusterOptions{QuickCleanup: true}).Addrs()
	requests := processor.NewTopic("requests", codec.String, codec.String)
	for name, way := range map[string]struct {
		define func(*processor.Topology)
		erase  func(search)
	}{
		"by command": {func(t *processor.Topology) { hoard(input.Read(t)) }, func(s search) {
			planned, err := erase.Prepare(s.Context(), s.Client(), s.Graph(), "ann", s.EraseWithin)
			s.Check(err)
			s.Check(planned.Execute(s.Context()))
			if erased, err := planned.Await(s.Context()); !erased {
				s.Check(errors.Join(errors.New("the key is not erased"), err))
			}
		}},
		"in code": {func(t *processor.Topology) {
			hoard(processor.Erase(input.Read(t), requests.Read(t), processor.AlsoIn("window")))
		}, func(s search) {
			testrig.Produce(s.t, s.Brokers, s.Topic("requests"), &kgo.Record{Key: []byte("ann")})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testrig.StartRedis(t)
			s := search{livetest.New(t, brokers, way.define), t, redis.NewClient(&redis.Options{Addr: server.Addr()})}
			defer s.redis.Close()
			s.Redis, s.Standbys, s.CheckpointInterval, s.EraseWithin = config.Redis{Addrs: []string{server.Addr()}}, 1, 300*time.Millisecond, 12*time.Second
			s.Start()
			s.Start()

			values := map[string][]string{}
			var records []*kgo.Record
			for i := range 600 { // with enough keys that the checkpoints have bases and deltas
				key := []string{"ann", "bob", fmt.Sprint(i)}[min(i%100, 2)]
				values[key] = append(values[key], rand.Text())
				padding := make([]byte, 400)
				_, _ = rand.Read(padding)
				records = append(records, &kgo.Record{Key: []byte(key), Value: append([]byte(values[key][len(values[key])-1]), padding...)})
			}
			testrig.Produce(t, brokers, s.Topic("input"), records...)
			everywhere := []string{"Redis", "calls", "disk 0", "disk 1", "lefts", "rows", "window"}
			s.await(values["ann"], everywhere...)

			way.erase(s)
			began := time.Now()
			s.await(values["ann"])
			t.Logf("with %v allowed, the values were gone after %v", s.EraseWithin, time.Since(began).Round(100*time.Millisecond))
			s.await(values["bob"], everywhere...)
		})
	}
}
