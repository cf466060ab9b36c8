package compile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/sqltest"
)

func sale(id int, shop string, amount int) string {
	return fmt.Sprintf(`{"id":%d,"shop":%q,"amount":%d,"ts":"2026-01-05 10:00:%02d"}`, id, shop, amount, id%60)
}

func refund(id int) string { return fmt.Sprintf(`{"id":%d,"amount":1,"ts":"2026-01-05 10:00:00"}`, id) }

func staffed(shop string, staff int) string {
	return fmt.Sprintf(`{"shop":%q,"town":"Ely","staff":%d}`, shop, staff)
}

// wantRows compares a sink's rows, each as its values alone.
func wantRows(t *testing.T, run *sqltest.Run, sink string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range run.Rows(sink) {
		var values []string
		for field := range strings.SplitSeq(strings.Trim(row, "{}"), ",") {
			_, value, _ := strings.Cut(field, ":")
			values = append(values, strings.Trim(value, `"`))
		}
		got = append(got, strings.Join(values, " "))
	}
	if slices.Sort(got); !slices.Equal(got, want) || run.Err() != nil {
		t.Errorf("%s has %q, want %q; %v", sink, got, want, run.Err())
	}
}

func wantLetters(t *testing.T, run *sqltest.Run, reasons ...string) {
	t.Helper()
	letters := processortest.Read(run.Driver, processortest.DeadLetters)
	if len(letters) != len(reasons) {
		t.Fatalf("there are %d letters, want %q", len(letters), reasons)
	}
	for i, letter := range letters {
		if headers := fmt.Sprintf("%s", letter.Headers); !strings.Contains(headers, reasons[i]) {
			t.Errorf("a letter has %s, want %q", headers, reasons[i])
		}
	}
}

func TestAnEventThatFailsBecomesALetter(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT shop, SUM(60 / amount) FROM sales GROUP BY shop", 2)
	run.Load("sales", sale(1, "a", 2), sale(2, "a", 0), sale(3, "a", 3))
	wantRows(t, run, "output", "a 50")
	wantLetters(t, run, "zero")
}

func TestAChangingRowIsLeftOutForAsLongAsItFails(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT town, SUM(60 / staff) FROM shops GROUP BY town", 2)
	run.Load("shops", staffed("a", 2), staffed("b", 3))
	run.Load("shops", staffed("a", 0))
	wantRows(t, run, "output", "Ely 20")
	wantLetters(t, run, "zero")
	run.Resend()
	wantLetters(t, run, "cannot be put back")
	run.Crash()
	run.Load("shops", staffed("a", 6))
	wantRows(t, run, "output", "Ely 30")
	wantLetters(t, run)
}

func TestARowThatFailsStopsAnAppThatIsToldTo(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT 60 / staff FROM shops", 1, processortest.Settings(func(s *config.Settings) { s.OnError = config.StopOnError }))
	run.Load("shops", staffed("a", 0))
	if err := run.Err(); err == nil || !strings.Contains(err.Error(), "zero") {
		t.Errorf("got %v", err)
	}
}

func TestASumIsWithdrawnWhileItOverflows(t *testing.T) {
	run := sqltest.Start(t, shop+"INSERT INTO board SELECT shop, SUM(amount) FROM sales GROUP BY shop", 2)
	run.Load("sales", sale(1, "a", 2e9), sale(2, "b", 1))
	run.Load("sales", sale(3, "a", 2e9))
	wantRows(t, run, "board", "b 1")
	wantLetters(t, run, "does not fit INT")
	run.Load("sales", sale(4, "a", -2e9))
	wantRows(t, run, "board", "a 2000000000", "b 1")
}

func TestOnePairThatFailsCostsNoOther(t *testing.T) {
	const query = "SELECT shop, 60 / %s FROM sales s JOIN refunds r ON s.id = r.id"
	run := sqltest.Start(t, shop+fmt.Sprintf(query, "s.amount"), 2)
	run.Load("sales", sale(1, "a", 0), sale(1, "b", 2))
	run.Load("refunds", refund(1))
	wantRows(t, run, "output", "b 30")
	wantLetters(t, run, "zero")
	if err := run.Edit(shop + fmt.Sprintf(query, "NULLIF(s.amount, 0)")); err != nil {
		t.Fatal(err)
	}
	run.Resend()
	wantRows(t, run, "output", "a null", "b 30")
}

