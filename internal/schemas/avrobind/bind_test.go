package avrobind_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// released checks that a value and its bytes give each other.
func released[T any](t *testing.T, schema string, v T, want string) {
	t.Helper()
	s, err := avrobind.Parse(boxed(schema))
	if err != nil {
		t.Errorf("%s: %v", schema, err)
		return
	}
	c := must(avrobind.Codec[box[T]](s, s))
	if got, err := c.Append([]byte{0xAA}, box[T]{v}); hex.EncodeToString(got) != "aa"+want || err != nil {
		t.Errorf("%s: wrote %x, %v", schema, got, err)
	}
	src := unhex(want)
	got, err := c.Decode(src)
	clear(src)
	if !equal(got.V, v) || err != nil {
		t.Errorf("read %#v, %v", got.V, err)
	}
}

func equal(a, b any) bool {
	if a, ok := a.(*big.Rat); ok {
		return a.Cmp(b.(*big.Rat)) == 0
	}
	return reflect.DeepEqual(a, b)
}

func unwritable[T any](t *testing.T, schema string, v T, why string) {
	t.Helper()
	_, err := codecOf[box[T]](boxed(schema)).Append(nil, box[T]{v})
	wantError(t, err, "field v", why)
}

func TestWhatCannotBeWrittenIsNamed(t *testing.T) {
	unwritable(t, decimal(9, 2), rat("1.005"), "1.005 has more places")
	unwritable(t, decimal(9, 2), rat("1/3"), "1/3 has more places")
	unwritable(t, decimal(4, 2), rat("-100"), "more digits")
	unwritable(t, fixedDecimal(8, 19, 0), rat("9.9e18"), "more digits")
	unwritable(t, decimal(9, 2), (*big.Rat)(nil), "nil")
	unwritable(t, decimal(9, 2), "twelve", "no decimal")
	unwritable(t, `"int"`, 1<<31, "2147483648")
	unwritable(t, `"long"`, uint64(1<<63), "9223372036854775808")
	unwritable(t, `"long"`, 1.5, "1.5")
	unwritable(t, `"float"`, 0.1, "0.1")
	unwritable(t, `"double"`, 1<<53+1, "rounded")
	unwritable(t, `"string"`, "\xff", "UTF-8")
	unwritable(t, `{"type":"map","values":"int"}`, map[string]int{"\xff": 1}, "UTF-8")
	unwritable(t, `{"type":"fixed","name":"F","size":2}`, []byte{1}, "1 bytes")
	unwritable(t, `{"type":"enum","name":"E","symbols":["a"],"default":"a"}`, "b", `"b"`)
	unwritable(t, logical("long", "timestamp-nanos"), time.Time{}, "does not fit")
	unwritable(t, logical("int", "date"), time.Unix(1<<50, 0), "does not fit")
	unwritable(t, logical("int", "time-millis"), 1000*time.Hour, "does not fit")
	unwritable(t, logical("long", "time-micros"), int64(5), "nanoseconds")
	unwritable[any](t, `["int","string"]`, nil, "nil")
	unwritable[any](t, `["int","string"]`, true, "does not tell a branch")
	unwritable(t, `{"type":"record","name":"R","fields":[{"name":"a","type":"int"}]}`, struct{}{}, "v.a: the struct {} lacks it")
}

func unreadable[T any](t *testing.T, schema, hexBytes, why string) {
	t.Helper()
	_, err := resolve[box[T]](boxed(schema), boxed(schema), unhex(hexBytes))
	wantError(t, err, "field v", why)
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	unreadable[string](t, `["null","string"]`, "00", "use a pointer")
	unreadable[uint16](t, `"int"`, "01", "-1")
	unreadable[int64](t, `"int"`, "8080808010", "2147483648")
	unreadable[float32](t, `"double"`, "9a9999999999b93f", "0.1")
	unreadable[time.Duration](t, logical("long", "time-micros"), "feffffffffffffffff01", "does not fit")
	unreadable[int64](t, decimal(9, 2), "0201", "*big.Rat")
	unreadable[bool](t, `"boolean"`, "02", "no boolean")
	unreadable[any](t, `"long"`, "ffffffffffffffffffff01", "64 bits")
	unreadable[any](t, `["null","int"]`, "04", "no choice 2")
	unreadable[any](t, `"bytes"`, "feffffffffffffff7f", "cut short")
	unreadable[any](t, `{"type":"fixed","name":"F","size":100000000}`, "00", "cut short")
	unreadable[any](t, `{"type":"array","items":"null"}`, "feffffffffffffff7f00", "far more elements")
	unreadable[any](t, `{"type":"map","values":"null"}`, "04026b026b00", "twice")
	unreadable[any](t, decimal(9, 2), "808002"+strings.Repeat("01", 1<<14), "digits")
}

