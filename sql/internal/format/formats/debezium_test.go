package formats_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

var opNames = []string{"nothing", "insert", "update", "delete", "truncate"}

func changelog(name string, row *types.Type, options ...string) format.Changelog {
	return must(open(name, row, options...)).(format.Changelog)
}

func readChange(f format.Changelog, row *types.Type, record []byte) string {
	c, err := f.NewChangeReader(format.Every(row), nil).Read(record)
	if err != nil {
		return show(nil, nil, err)
	}
	return strings.TrimSuffix(fmt.Sprintln(opNames[c.Op], show(row, c.Before, nil), show(row, c.After, nil), c.BeforeUnknown, c.Unchanged), " [] []\n")
}

func TestDebeziumsEvents(t *testing.T) {
	row := types.RowOf(types.Field{Name: "a", Type: long, NotNull: true}, types.Field{Name: "b", Type: text, NotNull: true})
	const left = `"__debezium_unavailable_value"`
	for record, want := range map[string]string{
		`{"before":null,"after":{"a":1,"b":"payload"},"op":"r"}`:             `insert none {"a":1,"b":"payload"}`,
		`{"op":"u","before":{"a":1,"b":"x"},"after":{"a":1,"b":"y"}}`:        `update {"a":1,"b":"x"} {"a":1,"b":"y"}`,
		`{"payload":{"op":"d","before":{"a":1},"after":null},"schema":null}`: `delete {"a":1,"b":null} none`,
		`{"op":"t","source":{"table":"t"}}`:                                  `truncate none none`,
		`{"op":"m","source":{},"message":{}}`:                                `nothing none none`,
		`{"schema":null,"payload":null}`:                                     `nothing none none`,
		`{"ts_ms":1}`:                                                        `nothing none none`,
		`{"op":"u","after":{"a":1,"b":` + left + `}}`:                        `update none {"a":1,"b":null} [] [1]` + "\n",
		`{"op":"u","after":{"b":` + left + `}}`:                              `error: field a: it is NULL`,
		`{"op":"u","before":{"b":"long"},"after":{"b":` + left + `,"a":1}}`:  `update {"a":null,"b":"long"} {"a":1,"b":"long"}`,
		`{"op":"d","before":{"a":1,"b":` + left + `}}`:                       `delete {"a":1,"b":null} none [1] []` + "\n",
		`{"op":"c","after":{"a":1}}`:                                         `error: field b: it is NULL`,
		`{"op":"c","after":null}`:                                            `error: no row in "after"`,
		`{"op":"x","after":{}}`:                                              `error: op is "x"`,
		`{"a":1,"op":"c"}`:                                                   `error: ExtractNewRecordState`,
		`{"op":"c","after":{"a":1,"b":"x"}`:                                  `error: not JSON`,
	} {
		expect(t, readChange(changelog("debezium-json", row), row, []byte(record)), want)
	}
}