func TestANullKeyIsNotWritten(t *testing.T) {
	run := sqltest.Start(t, shop+"INSERT INTO board SELECT NULLIF(shop, 'a'), COUNT(*) FROM sales GROUP BY shop", 2)
	run.Load("sales", sale(1, "a", 1), sale(2, "b", 1))
	wantRows(t, run, "board", "b 1")
	wantLetters(t, run, "name is NULL")
}

func TestStateExpiresAndResultsStay(t *testing.T) {
	const counts = "(SELECT shop, id, COUNT(*) AS n FROM sales GROUP BY shop, id)"
	for query, want := range map[string][]string{
		"SELECT shop, COUNT(DISTINCT id) FROM sales GROUP BY shop":                                                             {"a 2", "b 1"},
		"SELECT shop, MAX(n) + COUNT(*) FROM " + counts + " GROUP BY shop":                                                     {"a 3", "b 2"},
		"SELECT shop, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY id DESC) r FROM sales) WHERE r = 1":     {"a 2", "b 3"},
		"SELECT shop, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY id) r FROM " + counts + ") WHERE r = 1": {"a 1", "b 3"},
		"SELECT shop, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY pt) r FROM sales) WHERE r = 1":          {"a 1", "b 3"},
		"SELECT CAST(s.id AS STRING), r.amount FROM sales s LEFT JOIN refunds r ON s.id = r.id":                                {"1 1", "2 null", "3 null"},
		"SELECT shop, COUNT(*) FROM sales s JOIN refunds r ON s.id = r.id GROUP BY shop":                                       {"a 1"},
		"SELECT shop, id FROM sales WHERE id IN (SELECT id FROM refunds)":                                                      {"a 1"},
	} {
		t.Run(query, func(t *testing.T) {
			run := sqltest.Start(t, "SET 'table.exec.state.ttl' = '1 h';"+shop+"INSERT INTO board "+query, 3)
			run.Load("refunds", refund(1)) // which expires first
			for i, shop := range []string{"a", "a", "b"} {
				run.Advance(10 * time.Minute)
				run.Load("sales", sale(i+1, shop, 1))
			}
			run.Crash()
			for range 15 {
				run.Advance(5 * time.Minute)
				wantRows(t, run, "board", want...)
			}
			if left := run.StoredEntries(); left > 0 {
				t.Errorf("%d entries are left", left)
			}
		})
	}
}

func TestATotalKeepsWhatHasExpiredBeforeIt(t *testing.T) {
	run := sqltest.Start(t, "SET 'table.exec.state.ttl' = '1 h';"+shop+"SELECT town, SUM(amount) FROM sales JOIN shops USING (shop) GROUP BY town", 2)
	run.Load("shops", staffed("a", 1))
	for id := range 10 {
		run.Load("sales", sale(id, "a", 1))
		run.Advance(25 * time.Minute)
	}
	wantRows(t, run, "output", "Ely 10")
}

func TestWindowsFollowTheSessionsClocks(t *testing.T) {
	const script = `SET 'table.local-time-zone' = 'Europe/Berlin';
CREATE TABLE t (ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka', 'topic' = 't', 'format' = 'json');
SELECT window_start, COUNT(*) FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' %s) GROUP BY window_start, window_end`
	for unit, want := range map[string][]string{ // the clocks went back at 01:00 UTC
		"DAY":  {"2025-10-25 00:00:00 1", "2025-10-26 00:00:00 4", "2025-10-27 00:00:00 1"},
		"HOUR": {"2025-10-25 23:00:00 1", "2025-10-26 00:00:00 1", "2025-10-26 02:00:00 2", "2025-10-26 23:00:00 1", "2025-10-27 00:00:00 1"},
	} {
		run := sqltest.Start(t, fmt.Sprintf(script, unit), 1)
		for _, instant := range []string{"25 21:59:59", "25 22:00:00", "26 00:30:00", "26 01:30:00", "26 22:59:59", "26 23:00:00"} {
			run.Load("t", `{"ts":"2025-10-`+instant+`Z"}`)
		}
		run.Drain()
		wantRows(t, run, "output", want...)
	}
}

