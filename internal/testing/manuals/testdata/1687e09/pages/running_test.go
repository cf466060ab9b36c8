package pages

import (
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/manual/wordcount"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/query"
	"github.com/weirstream/weir/windows"
)

var commits = promauto.NewCounter(prometheus.CounterOpts{Name: "my_commits_total"})

func eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// answers waits for an answer that mentions want.
func answers[T any](t *testing.T, want string, ask func() (T, error)) {
	t.Helper()
	eventually(t, func() error {
		got, err := ask()
		if err == nil && !strings.Contains(fmt.Sprint(got), want) {
			return fmt.Errorf("%v has no %s", got, want)
		}
		return err
	})
}

func collect(entries iter.Seq2[query.Entry[string, int64], error]) (all []string, err error) {
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		all = append(all, fmt.Sprint(entry.Key, "=", entry.Value))
	}
	return all, nil
}

func get(address string) (string, error) {
	response, err := http.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// onOneLine returns the settings of an app whose input has one record.
func onOneLine(t *testing.T) config.Settings {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "app-input")))
	t.Cleanup(cluster.Close)
	producer := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...)))
	defer producer.Close()
	line := &kgo.Record{Topic: "app-input", Key: []byte("k"), Value: []byte("the cat and the hat"), Timestamp: time.UnixMilli(90_000)}
	must(producer.ProduceSync(t.Context(), line).First())

	settings := config.Default("app")
	settings.Brokers, settings.StateDir = cluster.ListenAddrs(), t.TempDir()
	settings.KafkaOptions = []kgo.Opt{kgo.ClientID("mine")}
	settings.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	return settings
}

// run runs an instance until the test ends, and returns its URL.
func run(t *testing.T, topology func(*processor.Topology), hooks config.Hooks) string {
	settings, serving, stopped := onOneLine(t), make(chan string, 1), make(chan struct{})
	settings.Hooks = hooks
	settings.Hooks.OnServe = func(url string) { serving <- url }
	go func(ctx context.Context) {
		defer close(stopped)
		if err := processor.Run(ctx, settings, topology); err != nil {
			t.Error(err)
		}
	}(t.Context())
	t.Cleanup(func() { <-stopped })
	select {
	case url := <-serving:
		return url
	case <-stopped:
		t.Fatal("the instance stopped before it served")
		return ""
	}
}

func TestQueriesHooksAndMetrics(t *testing.T) {
	var rebalanced, restored atomic.Bool
	address := run(t, wordcount.App().Topology, config.Hooks{
		OnCommit:    func(config.Commit) { commits.Inc() },
		OnRebalance: func(active, standby []config.Task) { rebalanced.Store(true) },
		OnRestore:   func(config.Restore) { restored.Store(true) },
	})
	ctx, client, counts := t.Context(), query.Client{URL: address}, kstore.Define("counts", codec.String, codec.Int64)

	answers(t, "[and=1 cat=1 hat=1 the=2]", func() ([]string, error) { return collect(query.All(ctx, client, counts)) })
	answers(t, "[cat=1]", func() ([]string, error) { return collect(query.Range(ctx, client, counts, "b", "hat")) })
	answers(t, "2 true", func() (string, error) {
		count, found, err := query.Get(ctx, client, counts, "the")
		return fmt.Sprint(count, found), err
	})
	type total struct {
		Word  string
		Count int64
	}
	answers(t, "[{the 2} {and 1}]", func() ([]total, error) { return query.Call[[]total](ctx, client, "top", url.Values{"n": {"2"}}) })
	for route, want := range map[string]string{
		"/api/v1/stores/counts/the":           `{"key":"the","value":2}`,
		"/api/v1/stores/counts?key=the":       `{"key":"the","value":2}`,
		"/api/v1/stores/counts?from=b&to=hat": `"entries":[{"key":"cat","value":1`,
		"/api/v1/call/top?n=1":                `[{"word":"the","count":2}]`,
		"/api/v1/topology/summary":            `"status":"ACTIVE"`,
		"/metrics":                            "\nmy_commits_total ",
	} {
		answers(t, want, func() (string, error) { return get(address + route) })
	}
	answers(t, "true", func() (bool, error) { return rebalanced.Load() && restored.Load(), nil })
	answers(t, "true", func() (bool, error) {
		metrics, err := get(address + "/metrics")
		return !strings.Contains(metrics, "\nmy_commits_total 0\n"), err
	})
}

func TestAQueryOfOpenWindows(t *testing.T) {
	address := run(t, func(t *processor.Topology) {
		lines := processor.NewTopic("input", codec.String, codec.String).Read(t)
		showWindows(windows.Count(lines, sums, windows.Tumbling{Size: time.Minute}))
	}, config.Hooks{})
	answers(t, "[60000-120000=1]", func() (open []string, err error) {
		found, err := query.Windows(t.Context(), query.Client{URL: address}, sums, "k", 0, 120_000)
		for _, w := range found {
			open = append(open, fmt.Sprintf("%d-%d=%d", w.Start, w.End, w.Value))
		}
		return open, err
	})
}

func TestOnlyADrainClosesTheLastWindow(t *testing.T) {
	for until, want := range map[config.Until]bool{config.UntilEnd: false, config.UntilDrained: true} {
		var closed atomic.Bool
		settings := onOneLine(t)
		settings.Until = until
		equal(t, processor.Run(t.Context(), settings, func(t *processor.Topology) {
			lines := processor.NewTopic("input", codec.String, codec.String).Read(t)
			counts, _ := windows.Count(lines, sums, windows.Tumbling{Size: time.Minute})
			show(processor.MapValues(counts, func(_ windows.Key[string], n int64) (int64, error) {
				closed.Store(true)
				return n, nil
			}))
		}), nil)
		equal(t, closed.Load(), want)
	}
}
