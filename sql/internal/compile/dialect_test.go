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
