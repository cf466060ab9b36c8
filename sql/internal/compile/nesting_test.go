package compile_test

import (
	"testing"

	"github.com/weirstream/weir/sql/internal/sqltest"
)

// drained runs a query over three sales in the shop a, and one in b. The shop c has none.
func drained(t *testing.T, query string) *sqltest.Run {
	t.Helper()
	run := sqltest.Start(t, shop+query, 2)
	run.Together(func() {
		run.Load("shops", staffed("a", 1), staffed("b", 2), staffed("c", 3))
		run.Load("sales", sale(1, "a", 10), sale(2, "a", 20), sale(3, "a", 20), sale(4, "b", 5))
		run.Load("refunds", refund(1))
	})
	run.Drain()
	return run
}

func TestAnAggregateSubqueryHasARowForNoRows(t *testing.T) {
	const own = " FROM sales WHERE sales.shop = shops.shop"
	for item, want := range map[string][]string{
		"(SELECT COUNT(*)" + own + " HAVING COUNT(*) < 2)":                 {"a null", "b 1", "c 0"},
		"(SELECT COUNT(*) + (SELECT COUNT(*) FROM refunds)" + own + ")":    {"a 4", "b 2", "c 1"},
		"3 IN (SELECT COUNT(*)" + own + " HAVING COUNT(*) > 1)":            {"a true", "b false", "c false"},
		"(0, 0) IN (SELECT COUNT(*), COUNT(amount)" + own + ")":            {"a false", "b false", "c true"},
		"EXISTS (SELECT COUNT(*)" + own + " HAVING COUNT(*) < 2)":          {"a false", "b true", "c true"},
		"EXISTS (SELECT MAX(id)" + own + ")":                               {"a true", "b true", "c true"},
		"EXISTS (SELECT MAX(id) FROM sales WHERE id > 9)":                  {"a true", "b true", "c true"},
		"(SELECT COUNT(*) FROM sales WHERE id > 9 HAVING MAX(id) IS NULL)": {"a 0", "b 0", "c 0"},
		"(SELECT COUNT(*) FROM sales WHERE id > 9 LIMIT 1)":                {"a 0", "b 0", "c 0"},
	} {
		t.Run(item, func(t *testing.T) { wantRows(t, drained(t, "SELECT shop, "+item+" FROM shops"), "output", want...) })
	}
}

func TestASubquerySeesTheNullOfAGroupingSet(t *testing.T) {
	run := drained(t, "SELECT shop, (SELECT COUNT(*) FROM sales WHERE sales.shop = shops.shop OR shops.shop IS NULL) FROM shops GROUP BY ROLLUP (shop)")
	wantRows(t, run, "output", "a 3", "b 1", "c 0", "null 4")
}

func TestATemporalJoinMayLookUpAConstant(t *testing.T) {
	run := drained(t, `CREATE VIEW latest AS SELECT shop, amount FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY ts DESC) AS n FROM sales) WHERE n = 1;
		SELECT s.id, l.amount FROM sales AS s JOIN latest FOR SYSTEM_TIME AS OF s.ts AS l ON l.shop = 'a'`)
	wantRows(t, run, "output", "1 10", "2 20", "3 20", "4 20")
}

const byMinute = "CREATE VIEW minutes AS SELECT id, amount, window_start AS opens, window_end AS closes, window_time AS ts FROM TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' MINUTE);"

func TestAUnionOfWindowsAndEventsHasAnEventTime(t *testing.T) {
	run := drained(t, byMinute+"SELECT COUNT(*) OVER (ORDER BY ts) FROM (SELECT ts FROM minutes UNION ALL SELECT ts FROM refunds)")
	wantRows(t, run, "output", "1", "5", "5", "5", "5")
}

func TestExistsInWindowsKeepsNothingWhateverItsConditions(t *testing.T) {
	run := drained(t, byMinute+"SELECT amount FROM minutes AS m WHERE EXISTS (SELECT 1 FROM minutes WHERE opens = m.opens AND closes = m.closes AND amount < m.amount)")
	wantRows(t, run, "output", "10", "20", "20")
	if kept := run.StoredEntries(); kept > 0 {
		t.Errorf("the window has closed, and %d entries are stored", kept)
	}
}