func TestDebeziumsColumns(t *testing.T) {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}`
	named := func(name string) string { return `"type":"int64","name":"io.debezium.time.` + name + `"` }
	for _, c := range []struct {
		schema, raw string
		t           *types.Type
		want        string
	}{
		{decimal, `"MDk="`, money, `12.35`},
		{decimal, `"z8c="`, text, `"-12.345"`},
		{decimal, `12.5`, money, `12.50`},
		{`"type":"string"`, `"1234"`, money, `1234.00`},
		{"", `"12.34"`, money, `12.34`},
		{"", `"MDk="`, money, `error: decimal.handling.mode`},
		{"", `"1234"`, money, `error: may be a decimal in base64`},
		{"", `"1234"`, long, `1234`},
		{"", `{"scale":1,"value":"MDk="}`, money, `1234.50`},
		{"", `19782`, types.DateType, `"2024-02-29"`},
		{"", `1709164800000`, stamp, `error: value.converter.schemas.enable=true`},
		{"", `"2024-02-29T01:00:00.5Z"`, instant, `"2024-02-29 01:00:00.5Z"`},
		{"", `1`, types.BooleanType, `true`},
		{"", `"{\"a\": 1}"`, rowOf(long), `{"a":1}`},
		{"", `["__debezium_unavailable_value"]`, tags, `null} [] [0]`},
		{named("Date"), `-1`, types.DateType, `"1969-12-31"`},
		{named("Timestamp"), `1709164800001`, stamp, `"2024-02-29 00:00:00.001"`},
		{named("MicroTimestamp"), `1709164800000001`, stamp, `"2024-02-29 00:00:00.000001"`},
		{named("MicroTimestamp"), `1709164800000001`, long, `1709164800000001`},
		{named("MicroTimestamp"), `9223372036825200000`, stamp, `error: "infinity"`},
		{named("MicroTime"), `3723004000`, types.Sized(types.Time, 3), `"01:02:03.004"`},
		{`"type":"array","items":{` + named("Date") + `}`, `[1,null]`, tags, `["1970-01-02",null]`},
		{`"type":"int64"`, `5`, stamp, `error: nothing says`},
		{`"type":"bytes","name":"io.debezium.data.Bits"`, `"AQI="`, long, `513`},
		{`"type":"string"`, `"00ff"`, types.BytesType, `error: binary.handling.mode`},
	} {
		row, record, want := rowOf(c.t), `{"after":{"a":`+c.raw+`},"op":"c"}`, c.want
		if c.schema != "" {
			record = `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"a",` + c.schema + `}]}]},"payload":` + record + `}`
		}
		switch {
		case strings.HasSuffix(want, "[0]"):
			want = `insert none {"a":` + want + "\n"
		case !strings.HasPrefix(want, "error: "):
			want = `insert none {"a":` + want + `}`
		}
		expect(t, readChange(changelog("debezium-json", row), row, []byte(record)), want)
	}
}

func TestDebeziumsMetadata(t *testing.T) {
	f := changelog("debezium-json", rowOf(long))
	c := must(f.NewChangeReader(nil, []int{0, 1, 2, 3, 4, 5, 6}).Read([]byte(`{"op":"c","after":{},"ts_ms":2,"source":{"ts_ms":1,"db":"shop","table":"t"}}`)))
	expect(t, show(types.RowOf(f.Metadata()...), c.Metadata, nil), `{"schema":null,"ingestion-timestamp":"1970-01-01 00:00:00.002Z",`+
		`"source.timestamp":"1970-01-01 00:00:00.001Z","source.database":"shop","source.schema":null,"source.table":"t",`+
		`"source.properties":{"db":"shop","table":"t","ts_ms":"1"}}`)
}

func TestDebeziumsAvro(t *testing.T) {
	r, row := newRegistry(t), rowOf(stamp, money)
	record := r.frame(`{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
		{"name":"a","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}},
		{"name":"b","type":["null",{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}]}]}]},
		{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}]}`,
		map[string]any{"before": nil, "after": map[string]any{"a": 1000001, "b": big.NewRat(-5, 4)}, "op": "c"})
	expect(t, readChange(changelog("debezium-avro-confluent", row, r.option), row, record), `insert none {"a":"1970-01-01 00:00:01.000001","b":-1.25}`)
}

func TestChangesThatAreWrittenAreReadBack(t *testing.T) {
	one := []types.Value{{N: 1}}
	expect(t, string(must(changelog("debezium-json", rowOf(long)).NewChangeWriter("").Append(nil, one, nil))), `{"before":{"a":1},"after":null,"op":"d"}`)
	r := newRegistry(t)
	for seed := range 60 {
		g := newGenerator(seed)
		row := g.row(2)
		before, after := fieldsOf(row, g.sample(row).value), fieldsOf(row, g.sample(row).value)
		for _, f := range []format.Changelog{changelog("debezium-json", row), changelog("debezium-avro-confluent", row, r.option)} {
			record := must(f.NewChangeWriter(fmt.Sprint(seed)).Append(nil, before, after))
			expect(t, readChange(f, row, record), "update "+show(row, before, nil)+" "+show(row, after, nil))
		}
	}
}
