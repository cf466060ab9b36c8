package formats_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

type registry struct {
	*srfake.Registry
	option string
}

func newRegistry(t *testing.T) registry {
	server := srfake.New()
	t.Cleanup(server.Close)
	return registry{server, "url=" + server.URL()}
}

// frame writes a value with the library.
func (r registry) frame(schema string, v any) []byte {
	id, _, err := r.RegisterSchema(fmt.Sprint(crc32.ChecksumIEEE([]byte(schema))), sr.Schema{Schema: schema})
	return must(must(avro.Parse(schema)).AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(must(id, err))), v))
}

func (r registry) first(t *testing.T, subject string) string {
	found, ok := r.GetSchema(subject, 1)
	if !ok {
		t.Fatalf("there is no subject %s", subject)
	}
	return found.Schema.Schema
}

func TestAvroAgreesWithTheLibrary(t *testing.T) {
	r := newRegistry(t)
	for seed := range 150 {
		g, subject := newGenerator(seed), fmt.Sprint(seed, "-value")
		row := g.row(2)
		f, s := plain("avro-confluent", row, r.option), g.sample(row)
		ours := must(f.NewWriter(subject).Append(nil, fieldsOf(row, s.value)))
		schema := must(avro.Parse(r.first(t, subject)))
		var got any
		if rest := must(schema.Decode(ours[5:], &got)); len(rest) > 0 {
			t.Errorf("%q is left over", rest)
		}
		expect(t, string(must(json.Marshal(got))), string(must(json.Marshal(s.avro))))
		g.expectPaths(t, f, row, must(schema.AppendEncode(slices.Clone(ours[:5]), s.avro)), s.value)
	}
}

func TestAvrosSchemaIsDerivedAsFlinksIs(t *testing.T) {
	r := newRegistry(t)
	row := types.RowOf(types.Field{Name: "id", Type: long, NotNull: true}, types.Field{Name: "at", Type: rowOf(types.Sized(types.Timestamp, 3))})
	expect(t, write(plain("avro-confluent", row, r.option, "subject=own"), row, `{"id":1}`), "\x00\x00\x00\x00\x01\x02\x00")
	want := must(avro.Parse(`{"type":"record","name":"record","namespace":"org.apache.flink.avro.generated","fields":[{"name":"id","type":"long"},
		{"name":"at","default":null,"type":["null",{"type":"record","name":"record_at","fields":[
			{"name":"a","default":null,"type":["null",{"type":"long","logicalType":"timestamp-millis"}]}]}]}]}`))
	expect(t, string(must(avro.Parse(r.first(t, "own"))).Canonical()), string(want.Canonical()))

	unnamed := types.RowOf(types.Field{Name: "EXPR$0", Type: long})
	expect(t, show(nil, nil, plain("avro-confluent", unnamed, r.option).CanWrite()), "error: field EXPR$0: a name in Avro")
}

func recordOf(schema string) string {
	return `{"type":"record","name":"r","fields":[{"name":"other","type":{"type":"array","items":"string"}},{"name":"a","type":` + schema + `}]}`
}

