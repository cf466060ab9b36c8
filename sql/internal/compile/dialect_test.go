package compile_test

import (
	"testing"

	"github.com/weirstream/weir/sql/internal/sqltest"
)

// wantAnswer runs a query on a few sales, refunds and shops.
func wantAnswer(t *testing.T, query string, want ...string) {
	t.Helper()
	t.Run(query, func(t *testing.T) {
		run := sqltest.Start(t, shop+query, 2)
		run.Load("sales", sale(1, "a", 5), sale(2, "a", 7), sale(3, "b", 5), sale(4, "c", 5), sale(30, "a", 1))
		run.Load("refunds", refund(5), refund(5), refund(7), refund(7))
		run.Load("shops", staffed("a", 5), staffed("b", 5))
		run.Load("shops", staffed("a", 7))
		run.Drain()
		wantRows(t, run, "output", want...)
	})
}

func TestPiNeedsNoParentheses(t *testing.T) {
	wantAnswer(t, "SELECT CAST(100 * PI AS INT) FROM sales WHERE id = 1", "314")
	wantAnswer(t, "SELECT pi FROM (SELECT id AS pi FROM sales) WHERE pi = 1", "1")
}

func TestQualifyFiltersByOver(t *testing.T) {
	const number = "ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount DESC)"
	wantAnswer(t, "SELECT id FROM sales QUALIFY "+number+" = 1", "2", "3", "4")
	wantAnswer(t, "SELECT id, "+number+" AS rn FROM sales WHERE shop = 'a' QUALIFY rn <= 2", "1 2", "2 1")
	wantAnswer(t, "SELECT id, "+number+" FROM sales QUALIFY "+number+" = 2", "1 2")
	wantAnswer(t, "SELECT shop, SUM(amount) AS total FROM sales GROUP BY shop QUALIFY ROW_NUMBER() OVER (ORDER BY total DESC) = 1", "a 13")
	wantAnswer(t, "SELECT id FROM sales QUALIFY amount > LAG(amount) OVER (PARTITION BY shop ORDER BY ts)", "2")
}

func TestIntersectAllAndExceptAllCountCopies(t *testing.T) {
	wantAnswer(t, "SELECT amount FROM sales INTERSECT ALL SELECT id FROM refunds", "5", "5", "7")
	wantAnswer(t, "SELECT amount FROM sales EXCEPT ALL SELECT id FROM refunds", "1", "5")
	wantAnswer(t, "SELECT NULLIF(amount, 5) FROM sales EXCEPT ALL SELECT NULLIF(staff, 5) FROM shops", "1", "null", "null")
}

func TestASubqueryMayHaveAnOrderThatMeansNothing(t *testing.T) {
	wantAnswer(t, "SELECT COUNT(*) FROM (SELECT id FROM sales ORDER BY amount DESC)", "5")
	wantAnswer(t, "WITH s AS (SELECT id FROM sales ORDER BY amount) SELECT * FROM s WHERE id > 3", "30", "4")
	wantAnswer(t, "SELECT id FROM sales WHERE amount IN (SELECT id FROM refunds WHERE id > 5 ORDER BY amount)", "2")
}

func TestConstantRowsCanBeJoined(t *testing.T) {
	const names = "(VALUES ('a', 'Ann'), ('b', 'Bob'), ('b', 'Bea')) AS v (shop, who)"
	wantAnswer(t, "SELECT id, who FROM sales s LEFT JOIN "+names+" ON s.shop = v.shop AND id > 1", "1 null", "2 Ann", "3 Bea", "3 Bob", "30 Ann", "4 null")
	wantAnswer(t, "SELECT * FROM "+names+" JOIN shops USING (shop)", "a Ann Ely 7", "b Bea Ely 5", "b Bob Ely 5")
	wantAnswer(t, "SELECT * FROM (VALUES (7)) v (n) RIGHT JOIN shops ON n = staff", "7 a Ely 7", "null b Ely 5")
	wantAnswer(t, "WITH w AS (SELECT who, shop FROM "+names+") SELECT who FROM sales s, w WHERE s.shop = w.shop AND id = 1", "Ann")
	wantAnswer(t, "CREATE VIEW v (n) AS VALUES (7); SELECT id FROM sales JOIN v ON amount = n", "2")
	wantAnswer(t, "SELECT shop, size FROM shops JOIN (SELECT 0 AS lo, 6 AS hi, 'small' AS size UNION ALL SELECT 6, 9.5, 'big') ON staff >= lo AND staff < hi",
		"a big", "b small")
}

