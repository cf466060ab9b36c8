package compile_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/sqltest"
)

// The lag is such that whatever waits for the watermark is still waiting at the edit.
const store = `
CREATE TABLE orders (id INT, shop STRING, amount INT, tag STRING, buyer ROW<age INT, vip BOOLEAN>, ts TIMESTAMP(3), pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '1' HOUR) WITH ('connector' = 'kafka', 'topic' = 'orders', 'format' = 'json');
CREATE TABLE parcels (id INT, grams INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' HOUR)
  WITH ('connector' = 'kafka', 'topic' = 'parcels', 'format' = 'json');
CREATE TABLE shops (shop STRING, town STRING, staff INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' HOUR, PRIMARY KEY (shop) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'shops', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE log (name STRING, n BIGINT) WITH ('connector' = 'kafka', 'topic' = 'log', 'format' = 'json');
CREATE TABLE board (name STRING, n BIGINT, PRIMARY KEY (name) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'board', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE wide (name STRING, n BIGINT, m BIGINT, PRIMARY KEY (name) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'wide', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE changes (name STRING, n BIGINT) WITH ('connector' = 'kafka', 'topic' = 'changes', 'format' = 'debezium-json');
`

type order struct {
	id     int
	shop   string
	amount int
	tag    string
	vip    bool
}

var (
	earlyOrders = []order{{1, "a", 10, "x", true}, {2, "a", 30, "y", false}, {3, "b", 20, "x", false}, {4, "c", 50, "y", true}}
	laterOrders = []order{{5, "a", 40, "x", false}, {6, "b", 5, "y", true}, {7, "b", 60, "y", false}, {8, "d", 25, "x", true}}
	staffOf     = map[string]int{"a": 1, "b": 2, "c": 3}
)

func loadEarly(run *sqltest.Run) {
	for _, shop := range slices.Sorted(maps.Keys(staffOf)) {
		run.Load("shops", fmt.Sprintf(`{"shop":%q,"town":"Ely","staff":%d,"ts":"2026-01-05 09:59:00"}`, shop, staffOf[shop]))
	}
	for id := 1; id <= 8; id++ {
		run.Load("parcels", fmt.Sprintf(`{"id":%d,"grams":%d,"ts":"2026-01-05 10:00:30"}`, id, 100*id))
	}
	loadOrders(run, earlyOrders)
}

func loadOrders(run *sqltest.Run, orders []order) {
	for _, o := range orders {
		run.Load("orders", fmt.Sprintf(`{"id":%d,"shop":%q,"amount":%d,"tag":%q,"buyer":{"age":30,"vip":%t},"ts":"2026-01-05 10:00:%02[1]d"}`, o.id, o.shop, o.amount, o.tag, o.vip))
	}
}

// edited runs one text on the early records, and another on the later ones.
func edited(t *testing.T, before, after string) *sqltest.Run {
	t.Helper()
	run := sqltest.Start(t, before, 2)
	loadEarly(run)
	if err := run.Edit(after); err != nil {
		t.Fatal(err)
	}
	loadOrders(run, laterOrders)
	run.Drain()
	return run
}

// An operator gives a name and a number for the view picked, as its model does for orders.
type operator struct {
	name, sink, query string
	// model takes each order in turn, with those of its shop that came before it.
	model func(rows map[string]int, o order, earlier []order)
	// waits means that no result comes before the watermark, and sinks that a filter of the results would come before a store.
	waits, sinks bool
}

func totalByShop(rows map[string]int, o order, _ []order) { rows[o.shop] += o.amount }

func firstByShop(rows map[string]int, o order, earlier []order) {
	rows[o.shop] = append(earlier, o)[0].amount
}

func timesStaff(rows map[string]int, o order, _ []order) {
	if staff, found := staffOf[o.shop]; found {
		rows[fmt.Sprint(o.id)] = o.amount * staff
	}
}

func largestTwo(rows map[string]int, o order, earlier []order) {
	for place, o := range slices.SortedFunc(slices.Values(append(earlier, o)), func(a, b order) int { return cmp.Compare(b.amount, a.amount) }) {
		rows[fmt.Sprint(o.id)] = o.amount
		if place >= 2 {
			delete(rows, fmt.Sprint(o.id))
		}
	}
}

