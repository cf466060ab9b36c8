package formats_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

func FuzzDebezium(f *testing.F) {
	f.Add([]byte(`{"op":"u","before":{"a":"x"},"after":{"a":"__debezium_unavailable_value","b":{"scale":1,"value":"MDk="},"c":1,"e":"{\"a\":[\"b\"]}"},"source":{"ts_ms":1}}`))
	f.Add([]byte(`{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"d","type":"int64","name":"io.debezium.time.Timestamp"},` +
		`{"field":"b","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}}]}]},"payload":{"op":"c","after":{"b":"MDk=","d":1}}}`))
	row := rowOf(text, money, types.DateType, stamp, rowOf(tags))
	reader := changelog("debezium-json", row).NewChangeReader(format.Every(row), []int{0, 1, 2, 6})
	f.Fuzz(func(t *testing.T, record []byte) {
		c, err := reader.Read(record)
		if err == nil && c.After != nil && !json.Valid([]byte(show(row, c.After, nil))) {
			t.Errorf("it was read as %s", show(row, c.After, nil))
		}
	})
}

func FuzzCSV(f *testing.F) {
	f.Add([]byte(`"a""\n",1.5,x;y,1;z`))
	row := rowOf(text, money, tags, rowOf(long, text))
	csv := plain("csv", row, `escape-character=\`)
	f.Fuzz(func(t *testing.T, record []byte) {
		first := read(csv, row, record)
		if strings.HasPrefix(first, "error: ") {
			return
		}
		if again := write(csv, row, first); !strings.HasPrefix(again, "error: ") {
			expect(t, read(csv, row, []byte(again)), first)
		}
	})
}
