package sqlapp

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestEachCommandTakesAFile(t *testing.T) {
	s := newShell(t)
	broker := "'properties.bootstrap.servers' = '" + s.broker() + "'"
	query := []string{table("orders", "k STRING, n INT", broker), table("spare", "n INT", broker), "SELECT k, SUM(n) AS total FROM orders GROUP BY k HAVING SUM(n) < 5"}
	s.write("sums.sql", query...)
	s.write("first.csv", "k,n", "a,1", "a,2")
	s.write("next.csv", "k,n", "a,4")
	s.ok("describe sums.sql").mentions("group by (k)", "total INT", "in stage output-totals-by-k  unbounded")
	s.ok("load sums.sql first.csv spare=next.csv").prints(`{"file":"first.csv","records":2,"skipped":0}`, `{"file":"next.csv","records":1,"skipped":0}`)
	s.ok("run sums.sql --until-end")
	s.ok("tail sums.sql --until-end").mentions(`{"k":"a","total":3}`)
	s.ok("status sums.sql").mentions(`"orders"`)

	s.write("renamed.sql", query...)
	s.ok("load sums.sql orders=next.csv")
	s.ok("run renamed.sql --app-id sums --until-end")
	s.ok("tail sums.sql --until-end").mentions(`{"key":{"k":"a"},"value":null}`)
	s.ok("replay sums.sql --from earliest --yes").exits(0, "sums is rewound")

	s.write("other.sql", query[1], "SELECT n FROM spare")
	s.ok("run other.sql --until-end")
	s.ok("tail other.sql --until-end").prints(`{"n":4}`)
}

func TestSettingsWinOverTheFileEvenAtTheirDefaults(t *testing.T) {
	s := newShell(t).withBroker()
	s.write("q.sql", table("t", "n INT", "'properties.bootstrap.servers' = '"+s.broker()+"', 'scan.startup.mode' = 'latest-offset'"),
		table("copies", "n INT", "'format' = 'csv'"), table("unread", "n INT"), "INSERT INTO copies SELECT n FROM t")
	s.write("t.csv", "n", "1")
	s.write("settings.yaml", "start: earliest")
	s.ok("load q.sql t.csv")
	s.ok("run q.sql --until-end")
	s.ok("tail q.sql --until-end").prints()
	s.ok("run q.sql --until-end --app-id again --config settings.yaml --topics copies=mine,unread=none")
	s.ok("tail q.sql --until-end --topics copies=mine").prints(`{"n":1}`)
	s.run("run q.sql --until-end --app-id third --topics t=mistyped").exits(1, "mistyped")

	s.write("secure.sql", table("t", "n INT", "'properties.security.protocol' = 'SSL'"), "SELECT n FROM t")
	s.ok("run secure.sql --until-end --tls=false")
}

func TestARunCreatesTheTopicsThatTheFileNames(t *testing.T) {
	s := newShell(t).withBroker()
	s.write("q.sql", table("t", "n INT"), "SELECT n FROM t")
	s.ok("run q.sql --until-end --partitions 2")
	s.ok("status q.sql").mentions(`"topic":"t","partition":1`)
}

func TestStoresAreShownAsJSON(t *testing.T) {
	s := newShell(t).withBroker()
	const hourly = "TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR)"
	var text []string
	for name, query := range map[string]string{
		"sums":   "SELECT SUM(n) FROM t GROUP BY k",
		"hours":  "SELECT SUM(n) FROM " + hourly + " GROUP BY window_start, window_end, id",
		"pairs":  "SELECT a.n + b.n FROM t a JOIN t b ON a.k = b.k AND a.ts BETWEEN b.ts - INTERVAL '1' HOUR AND b.ts",
		"frames": "SELECT SUM(n) OVER (PARTITION BY k ORDER BY ts) FROM t",
	} {
		text = append(text, table(name, "n INT"+map[string]string{"sums": ", PRIMARY KEY (n) NOT ENFORCED"}[name], "'format' = 'debezium-json'"), "INSERT INTO "+name+" "+query+";")
	}
	s.write("q.sql", append([]string{table("t", "id INT, k STRING, n INT"+timed)}, text...)...)
	s.write("t.csv", "id,k,n,ts", "7,a,2,1970-01-01 01:00:00", "7,a,3,1970-01-01 01:00:01")
	s.ok("load q.sql t.csv")
	ask := "query q.sql --url " + s.serve("q.sql")
	s.await(`{"key":"a","value":{"k":"a","sum_n":5`, ask, "sums-totals-by-k", "a")
	s.await(`{"key":"a","value":{"k":"a","sum_n":5`, ask, "sums-totals-by-k")
	s.await(`{"key":7,"value":[{"start":3600000,"end":7200000,"value":{"sum_n":5}}]}`, ask, "hours-windows-by-id", "7")
	s.await(`{"key":{"key":"a","time":3601000},"value":{"n":3`, ask, "pairs-join-on-k-left")
	s.await(`{"key":"a","value":{"n":3`, ask, "frames-over-by-k-unsorted")
	s.run(ask, "pairs-join-on-k-left", "a").exits(1, "give no key")
}

func TestLettersAreListedResentAndDiscarded(t *testing.T) {
	s := newShell(t).withBroker()
	query := func(share string) {
		s.write("q.sql", table("t", "k STRING, n INT"+timed), table("shares", "k STRING, share INT"), "CREATE TABLE hole (share INT) WITH ('connector' = 'blackhole');",
			"INSERT INTO hole SELECT 6 / SUM(n) FROM t GROUP BY k;",
			"INSERT INTO shares SELECT k, "+share+" FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end, k;")
	}
	query("6 / SUM(n)")
	s.write("t.csv", "k,n,ts", "zero,0,1970-01-01 01:00:00")
	s.ok("load q.sql t.csv")
	s.ok("run q.sql --drain")
	s.ok("dlq q.sql --step hole-totals-by-k").mentions(`"step":"row:`, `"value":{"k":"zero","sum_n":0`)
	s.ok("dlq q.sql --key zero").mentions(`"key":{"key":"zero","start":3600000,"end":7200000},"value":{"sum_n":0}`)
	s.ok("dlq q.sql --step hole-totals-by-k --discard").exits(0, "Letters discarded: 1.")

	query("6 / (SUM(n) + 2)")
	s.ok("dlq q.sql --resend").exits(0, "Letters resent: 1.")
	s.ok("run q.sql --until-end")
	s.ok("tail q.sql --until-end").prints(`{"k":"zero","share":3}`)
}

func TestTheDashboardShowsALettersRow(t *testing.T) {
	s := newShell(t).withBroker()
	s.write("q.sql", table("t", "k STRING, n INT"), "SELECT 6 / SUM(n) FROM t GROUP BY k")
	s.write("t.csv", "k,n", "zero,0")
	s.ok("load q.sql t.csv")
	url := s.serve("q.sql")
	testrig.Eventually(t, patience, func() error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/dashboard/live", nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		if !strings.Contains(string(page), "{&#34;k&#34;:&#34;zero&#34;,") {
			return errors.Join(err, errors.New(string(page)))
		}
		return nil
	})
}
