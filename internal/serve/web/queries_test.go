package web_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/query"
	"github.com/weirstream/weir/windows"
)

func TestKeysOfAnyFormAreFound(t *testing.T) {
	a := newApp(t, counting)
	odd := []string{"", "a/b", "..", "é ?#%", "\xff\x00"}
	for _, key := range odd {
		a.send(key + "=v")
	}
	i := a.start()
	i.await("/api/v1/call/total", "5")
	for _, key := range odd {
		if count, found, err := query.Get(t.Context(), i.Client, byKey, key); count != 1 || !found || err != nil {
			t.Errorf("%q has %d, %v, %v", key, count, found, err)
		}
	}
	if _, found, err := query.Get(t.Context(), i.Client, byKey, "none"); found || err != nil {
		t.Errorf("an absent key gave %v, %v", found, err)
	}
	if _, _, err := query.Get(t.Context(), i.Client, kstore.Define("other", codec.String, codec.Int64), "k"); err == nil {
		t.Error("a store that is not there was taken for an absent key")
	}
	i.expect("/api/v1/stores/by-key/a/b", http.StatusOK, `{"key":"a/b","value":1}`)
	i.expect("/api/v1/stores/by-key/none", http.StatusNotFound)
	i.expect("/api/v1/stores/other/k", http.StatusNotFound, "by-key, by-value")
}

func TestPagesGiveEachKeyOnceAndInOrder(t *testing.T) {
	a := newApp(t, counting)
	records, i := a.fill(config.Murmur2), a.start()
	i.await("/api/v1/call/total", fmt.Sprint(records))
	for _, limit := range []int{1, 2, 5, 100} {
		var got []string
		for cursor, more := "", true; more; {
			var page api.Page
			_, body := i.get(fmt.Sprintf("/api/v1/stores/by-key?from=k1&to=k4&limit=%d&cursor=%s", limit, cursor))
			a.Check(json.Unmarshal([]byte(body), &page))
			if len(page.Entries) > limit {
				t.Fatalf("a page of %d is %s", limit, body)
			}
			for _, e := range page.Entries {
				got = append(got, string(e.Key))
			}
			cursor, more = page.Next, page.Next != ""
		}
		if want := []string{`"k1"`, `"k10"`, `"k11"`, `"k2"`, `"k3"`}; !slices.Equal(got, want) {
			t.Errorf("in pages of %d the keys are %v", limit, got)
		}
	}
	for entry, err := range query.Range(t.Context(), i.Client, byKey, "k2", "k3") {
		if err != nil || entry != (query.Entry[string, int64]{Key: "k2", Value: 3}) {
			t.Errorf("the range has %v, %v", entry, err)
		}
	}
	i.expect("/api/v1/stores/by-key?from=z&to=a", http.StatusOK, `{"entries":[]}`)
	i.expect("/api/v1/stores/by-key?limit=10001", http.StatusBadRequest, "limit")
}

func TestAFunctionsMistakesHarmOnlyItsCall(t *testing.T) {
	a := newApp(t, counting)
	a.send("k=v", "k=v")
	i := a.start()
	i.await("/api/v1/call/total?times=10", "20")
	i.expect("/api/v1/call/total?times=many", http.StatusBadRequest, "times")
	i.expect("/api/v1/call/total?misdeed=write", http.StatusInternalServerError, "read-only")
	i.expect("/api/v1/call/total?misdeed=panic", http.StatusInternalServerError, "on purpose")
	i.expect("/api/v1/call/other", http.StatusNotFound)
	i.expect("/api/v1/call/total", http.StatusOK, "2")
}

func TestWorkThatIsNotCommittedIsNotShown(t *testing.T) {
	a := newApp(t, counting)
	a.CommitInterval, a.BacklogCommitInterval, a.MaxRate = time.Hour, time.Hour, 1000
	a.send("k=v", "k=stuck") // the second is counted, and undone, again and again
	i := a.start()
	i.await("/metrics", `weir_records_processed_total{topic="`+a.Topic("input")+`"} 1`)
	for range 20 {
		i.expect("/api/v1/stores/by-key/k", http.StatusOK, `"value":1`)
	}
}