func TestSessionsGiveTheirRows(t *testing.T) {
	const sessions = " FROM SESSION(TABLE sales PARTITION BY shop, DESCRIPTOR(ts), INTERVAL '5' SECOND)"
	wantAnswer(t, "SELECT id, SECOND(window_start), SECOND(window_end)"+sessions, "1 1 7", "2 1 7", "3 3 8", "30 30 35", "4 4 9")
	wantAnswer(t, "SELECT amount, SECOND(window_end), COUNT(*)"+sessions+" WHERE shop = 'a' GROUP BY window_start, window_end, shop, amount",
		"1 35 1", "5 7 1", "7 7 1")
	wantAnswer(t, "SELECT id"+sessions+" QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, window_end, shop ORDER BY amount) = 1", "1", "3", "30", "4")
}

func TestATableMayBeLikeAnother(t *testing.T) {
	wantAnswer(t, "CREATE TABLE copy (twice AS 2 * amount) WITH ('topic' = 'other') LIKE refunds; INSERT INTO copy SELECT id, amount, ts FROM sales;"+
		"SELECT id FROM sales WHERE id = 1", "1")
	wantAnswer(t, "CREATE TABLE t WITH ('connector' = 'blackhole') LIKE shops (EXCLUDING ALL); INSERT INTO t SELECT * FROM shops;"+
		"SELECT id FROM sales WHERE id = 1", "1")
	run := sqltest.Start(t, shop+"CREATE TABLE t (twice AS 2 * amount) WITH ('topic' = 't') LIKE sales (EXCLUDING GENERATED); SELECT * FROM t", 1)
	run.Load("t", sale(1, "a", 5))
	wantRows(t, run, "output", "1 a 5 2026-01-05 10:00:01 10")
}

func TestGroupingIDIsGrouping(t *testing.T) {
	wantAnswer(t, "SELECT GROUPING_ID(shop, id) FROM sales WHERE id = 1 GROUP BY ROLLUP (shop, id)", "0", "1", "3")
}

func TestPercentileInterpolates(t *testing.T) {
	wantAnswer(t, "SELECT shop, PERCENTILE(amount, 0.75) + 0.5 FROM sales GROUP BY shop", "a 6.5", "b 5.5", "c 5.5")
	wantAnswer(t, "SELECT PERCENTILE(staff, 0.25), PERCENTILE(staff, 1) + 0.5 FROM shops", "5.5 7.5")
}

func TestAnyAndAllTakeEveryComparison(t *testing.T) {
	wantAnswer(t, "SELECT id FROM sales WHERE amount >= ALL (SELECT staff FROM shops)", "2")
	wantAnswer(t, "SELECT id FROM sales WHERE amount < ANY (SELECT staff FROM shops)", "1", "3", "30", "4")
	wantAnswer(t, "SELECT id FROM sales s WHERE amount = ALL (SELECT staff FROM shops p WHERE p.shop = s.shop)", "2", "3", "4")
	wantAnswer(t, "SELECT id, amount > ALL (SELECT NULLIF(staff, 7) FROM shops) FROM sales WHERE id < 3", "1 false", "2 null")
	wantAnswer(t, "SELECT id FROM sales WHERE amount > ALL (SELECT MIN(staff) FROM shops)", "2")
}

func TestALateralSubquerySeesTheLeftSide(t *testing.T) {
	const sold = " FROM sales WHERE shop = p.shop AND amount > 5)"
	wantAnswer(t, "SELECT p.shop, id FROM shops p, LATERAL (SELECT id"+sold, "a 2")
	wantAnswer(t, "SELECT * FROM shops p LEFT JOIN LATERAL (SELECT id"+sold+" ON TRUE", "a Ely 7 2", "b Ely 5 null")
	wantAnswer(t, "SELECT shop, n FROM shops p, LATERAL (SELECT COUNT(*)"+sold+" AS c (n)", "a 1", "b 0")
	wantAnswer(t, "SELECT shop, n, top FROM shops p, LATERAL (SELECT COUNT(*), MAX(id)"+sold+" AS c (n, top)", "a 1 2", "b 0 null")
}
