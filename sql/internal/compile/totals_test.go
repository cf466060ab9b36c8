package compile_test

import (
	"testing"

	"github.com/weirstream/weir/sql/internal/sqltest"
)

func TestAnOverflowNamesItsFunctionOnce(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT shop, SUM(amount) FROM sales GROUP BY shop", 1)
	run.Load("sales", sale(1, "a", 1<<30), sale(2, "a", 1<<30))
	wantLetters(t, run, "reason SUM: the number does not fit")
}
