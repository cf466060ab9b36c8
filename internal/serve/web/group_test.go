package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/query"
)

const keys = 12

// fill gives key n, and value n, n+1 records, placed by a hash.
func (a *app) fill(hash config.Partitioner) (records int64) {
	byPartition := map[int32][]*kgo.Record{}
	for n := range keys {
		for range n + 1 {
			r := kgo.KeyStringRecord(fmt.Sprint("k", n), fmt.Sprint("v", n))
			at := partition.Of(hash, r.Key, 2)
			byPartition[at], records = append(byPartition[at], r), records+1
		}
	}
	for at, batch := range byPartition {
		a.Send("input", at, batch...)
	}
	return records
}

// checkAll asks in every way for what fill sent.
func (i *instance) checkAll(ctx context.Context, records int64) error {
	for n := range keys {
		ofKey, _, keyErr := query.Get(ctx, i.Client, byKey, fmt.Sprint("k", n))
		ofValue, _, err := query.Get(ctx, i.Client, byValue, fmt.Sprint("v", n))
		if err = errors.Join(keyErr, err); err != nil {
			return err
		}
		if ofKey != int64(n+1) || ofValue != int64(n+1) {
			return fmt.Errorf("key %d has %d, and value %[1]d has %[3]d", n, ofKey, ofValue)
		}
	}
	var scanned int64
	for entry, err := range query.All(ctx, i.Client, byValue) {
		scanned += entry.Value
		if err != nil {
			return err
		}
	}
	total, err := query.Call[int64](ctx, i.Client, "total", nil)
	if err == nil && (total != records || scanned != records) {
		err = fmt.Errorf("of %d records, the function found %d and the scan %d", records, total, scanned)
	}
	return err
}

// behindProxy advertises another address than it listens on.
func behindProxy(t *testing.T, passed *atomic.Int64) func(*config.Settings) {
	bound := testrig.FreeAddr(t)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: bound})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			passed.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return func(s *config.Settings) { s.HTTP.Addr, s.HTTP.Advertise = bound, proxy.URL }
}

func TestEveryInstanceAnswersEveryKeyThroughRebalances(t *testing.T) {
	for _, hash := range []config.Partitioner{config.Murmur2, config.CRC32, config.FNV} {
		t.Run(hash.String(), func(t *testing.T) {
			a := newApp(t, counting)
			a.Partitioners = map[string]config.Partitioner{"input": hash}
			records, first := a.fill(hash), a.start()
			testrig.Eventually(t, livetest.Patience, func() error { return first.checkAll(t.Context(), records) })

			// From here on the state stands still, so any answer but the right one or a 503 is wrong.
			ctx, stopAsking := context.WithCancel(t.Context())
			var asking sync.WaitGroup
			defer asking.Wait()
			defer stopAsking()
			rightOrUnavailable := func(i *instance) error {
				err := i.checkAll(ctx, records)
				if err != nil && !errors.Is(err, query.ErrUnavailable) && ctx.Err() == nil {
					t.Errorf("%s: %v", i.URL, err)
				}
				return err
			}
			settle := func(instances ...*instance) {
				for _, i := range instances {
					i.await("/readyz")
					i.await("/api/v1/topology/summary", `"status":"ACTIVE"`, fmt.Sprint(`"workersTotal":`, len(instances)))
					testrig.Eventually(t, livetest.Patience, func() error { return rightOrUnavailable(i) })
					i.expectAcked(a.AppID, records)
				}
			}

			var passed atomic.Int64
			second, third := a.start(behindProxy(t, &passed)), a.start()
			asking.Go(func() {
				for ctx.Err() == nil && !t.Failed() {
					_ = rightOrUnavailable(third)
				}
			})
			settle(first, second, third)
			first.stop()
			settle(second, third)
			if passed.Load() == 0 {
				t.Error("no instance used the advertised address")
			}
		})
	}
}

func (i *instance) expectAcked(appID string, records int64) {
	i.t.Helper()
	var topology struct {
		TopologyStats, Spouts []struct{ Acked int64 }
	}
	_, body := i.get("/api/v1/topology/" + appID)
	if err := json.Unmarshal([]byte(body), &topology); err != nil || len(topology.TopologyStats) != 4 {
		i.t.Fatalf("%s: %v", body, err)
	}
	if topology.TopologyStats[3].Acked != records || topology.Spouts[0].Acked != records {
		i.t.Errorf("%d records went in, and the topology is %s", records, body)
	}
}

func TestStormsFiguresAreTheWholeGroups(t *testing.T) {
	a := newApp(t, counting)
	first, second := a.start(), a.start()
	first.await("/api/v1/topology/summary", `"id":"`+a.AppID+`"`, `"status":"ACTIVE"`, `"workersTotal":2`)
	records := a.fill(config.Murmur2)
	a.send("k=bad")
	counts := fmt.Sprintf(`"acked":%d,"failed":1,`, records+1)
	second.await("/api/v1/topology/"+a.AppID+"?window=600",
		`"window":"600","windowHint":"10m 0s"`, fmt.Sprintf(`"spoutId":"read input","executors":2,"tasks":2,"emitted":%d,"transferred":%[1]d,%s`, records, counts),
		fmt.Sprintf(`"boltId":"map","executors":2,"tasks":2,"executed":%d,`, records))
	first.expect("/api/v1/topology/other", http.StatusNotFound)
	first.expect("/api/v1/topology/"+a.AppID+"?window=5", http.StatusBadRequest)
}

func TestAKeyIsAnsweredWhereverItWasWritten(t *testing.T) {
	a := newApp(t, counting)
	wrong := 1 - partition.Of(config.Murmur2, []byte("k"), 2)
	a.Send("input", wrong, kgo.KeyStringRecord("k", "v"))
	a.Send("input", 1-wrong, kgo.KeyStringRecord("k", "v"))
	a.start().await("/api/v1/stores/by-key/k", `"value":2`)
}
