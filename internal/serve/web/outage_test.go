package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/query"
	"github.com/weirstream/weir/windows"
)

func numbersIn(name string) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64)
}

// putting has a processor put a 1 under a key that it takes from each record.
func putting(records processor.Stream[string, string], store *kstore.Definition[string, int64], keyOf func(key, value string) string, opening func()) {
	processor.Process(records, "put "+store.Name(), func(c *processor.Context, _ processor.Emit[string, string]) (processor.Handler[string, string], error) {
		opening()
		entries := store.Open(c)
		return func(r processor.Record[string, string]) error {
			entries.Put(keyOf(r.Key, r.Value), 1)
			return nil
		}, nil
	}, store)
}

func itsKey(key, _ string) string     { return key }
func itsValue(_, value string) string { return value }

// A pair is two instances, of which each has one partition of every stage and stands by for the other.
type pair struct {
	survivor, other *instance
	mu              sync.Mutex
	active, standby []config.Task // the survivor's
}

func (a *app) startPair(stages int, changeOther ...func(*config.Settings)) *pair {
	// An instance that stops keeps its tasks for longer than the test, as one that has died does for a while.
	a.Standbys, a.KeepPlace, a.SessionTimeout = 1, true, 2*livetest.Patience
	p := new(pair)
	p.other = a.start(changeOther...)
	p.survivor = a.start(func(s *config.Settings) {
		s.Hooks.OnRebalance = func(active, standby []config.Task) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.active, p.standby = active, standby
		}
	})
	testrig.Eventually(a.t, livetest.Patience, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.active) != stages || len(p.standby) != stages {
			return fmt.Errorf("the second instance has %v, and stands by for %v", p.active, p.standby)
		}
		return nil
	})
	return p
}

func (p *pair) survivorHas(stage string, rule config.Partitioner, key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.active, config.Task{Stage: stage, Partition: partition.Of(rule, []byte(key), 2)})
}

// expectAnswer is expect that asks again after a 503, which a slow machine may cause, unless one is wanted.
func (i *instance) expectAnswer(path string, want int) {
	i.t.Helper()
	testrig.Eventually(i.t, livetest.Patience, func() error {
		status, body := i.get(path)
		err := mismatch(path, status, body, want, nil)
		if err != nil && status != http.StatusServiceUnavailable {
			i.t.Fatal(err)
		}
		return err
	})
}

func TestAKeyNeedsOnlyItsHome(t *testing.T) {
	open := windows.Tumbling{Size: time.Hour, Grace: time.Hour}
	a := newApp(t, func(t *processor.Topology) {
		records := input.Read(t)
		processor.Count(records, kstore.Define("spelt-otherwise", codec.JSON[string](), codec.Int64))
		putting(records, numbersIn("processors"), itsKey, func() {})
		putting(records, numbersIn("own-keys"), itsValue, func() {})
		windows.Count(records, numbersIn("windows"), open)
		windows.Count(processor.KeyBy(records, itsValue), numbersIn("regrouped"), open)
	})
	a.fill(config.CRC32) // which the app must learn
	p := a.startPair(2)
	stores := []struct {
		name, stage, prefix string
		rule                config.Partitioner
	}{
		{"spelt-otherwise", "input", "k", config.CRC32}, {"processors", "input", "k", config.CRC32},
		{"windows", "input", "k", config.CRC32}, {"regrouped", "regrouped", "v", config.Murmur2},
	}
	path := func(store, prefix string, n int) string { return fmt.Sprint("/api/v1/stores/", store, "/", prefix, n) }
	for n := range keys {
		p.survivor.await(path("own-keys", "v", n))
		for _, s := range stores {
			p.survivor.await(path(s.name, s.prefix, n))
		}
	}
	p.other.stop()
	for n := range 2 * keys {
		p.survivor.expect(path("own-keys", "v", n), http.StatusServiceUnavailable)
		for _, s := range stores {
			want := http.StatusServiceUnavailable
			if p.survivorHas(s.stage, s.rule, fmt.Sprint(s.prefix, n)) {
				want = map[bool]int{true: http.StatusOK, false: http.StatusNotFound}[n < keys]
			}
			p.survivor.expectAnswer(path(s.name, s.prefix, n), want)
		}
	}
}

