package formats_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/sql/internal/types"
)

// Each field of the sample data is read as text, which encoding/json must find to be the same.
func TestTheSampleDataIsReadAsEncodingJSONReadsIt(t *testing.T) {
	folder := os.Getenv("WEIR_FIXTURES")
	if folder == "" {
		t.Skip("WEIR_FIXTURES is not set")
	}
	records := 0
	for _, path := range must(filepath.Glob(filepath.Join(folder, "sql/data/*.jsonl"))) {
		for line := range bytes.Lines(must(os.ReadFile(path))) {
			var members map[string]json.RawMessage
			if err := json.Unmarshal(line, &members); err != nil {
				t.Fatal(err)
			}
			var fields []types.Field
			want := map[string]*string{}
			for name, raw := range members {
				value := new(string(raw))
				if raw[0] == '"' || raw[0] == 'n' {
					_ = json.Unmarshal(raw, &value) // it has been read once
				}
				fields, want[name] = append(fields, types.Field{Name: name, Type: text}), value
			}
			row := types.RowOf(fields...)
			expect(t, canonical([]byte(read(plain("json", row), row, line))), canonical(must(json.Marshal(want))))
			records++
		}
	}
	if records == 0 {
		t.Error("there is no sample data")
	}
}
