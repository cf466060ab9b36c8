package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/sqltest"
)

// Each entry that reaches a full list costs as much as the list, so a backlog must not cross row by row.
func TestAListThatOutgrowsARecordFailsInFewSteps(t *testing.T) {
	const rows = 600
	backlog := make([]processor.Record[[]byte, []byte], rows)
	for i := range backlog {
		backlog[i].NullKey, backlog[i].Value = true, []byte(sale(1, fmt.Sprint(i, strings.Repeat("x", 4<<10)), 1))
	}
	for name, query := range map[string]string{
		"a group":  "SELECT amount, LISTAGG(shop) FROM sales GROUP BY amount",
		"a Top-N":  "SELECT shop FROM (SELECT shop, ROW_NUMBER() OVER (ORDER BY shop) AS rn FROM sales) WHERE rn <= 1000",
		"a window": "SELECT LISTAGG(shop) FROM TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end",
	} {
		t.Run(name, func(t *testing.T) {
			run := sqltest.Start(t, shop+query, 1)
			processortest.Send(run.Driver, processor.NewTopic("sales", codec.Bytes, codec.Bytes), backlog...)
			if letters := len(processortest.Read(run.Driver, processortest.DeadLetters)); letters == 0 || letters > rows/20 {
				t.Errorf("there are %d letters for %d rows", letters, rows)
			}
		})
	}
}
