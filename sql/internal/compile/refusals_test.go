package compile_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/sql/internal/sqltest"
)

var engineTalk = regexp.MustCompile(`[0-9a-f]{12}|--abandon|--drain|new name|encoded|\n`)

func wantRefusal(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), "`replay") || engineTalk.MatchString(err.Error()) {
		t.Fatalf("the edit gave %v, want one refusal with %q that names replay", err, reason)
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	const (
		changed, lacks, missed = "has changed", "needs other columns", "would lack those records"

		board   = `INSERT INTO board ` + totals
		copies  = `INSERT INTO board SELECT shop, amount FROM orders`
		windows = `INSERT INTO log SELECT shop, COUNT(*) FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, shop`
		joined  = `SELECT id, staff FROM orders o JOIN shops s ON o.shop = s.shop`
		within  = `SELECT amount, grams FROM orders o JOIN parcels p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '1' MINUTE`
		top     = `SELECT amount + 0 FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount DESC) AS place FROM orders) WHERE place <= 2`
		over    = `SELECT id, SUM(amount) OVER (PARTITION BY shop ORDER BY ts ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM orders`
		towns   = `INSERT INTO board SELECT town, SUM(staff) FROM shops WHERE staff > 0 GROUP BY town`
		tagged  = `SELECT shop, COUNT(*) AS n FROM orders WHERE tag = `
		zoned   = `SET 'table.local-time-zone' = 'UTC'; INSERT INTO board SELECT DATE_FORMAT(TO_TIMESTAMP_LTZ(id, 0), 'HH'), COUNT(*) FROM orders GROUP BY DATE_FORMAT(TO_TIMESTAMP_LTZ(id, 0), 'HH')`
	)
	for _, c := range []struct {
		name, query, sink, reason string
		edits                     []string // each old text with its new one
	}{
		{"another key", board, "board", changed, []string{"SELECT shop", "SELECT tag", "BY shop", "BY tag"}},
		{"another aggregate", board, "board", changed, []string{"SUM", "MAX"}},
		{"another argument", board, "board", changed, []string{"SUM(amount)", "SUM(id)"}},
		{"DISTINCT", board, "board", changed, []string{"SUM(", "SUM(DISTINCT "}},
		{"a FILTER", board, "board", changed, []string{"(amount)", "(amount) FILTER (WHERE id > 1)"}},
		{"a HAVING on a new aggregate", board, "board", changed, []string{"BY shop", "BY shop HAVING COUNT(*) > 1"}},
		{"another type", board, "board", changed, []string{"amount INT", "amount BIGINT"}},
		{"a TTL", board, "board", changed, []string{"INSERT", "SET 'table.exec.state.ttl' = '1 h'; INSERT"}},
		{"another time zone", zoned, "board", changed, []string{"'UTC'", "'Asia/Tokyo'"}},
		{"another window", windows, "log", changed, []string{"'1' MINUTE", "'2' MINUTE"}},
		{"another kind of join", joined, "output", changed, []string{"JOIN", "LEFT JOIN"}},
		{"another condition", joined, "output", changed, []string{"o.shop =", "o.tag ="}},
		{"a column that a join lacks", joined, "output", lacks, []string{"SELECT id", "SELECT amount, id"}},
		{"another interval", within, "output", changed, []string{"'1' MINUTE", "'2' MINUTE"}},
		{"a column that an interval join lacks", within, "output", lacks, []string{"SELECT amount", "SELECT tag, amount"}},
		{"another N", top, "output", changed, []string{"<= 2", "<= 3"}},
		{"another order", top, "output", changed, []string{"DESC) AS", "ASC) AS"}},
		{"a rank that comes to be numbered", top, "output", changed, []string{"+ 0", "+ place"}},
		{"another frame", over, "output", changed, []string{"1 PRECEDING", "2 PRECEDING"}},
		{"a filter of a changing table", towns, "board", changed, []string{"> 0", "> 1"}},
		{"a filter of a changing side", joined, "output", changed, []string{"= s.shop", "= s.shop WHERE staff > 1"}},
		{"a column that a table lacks", `INSERT INTO board SELECT shop, staff FROM shops`, "board", lacks, []string{"FROM shops", "FROM shops WHERE town = 'Ely'"}},
		{"a filter in a branch", totals + ` HAVING SUM(amount) > 1 UNION ALL SELECT shop, staff FROM shops`, "output", changed, []string{"> 1", "> 50"}},
		{"the sink's key", board, "board", changed, []string{"KEY (name)", "KEY (name, n)"}},
		{"the name of the sink's key", board, "board", changed, []string{"board (name STRING, n BIGINT, PRIMARY KEY (name)", "board (id STRING, n BIGINT, PRIMARY KEY (id)"}},
		{"the key's expression", board, "board", changed, []string{"SELECT shop", "SELECT UPPER(shop)"}},
		{"the key of a sink of events", copies, "board", changed, []string{"KEY (name)", "KEY (n)"}},
		{"a filter before a changelog", `INSERT INTO changes ` + totals, "changes", changed, []string{"BY shop", "BY shop HAVING SUM(amount) > 50"}},
		{"a column of a changelog with no key", `INSERT INTO changes ` + totals, "changes", changed, []string{"(amount)", "(amount) + 1"}},
		{"state where there was none", copies, "board", changed, []string{copies, board}},
		{"none where there was some", board, "board", changed, []string{board, copies}},
		{"no more windows", windows, "log", changed, []string{windows, `INSERT INTO log SELECT shop, amount FROM orders`}},
		{"one more operator", board, "board", changed, []string{totals, `SELECT 'all', COUNT(*) FROM (` + totals + `)`}},
		{"a new INSERT with state", board, "board", missed, []string{board, board + ";" + windows}},
		{"a new INSERT of results that there are", board, "board", missed, []string{board, board + "; INSERT INTO wide (name, n) " + totals}},
		{"a new INSERT into a blackhole", board, "board", missed,
			[]string{board, board + "; CREATE TABLE hole (n BIGINT) WITH ('connector' = 'blackhole'); INSERT INTO hole SELECT COUNT(*) FROM orders"}},
		{"a filter that makes two stores one", `INSERT INTO board ` + tagged + `'x' GROUP BY shop; INSERT INTO wide (name, n) ` + tagged + `'y' GROUP BY shop`,
			"wide", changed, []string{"'y'", "'x'"}},
		{"two stores that change places", `SELECT l.n, r.n FROM (` + tagged + `'x' GROUP BY shop) l JOIN (` + tagged + `'y' GROUP BY shop) r ON l.shop = r.shop`,
			"output", changed, []string{"'x'", "'y'", "'y'", "'x'"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := store + c.query
			after := strings.NewReplacer(c.edits...).Replace(before)
			refused, untouched := sqltest.Start(t, before, 2), sqltest.Start(t, before, 2)
			loadEarly(refused)
			loadEarly(untouched)
			wantRefusal(t, refused.Edit(after), c.reason)
			if err := refused.Edit(before); err != nil {
				t.Fatal(err)
			}
			for _, run := range []*sqltest.Run{refused, untouched} {
				loadOrders(run, laterOrders)
				run.Drain()
			}
			if got, want := refused.Rows(c.sink), untouched.Rows(c.sink); !slices.Equal(got, want) || len(want) == 0 {
				t.Errorf("after the refusal there are %q, want %q", got, want)
			}
			if err := sqltest.Start(t, before, 2).Edit(after); err != nil {
				t.Errorf("with no record read, the edit gave %v", err)
			}
		})
	}
}