// The numbers are days, or milliseconds, since 1970.
func TestATimeIsCutToItsUnitAndSoIsAudited(t *testing.T) {
	east := time.FixedZone("", 3600)
	for _, c := range []struct {
		schema string
		time   time.Time
		want   int64
	}{
		{logical("long", "timestamp-millis"), time.Unix(1, 999_999), 1000},
		{logical("long", "timestamp-millis"), time.Unix(0, -1), -1},
		{logical("int", "date"), time.Date(1970, 1, 3, 23, 0, 0, 0, time.UTC), 2},
		{logical("int", "date"), time.Date(1969, 12, 31, 12, 0, 0, 0, time.UTC), -1},
		{logical("int", "date"), time.Date(1970, 1, 3, 0, 0, 0, 0, east), 2},
		{logical("int", "date"), time.Date(1970, 1, 3, 1, 0, 0, 0, east), 2},
	} {
		times := codecOf[time.Time](c.schema)
		if got := must(codecOf[int64](c.schema).Decode(must(times.Append(nil, c.time)))); got != c.want {
			t.Errorf("%v was written as %d", c.time, got)
		}
		if !encoding.Of(times).MayLose() {
			t.Errorf("a store would not check each value of %s", c.schema)
		}
	}
}

func TestAPointerToNilIsNotNull(t *testing.T) {
	got, err := codecOf[*[]int](`["null",{"type":"array","items":"int"}]`).Append(nil, new([]int))
	if !bytes.Equal(got, []byte{2, 0}) || err != nil {
		t.Error(got, err)
	}
}

func TestEveryLocalTimestampComesBack(t *testing.T) {
	defer func(was *time.Location) { time.Local = was }(time.Local)
	time.Local = must(time.LoadLocation("Europe/Berlin"))
	c := codecOf[time.Time](logical("long", "local-timestamp-millis"))
	// Berlin's clocks skipped the second of these, and showed the third twice.
	for _, reading := range []string{"2024-07-01 12:00:00", "2024-03-31 02:30:00", "2024-10-27 02:30:00"} {
		src := long(must(time.Parse(time.DateTime, reading)).UnixMilli())
		got := must(c.Decode(src))
		if got.Format(time.DateTime) != reading || !bytes.Equal(must(c.Append(nil, got)), src) {
			t.Errorf("%s was read as %v", reading, got)
		}
	}
}