const (
	minutes = `TABLE(TUMBLE(TABLE picked, DESCRIPTOR(ts), INTERVAL '1' MINUTE))`
	byID    = `SELECT CAST(o.id AS STRING) AS name, `
)

var operators = []operator{
	{name: "no state", sink: "log", query: byID + `amount AS n FROM picked o`,
		model: func(rows map[string]int, o order, _ []order) { rows[fmt.Sprint(o.id)] = o.amount }},
	{name: "group", sink: "board", query: `SELECT shop AS name, SUM(amount) AS n FROM picked GROUP BY shop`, model: totalByShop},
	{name: "group of distinct values", sink: "board", query: `SELECT shop AS name, SUM(DISTINCT amount) AS n FROM picked GROUP BY shop`, model: totalByShop},
	{name: "tumble", sink: "log", waits: true, model: totalByShop,
		query: `SELECT shop AS name, SUM(amount) AS n FROM ` + minutes + ` GROUP BY window_start, window_end, shop`},
	{name: "tumble of distinct values", sink: "board", waits: true, model: totalByShop,
		query: `SELECT shop AS name, SUM(DISTINCT amount) AS n FROM ` + minutes + ` GROUP BY window_start, window_end, shop`},
	{name: "session", sink: "log", waits: true, model: totalByShop, query: `SELECT shop AS name, SUM(amount) AS n
		FROM TABLE(SESSION(TABLE picked PARTITION BY shop, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, shop`},
	{name: "join and settle", sink: "board", sinks: true, model: timesStaff, query: byID + `amount * staff AS n FROM picked o JOIN shops s ON o.shop = s.shop`},
	{name: "join and group", sink: "board", query: `SELECT o.shop AS name, SUM(amount * COALESCE(staff, 7)) AS n FROM picked o LEFT JOIN shops s ON o.shop = s.shop GROUP BY o.shop`,
		model: func(rows map[string]int, o order, _ []order) { rows[o.shop] += o.amount * cmp.Or(staffOf[o.shop], 7) }},
	{name: "temporal join", sink: "log", waits: true, model: timesStaff,
		query: byID + `amount * staff AS n FROM picked o JOIN shops FOR SYSTEM_TIME AS OF o.ts s ON o.shop = s.shop`},
	{name: "lookup", sink: "log", model: timesStaff, query: byID + `amount * staff AS n FROM picked o JOIN shops FOR SYSTEM_TIME AS OF o.pt s ON o.shop = s.shop`},
	{name: "interval join", sink: "log", sinks: true, query: byID + `grams AS n FROM picked o JOIN parcels p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '1' MINUTE`,
		model: func(rows map[string]int, o order, _ []order) { rows[fmt.Sprint(o.id)] = 100 * o.id }},
	{name: "top two", sink: "board", sinks: true, model: largestTwo,
		query: byID + `amount AS n FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount DESC) AS place FROM picked) o WHERE place <= 2`},
	{name: "top two of a window", sink: "log", waits: true, model: largestTwo, query: byID + `amount AS n
		FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, shop ORDER BY amount DESC) AS place FROM ` + minutes + `) o WHERE place <= 2`},
	{name: "first to come", sink: "log", model: firstByShop,
		query: `SELECT shop AS name, amount AS n FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY pt) AS place FROM picked) WHERE place = 1`},
	{name: "over", sink: "log", waits: true, query: byID + `SUM(amount) OVER (PARTITION BY shop ORDER BY ts ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS n FROM picked o`,
		model: func(rows map[string]int, o order, earlier []order) {
			rows[fmt.Sprint(o.id)] = o.amount + append([]order{{}}, earlier...)[len(earlier)].amount
		}},
}

func (op operator) text(where, result string) string {
	return fmt.Sprintf("%sCREATE VIEW picked AS SELECT * FROM orders %s;\nINSERT INTO %s %s;", store, where, op.sink, fmt.Sprintf(result, op.query))
}

func (op operator) rows(batches ...[]order) map[string]int {
	rows, earlier := map[string]int{}, map[string][]order{}
	for _, o := range slices.Concat(batches...) {
		op.model(rows, o, slices.Clip(earlier[o.shop]))
		earlier[o.shop] = append(earlier[o.shop], o)
	}
	return rows
}

