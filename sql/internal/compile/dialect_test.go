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
