package debezium_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec/debezium"
)

// The schemas of columns, as Connect spells them.
const (
	none     = ""
	boolean  = `"type":"boolean"`
	integer  = `"type":"int64"`
	single   = `"type":"float"`
	double   = `"type":"double"`
	text     = `"type":"string"`
	binary   = `"type":"bytes"`
	decimal  = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	variable = `"type":"struct","name":"io.debezium.data.VariableScaleDecimal","fields":[{"type":"int32","field":"scale"},{"type":"bytes","field":"value"}]`
	bits     = `"type":"bytes","name":"io.debezium.data.Bits"`
	document = `"type":"string","name":"io.debezium.data.Json"`
	uuid     = `"type":"string","name":"io.debezium.data.Uuid"`
)

func counted(name string) string  { return `"type":"int64","name":"io.debezium.time.` + name + `"` }
func spelled(name string) string  { return `"type":"string","name":"io.debezium.time.` + name + `"` }
func arrayOf(items string) string { return `"type":"array","items":{` + items + `}` }

// insert returns an event whose row has the one column "c".
func insert(schema, value string) []byte {
	payload := `{"before":null,"after":{"c":` + value + `},"source":{"lsn":1},"op":"c","ts_ms":1}`
	if schema == none {
		return []byte(payload)
	}
	return []byte(`{"schema":{"type":"struct","fields":[{"type":"struct","fields":[{` + schema + `,"field":"c"}],"field":"after"}]},"payload":` + payload + `}`)
}

// A reading gives the JSON of the field C, as a table would store it.
type reading func(record []byte) (string, error)

func row[V any](record []byte) (string, error) {
	event, err := debezium.JSON[int64, V]().Events.Decode(record)
	if err != nil {
		return "", err
	}
	stored, err := json.Marshal(&event.Row)
	return strings.TrimSuffix(strings.TrimPrefix(string(stored), `{"C":`), "}"), err
}

func into[T any](record []byte) (string, error) { return row[struct{ C T }](record) }

type (
	scale2[T any] struct {
		C T `debezium:"scale=2"`
	}
	days[T any] struct {
		C T `debezium:"days"`
	}
	micros[T any] struct {
		C T `debezium:"micros"`
	}
	asText[T any] struct {
		C T `debezium:"text"`
	}
	asHex struct {
		C []byte `debezium:"hex"`
	}
)

type columnCase struct {
	schema, value string
	read          reading
	want          string
}

