//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// fetchOnce returns a URL's body once that matches a pattern.
func fetchOnce(t *testing.T, address, pattern string) (body string) {
	t.Helper()
	testrig.Eventually(t, appPatience, func() error {
		response, err := http.Get(address)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if body = string(text); !regexp.MustCompile(pattern).MatchString(body) {
			return fmt.Errorf("%s lacks %s: %.500s", address, pattern, body)
		}
		return nil
	})
	return body
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	p := testrig.StartCmd(t, cmd)
	if code := p.Wait(appPatience); code != 0 {
		t.Fatalf("%s exited with %d", cmd.Path, code)
	}
	return p.Stdout()
}

func TestPrometheusScrapesAnAppAndPromtoolPassesItsMetricsAndRules(t *testing.T) {
	t.Parallel()
	r, app, prometheus := newAppRun(t, appCases()[1]), testrig.FreeAddr(t), testrig.FreeAddr(t)
	r.load(r.produce)
	r.instance("--http", app, "--redis", "redis://"+testrig.StartRedis(t).Addr(), "--checkpoint-interval", "200ms")
	rules, _ := filepath.Abs("../deploy/alerts.yml")
	configuration := fmt.Sprintf("global: {scrape_interval: 1s}\nrule_files: [%q]\nscrape_configs: [{job_name: weir, static_configs: [{targets: [%q]}]}]", rules, app)
	testrig.Start(t, "prometheus", "--config.file", testrig.File(t, configuration), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", prometheus)
	fetchOnce(t, "http://"+prometheus+"/api/v1/query?query="+url.QueryEscape("sum(weir_records_processed_total)"), fmt.Sprintf(`,"%d"\]`, r.records))

	text, err := os.ReadFile(rules)
	if err != nil {
		t.Fatal(err)
	}
	var metrics string
	for _, name := range append(regexp.MustCompile(`weir_\w+`).FindAllString(string(text), -1), "weir_watermark_timestamp_seconds") {
		metrics = fetchOnce(t, "http://"+app+"/metrics", "\n"+name+"[ {]")
	}
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	output(t, lint)
	output(t, exec.Command("promtool", "check", "config", "--syntax-only", "../deploy/prometheus.yml"))
	output(t, exec.Command("promtool", "test", "rules", "../deploy/alerts_test.yml"))
}

func TestTheDemoOpensOntoALivingDashboard(t *testing.T) {
	t.Parallel()
	addr, weir := testrig.FreeAddr(t), testrig.Build(t, "./cmd/weir")
	testrig.Start(t, weir, "run", "wordcount", "--demo", "--rate", "100", "--keys", "50", "--http", addr)
	fetchOnce(t, "http://"+addr+"/dashboard/live", `(?s)class="chart".*<svg`)
	top := output(t, exec.Command(weir, "query", "wordcount", "--call", "top", "n=1", "--url", "http://"+addr))
	word := regexp.MustCompile(`^{"word":"(\w+)","count":\d+}\n$`).FindStringSubmatch(top)
	if word == nil {
		t.Fatalf("the commonest word is %s", top)
	}
	if got := output(t, exec.Command(weir, "query", "wordcount", "counts", word[1], "--url", "http://"+addr)); !strings.HasPrefix(got, `{"key":"`+word[1]+`","value":`) {
		t.Errorf("the query printed %s", got)
	}

	page := output(t, exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--user-data-dir="+t.TempDir(), "--virtual-time-budget=1500", "--dump-dom",
		"http://"+addr+"/#store=counts&key="+word[1]))
	for _, pattern := range []string{
		`id="committed">[1-9]`, `<text[^>]*>aggregate counts<`, `(?s)(class="chart".*?<svg.*?){3}`, `class="task[^>]*>counts/3`,
		`(?s)id="results".*"count":`, `id="answer">{"key":"` + word[1] + `","value":[1-9]`, `id="trouble" role="status"></p>`,
	} {
		if !regexp.MustCompile(pattern).MatchString(page) {
			t.Errorf("the page lacks %s", pattern)
		}
	}
	if outside := regexp.MustCompile(`(src|href)="(https?:)?//[^"]*`).FindString(page); outside != "" {
		t.Errorf("the page loads %s", outside)
	}
}