func TestAnInsertComesBackOnlyIfItHasMissedNothing(t *testing.T) {
	const without = store + `INSERT INTO log SELECT shop, amount FROM orders;`
	const with = without + `INSERT INTO board ` + totals
	run := sqltest.Start(t, with, 2)
	edit := func(text string) {
		t.Helper()
		if err := run.Edit(text); err != nil {
			t.Fatal(err)
		}
	}
	loadEarly(run)
	edit(without)
	edit(with)
	loadOrders(run, laterOrders)
	wantRows(t, run, "board", "a 80", "b 85", "c 50", "d 25")
	edit(without)
	loadOrders(run, laterOrders[:1])
	wantRefusal(t, run.Edit(with), "would lack those records")
}

// What this test has is stored, so a release that changes any of it refuses apps that are running.
func TestNamesAndDigestsNeverChange(t *testing.T) {
	for query, want := range map[string]string{
		`INSERT INTO board SELECT shop, SUM(amount) + COUNT(DISTINCT id) FROM sales GROUP BY shop HAVING SUM(amount) > 1`: `
board-totals-by-shop-groups: totals, for the query 51d5afdfdc53fbb295ee1d87
board-totals-by-shop: totals, for the query 51d5afdfdc53fbb295ee1d87
board-totals-by-shop-values1: values, for the query 51d5afdfdc53fbb295ee1d87
board: 3d5a403838464b74ddd59cf3 6ca4f4f65ab2355511805714; 6e5d74953c7cdaa7c3c69101;`,
		`INSERT INTO log SELECT shop, COUNT(*) FROM TABLE(HOP(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '5' MINUTE)) GROUP BY window_start, window_end, shop`: `
log-windows-by-shop: hopping windows, size 5m0s, advance 1m0s, grace 0s, stamped with their ends, in shared panes, for the query f66aa4d2f32db5f3fbf8335f
log: 8a4aab9dd0281f87ee6fdfb9; ;`,
		`INSERT INTO board SELECT town, amount FROM sales LEFT JOIN shops ON sales.shop = shops.shop AND amount > staff`: `
shops-rows: , for the query 0310a74c7e9d02515e9afee6
shops-rows-change-ids: , for the query 0310a74c7e9d02515e9afee6
board-join-on-shop-sides: left join, for the query b9322f8a7bfd8ff725c794e6
board-latest-versions: , for the query d53d67423130245d1ee1cfb7
board-latest: a table's rows, for the query d53d67423130245d1ee1cfb7
board: 6ca4f4f65ab2355511805714 f2c9a87b6885c3575c586c6c; e74a01e700d23bb9bcc1a0f8;`,
		`SELECT id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount DESC) AS place FROM sales) WHERE place <= 3`: `
output-top-by-shop: first rows, for the query 700362c5c93b9c67cb578244
output: 353f04db5033d0c94e0c8a2a 4e78532c16fc4ff9e7778e7d; 90fec49460451e8cbdb779bb;`,
		`SELECT s.id, SUM(r.amount) OVER (ORDER BY s.ts) FROM sales s JOIN refunds r ON s.id = r.id AND r.ts BETWEEN s.ts AND s.ts + INTERVAL '1' HOUR`: `
output-join-on-id-left: a side of a join, before 0s, after 1h0m0s, grace 0s, emitting the unmatched: false, for the query ecdb2c3516263e4147ca04cc
output-join-on-id-right: a side of a join, before 0s, after 1h0m0s, grace 0s, emitting the unmatched: false, for the query ecdb2c3516263e4147ca04cc
output-over-unsorted: records that wait to be sorted, grace 0s, for the query 9d3e34656d46ed5026b79873
output-over: the rows of all time, for the query 9d3e34656d46ed5026b79873
output: 52b10328f1a337406fc6f6cb; ;`,
	} {
		_, graph := built(t, query)
		var got string
		for _, s := range graph.Stores {
			if s.Whole {
				got += fmt.Sprintf("\n%s: %s", s.Name, s.Settings)
			}
		}
		for _, topic := range graph.TopicsWhere(func(t *plan.Topic) bool { return t.Query != nil }) {
			got += fmt.Sprintf("\n%s: %s; %s;", topic.Name, topic.Query.State, topic.Query.Filter)
		}
		if got != want {
			t.Errorf("%s\nhas%s\nwant%s", query, got, want)
		}
	}
}
