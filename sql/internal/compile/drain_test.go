package compile_test

import (
	"testing"

	"github.com/weirstream/weir/sql/internal/sqltest"
)

func TestADrainClosesATablesWritersBeforeItsReaders(t *testing.T) {
	const counts = `
CREATE TABLE counts (shop STRING, n BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
WITH ('connector' = 'kafka', 'topic' = 'counts', 'format' = 'json');
INSERT INTO counts SELECT shop, COUNT(*), window_time
FROM TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY shop, window_start, window_end, window_time;
`
	for name, rows := range map[string]string{
		"alone":             "SELECT n, ts FROM counts",
		"beside its source": "SELECT n, ts FROM counts UNION ALL SELECT 0, ts FROM sales",
	} {
		t.Run(name, func(t *testing.T) {
			run := sqltest.Start(t, shop+counts+"CREATE VIEW v AS "+rows+`;
SELECT SUM(n) FROM TUMBLE(TABLE v, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end`, 1)
			run.Load("sales", sale(1, "a", 1), sale(21, "a", 1), sale(41, "a", 1), sale(51, "a", 1))
			run.Drain()
			wantRows(t, run, "output", "4")
		})
	}
}
