package tables_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

// captureColumns sends a change whose columns are given as JSON.
func captureColumns(d *processortest.Driver, op, key string, lsn int, columns string) {
	processortest.Send(d, textTopic("notes"), textRow{
		Key: fmt.Sprintf(`{"id":%q}`, key), Value: fmt.Sprintf(`{"op":%q,"after":{%s},"source":{"lsn":%d}}`, op, columns, lsn),
	})
}

func TestACapturedRowIsWithdrawnAsItWasAdded(t *testing.T) {
	type row struct {
		Doc  json.RawMessage
		Ptr  *json.RawMessage
		Tags []string `json:",omitempty"`
	}
	for _, columns := range []string{`"doc":null`, `"doc":"{\"a\": \"<\"}"`, `"doc":"1","ptr":"null"`, `"doc":"1","tags":[]`} {
		d := processortest.New(t, func(t *processor.Topology) {
			rows := tables.Capture(t, "notes", debezium.JSON[string, row]())
			tables.Count(tables.GroupBy(rows, func(_ string, r row) string { return fmt.Sprint(r.Doc, r.Ptr == nil, r.Tags == nil) }), numberStore("counts"))
		})
		captureColumns(d, "c", "1", 1, columns)
		d.Crash()
		captureColumns(d, "d", "1", 2, "")
		if err := d.Err(); err != nil {
			t.Errorf("%s: %v", columns, err)
		} else if counts := processortest.Contents(d, numberStore("counts")); len(counts) > 0 {
			t.Errorf("%s leaves %v", columns, counts)
		}
	}
}
