package debezium_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/internal/capture"
)

type Audit struct{ Notes string }

type customer struct {
	ID       int64
	FullName string
	Town     *string `json:"city"`
	*Audit
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}

func TestEachOp(t *testing.T) {
	const after = `{"id":1,"full_name":"Ada","city":"Oslo","town":"other","notes":"n","unread":{"a":["]"]}}`
	ada := customer{1, "Ada", new("Oslo"), &Audit{"n"}}
	events := debezium.JSON[int64, customer]().Events
	for payload, want := range map[string]capture.Event[customer]{
		`{"op":"r","after":` + after + `}`:                              {Row: ada},
		`{"after":` + after + `,"op":"c"}`:                              {Row: ada},
		`{"op":"u","before":{"id":"?"},"after":` + after + `}`:          {Row: ada},
		`{"op":"c","after":{"ID":1,"full\u004eame":"","notes":""}}`:     {Row: customer{ID: 1, Audit: &Audit{}}},
		`{"op":"d","before":{"id":1,"full_name":null},"after":null}`:    {Op: capture.Delete},
		`{"op":"t","source":{},"ts_ms":1,"ts_us":1002,"ts_ns":1002003}`: {Op: capture.Truncate, Position: capture.Position{Seen: 1002}},
		`{"op":"t","source":{},"ts_ms":1,"ts_us":null}`:                 {Op: capture.Truncate, Position: capture.Position{Seen: 1000}},
		`null`: {Op: capture.Delete},
	} {
		wrapped := `{"schema":{"type":"struct"},"payload":` + payload + `}`
		var indented bytes.Buffer
		if err := json.Indent(&indented, []byte(wrapped+"\n"), " ", "\t"); err != nil {
			t.Fatal(err)
		}
		for _, record := range []string{payload, wrapped, wrapped, indented.String(), `{"payload":` + payload + `,"schema":null}`} {
			if got, err := events.Decode([]byte(record)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s is read as %+v, %v; want %+v", record, got, err, want)
			}
		}
	}
}

func TestWhatIsNoEventIsRefused(t *testing.T) {
	events := debezium.JSON[int64, customer]().Events
	for record, words := range map[string]string{
		`{"id":1,"full_name":"Ada","__op":"c"}`:                  "ExtractNewRecordState",
		`{"id":1,"op":"d"}`:                                      "ExtractNewRecordState",
		`{"schema":{"type":"struct"},"payload":{"id":1}}`:        "ExtractNewRecordState",
		`{"op":"m","source":{}}`:                                 `op is "m"`,
		`{"op":"u","after":null}`:                                "no row",
		`{"op":"c","after":{"id":1,"notes":""}}`:                 "no column for the field customer.FullName",
		`{"op":"c","after":{"id":1,"full_name":1,"fullname":1}}`: `"full_name" and "fullname" both fit`,
		`{"op":"d","before":null`:                                "not JSON",
		`{"schema":{"type":"struct"},"payload":{"op":}}`:         "not JSON",
		`{"schema":{"fields":7},"payload":{}}`:                   "not Kafka Connect's",
		"\x00\x00\x00\x00\x01":                                   "registry.Debezium",
		strings.Repeat("[", 1<<20):                               "not JSON",
	} {
		_, err := events.Decode([]byte(record))
		expectError(t, err, words)
	}
}

