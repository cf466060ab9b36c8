package web_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/query"
)

func TestLoopbackAnswersOnlyToItsOwnNames(t *testing.T) {
	i := newApp(t, counting).start()
	for host, want := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "127.0.0.1": 200, "example.com": 403, "localhost.example.com:80": 403} {
		if got, _ := i.get("/metrics", func(r *http.Request) { r.Host = host }); got != want {
			t.Errorf("the host %s gave %d, want %d", host, got, want)
		}
	}
	i.expect("/debug/pprof/", http.StatusNotFound)
}

func TestAnotherAddressNeedsAToken(t *testing.T) {
	for _, addr := range []string{":8080", "0.0.0.0:8080", "[::]:8080", "app-1:8080"} {
		settings := config.Default("app")
		settings.HTTP.Addr = addr
		if err := settings.Validate(); err == nil || !strings.Contains(err.Error(), "http-token-file") {
			t.Errorf("%s gave %v", addr, err)
		}
	}
}

func TestTheTokenAndTLSGuardAllButHealthAndMetrics(t *testing.T) {
	a, certificate := newApp(t, counting), testrig.Certificate(t)
	a.HTTP = config.HTTP{Addr: "127.0.0.1:0", TokenFile: testrig.File(t, "sesame\r\n"), CertFile: certificate, KeyFile: certificate, CAFile: certificate, Pprof: true}
	records := a.fill(config.Murmur2)
	trust, err := secrets.TLS(certificate, "", "")
	a.Check(err)
	instances := []*instance{a.start(), a.start()}
	for _, i := range instances {
		i.HTTP.Transport = &http.Transport{TLSClientConfig: trust}
		i.await("/readyz")
	}
	for _, i := range instances {
		i.expect("/healthz", http.StatusOK)
		i.expect("/metrics", http.StatusOK)
		for _, path := range []string{"/", "/dashboard/live", "/api/v1/stores/by-key/k0", "/api/v1/topology/summary", "/debug/pprof/", "/internal/v1/a/b/answer"} {
			i.expect(path, http.StatusUnauthorized)
		}
		for password, want := range map[string]int{"sesame": 200, "sesam": 401, "": 401} {
			if got, _ := i.get("/debug/pprof/", func(r *http.Request) { r.SetBasicAuth("anyone", password) }); got != want {
				t.Errorf("the password %q gave %d", password, got)
			}
		}
		i.Token = "sesame"
		testrig.Eventually(t, livetest.Patience, func() error { return i.checkAll(t.Context(), records) })
	}
	if _, _, err := query.Get(t.Context(), query.Client{URL: instances[0].URL, Token: "sesame"}, byKey, "k0"); err == nil {
		t.Error("a certificate that signs itself was trusted")
	}
}

func TestRequestsPastTheLimitsAreRefused(t *testing.T) {
	a := newApp(t, counting)
	a.InstanceID = "one"
	i := a.start()
	i.await("/readyz")
	i.expect("/api/v1/stores/by-key/"+strings.Repeat("k", 100<<10), http.StatusRequestHeaderFieldsTooLarge)
	for _, c := range []struct {
		instance, body string
		want           int
	}{
		{"one", `{"Store":"by-key","Partitions":[0],"Limit":1}`, 200},
		{"one", `{"Store":"by-key","Partitions":[-1],"Limit":1}`, 503},
		{"one", `{"Store":"` + strings.Repeat("s", 1<<20) + `"}`, 400},
		{"another", `{}`, 503},
	} {
		got, body := i.get("/internal/v1/"+a.AppID+"/"+c.instance+"/answer", func(r *http.Request) {
			r.Method, r.Body = http.MethodPost, io.NopCloser(strings.NewReader(c.body))
		})
		if got != c.want {
			t.Errorf("%.60s gave %d, %s", c.body, got, body)
		}
	}
}

func TestMetricsHooksAndTheDashboardTellWhatHappened(t *testing.T) {
	a := newApp(t, counting)
	var committed, tasks, restores atomic.Int64
	a.Hooks = config.Hooks{
		OnCommit:    func(c config.Commit) { committed.Add(c.Records) },
		OnRebalance: func(active, _ []config.Task) { tasks.Store(int64(len(active))) },
		OnRestore:   func(config.Restore) { restores.Add(1) },
	}
	a.send("<script>k</script>=v", "k=bad <img src=x>\x1b", "k=v")
	i := a.start()
	i.await("/metrics",
		`weir_records_processed_total{topic="`+a.Topic("input")+`"} 3`, `weir_step_records_out_total{step="write output"} 2`,
		`weir_record_events_total{kind="dead",reason="",step=""} 1`, `weir_lag_records{partition="0",topic="`+a.Topic("input")+`"} 0`,
		"weir_ready 1", `weir_tasks{role="active"} 4`, `weir_store_bytes{store="by-key"}`, `weir_kafka_connects_total{client="producer"`)
	if committed.Load() != 3 || tasks.Load() != 4 || restores.Load() != 4 {
		t.Errorf("the hooks heard of %d records, %d tasks and %d restores", committed.Load(), tasks.Load(), restores.Load())
	}
	i.await("/dashboard/live", `bad &lt;img src=x&gt;\x1b`, "by-value/1")
	if _, page := i.get("/dashboard/live"); strings.Contains(page, "<script") || strings.Contains(page, "<img") {
		t.Errorf("a record became markup:\n%s", page)
	}
}