func listed(rows map[string]int) (lines []string) {
	for name, n := range rows {
		lines = append(lines, fmt.Sprint(name, " ", n))
	}
	return slices.Sorted(slices.Values(lines))
}

func TestAnEditOfTheLayoutKeepsEveryOperatorsState(t *testing.T) {
	for _, op := range operators {
		t.Run(op.name, func(t *testing.T) {
			tables := strings.SplitAfter(strings.Replace(store, "(id INT, shop", "(unused DATE, id INT, shop", 1), ";")
			slices.Reverse(tables)
			after := strings.Join(tables, "") + `CREATE VIEW picked AS SELECT pt, ts, amount, shop, id FROM orders; -- a comment
				CREATE VIEW results AS ` + strings.ReplaceAll(op.query, " ", "\n ") + `;
				INSERT INTO ` + op.sink + ` (n, name) WITH renamed AS (SELECT n AS x, name AS y FROM results) SELECT r.x, r.y FROM renamed r`
			wantRows(t, edited(t, op.text("", "%s"), after), op.sink, listed(op.rows(earlyOrders, laterOrders))...)
		})
	}
}

func TestAFilterOfEventsHoldsFromItsEditOn(t *testing.T) {
	drops := map[string]func(order) bool{
		"":                  func(order) bool { return false },
		"WHERE amount > 20": func(o order) bool { return o.amount <= 20 },
		"WHERE tag = 'x'":   func(o order) bool { return o.tag != "x" },
		"WHERE buyer.vip":   func(o order) bool { return !o.vip },
	}
	for _, op := range operators {
		for _, where := range [][2]string{{"", "WHERE buyer.vip"}, {"WHERE amount > 20", "WHERE tag = 'x'"}, {"WHERE tag = 'x'", ""}} {
			t.Run(fmt.Sprint(op.name, where), func(t *testing.T) {
				want := op.rows(slices.DeleteFunc(slices.Clone(earlyOrders), drops[where[0]]), slices.DeleteFunc(slices.Clone(laterOrders), drops[where[1]]))
				wantRows(t, edited(t, op.text(where[0], "%s"), op.text(where[1], "%s")), op.sink, listed(want)...)
			})
		}
	}
}

func TestAnEditOfTheResultsHoldsForEachRowFromItsNextChange(t *testing.T) {
	for _, op := range operators {
		t.Run(op.name, func(t *testing.T) {
			result, drops := "SELECT name, -n FROM (%s) WHERE MOD(n, 40) <> 0", func(n int) bool { return n%40 == 0 }
			if op.sinks {
				result, drops = "SELECT name, -n FROM (%s)", func(int) bool { return false }
			}
			written, want := op.rows(earlyOrders), map[string]int{}
			for name, n := range op.rows(earlyOrders, laterOrders) {
				if written[name] == n && !op.waits {
					want[name] = n
				} else if !drops(n) {
					want[name] = -n
				}
			}
			wantRows(t, edited(t, op.text("", "%s"), op.text("", result)), op.sink, listed(want)...)
		})
	}
}

// The shops' totals go from a 40, b 20 and c 50 to a 80, b 85, c 50 and d 25.
const totals = `SELECT shop, SUM(amount) FROM orders GROUP BY shop`