func TestOpenWindowsAreAnsweredWhole(t *testing.T) {
	type found = []query.Window[int64]
	const second = time.Second
	w := func(start, end, count int64) query.Window[int64] {
		return query.Window[int64]{Start: start, End: end, Value: count}
	}
	for name, c := range map[string]struct {
		windows windows.Windows
		want    found
	}{
		"tumbling": {windows.Tumbling{Size: 4 * second, Grace: 2 * second}, found{w(4000, 8000, 2), w(8000, 12_000, 1)}},
		"hopping":  {windows.Hopping{Size: 6 * second, Advance: 2 * second}, found{w(4000, 10_000, 3), w(6000, 12_000, 2), w(8000, 14_000, 1)}},
		"updates":  {windows.Hopping{Size: 6 * second, Advance: 2 * second, Emit: windows.Updates}, found{w(4000, 10_000, 3), w(6000, 12_000, 2), w(8000, 14_000, 1)}},
		"sliding":  {windows.Sliding{Size: 2 * second}, found{w(7000, 9000, 2), w(7001, 9001, 1)}},
		"session":  {windows.Session{Gap: 3 * second}, found{w(5000, 9000, 3)}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, func(t *processor.Topology) { windows.Count(input.Read(t), byKey, c.windows) })
			for _, at := range []int64{1000, 5000, 7000, 9000} {
				records := []*kgo.Record{{Key: []byte("k"), Value: []byte{}, Timestamp: time.UnixMilli(at)}}
				for other := range at / 50 { // the later panes have enough to be packed
					records = append(records, &kgo.Record{Key: fmt.Append(nil, "k", other), Value: []byte{}, Timestamp: time.UnixMilli(at)})
				}
				testrig.Produce(t, a.Brokers, a.Topic("input"), records...)
			}
			i := a.start()
			testrig.Eventually(t, livetest.Patience, func() error {
				if got, err := query.Windows(t.Context(), i.Client, byKey, "k", math.MinInt64, math.MaxInt64); !slices.Equal(got, c.want) {
					return fmt.Errorf("the windows are %v, %w", got, err)
				}
				return nil
			})
			last := c.want[len(c.want)-1]
			if got, err := query.Windows(t.Context(), i.Client, byKey, "k", last.Start, last.Start+1); !slices.Equal(got, found{last}) {
				t.Errorf("the windows from %d are %v, %v", last.Start, got, err)
			}
			i.expect("/api/v1/stores/by-key/none", http.StatusNotFound)
			i.expect("/api/v1/stores/by-key", http.StatusBadRequest, "by key")
			_, _, err := query.Get(t.Context(), i.Client, byKey, "k")
			a.Refused(err, "query.Windows")
		})
	}
}

func TestAStoreWithNoWindowsIsNotAskedForThem(t *testing.T) {
	a := newApp(t, counting)
	a.send("k=v")
	i := a.start()
	i.await("/api/v1/stores/by-key/k")
	i.expect("/api/v1/stores/by-key/k?to=5", http.StatusBadRequest, "no windows")
	_, err := query.Windows(t.Context(), i.Client, byKey, "none", 0, 5)
	a.Refused(err, "no windows")
}

func TestAGlobalStoreIsAnsweredByItsKeysType(t *testing.T) {
	rates := processor.NewTopic("rates", codec.Int32, codec.String)
	a := newApp(t, func(t *processor.Topology) {
		processor.NewGlobalTable(t, rates)
		input.Read(t).To(processor.NewTopic("output", codec.String, codec.String))
	})
	a.Send("rates", 1, kgo.KeyStringRecord("\x00\x00\x00\x07", "seven"))
	i := a.start()
	i.await("/api/v1/stores/rates/7", `{"key":7,"value":"seven"}`)
	i.expect("/api/v1/stores/rates/seven", http.StatusBadRequest, "int32")
}