func TestColumnsAreReadExactly(t *testing.T) {
	const leap = `"2024-02-29T12:34:56.789Z"`
	for _, c := range []columnCase{
		{integer, `9223372036854775807`, into[int64], `9223372036854775807`},
		{integer, `1`, into[bool], `true`},
		{integer, `12`, into[string], `"12"`},
		{counted("Year"), `2024`, into[int], `2024`},
		{single, `1.1`, into[float64], `1.1`},
		{double, `1.9999999999999998E23`, into[json.Number], `200000000000000000000000`},
		{none, `1.9999999999999998E23`, into[float64], `2e+23`},
		{none, `1.17549435E-38`, into[float32], `1.1754944e-38`},
		{double, `"NaN"`, into[string], `"NaN"`},

		{decimal, `"BNI="`, into[*big.Rat], `"617/50"`},
		{decimal, `"+y4="`, into[json.Number], `-12.34`},
		{decimal, `"AA=="`, into[string], `"0.00"`},
		{decimal, `"BNI="`, into[apd.Decimal], `"12.34"`},
		{decimal, `"BNI="`, into[float64], `12.34`},
		{decimal, `"BLA="`, into[int], `12`},
		{decimal, `-12.30`, into[string], `"-12.30"`},
		{decimal, `"BNI="`, into[sql.Null[string]], `{"V":"12.34","Valid":true}`},
		{variable, `{"scale":20,"value":"AQ=="}`, into[string], `"0.00000000000000000001"`},
		{none, `{"scale":-2,"value":"ew=="}`, into[*big.Int], `12300`},
		{text, `"1234"`, into[json.Number], `1234`},
		{text, `"POSITIVE_INFINITY"`, into[apd.Decimal], `"Infinity"`},
		{none, `"12.34"`, into[*big.Rat], `"617/50"`},
		{none, `"1234"`, row[scale2[json.Number]], `-26588.24`},
		{none, `"1234"`, row[asText[json.Number]], `1234`},
		{none, `["AJY=",null]`, row[scale2[[]*string]], `["1.50",null]`},
		{text, `"1234"`, row[scale2[json.Number]], `1234`},
		{strings.Replace(decimal, `"2"`, `"3"`, 1), `"BNI="`, row[scale2[json.Number]], `1.234`},

		{counted("Date"), `19782`, into[time.Time], `"2024-02-29T00:00:00Z"`},
		{counted("Date"), `-735160`, into[string], `"-0043-03-15"`},
		{counted("Date"), `2146033979`, into[string], `"infinity"`},
		{none, `-1`, row[days[string]], `"1969-12-31"`},
		{counted("Timestamp"), `1709210096789`, into[time.Time], leap},
		{counted("Timestamp"), `1709210096789`, row[micros[time.Time]], leap},
		{counted("NanoTimestamp"), `-1`, into[time.Time], `"1969-12-31T23:59:59.999999999Z"`},
		{counted("MicroTimestamp"), `-9223372036854775808`, into[string], `"-infinity"`},
		{`"type":"int64","name":"org.apache.kafka.connect.data.Timestamp"`, `1709210096789`, into[*time.Time], leap},
		{integer, `1709210096789000`, row[micros[time.Time]], leap},
		{none, `1709210096789000`, row[micros[sql.NullTime]], `{"Time":` + leap + `,"Valid":true}`},
		{none, `"2024-02-29T14:34:56.789+02:00"`, into[time.Time], leap},
		{spelled("IsoDate"), `"2024-02-29Z"`, into[string], `"2024-02-29"`},
		{spelled("IsoTimestamp"), `"+292278994-08-16T23:00:00Z"`, into[string], `"infinity"`},
		{counted("MicroTime"), `86400000000`, into[string], `"24:00:00"`},
		{counted("MicroTime"), `-3020399000001`, into[time.Duration], `-3020399000001000`},
		{counted("Time"), `45296780`, into[string], `"12:34:56.78"`},
		{none, `1500`, row[micros[time.Duration]], `1500000`},
		{counted("MicroDuration"), `-1500000`, into[time.Duration], `-1500000000`},
		{spelled("Interval"), `"P0Y0M1DT-1H0M-1.5S"`, into[time.Duration], `82798500000000`},
		{spelled("ZonedTime"), `"10:34:56Z"`, into[time.Duration], `38096000000000`},

		{text, `"h\u00e9\"\ud83d\ude00\ufffd"`, into[string], `"hé\"😀` + "\ufffd" + `"`},
		{text, `"10.0.0.1/8"`, into[netip.Prefix], `"10.0.0.1/8"`},
		{uuid, `"00010203-0405-0607-0809-0a0b0c0d0e0f"`, into[[16]byte], `[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]`},
		{binary, `"AP8Q"`, into[[]byte], `"AP8Q"`},
		{none, `"AP8Q"`, into[[]byte], `"AP8Q"`},
		{text, `"00ff10"`, row[asHex], `"AP8Q"`},
		{binary, `"AP8Q"`, row[asHex], `"AP8Q"`},
		{bits, `"AwI="`, into[uint16], `515`},
		{document, `"{\"a\": [1]}"`, into[json.RawMessage], `{"a":[1]}`},
		{none, `"{\"a\": [1]}"`, into[map[string]any], `{"a":[1]}`},
		{document, `"{\"a\": 1}"`, into[struct{ A int }], `{"A":1}`},
		{`"type":"map","values":{` + text + `}`, `{"a":"1","b":null}`, into[map[string]*int], `{"a":1,"b":null}`},
		{arrayOf(counted("Date")), `[0, 1]`, into[[]string], `["1970-01-01","1970-01-02"]`},
		{none, `[]`, into[[]int], `[]`},
		{none, `null`, into[[]int], `null`},
		{none, `null`, into[sql.NullInt64], `{"Int64":0,"Valid":false}`},
	} {
		if got, err := c.read(insert(c.schema, c.value)); err != nil || got != c.want {
			t.Errorf("%s of {%s} is read as %s, %v; want %s", c.value, c.schema, got, err, c.want)
		}
	}
}