// The bytes follow Avro's specification.
func TestTypesThatTheReleaseLacked(t *testing.T) {
	const id, idBytes = "00010203-0405-0607-0809-0a0b0c0d0e0f", "000102030405060708090a0b0c0d0e0f"
	released(t, `["null",`+decimal(9, 2)+`]`, rat("12.34"), "020404d2")
	released(t, decimal(1<<31-1, 2), rat("12.34"), "0404d2")
	released(t, decimal(9, 2), "12.30", "0404ce")
	released(t, logical("bytes", "big-decimal"), rat("12.34"), "080404d204")
	released(t, logical("long", "timestamp-nanos"), time.Unix(0, -1).UTC(), "01")
	released(t, logical("long", "timestamp-millis"), time.UnixMilli(math.MinInt64).UTC(), "ffffffffffffffffff01")
	released(t, `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, id, idBytes)
	released(t, logical("string", "uuid"), [16]byte(unhex(idBytes)), "48"+hex.EncodeToString([]byte(id)))
	released(t, `["null","string"]`, "tea", "0206746561")
	released(t, `["null",{"type":"map","values":"int"}]`, map[string]int{}, "0200")
	released(t, `{"type":"map","values":"int"}`, map[string]int{"c": 3, "a": 1, "b": 2}, "051202610202620402630600")
}

func TestWithNoSchemaTheTypeIsTheReader(t *testing.T) {
	writer := `{"type":"record","name":"R","fields":[{"name":"skipped","type":{"type":"array","items":"string"}},
		{"name":"id","type":["null","int"]},{"name":"at","type":` + logical("long", "timestamp-micros") + `},
		{"name":"part","type":["null",{"type":"record","name":"P","fields":[{"name":"price","type":` + decimal(9, 2) + `}]}]}]}`
	const written = "02026100" + "020e" + "02" + "020404d2"
	at := time.UnixMicro(1).UTC()

	type row struct {
		ID    int64
		At    time.Time `avro:"at"`
		Later *string   `avro:"later"`
	}
	if got, err := read[row](writer, written); got != (row{ID: 7, At: at}) || err != nil {
		t.Error(got, err)
	}
	want := object{"skipped": []any{"a"}, "id": 7, "at": at, "part": object{"price": rat("12.34")}}
	if got, err := read[object](writer, written); !reflect.DeepEqual(got, want) || err != nil {
		t.Error(got, err)
	}
	_, err := read[struct{ Count int }](writer, written)
	wantError(t, err, "field Count", "lacks it")
	_, err = read[struct{ At int64 }](writer, written)
	wantError(t, err, "field at", "time.Time")
	_, err = read[struct{ ID time.Duration }](writer, written)
	wantError(t, err, "field id", "unit")
	_, err = read[struct{ Part struct{ Price []byte } }](writer, written)
	wantError(t, err, "field part.price", "*big.Rat")
}

const list = `{"type":"record","name":"Node","fields":[{"name":"n","type":"int"},{"name":"next","type":["null","Node"]}]}`

type link struct {
	N    int    `avro:"n"`
	Tag  string `avro:"tag"`
	Next *link  `avro:"next"`
}

func TestDepthIsBounded(t *testing.T) {
	nested := func(depth int) []byte { return append(bytes.Repeat([]byte{0, 2}, depth-1), 0, 0) }
	c := codecOf[link](list)
	if got := must(c.Append(nil, must(c.Decode(nested(10_000))))); !bytes.Equal(got, nested(10_000)) {
		t.Error("the longest list did not come back")
	}
	_, err := c.Decode(nested(10_001))
	wantError(t, err, "next.next", "10000 deep")
	if len(fmt.Sprint(err)) > 200 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
	_, err = codecOf[struct{}](list).Decode(nested(10_001))
	wantError(t, err, "10000 deep")
	cycle := link{}
	cycle.Next = &cycle
	_, err = c.Append(nil, cycle)
	wantError(t, err, "10000 deep")

	// Each record is two of the one before, so the last is 2⁴⁰ of them in no bytes.
	doubling := `{"type":"record","name":"R0","fields":[]}`
	for i := range 40 {
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i+1, doubling, i)
	}
	_, err = read[struct{}](doubling, "")
	wantError(t, err, "far more elements")
}

func TestReferencesAndFingerprints(t *testing.T) {
	const (
		money = `{"type":"record","name":"Money","namespace":"a","fields":[{"name":"cents","type":"long"}]}`
		line  = `{"type":"record","name":"Line","namespace":"a","fields":[{"name":"price","type":"Money"}]}`
		order = `{"type":"record","name":"b.Order","fields":[{"name":"line","type":"a.Line"},{"name":"tax","type":"a.Money"}]}`
	)
	s := must(avrobind.Parse(order, money, line, money))
	want := object{"line": object{"price": object{"cents": int64(1)}}, "tax": object{"cents": int64(2)}}
	if got := must(must(avrobind.Reader[object](s))([]byte{2, 4})); !reflect.DeepEqual(got, want) || s.Name() != "b.Order" {
		t.Error(s.Name(), got)
	}
	_, err := avrobind.Parse(order)
	wantError(t, err, "a.Line")

	inlined := strings.Replace(order, `"a.Line"`, strings.Replace(line, `"Money"`, money, 1), 1)
	documented := strings.Replace(inlined, `"type":"long"`, `"type": {"type": "long"}, "doc": "d", "default": 1, "aliases": ["c"]`, 1)
	if s.Fingerprint() != parse(documented).Fingerprint() {
		t.Error("what changes no bytes changed the fingerprint")
	}
	seen := map[string]bool{}
	for _, schema := range []string{`"bytes"`, decimal(9, 2), decimal(9, 3), `"long"`, logical("long", "timestamp-millis"), logical("long", "timestamp-micros"), list} {
		if seen[parse(schema).Fingerprint()] {
			t.Errorf("%s has another's fingerprint", schema)
		}
		seen[parse(schema).Fingerprint()] = true
	}
}

// Whatever is read can be written, and that is read as the same, and only when it is whole.
func FuzzDecode(f *testing.F) {
	schema := func(price, unit, more string) string {
		return `{"type":"record","name":"R","fields":[{"name":"a","type":["null","boolean","int","double","bytes",
			{"type":"enum","name":"E","symbols":["x","y"]},{"type":"fixed","name":"F","size":2},` + logical("long", unit) + `]},
			{"name":"b","type":{"type":"array","items":` + price + `}},{"name":"c","type":{"type":"map","values":["null","R"]}}` + more + `]}`
	}
	writer := schema(decimal(20, 2), "timestamp-micros", `,{"name":"gone","type":{"type":"array","items":"R"}}`)
	reader := schema(fixedDecimal(8, 18, 4), "timestamp-millis", `,{"name":"added","type":"string","default":"d"}`)
	evolved, own := must(avrobind.Codec[object](parse(reader), parse(writer))), codecOf[object](reader)
	f.Add(unhex("00000000"))
	f.Add(unhex("0ed00f" + "020404d200" + "02026b020a0200000000" + "00"))
	f.Fuzz(func(t *testing.T, src []byte) {
		v, err := evolved.Decode(src)
		if err != nil {
			return
		}
		written, err := own.Append(nil, v)
		if err != nil {
			wantError(t, err, "UTF-8") // of a key, which is read as it is
			return
		}
		if again := must(own.Append(nil, must(own.Decode(written)))); !bytes.Equal(again, written) {
			t.Errorf("%x became %x", written, again)
		}
		_, err = evolved.Decode(src[:len(src)-1])
		wantError(t, err, "Avro")
		_, err = evolved.Decode(append(bytes.Clone(src), 0))
		wantError(t, err, "bytes after")
	})
}
