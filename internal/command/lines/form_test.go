package lines

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/avro"
	"github.com/weirstream/weir/codec/protobuf"
	"github.com/weirstream/weir/internal/plan"
)

type order struct {
	ID    int64     `json:"id"`
	Price float32   `json:"price"`
	Note  string    `json:"note,omitempty"`
	Buyer *string   `json:"buyer"`
	Pair  [2]int8   `json:"pair"`
	At    time.Time `json:"at,omitzero"`
}

type secret struct{ n uint16 }

var secrets = codec.Func(
	func(dst []byte, s secret) ([]byte, error) { return binary.BigEndian.AppendUint16(dst, s.n), nil },
	func(src []byte) (secret, error) { return secret{binary.BigEndian.Uint16(src)}, nil })

func storeOf[V any](values codec.Codec[V]) *plan.Store {
	return &plan.Store{Keys: plan.CodecOf(codec.String), Values: plan.CodecOf(values)}
}

// survives wants a value to be written as some JSON, unless that is empty, and read back as the same bytes.
func survives[V any](t *testing.T, values codec.Codec[V], value V, want string) {
	t.Helper()
	stored, err := values.Append([]byte{}, value)
	if err != nil {
		t.Fatal(err)
	}
	var line bytes.Buffer
	d, s := dump{out: bufio.NewWriter(&line)}, storeOf(values)
	if err := d.field(`,"value`, valuesOf(s.Values), stored); err != nil || d.out.Flush() != nil {
		t.Fatal(err)
	}
	if want != "" && line.String() != `,"value":`+want {
		t.Errorf("%v is written as %s, want %s", value, &line, want)
	}
	_, e, err := newParser(s).parse([]byte(`{"key":"k"` + line.String() + "}"))
	if err != nil || len(e.items) != 1 || !bytes.Equal(e.items[0].Value, stored) {
		t.Errorf("%s is read as %x, want %x: %v", &line, e.items, stored, err)
	}
}

