package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/sqltest"
)

const joinedByMinute = `SELECT s.amount, r.amount FROM
	(SELECT * FROM TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) AS s JOIN
	(SELECT * FROM TUMBLE(TABLE refunds, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) AS r
	ON s.id = r.id AND s.window_start = r.window_start AND s.window_end = r.window_end`

func timed(amount int, clock string) string {
	return fmt.Sprintf(`{"id":1,"amount":%d,"ts":"2026-01-05 10:%s"}`, amount, clock)
}

func TestAJoinInWindowsTakesRowsUntilTheWatermarkHasPassedTheirLastMoment(t *testing.T) {
	run := sqltest.Start(t, shop+joinedByMinute, 1)
	run.Load("sales", timed(1, "00:10"), timed(2, "01:04.999"))
	run.Load("refunds", timed(10, "01:04.999"), timed(20, "00:20"))
	run.Load("sales", timed(3, "01:05.001"))
	run.Load("refunds", timed(30, "01:05.001"), timed(40, "00:30"))
	run.Drain()
	wantRows(t, run, "output", "1 20", "2 10", "2 30", "3 10", "3 30")
	if letters := run.Letters(); len(letters) != 1 {
		t.Errorf("one refund is late, and there are %d letters", len(letters))
	}
	if kept := run.StoredEntries(); kept > 0 {
		t.Errorf("the windows have closed, and %d entries are stored", kept)
	}
}

func TestAJoinInWindowsForgetsAKeyOfAnySize(t *testing.T) {
	const sales = 700
	run := sqltest.Start(t, shop+strings.Replace(joinedByMinute, "s.amount", "s.shop", 1), 2)
	for range sales { // each in a commit, and so in a chunk, of its own
		run.Load("sales", sale(1, "a shop", 5))
	}
	run.Load("refunds", timed(7, "00:01"))
	run.Drain()
	if rows, kept := len(run.Rows("output")), run.StoredEntries(); rows != sales || kept > 0 {
		t.Errorf("there are %d rows, want %d; and %d entries are stored", rows, sales, kept)
	}
}

func TestAPairOfEventsThatCannotBeWrittenFailsAlone(t *testing.T) {
	for name, join := range map[string]string{
		"in windows": strings.Replace(joinedByMinute, "s.amount, r.amount", "%s", 1),
		"for ever":   "SELECT %s FROM sales AS s JOIN refunds AS r ON s.id = r.id",
	} {
		t.Run(name, func(t *testing.T) {
			run := sqltest.Start(t, shop+fmt.Sprintf(join, "s.amount, s.shop, s.shop"), 2)
			run.Load("sales", sale(1, "a", 1), sale(1, strings.Repeat("b", 600_000), 2), sale(1, "c", 3))
			run.Load("refunds", refund(1))
			run.Load("sales", sale(1, "d", 4))
			wantRows(t, run, "output", "1 a a", "3 c c", "4 d d")
			if letters := run.Letters(); len(letters) != 1 {
				t.Errorf("there are %d letters", len(letters))
			}
			if err := run.Edit(shop + fmt.Sprintf(join, "s.amount, LEFT(s.shop, 1), LEFT(s.shop, 1)")); err != nil {
				t.Fatal(err)
			}
			run.Resend()
			wantRows(t, run, "output", "1 a a", "2 b b", "3 c c", "4 d d")
		})
	}
}