func TestPositionsFollowTheLog(t *testing.T) {
	events := debezium.JSON[int64, struct{}]().Events
	logOf := func(opAndSource string) []byte {
		event, err := events.Decode([]byte(`{"after":{},` + opAndSource + `}`))
		if err != nil {
			t.Fatal(err)
		}
		return event.Position.Log
	}
	for _, ascending := range [][]string{
		{`"op":"c","source":{"lsn":255}`, `"op":"t","source":{"lsn":256}`, `"op":"r","source":{"lsn":256}`, `"op":"t","source":{"lsn":257}`},
		{
			`"op":"c","source":{"file":"db.1-bin.999999","pos":900,"row":0}`, `"op":"c","source":{"file":"db.1-bin.999999","pos":900,"row":1}`,
			`"op":"t","source":{"file":"db.1-bin.999999","pos":1000,"row":0}`, `"op":"c","source":{"file":"db.1-bin.1000000","pos":4,"row":0}`,
		},
	} {
		var last []byte
		for _, change := range ascending {
			if bytes.Compare(last, logOf(change)) >= 0 {
				t.Errorf("%s is not after the change before it", change)
			}
			last = logOf(change)
		}
	}
	for _, unplaced := range []string{`"op":"r","source":{"lsn":null}`, `"op":"c","source":{"scn":"7"}`, `"op":"r","source":{"file":"","pos":0,"row":0}`} {
		if log := logOf(unplaced); len(log) > 0 {
			t.Errorf("%s is at %x", unplaced, log)
		}
	}
}

func TestAnUnchangedLargeValueIsOmitted(t *testing.T) {
	const placeholder, encoded = `"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	events := debezium.JSON[int64, customer]().Events
	for _, spelling := range []string{
		placeholder, encoded, `[` + placeholder + `]`, `[` + encoded + `]`, `{` + placeholder + `: ` + placeholder + `}`,
		`"{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}"`, `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
		`[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]`,
	} {
		event, err := events.Decode([]byte(`{"op":"u","after":{"id":1,"full_name":"new","notes":` + spelling + `,"unread":` + spelling + `}}`))
		if err != nil || len(event.Omitted) != 1 || event.Omitted[0].Name != "notes" || event.Row.Audit != nil {
			t.Fatalf("%s is read as %+v, %v", spelling, event, err)
		}
		debezium.JSON[int64, customer]().Copy(event.Omitted[0].Field, &event.Row, &customer{FullName: "old", Audit: &Audit{"long"}})
		if want := (customer{ID: 1, FullName: "new", Audit: &Audit{"long"}}); !reflect.DeepEqual(event.Row, want) {
			t.Errorf("the row becomes %+v, want %+v", event.Row, want)
		}
	}
}

func keyOf[K any](record string) (K, error) {
	return debezium.JSON[K, struct{}]().Keys.Decode([]byte(record))
}

func expectKey[K comparable](t *testing.T, record string, want K) {
	t.Helper()
	if got, err := keyOf[K](record); err != nil || got != want {
		t.Errorf("%s is read as %v, %v; want %v", record, got, err, want)
	}
}

func TestKeys(t *testing.T) {
	type line struct{ OrderID, Number int }
	type wrapperLike struct{ Schema, Payload string }
	expectKey(t, `{"id":7}`, 7)
	expectKey(t, `7`, 7)
	expectKey(t, `{"number":2,"order_id":1}`, line{1, 2})
	expectKey(t, `{"schema":"a","payload":"b"}`, wrapperLike{"a", "b"})
	expectKey(t, `{"schema":{"type":"struct","fields":[{`+counted("Date")+`,"field":"day"}]},"payload":{"day":1}}`, time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC))

	_, err := keyOf[int](`{"order_id":1,"number":2}`)
	expectError(t, err, `["order_id" "number"]`)
	_, err = keyOf[line](`{"order_id":1,"number":2,"shop":3}`)
	expectError(t, err, `no field for the column "shop"`)
	_, err = keyOf[int](`{"id":null}`)
	expectError(t, err, `column "id"`)
	_, err = keyOf[string](`{"id":"__debezium_unavailable_value"}`)
	expectError(t, err, "REPLICA IDENTITY FULL")
}

func TestATypeThatCannotBeReadIntoIsRefused(t *testing.T) {
	type misspelt struct {
		At time.Time `debezium:"micro"`
	}
	expectError(t, debezium.JSON[int, misspelt]().Err, "misspelt.At: its tag")
	expectError(t, debezium.JSON[int, micros[[]int64]]().Err, "is for a time.Time")
	expectError(t, debezium.JSON[int, map[string]int]().Err, "use a struct")
	expectError(t, debezium.JSON[chan int, customer]().Err, "the key: no column can be read into chan int")

	_, err := debezium.JSON[int, string]().Events.Decode(insert(none, "1"))
	expectError(t, err, "use a struct")
}