func TestAColumnThatDoesNotFitIsNamed(t *testing.T) {
	type chain struct{ Next *chain }
	for _, c := range []columnCase{
		{integer, `null`, into[int64], "make the field a pointer"},
		{integer, `128`, into[int8], "wider integer"},
		{integer, `-1`, into[uint], "wider integer"},
		{integer, `2`, into[bool], "it is a number"},
		{boolean, `true`, into[int], "a bool"},
		{integer, `9007199254740993`, into[float64], "would round"},
		{none, `9007199254740993`, into[float64], "would round"},
		{double, `0.123456789`, into[float32], "would round"},
		{double, `"NaN"`, into[float64], "read it into a string"},
		{text, `"007"`, into[int], "not a plain number"},
		{text, `"NAN"`, into[*big.Rat], "apd.Decimal"},

		{decimal, `"BNI="`, into[int64], "12.34 is not whole"},
		{decimal, `"BNI="`, into[[]byte], "it is a number"},
		{decimal, `"DJ8snNBGdO3qQAAAAQ=="`, into[float64], "would round"},
		{decimal, `"DJ8snNBGdO3qQAAAAQ=="`, into[big.Float], "it makes"},
		{decimal, `""`, into[string], "not a number"},
		{none, `"BNI="`, into[float64], `debezium:"scale=N"`},
		{none, `"BNI="`, into[apd.Decimal], `debezium:"scale=N"`},
		{none, `"1234"`, into[apd.Decimal], `debezium:"scale=N"`},
		{none, `"1234"`, into[int], `debezium:"text"`},
		{none, `"12.34"`, row[scale2[string]], `debezium:"text"`},
		{none, `1e999999999`, into[*big.Rat], "a scale beyond"},
		{none, `{"scale":2147483647,"value":"AQ=="}`, into[string], "a scale beyond"},
		{decimal, `"` + strings.Repeat("AAAA", 100_000) + `"`, into[string], "digits"},

		{counted("MicroTimestamp"), `1`, into[int64], "time.Time"},
		{counted("MicroTime"), `1`, into[int64], "time.Duration"},
		{counted("MicroTime"), `1`, into[time.Time], "time.Duration"},
		{counted("Date"), `1`, into[time.Duration], "time.Time"},
		{counted("PicoTime"), `1`, into[int64], "unknown type"},
		{none, `19782`, into[time.Time], `debezium:"days"`},
		{none, `19782`, into[time.Duration], `debezium:"micros"`},
		{none, `19782`, into[string], "no schema"},
		{counted("MicroTimestamp"), `9223372036854775807`, into[time.Time], `"infinity"`},
		{counted("Date"), `3663382`, into[time.Time], `"+12000-01-01"`},
		{none, `"2024-02-29T12:34:56.0000000001Z"`, into[time.Time], "into a string"},
		{spelled("Interval"), `"P0Y2M0DT0H0M0S"`, into[time.Duration], "no months"},
		{counted("MicroDuration"), `17280000000000000`, into[time.Duration], "292 years"},

		{text, "\"\xff\"", into[string], "UTF-8"},
		{text, `"\ud83d"`, into[string], "UTF-8"},
		{binary, `"AP8Q"`, into[string], "a []byte"},
		{binary, `"AP8Q"`, into[[4]byte], "its length is 3"},
		{text, `"AP8Q"`, into[[]byte], `debezium:"base64"`},
		{none, `"00ff"`, into[[]byte], `debezium:"hex"`},
		{document, `"{\"a\":null}"`, into[map[string]string], `entry "a": it is NULL`},
		{document, `"[9007199254740993]"`, into[[]any], "would round"},
		{none, `"1"`, into[any], `debezium:"json"`},
		{none, `[1,null]`, into[[]int], "element 2: it is NULL"},
		{none, `[1]`, into[string], "a slice"},
		{none, strings.Repeat(`{"next":`, 100) + `null` + strings.Repeat(`}`, 100), into[chain], "deep"},
	} {
		got, err := c.read(insert(c.schema, c.value))
		if message := fmt.Sprint(err); !strings.HasPrefix(message, `column "c"`) || !strings.Contains(message, c.want) {
			t.Errorf("%.50s of {%s} is read as %.50s, %.300v; want an error with %q", c.value, c.schema, got, err, c.want)
		}
	}
}

func TestADecimalIsItsBytesOverAPowerOfTen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unscaled, scale := rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "unscaled"), rapid.Int32Range(-30, 30).Draw(t, "scale")
		n := big.NewInt(int64(int8(unscaled[0])))
		for _, b := range unscaled[1:] {
			n.Add(n.Lsh(n, 8), big.NewInt(int64(b)))
		}
		value, _ := json.Marshal(map[string]any{"scale": scale, "value": unscaled})
		want, _ := new(big.Rat).SetString(fmt.Sprintf("%ve%d", n, -scale))
		if got, err := into[*big.Rat](insert(variable, string(value))); got != `"`+want.RatString()+`"` {
			t.Fatalf("%s is read as %s, %v; want %v", value, got, err, want)
		}
	})
}

func TestATimeKeepsEveryDigit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(-9e18, 9e18).Draw(t, "nanoseconds")
		at, _ := time.Unix(0, n).UTC().MarshalJSON()
		if got, err := into[time.Time](insert(counted("NanoTimestamp"), fmt.Sprint(n))); got != string(at) {
			t.Fatalf("the timestamp is read as %s, %v; want %s", got, err, at)
		}
		for _, name := range []string{"NanoTime", "NanoDuration"} {
			if got, err := into[time.Duration](insert(counted(name), fmt.Sprint(n))); got != fmt.Sprint(n) {
				t.Fatalf("the %s is read as %s, %v", name, got, err)
			}
		}
	})
}
