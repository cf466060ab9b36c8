package codec_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	stdjson "encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
)

// roundTrip returns the encoding of v, having checked that it leaves a prefix
// alone and decodes to a value that outlives the bytes.
func roundTrip[T any](t *testing.T, c codec.Codec[T], v T) []byte {
	t.Helper()
	const prefix = "\x00pre"
	out, err := c.Append([]byte(prefix), v)
	if err != nil || !bytes.HasPrefix(out, []byte(prefix)) {
		t.Fatalf("Append(%v) = %q, %v", v, out, err)
	}
	src := bytes.Clone(out[len(prefix):])
	got, err := c.Decode(src)
	clear(src)
	if err != nil || !reflect.DeepEqual(got, v) {
		t.Fatalf("Decode(Append(%#v)) = %#v, %v", v, got, err)
	}
	return out[len(prefix):]
}

func refuses[T any](t *testing.T, c codec.Codec[T], src, want string) {
	t.Helper()
	if v, err := c.Decode([]byte(src)); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("Decode(%.40q) = %v, %v; want an error with %q", src, v, err, want)
	}
}

func TestEncodings(t *testing.T) {
	decimal := codec.Func(
		func(dst []byte, v int) ([]byte, error) { return strconv.AppendInt(dst, int64(v), 10), nil },
		func(src []byte) (int, error) { return strconv.Atoi(string(src)) },
	)
	for want, got := range map[string][]byte{
		"fffffffe":         roundTrip(t, codec.Int32, -2),
		"0000000000000102": roundTrip(t, codec.Int64, 258),
		"ffffffffffffffff": roundTrip(t, codec.Uint64, math.MaxUint64),
		"3ff8000000000000": roundTrip(t, codec.Float64, 1.5),
		"7fffffffffffffff": roundTrip(t, codec.OrderedInt64, -1),
		"03":               roundTrip(t, codec.Varint, -2),
		"":                 roundTrip(t, codec.None, struct{}{}),
		"6869":             roundTrip(t, codec.String, "hi"),
		"00ff":             roundTrip(t, codec.Bytes, []byte{0, 255}),
		"3432":             roundTrip(t, decimal, 42),
		"6100ff000162":     roundTrip(t, codec.PairOf(codec.String, codec.String), codec.Pair[string, string]{First: "a\x00", Second: "b"}),
		"0000000162":       roundTrip(t, codec.PairOf(codec.Int32, codec.String), codec.Pair[int32, string]{First: 1, Second: "b"}),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestWrongBytesAreRefused(t *testing.T) {
	refuses(t, codec.Int32, "12345", "4 bytes, not 5")
	refuses(t, codec.Int64, "42", "8 bytes, not 2")
	refuses(t, codec.Uint64, "", "8 bytes, not 0")
	refuses(t, codec.Float64, "1.5", "8 bytes, not 3")
	refuses(t, codec.OrderedInt64, "123456789", "8 bytes, not 9")
	for _, src := range []string{"", "\x80", "\x01\x01", strings.Repeat("\xff", 11)} {
		refuses(t, codec.Varint, src, "not one varint")
	}
	refuses(t, codec.PairOf(codec.String, codec.String), "no end", "not a pair")
	refuses(t, codec.PairOf(codec.Int64, codec.String), "short", "not a pair")
	refuses(t, codec.PairOf(codec.String, codec.Int64), "a\x00\x01b", "second of a pair")
}

func TestPairsSortByTheirParts(t *testing.T) {
	type inner = codec.Pair[string, int64]
	type key = codec.Pair[inner, string]
	c := codec.PairOf(codec.PairOf(codec.String, codec.OrderedInt64), codec.String)
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		b := make([]byte, random.IntN(4))
		for i := range b {
			b[i] = "\x00\x01\xff"[random.IntN(3)]
		}
		return string(b)
	}
	numbers := []int64{math.MinInt64, -256, -1, 0, 1, 256, math.MaxInt64}
	draw := func() key {
		return key{First: inner{First: text(), Second: numbers[random.IntN(len(numbers))]}, Second: text()}
	}
	for range 20_000 {
		a, b := draw(), draw()
		want := cmp.Or(cmp.Compare(a.First.First, b.First.First), cmp.Compare(a.First.Second, b.First.Second), cmp.Compare(a.Second, b.Second))
		if got := bytes.Compare(roundTrip(t, c, a), roundTrip(t, c, b)); got != want {
			t.Fatalf("%#v against %#v: the bytes compare as %d, want %d", a, b, got, want)
		}
	}
}

func TestPairAppendDoesNotAllocate(t *testing.T) {
	c, buf := codec.PairOf(codec.String, codec.OrderedInt64), make([]byte, 0, 64)
	if n := testing.AllocsPerRun(100, func() { _, _ = c.Append(buf, codec.Pair[string, int64]{First: "a\x00b", Second: 7}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

type event struct {
	Name  string             `json:"name"`
	Count int64              `json:"count,omitempty"`
	Tags  map[string]int     `json:"tags,omitempty"`
	Raw   stdjson.RawMessage `json:"raw,omitempty"`
	Ratio stdjson.Number     `json:"ratio,omitempty"`
}

func TestJSON(t *testing.T) {
	c := codec.JSON[event]()
	got := roundTrip(t, c, event{Name: "<é&\n>", Count: math.MaxInt64, Tags: map[string]int{"b": 2, "a": 1}, Raw: []byte("[1]"), Ratio: "0.5"})
	if want := `{"name":"\u003cé\u0026\n\u003e","count":9223372036854775807,"tags":{"a":1,"b":2},"raw":[1],"ratio":0.5}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	roundTrip(t, c, event{Name: "nothing is left of the last value"})
	if v, err := c.Decode([]byte(" {\"NAME\": \"x\"}\r\n")); err != nil || v.Name != "x" {
		t.Errorf("got %+v, %v", v, err)
	}
	refuses(t, c, "{\"name\":\"\xe9\"}", "UTF-8")
	refuses(t, c, `{} {}`, "after top-level value")
	refuses(t, c, `{"count":"1"}`, "cannot unmarshal")
	refuses(t, c, `{"count":9223372036854775808}`, "json")
	refuses(t, c, ``, "end of JSON")
	for indent := range 25 {
		refuses(t, c, strings.Repeat(" ", indent)+`{"count":25000000000000000000}`, "cannot unmarshal")
	}
	roundTrip(t, c, event{Name: strings.Repeat("7", 30), Count: 7})
}

func TestJSONDepth(t *testing.T) {
	c := codec.JSON[stdjson.RawMessage]()
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	roundTrip(t, c, []byte(nested(codec.MaxJSONDepth)))
	roundTrip(t, c, []byte(`"\"`+nested(1000)+`"`))
	roundTrip(t, c, []byte("["+strings.Repeat("{},", 1000)+"0]"))
	refuses(t, c, nested(codec.MaxJSONDepth+1), "nests")
	refuses(t, c, `["\\",`+strings.Repeat("[", 1<<20), "nests")
	if _, err := c.Append(nil, []byte(nested(codec.MaxJSONDepth+1))); err == nil {
		t.Error("wrote a value that cannot be read")
	}
}
