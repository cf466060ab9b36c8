package lines_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestADumpRegistersNoSchema(t *testing.T) {
	const schema = `{"type":"record","name":"Row","fields":[{"name":"N","type":"long"}]}`
	type row struct{ N int64 }
	server := srfake.New()
	defer server.Close()
	s := newSite(t, nil)
	version := func(schema string) simrig.App {
		r, err := registry.Open(registry.Options{URL: server.URL()})
		s.Check(err)
		values, err := registry.Avro[row](r, "rows", schema)
		s.Check(err)
		return func(t *processor.Topology) {
			rows := processor.MapValues(simrig.Numbers("in").Read(t), func(_ string, n int64) (row, error) { return row{n}, nil })
			rows.ToTable(kstore.Define("rows", codec.String, values))
		}
	}
	s.app = version(schema)
	s.send("a", 1, 1)
	s.run()
	s.app = version(schema)
	s.has("rows", `{"key":"a","value":{"N":1}}`)

	s.app = version(strings.Replace(schema, `"fields"`, `"doc":"A row","fields"`, 1))
	s.has("rows", `{"key":"a","value":{"N":1},"valueHex":"000000000102"}`)
	if _, registered := server.GetSchema("rows", 2); registered {
		t.Error("it has registered the next version's")
	}
	s.send("a", 2, 2)
	s.run()
	s.has("rows", `{"key":"a","value":{"N":2}}`)
}