func TestEditsThatAreKept(t *testing.T) {
	const (
		frame   = ` OVER (PARTITION BY shop ORDER BY ts)`
		squares = `SELECT shop, x * x FROM (SELECT shop, SUM(amount) / 10 AS x FROM orders GROUP BY shop HAVING SUM(amount) < 90)`
		weights = `INSERT INTO wide SELECT 'all', COUNT(*), SUM(grams) FROM parcels;`
		copies  = `INSERT INTO log SELECT shop, amount FROM orders;`
		windows = `INSERT INTO log SELECT shop, COUNT(*) FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, shop;`
		board   = `INSERT INTO board ` + totals + `;`
		whole   = "a 80, b 85, c 50, d 25"
	)
	for _, c := range []struct{ name, before, after, sink, want string }{
		{"the order of aggregates", `INSERT INTO wide SELECT shop, SUM(amount), COUNT(DISTINCT tag) FROM orders GROUP BY shop`,
			`INSERT INTO wide (m, n, name) SELECT COUNT(DISTINCT tag), SUM(amount), shop FROM orders GROUP BY shop`, "wide", "a 80 2, b 85 2, c 50 1, d 25 1"},
		{"the order of calls with OVER", `INSERT INTO wide SELECT shop, SUM(amount)` + frame + `, COUNT(*)` + frame + ` FROM orders`,
			`INSERT INTO wide (m, n, name) SELECT COUNT(*)` + frame + `, SUM(amount)` + frame + `, shop FROM orders`, "wide", "a 80 3, b 85 3, c 50 1, d 25 1"},
		{"a new column", `INSERT INTO wide (name, n) ` + totals, `INSERT INTO wide SELECT shop, SUM(amount), SUM(amount) + 1 FROM orders GROUP BY shop`,
			"wide", "a 80 81, b 85 86, c 50 null, d 25 26"},
		{"a new HAVING", `INSERT INTO board ` + totals, `INSERT INTO board ` + totals + ` HAVING SUM(amount) > 82`, "board", "b 85, c 50"},
		{"no more HAVING", `INSERT INTO board ` + totals + ` HAVING SUM(amount) > 82`, board, "board", "a 80, b 85, d 25"},
		{"a HAVING some steps before the sink", `INSERT INTO board ` + squares, `INSERT INTO board ` + strings.Replace(squares, "< 90", "> 82", 1), "board", "b 64, c 25"},
		{"a HAVING of a bare SELECT", totals, totals + ` HAVING SUM(amount) > 82`, "output", "b 85, c 50"},
		{"a filter of events before a changelog", `INSERT INTO changes ` + totals, `INSERT INTO changes SELECT shop, SUM(amount) FROM orders WHERE tag = 'x' GROUP BY shop`,
			"changes", "a 80, b 20, c 50, d 25"},
		{"a WHERE that sinks through a join", `SELECT id, staff FROM orders o JOIN shops s ON o.shop = s.shop`,
			`SELECT id, staff FROM orders o JOIN shops s ON o.shop = s.shop WHERE o.buyer.vip`, "output", "1 1, 2 1, 3 2, 4 3, 6 2"},
		{"a WHERE over a window", windows, strings.Replace(windows, "GROUP BY", "WHERE tag = 'x' GROUP BY", 1), "log", "a 3, b 1, c 1, d 1"},
		{"a time zone that is not used", board, `SET 'table.local-time-zone' = 'Asia/Tokyo';` + board, "board", whole},
		{"the order of statements", board + weights + windows, windows + weights + board, "board", whole},
		{"an INSERT with no state", board, board + copies, "log", "a 40, b 5, b 60, d 25"},
		{"an INSERT with state on a new topic", weights, weights + board, "board", "a 40, b 65, d 25"},
		{"an INSERT less", board + weights, board, "board", whole},
		{"an INSERT less, whose windows are open", board + windows, board, "board", whole},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantRows(t, edited(t, store+c.before, store+c.after), c.sink, strings.Split(c.want, ", ")...)
		})
	}
}

func TestAnOldTextWithdrawsWhatANewOneHasWritten(t *testing.T) {
	strict, lax := store+`INSERT INTO board `+totals+` HAVING SUM(amount) > 82`, store+`INSERT INTO board `+totals
	run := sqltest.Start(t, strict, 2)
	for i, text := range []string{lax, strict} {
		if err := run.Edit(text); err != nil {
			t.Fatal(err)
		}
		run.Restart()
		loadOrders(run, [][]order{earlyOrders, laterOrders}[i])
	}
	wantRows(t, run, "board", "b 85", "c 50")
}

func TestAnInsertThatIsRemovedOwesNothing(t *testing.T) {
	const ttl, copies = `SET 'table.exec.state.ttl' = '1 h';`, `INSERT INTO wide SELECT shop, id, amount FROM orders WHERE shop = 'd'`
	for _, op := range operators {
		t.Run(op.name, func(t *testing.T) {
			wantRows(t, edited(t, ttl+op.text("", "%s")+copies, ttl+store+copies), "wide", "d 8 25")
		})
	}
}