func TestNothingIsWritten(t *testing.T) {
	_, err := debezium.JSON[int, customer]().Keys.Append(nil, 1)
	expectError(t, err, "only Debezium writes")
}

// The schemas are more than a codec remembers.
func TestEachRecordIsReadByItsOwnSchema(t *testing.T) {
	events := debezium.JSON[int, struct{ C *big.Rat }]().Events
	padding := `"doc":"` + strings.Repeat("x", 300_000) + `",`
	for i := range 40 {
		scale := i % 20 / 2
		schema := fmt.Sprintf(`"version":%d,`, i%20) + padding + strings.Replace(decimal, `"2"`, fmt.Sprintf(`"%d"`, scale), 1)
		want, _ := new(big.Rat).SetString(fmt.Sprint("1e-", scale))
		if event, err := events.Decode(insert(schema, `"AQ=="`)); err != nil || event.Row.C.Cmp(want) != 0 {
			t.Fatalf("record %d is read as %v, %v; want %v", i, event.Row.C, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range [][2]string{
		{decimal, `"BNI="`}, {variable, `{"scale":1,"value":"AQ=="}`}, {counted("MicroTimestamp"), `1`}, {spelled("Interval"), `"P0Y0M1DT2H3M4.5S"`},
		{arrayOf(double), `[1.0E3,"NaN"]`}, {document, `"{\"a\":1}"`}, {bits, `"AwI="`}, {none, `"a\u00e9"`}, {none, `{"a":{"b":[]}}`},
	} {
		f.Add(insert(seed[0], seed[1]))
	}
	readings := []reading{
		into[string], into[*int16], into[float32], into[*big.Rat], into[json.Number], into[apd.Decimal], into[time.Time], into[time.Duration],
		into[[]byte], into[[16]byte], into[[]*float64], into[map[string]string], into[json.RawMessage], into[customer], row[scale2[string]],
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		_, _ = keyOf[customer](string(record))
		_, _ = keyOf[string](string(record))
		for i, read := range readings {
			_, err := read(record)
			if err == nil && !json.Valid(record) {
				t.Errorf("reading %d takes what is not JSON", i)
			}
			if _, unstorable := errors.AsType[*json.MarshalerError](err); unstorable {
				t.Errorf("reading %d gives a row that cannot be stored: %v", i, err)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	type order struct {
		ID, CustomerID int64
		Status         string
		Amount         json.Number `debezium:"scale=2"`
		PlacedAt       time.Time   `debezium:"micros"`
	}
	const payload = `{"before":null,"after":{"id":1,"customer_id":2,"status":"paid","amount":"BNI=","placed_at":1709210096789012},` +
		`"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":1709210096789,"snapshot":"false","db":"shop",` +
		`"sequence":"[null,\"23724944\"]","ts_us":1709210096789012,"ts_ns":1709210096789012000,"schema":"public","table":"orders","txId":738,` +
		`"lsn":23724944,"xmin":null},"transaction":null,"op":"c","ts_ms":1709210096789,"ts_us":1709210096789012,"ts_ns":1709210096789012000}`
	schema := `{"type":"struct","fields":[` + strings.Repeat(`{"type":"string","optional":true,"field":"other"},`, 60) +
		`{"type":"struct","fields":[{` + decimal + `,"field":"amount"}],"field":"after"}]}`
	for name, record := range map[string]string{"bare": payload, "schema": `{"schema":` + schema + `,"payload":` + payload + `}`} {
		b.Run(name, func(b *testing.B) {
			events, src := debezium.JSON[int64, order]().Events, []byte(record)
			for b.Loop() {
				if _, err := events.Decode(src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
