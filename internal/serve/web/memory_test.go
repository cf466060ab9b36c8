package web_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/query"
	"github.com/weirstream/weir/windows"
)

const leastMemory = 32 << 20

var rows = kstore.Define("rows", codec.String, codec.String)

func last(_, value string) string { return value }

func keeping(t *processor.Topology) { processor.Aggregate(input.Read(t), rows, last) }

func TestLargeValuesArriveWholeFromEveryInstanceAtTheLeastMemory(t *testing.T) {
	a := newApp(t, keeping)
	a.Memory, a.HTTP.TokenFile = leastMemory, testrig.File(t, "sesame")
	var want []query.Entry[string, string]
	for n := range 14 { // more than a page
		want = append(want, query.Entry[string, string]{Key: fmt.Sprintf("k%02d", n), Value: strings.Repeat(fmt.Sprintf("<é\u2028%02d", n), 100_000)})
		a.send(want[n].Key + "=" + want[n].Value)
	}
	for _, i := range []*instance{a.start(), a.start()} {
		i.Token = "sesame"
		bearer := func(r *http.Request) { r.Header.Set("Authorization", "Bearer sesame") }
		testrig.Eventually(t, livetest.Patience, func() error {
			var got []query.Entry[string, string]
			_, summary := i.get("/api/v1/topology/summary", bearer)
			if !strings.Contains(summary, `"workersTotal":2`) || !strings.Contains(summary, `"status":"ACTIVE"`) {
				return errors.New(summary)
			}
			for entry, err := range query.All(t.Context(), i.Client, rows) {
				if err != nil {
					return err
				}
				got = append(got, entry)
			}
			if !slices.Equal(got, want) {
				return fmt.Errorf("the scan has %d entries", len(got))
			}
			if _, body := i.get("/api/v1/stores/rows/k03", bearer); body != `{"key":"k03","value":"`+strings.Repeat(`\u003cé\u202803`, 100_000)+"\"}\n" {
				return fmt.Errorf("a key gave %.100s", body)
			}
			return nil
		})
	}
}

func TestLargePartsAreMadeInTurnAndHaveALimitTogether(t *testing.T) {
	var running, most atomic.Int64
	a := newApp(t, func(t *processor.Topology) {
		keeping(t)
		processor.Function(t, "pad", rows, func(c processor.Call, _ *kstore.Store[string, string]) (string, error) {
			most.Store(max(most.Load(), running.Add(1)))
			defer running.Add(-1)
			time.Sleep(10 * time.Millisecond)
			size, err := processor.Arg(c, "bytes", 0)
			return strings.Repeat("x", size), err
		}, func(_ processor.Call, parts []string) (int, error) { return len(strings.Join(parts, "")), nil })
	})
	a.Memory = leastMemory
	i := a.start()
	i.await("/api/v1/call/pad?bytes=1000000", "2000000")
	var calls errgroup.Group
	for range 8 {
		calls.Go(func() error {
			_, err := query.Call[int](t.Context(), i.Client, "pad", url.Values{"bytes": {"300000"}})
			return err
		})
	}
	if err := calls.Wait(); err != nil || most.Load() != 1 {
		t.Errorf("%d parts were made at once: %v", most.Load(), err)
	}
	i.expect("/api/v1/call/pad?bytes=5000000", http.StatusBadRequest, "together", "--memory")
}

func TestWindowsThatWouldNotFitAreNotGathered(t *testing.T) {
	a := newApp(t, func(t *processor.Topology) {
		windows.Aggregate(input.Read(t), rows, windows.Hopping{Size: 5000 * time.Hour, Advance: time.Hour}, last)
	})
	a.send("k=" + strings.Repeat("v", 100_000))
	i, hour := a.start(), time.Now().Add(-time.Hour).UnixMilli()
	testrig.Eventually(t, livetest.Patience, func() error {
		if got, err := query.Windows(t.Context(), i.Client, rows, "k", hour-50*time.Hour.Milliseconds(), hour); len(got) != 50 {
			return fmt.Errorf("there are %d windows, %w", len(got), err)
		}
		return nil
	})
	_, err := query.Windows(t.Context(), i.Client, rows, "k", math.MinInt64, math.MaxInt64)
	a.Refused(err, "narrow from and to")
}

func TestConnectionsAreBoundedAndHealthStillAnswers(t *testing.T) {
	a := newApp(t, counting)
	a.Memory = leastMemory
	a.send("k=v")
	i := a.start()
	i.await("/api/v1/stores/by-key/k")
	dropped := make(chan struct{}, 200)
	for range cap(dropped) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(i.URL, "http://"))
		a.Check(err)
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			dropped <- struct{}{}
		}()
	}
	i.HTTP.Transport = &http.Transport{DisableKeepAlives: true}
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/api/v1/stores/by-key/k"} {
		i.await(path)
	}
	for range cap(dropped) - 128 {
		select {
		case <-dropped:
		case <-time.After(30 * time.Second): // before they would have been idle too long
			t.Fatal("more than 128 connections are open")
		}
	}
}

func TestAnAnswerThatBreaksOffIsAnError(t *testing.T) {
	const page = `{"entries":[{"key":"6b","value":"76"}],"next":"6b00"}`
	for cut := range len(page) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page[:cut]) }))
		var errs []error
		for _, err := range query.All(t.Context(), query.Client{URL: server.URL}, rows) {
			errs = append(errs, err)
		}
		if len(errs) != 1 || errs[0] == nil {
			t.Errorf("%q gave %v", page[:cut], errs)
		}
		server.Close()
	}
}