func TestAnotherWritersAvroIsReadExactlyOrIsAnError(t *testing.T) {
	r := newRegistry(t)
	const micros = `{"type":"long","logicalType":"timestamp-micros"}`
	for _, c := range []struct {
		schema string
		value  any
		t      *types.Type
		want   string
	}{
		{`"int"`, 7, money, `7.00`},
		{`"long"`, 1 << 40, types.IntType, `error: field a: cannot read "1099511627776" as INT`},
		{`"long"`, 1, stamp, `error: nothing says`},
		{`"float"`, float32(0.5), types.DoubleType, `0.5`},
		{`"double"`, 3.7, long, `error: not whole`},
		{`["null","int","string"]`, 12, text, `"12"`},
		{`{"type":"enum","name":"e","symbols":["A","B"]}`, "B", text, `"B"`},
		{`"bytes"`, []byte{0xff}, text, `error: UTF-8`},
		{`"bytes"`, []byte("1"), long, `error: cannot read Avro's bytes as BIGINT`},
		{`{"type":"fixed","name":"d","size":12,"logicalType":"decimal","precision":20,"scale":3}`, big.NewRat(-1005, 1000), money, `-1.01`},
		{`{"type":"bytes","logicalType":"decimal","precision":20,"scale":0}`, big.NewRat(1e9, 1), money, `error: out of range`},
		{micros, time.UnixMicro(-1), instant, `"1969-12-31 23:59:59.999Z"`},
		{micros, time.UnixMicro(-1), stamp, `"1969-12-31 23:59:59.999999"`},
		{micros, int64(1) << 62, stamp, `error: years 0 to 9999`},
		{micros, time.UnixMicro(5), long, `5`},
		{`{"type":"int","logicalType":"date"}`, 1, stamp, `"1970-01-02 00:00:00"`},
		{`{"type":"long","logicalType":"time-micros"}`, 1500 * time.Microsecond, types.Sized(types.Time, 3), `"00:00:00.001"`},
		{`{"type":"array","items":"int"}`, []int{1}, text, `error: cannot read Avro's array`},
	} {
		row, want := rowOf(c.t, long), c.want
		if !strings.HasPrefix(want, "error: ") {
			want = `{"a":` + want + `,"b":null}`
		}
		expect(t, read(plain("avro-confluent", row, r.option), row, r.frame(recordOf(c.schema), map[string]any{"other": []string{"x"}, "a": c.value})), want)
	}
	row := rowOf(text)
	f, bare := plain("avro-confluent", row, r.option), r.frame(`"string"`, "key")
	expect(t, read(f, row, bare), `{"a":"key"}`)
	expect(t, read(f, row, bare[:len(bare)-1]), "error: cut short")
	expect(t, read(f, row, append(bare, 0)), "error: bytes after")
	expect(t, read(f, row, []byte(`{"a":1}`)), "error: not in the schema registry's format")
}

func TestAGivenAvroSchemaIsWrittenAndHasTheDefaults(t *testing.T) {
	r := newRegistry(t)
	row := types.RowOf(types.Field{Name: "size", Type: text}, types.Field{Name: "count", Type: long})
	f := plain("avro-confluent", row, r.option, `schema={"type":"record","name":"r","fields":[{"name":"extra","type":"int","default":2},
		{"name":"count","type":["long","null"],"default":1},{"name":"size","aliases":["a"],"type":{"type":"enum","name":"e","symbols":["S","L"]}}]}`)
	expect(t, write(f, row, `{"size":"L"}`), "\x00\x00\x00\x00\x01\x04\x02\x02")
	expect(t, write(f, row, `{"size":"M"}`), `error: field size: "M" is no symbol`)
	expect(t, write(f, row, `{}`), `error: field size: it is NULL`)
	expect(t, read(f, row, r.frame(recordOf(`"string"`), map[string]any{"other": []string{}, "a": "S"})), `{"size":"S","count":1}`)
}

func TestARegistryIsAskedLateAndOneThatIsDownIsRetried(t *testing.T) {
	asked := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	for option, want := range map[string]string{"basic-auth.user-info=a:p@/ss": "Basic YTpwQC9zcw==", "bearer-auth.token=t": "Bearer t"} {
		row, values := rowOf(long), make([]types.Value, 1)
		f := plain("avro-confluent", row, "url="+server.URL, option)
		reader, writer := f.NewReader(format.Every(row)), f.NewWriter("t-value")
		if f.CanWrite() != nil || len(asked) > 0 {
			t.Fatal("it cannot write, or the registry was asked before any record")
		}
		_, writeErr := writer.Append(nil, values)
		for _, err := range []error{writeErr, reader.Read([]byte("\x00\x00\x00\x00\x01\x00"), values)} {
			if !errors.As(err, new(retryable.Error)) {
				t.Fatalf("%v is not to be retried", err)
			}
			expect(t, <-asked, want)
		}
	}
}