func TestAKeyAwayFromItsHomeIsFoundAsSoonAsItIsCommitted(t *testing.T) {
	a := newApp(t, func(t *processor.Topology) { putting(input.Read(t), byValue, itsValue, func() {}) })
	a.Partitioners = map[string]config.Partitioner{"input": config.Murmur2}
	p := a.startPair(1)
	var here, there string // the survivor has the first
	for n := 0; here == "" || there == ""; n++ {
		if key := fmt.Sprint("k", n); p.survivorHas("input", config.Murmur2, key) {
			here = key
		} else {
			there = key
		}
	}
	a.send(there + "=" + here)
	p.survivor.await("/api/v1/stores/by-value", `"key":"`+here+`"`)
	p.survivor.expectAnswer("/api/v1/stores/by-value/"+here, http.StatusOK)
	a.send(here + "=" + here)
	p.survivor.await("/api/v1/stores/by-value", `"partition":0`, `"partition":1`)
	p.survivor.expectAnswer("/api/v1/stores/by-value/"+here, http.StatusConflict)
}

// awaitLag returns once each key has its count, and those of the other instance come with that lag.
func (p *pair) awaitLag(t *testing.T, want int64) {
	t.Helper()
	for n := range keys + 4 {
		key := fmt.Sprint("k", n)
		testrig.Eventually(t, livetest.Patience, func() error {
			var lag int64
			count, found, err := query.Get(t.Context(), p.survivor.Client, byKey, key, query.OrStandby(&lag))
			if err != nil || found != (n < keys) || found && count != int64(n+1) || lag != want && !p.survivorHas("input", config.Murmur2, key) {
				return fmt.Errorf("%s has %d, %t, with the lag %d: %w", key, count, found, lag, err)
			}
			return nil
		})
	}
}

func countingKeys(t *processor.Topology) { processor.Count(input.Read(t), byKey) }

func TestAStandbyAnswersForADeadOwnerWithItsLag(t *testing.T) {
	a := newApp(t, countingKeys)
	records, p := a.fill(config.Murmur2), a.startPair(1)
	p.awaitLag(t, 0)
	p.survivor.expect("/api/v1/stores/by-key/k1?standby=yes", http.StatusBadRequest, "true or false")
	for n := range keys {
		p.survivor.await(fmt.Sprint("/api/v1/stores/by-key/k", n, "?standby=true"), fmt.Sprintf(`"value":%d}`, n+1))
	}
	p.other.stop()
	p.awaitLag(t, 0)
	p.survivor.expect("/api/v1/stores/by-key", http.StatusServiceUnavailable)
	p.survivor.await("/api/v1/stores/by-key?standby=true", `],"lag":0}`)

	// As if the owner had died in the middle of a commit.
	producer := testrig.Client(t, a.Brokers, kgo.TransactionalID(a.AppID+"-dead"), kgo.TransactionTimeout(livetest.Patience), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	a.Check(producer.BeginTransaction())
	for range 3 {
		a.Check(producer.ProduceSync(t.Context(), &kgo.Record{Topic: a.Topic("by-key-changelog"), Partition: 1 - p.active[0].Partition, Key: []byte("k1")}).FirstErr())
	}
	p.awaitLag(t, 3)
	var lag, total int64
	for entry, err := range query.All(t.Context(), p.survivor.Client, byKey, query.OrStandby(&lag)) {
		a.Check(err)
		total += entry.Value
	}
	if total != records || lag != 3 {
		t.Errorf("a scan finds %d of %d records, with the lag %d", total, records, lag)
	}
}

func TestAStandbyAnswersForAnOwnerThatIsSilent(t *testing.T) {
	a := newApp(t, countingKeys)
	var silent atomic.Bool
	bound := testrig.FreeAddr(t)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: bound})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if silent.Load() {
			<-t.Context().Done()
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	a.fill(config.Murmur2)
	p := a.startPair(1, func(s *config.Settings) { s.HTTP.Addr, s.HTTP.Advertise = bound, proxy.URL })
	p.awaitLag(t, 0)
	silent.Store(true)
	p.survivor.await("/api/v1/stores/by-key?standby=true", `"k0"`, `"k11"`, `],"lag":0}`)
}

func TestACopyAnswersUntilItsTaskIsOpen(t *testing.T) {
	var held atomic.Bool
	release := make(chan struct{})
	a := newApp(t, func(t *processor.Topology) {
		putting(input.Read(t), byKey, itsKey, func() {
			if held.Load() {
				<-release
			}
		})
	})
	a.send("k=v")
	first := a.start()
	first.await("/api/v1/stores/by-key/k")
	first.stop()
	held.Store(true)
	second := a.start(func(s *config.Settings) { s.StateDir = t.TempDir() })
	open := sync.OnceFunc(func() { close(release) })
	defer open()
	second.await("/api/v1/stores/by-key/k?standby=true", `"value":1,"lag":0}`)
	if _, _, err := query.Get(t.Context(), second.Client, byKey, "k"); !errors.Is(err, query.ErrUnavailable) {
		t.Errorf("a strict query gives %v", err)
	}
	open()
	second.await("/api/v1/stores/by-key/k?standby=true", `"value":1}`)
}