func TestWindowsOnTheWallClockCloseByIt(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT window_end, COUNT(DISTINCT shop) FROM TUMBLE(TABLE sales, DESCRIPTOR(pt), INTERVAL '1' MINUTE) GROUP BY window_start, window_end", 2)
	run.Load("sales", sale(1, "a", 1), sale(2, "b", 1), sale(3, "a", 1))
	wantRows(t, run, "output")
	run.Advance(time.Minute)
	wantRows(t, run, "output", "2030-01-01 00:01:00 2")
}

func TestALateRowGoesToItsTopic(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT COUNT(*) FROM sales GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)", 1)
	run.Load("sales", sale(1, "a", 1), sale(30, "a", 1), sale(2, "a", 1))
	run.Drain()
	wantRows(t, run, "output", "1", "1")
	if late := processortest.Read(run.Driver, processortest.Late); len(late) != 1 || late[0].Value != sale(2, "a", 1) {
		t.Errorf("the late topic has %v", late)
	}
}

func TestALookupSeesTheRowOfItsMoment(t *testing.T) {
	run := sqltest.Start(t, shop+"SELECT id, staff FROM sales s LEFT JOIN shops FOR SYSTEM_TIME AS OF s.pt p ON s.shop = p.shop", 2)
	for id, row := range []string{staffed("a", 1), staffed("a", 2), `{"shop":"a","__deleted":true}`} {
		run.Load("shops", row)
		run.Load("sales", sale(id, "a", 1))
	}
	wantRows(t, run, "output", "0 1", "1 2", "2 null")
}

func TestAHotGroupMayHaveMoreValuesThanARecordHolds(t *testing.T) {
	const count = 12_000
	lines := make([]string, count)
	for id := range lines {
		lines[id] = sale(id*60, fmt.Sprintf("%0100d", id), 1)
	}
	for _, window := range []string{"", " GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)"} {
		run := sqltest.Start(t, shop+"SELECT COUNT(DISTINCT shop) FROM sales"+window, 1)
		run.Load("sales", lines...)
		run.Drain()
		wantRows(t, run, "output", fmt.Sprint(count))
	}
}

func TestAWindowMayFollowEitherTimeOfAnIntervalJoin(t *testing.T) {
	const pairs = "(SELECT r.ts FROM sales s JOIN refunds r ON s.id = r.id AND r.ts BETWEEN s.ts - INTERVAL '1' MINUTE AND s.ts)"
	run := sqltest.Start(t, shop+"SELECT COUNT(*) FROM "+pairs+" GROUP BY TUMBLE(ts, INTERVAL '1' SECOND)", 1)
	run.Load("refunds", refund(59))
	run.Load("sales", `{"id":0,"ts":"2026-01-05 10:01:50"}`, sale(59, "a", 1)) // behind its watermark, but not late
	run.Drain()
	wantRows(t, run, "output", "1")
}

func TestANullIsNotTakenForADeletion(t *testing.T) {
	run := sqltest.Start(t, shop+`CREATE TABLE names (id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'upsert-kafka', 'topic' = 'names', 'key.format' = 'json', 'value.format' = 'raw', 'value.fields-include' = 'EXCEPT_KEY');
INSERT INTO names SELECT id, NULLIF(shop, 'b') FROM sales`, 1)
	run.Load("sales", sale(1, "a", 1), sale(1, "b", 1))
	wantRows(t, run, "names", "1 a")
	wantLetters(t, run, "as a deletion")
}

func TestARowThatIsDroppedHoldsNoSessionOpen(t *testing.T) {
	run := sqltest.Start(t, shop+`SELECT COUNT(*) FROM SESSION(TABLE sales, DESCRIPTOR(ts), INTERVAL '5' SECOND)
WHERE shop = 'a' GROUP BY window_start, window_end`, 1)
	run.Load("sales", sale(1, "a", 1), sale(5, "b", 1), sale(9, "a", 1))
	run.Drain()
	wantRows(t, run, "output", "1", "1")
}
