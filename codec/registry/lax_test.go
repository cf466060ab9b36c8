package registry_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
)

// readsSeven checks a writer's record, which has the int n and then some bytes.
func readsSeven(t *testing.T, writer, rest string) {
	t.Helper()
	type counted struct {
		N int `avro:"n"`
	}
	server := srfake.New()
	defer server.Close()
	server.SeedSchema("writers", 1, 1, sr.Schema{Schema: writer})
	r := must(registry.Open(registry.Options{URL: server.URL()}))
	own := must(registry.Avro[counted](r, "readers", `{"type":"record","name":"R","fields":[{"name":"n","type":"int"}]}`))
	for _, c := range []codec.Codec[counted]{own, registry.AvroReader[counted](r)} {
		got, err := c.Decode([]byte("\x00\x00\x00\x00\x01\x0e" + rest))
		if got.N != 7 || err != nil {
			t.Errorf("%s: %v, %v", writer, got, err)
		}
	}
}

func TestAvroNamesNeedNotBeStrict(t *testing.T) {
	const schema = `{"type":"record","name":"R","namespace":"shop","fields":[{"name":"n","type":"int"},
		{"name":"size","type":{"type":"enum","name":"E","symbols":["S"]}},{"name":"again","type":"E"}]}`
	for strict, lax := range map[string]string{"shop": "db-1.2024", "size": "größe", `"E"`: `"my-enum"`, `"S"`: `"X-L"`} {
		readsSeven(t, strings.ReplaceAll(schema, strict, lax), "\x00\x00")
	}
}

func TestAWritersDefaultsDoNotCount(t *testing.T) {
	for _, field := range []string{
		`"type":"string","default":null`,
		`"type":"int","default":"0"`,
		`"type":["null","int"],"default":"null"`,
		`"type":{"type":"array","items":"int"},"default":"[]"`,
		`"type":{"type":"enum","name":"E","symbols":["A"],"default":"B"}`,
	} {
		readsSeven(t, `{"type":"record","name":"R","fields":[{"name":"n","type":"int"},{"name":"other",`+field+`}]}`, "\x00")
	}
}