func TestEveryValueComesBackAsItsBytes(t *testing.T) {
	survives(t, codec.Int64, math.MaxInt64, "9223372036854775807")
	survives(t, codec.Float64, math.Inf(-1), `"-Infinity"`)
	survives(t, codec.Float64, math.Copysign(0, -1), "-0")
	survives(t, codec.Float64, math.Float64frombits(0x7ff8000000000123), `"NaN","valueHex":"7ff8000000000123"`)
	survives(t, codec.String, "", `""`)
	survives(t, codec.String, `{"a": "<é>"}`, `"{\"a\": \"<é>\"}"`)
	survives(t, codec.String, "a\xff", `{"hex":"61ff"}`)
	survives(t, codec.Bytes, []byte{0, 1}, `{"hex":"0001"}`)
	survives(t, codec.None, struct{}{}, "{}")
	survives(t, codec.JSON[[]int](), nil, `null,"valueHex":"6e756c6c"`)
	survives(t, codec.JSON[[]int](), []int{}, "[]")
	survives(t, codec.JSON[[]byte](), nil, `null,"valueHex":"6e756c6c"`)
	survives(t, codec.JSON[map[string]string](), map[string]string{"hex": "00"}, `{"hex":"00"}`)
	survives(t, codec.JSON[order](), order{ID: 1<<53 + 1, Price: 0.1}, `{"id":9007199254740993,"price":0.1,"buyer":null,"pair":[0,0]}`)
	survives(t, codec.PairOf(codec.String, codec.Float64), codec.Pair[string, float64]{First: "\xff", Second: 1}, "")
	survives(t, codec.PairOf(codec.String, codec.Float64), codec.Pair[string, float64]{First: "a", Second: math.NaN()}, "")
	survives(t, secrets, secret{258}, `{},"valueHex":"0102"`)
	survives(t, protobuf.Codec[*timestamppb.Timestamp](), &timestamppb.Timestamp{Seconds: 5}, `{"seconds":5}`)
	survives(t, protobuf.Codec[*timestamppb.Timestamp](), &timestamppb.Timestamp{}, `{}`)
	survives(t, protobuf.Codec[*structpb.Value](), structpb.NewBoolValue(true), "")
	type reading struct{ N int64 }
	readings, err := avro.Codec[reading](`{"type":"record","name":"r","fields":[{"name":"N","type":"long"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	survives(t, readings, reading{-7}, `{"N":-7}`)
}

func TestALineIsReadAsItsWriterMeant(t *testing.T) {
	const plain = `{"id":5,"price":0.1,"buyer":null,"pair":[1,2]}`
	for _, c := range []struct {
		store       *plan.Store
		line, value string
	}{
		{storeOf(codec.JSON[order]()), `{"Key":"k","VALUE":{"ID":5.0,"price":0.10000000149,"note":"","pair":[1,2]},"offset":3}`, plain},
		{storeOf(codec.JSON[int]()), `{"topic":"t","partition":0,"offset":1,"tstype":"create","ts":7,"broker":1,"key":"k","payload":"42"}`, "42"},
		{storeOf(codec.String), `{"key":"k","payload":"42"}`, "42"},
		{storeOf(codec.String), `{"key":"k","value":"\ud83d\ude00","valueHex":null,"timestamp":"2020-01-02T03:04:05Z"}`, "😀"},
		{storeOf(codec.Float64), `{"key": "k", "value": -Infinity}`, "\xff\xf0\x00\x00\x00\x00\x00\x00"},
		{storeOf(secrets), `{"key":"k","valueHex":"6162"}`, "ab"},
	} {
		key, e, err := newParser(c.store).parse([]byte(c.line))
		if err != nil || string(key) != "k" || string(e.items[0].Value) != c.value {
			t.Errorf("%s is read as %q, %q: %v", c.line, key, e.items, err)
		}
	}
}

func TestALineThatWouldBeMisreadIsRefused(t *testing.T) {
	orders, numbers := storeOf(codec.JSON[order]()), storeOf(codec.Int32)
	shifty := codec.Func(func(dst []byte, s string) ([]byte, error) { return append(dst, strings.ToUpper(s)...), nil }, codec.String.Decode)
	for _, c := range []struct {
		store      *plan.Store
		line, want string
	}{
		{numbers, `{"key":"k","value":1} x`, "one whole JSON object"},
		{numbers, `[1]`, "one whole JSON object"},
		{numbers, strings.Repeat("[", 100_000), "one whole JSON object"},
		{numbers, `{"key":"k"}`, `no "value"`},
		{numbers, `{"key":null,"value":1}`, "key is null"},
		{numbers, `{"key":1,"value":1}`, "neither a string"},
		{numbers, `{"key":"\ud83d","value":1}`, "half of a character"},
		{numbers, `{"key":"k","value":1,"Value":2}`, "twice"},
		{numbers, `{"key":"k","value":1,"colour":2}`, `no field "colour"`},
		{numbers, `{"key":"k","value":"1"}`, "does not fit"},
		{numbers, `{"key":"k","value":1.5}`, "does not fit"},
		{numbers, `{"key":"k","value":2147483648}`, "does not fit"},
		{numbers, `{"key":"k","value":1,"time":"noon"}`, "RFC 3339"},
		{numbers, `{"key":"k","value":1,"task":0}`, "belongs to a task"},
		{numbers, `{"key":"k","value":2,"valueHex":"00000001"}`, "leave the hex out"},
		{numbers, `{"key":"k","valueHex":"01"}`, "cannot read its bytes"},
		{storeOf(secrets), `{"key":"k","valueHex":"01"}`, "cannot read its bytes"},
		{storeOf(secrets), `{"key":"k","value":{"n":1}}`, `unknown field "n"`},
		{storeOf(codec.Float64), `{"key":"k","value":9007199254740993}`, "would be stored as 9007199254740992"},
		{storeOf(shifty), `{"key":"k","value":"a"}`, `would be stored as "A"`},
		{orders, `{"key":"k","value":{"id":1,"pair":[1,2]}}`, `lacks the field "price"`},
		{orders, `{"key":"k","value":{"id":null,"price":1,"pair":[1,2]}}`, "it.id would be stored as 0"},
		{orders, `{"key":"k","value":{"id":1,"price":1,"pair":[1,2,3]}}`, "it.pair would be stored as [1,2]"},
		{orders, `{"key":"k","value":{"id":1,"price":1,"pair":[1,2],"prize":1}}`, `unknown field "prize"`},
	} {
		if _, _, err := newParser(c.store).parse([]byte(c.line)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s gives %v, want %q", c.line, err, c.want)
		}
	}
}
