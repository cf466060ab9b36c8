package avrocdc

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"

	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/schemas/cdc"
)

// envelope is in the shape that Connect's converters give: "after" names the type that "before" defines.
func envelope(fields string) *avro.Schema {
	return avro.MustParse(`{"type":"record","name":"Envelope","namespace":"shop.public.orders","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[` + fields + `]}],"default":null},
		{"name":"after","type":["null","Value"],"default":null},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"lsn","type":["null","long"]}]}},
		{"name":"op","type":"string"},
		{"name":"ts_us","type":["null","long"]}]}`)
}

var orders = envelope(`
	{"name":"count","type":[{"type":"int","connect.default":7},"null"],"default":7},
	{"name":"paid","type":"boolean"},
	{"name":"weight","type":"float"},
	{"name":"ratio","type":"double"},
	{"name":"amount","type":["null",{"type":"bytes","logicalType":"decimal","scale":2,"precision":12,
		"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}]},
	{"name":"fee","type":{"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"3"}}},
	{"name":"rate","type":{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data",
		"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}},
	{"name":"placed_at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}},
	{"name":"seen_at","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"status","type":{"type":"enum","name":"Status","symbols":["new","sent"]}},
	{"name":"tags","type":{"type":"array","items":["null","string"]}},
	{"name":"pairs","type":{"type":"map","values":"string"}},
	{"name":"notes","type":"bytes"}`)

type order struct {
	Count            *int
	Paid             bool
	Weight           float64
	Ratio            string
	Amount, Fee      json.Number
	Rate             string
	PlacedAt, SeenAt time.Time
	Status           string
	Tags             []*string
	Pairs            map[string]string
	Notes            []byte
}

func update(t testing.TB) []byte {
	after := map[string]any{
		"count": nil, "paid": true, "weight": float32(1.1), "ratio": math.Inf(-1), "amount": big.NewRat(1234, 100), "fee": []byte{0xfb, 0x2e},
		"rate": map[string]any{"scale": 1, "value": []byte{15}}, "placed_at": int64(1709210096789012), "seen_at": time.UnixMilli(1),
		"status": "sent", "tags": []any{"a\"\\\né", nil}, "pairs": map[string]any{"k": "v"}, "notes": []byte("__debezium_unavailable_value"),
	}
	record, err := orders.Encode(map[string]any{"before": after, "after": after, "source": map[string]any{"lsn": int64(258)}, "op": "u", "ts_us": int64(9)})
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func decoder[V any](writer *avro.Schema) (func([]byte) (capture.Event[V], error), error) {
	read, _ := cdc.Events[V]() // the reader repeats any error
	return Decoder(writer, read)
}

func TestAnEventIsRead(t *testing.T) {
	decode, err := decoder[order](orders)
	if err != nil {
		t.Fatal(err)
	}
	record := update(t)
	event, err := decode(record)
	want := order{
		Paid: true, Weight: 1.1, Ratio: "-Infinity", Amount: "12.34", Fee: "-1.234", Rate: "1.5", Status: "sent",
		PlacedAt: time.UnixMicro(1709210096789012).UTC(), SeenAt: time.UnixMilli(1).UTC(),
		Tags: []*string{new("a\"\\\né"), nil}, Pairs: map[string]string{"k": "v"},
	}
	if err != nil || !reflect.DeepEqual(event.Row, want) {
		t.Fatalf("got %+v, %v; want %+v", event.Row, err, want)
	}
	if len(event.Omitted) != 1 || binary.BigEndian.Uint64(event.Position.Log) != 258 || event.Position.Seen != 9 {
		t.Errorf("the event omits %v, and is at %v", event.Omitted, event.Position)
	}
	for n := range record {
		if _, err := decode(record[:n]); err == nil {
			t.Errorf("its first %d bytes are read", n)
		}
	}
	if _, err := decode(append(record, 0)); err == nil {
		t.Error("a byte too many is read")
	}
}

func TestACountBeyondTheRecordIsRefused(t *testing.T) {
	decode, err := decoder[struct{}](envelope(`{"name":"a","type":{"type":"array","items":"null"}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, count := range []int64{1 << 40, -1 << 40, math.MinInt64} {
		if _, err := decode(append(binary.AppendVarint([]byte{2}, count), 0, 0)); !errors.Is(err, errMalformed) {
			t.Errorf("%d items give %v", count, err)
		}
	}
}

func TestASchemaThatIsNoTablesIsRefused(t *testing.T) {
	for _, typ := range []string{`["null","Value"]`, `["int","string"]`} {
		_, err := decoder[struct{}](envelope(`{"name":"odd","type":` + typ + `}`))
		if !strings.Contains(fmt.Sprint(err), "field odd") {
			t.Errorf("%s gives %v", typ, err)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(update(f))
	root := orders.Root().ExpandReferences()
	f.Fuzz(func(t *testing.T, record []byte) {
		if text, err := rewrite(root, record); err == nil && !json.Valid(text) {
			t.Errorf("%q is not JSON", text)
		}
	})
}
