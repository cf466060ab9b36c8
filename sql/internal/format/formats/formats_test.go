package formats_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// canonical spells JSON so that equal values are equal text.
func canonical(record []byte) string {
	var spell func(v any) any
	spell = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			number, _ := new(big.Rat).SetString(v.String())
			return number
		case []any:
			for i := range v {
				v[i] = spell(v[i])
			}
		case map[string]any:
			for name := range v {
				v[name] = spell(v[name])
			}
		case string:
			return "text " + v
		}
		return v
	}
	var v any
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		return err.Error()
	}
	return string(must(json.Marshal(spell(v))))
}

func TestJSONAgreesWithEncodingJSON(t *testing.T) {
	for seed := range 500 {
		g := newGenerator(seed)
		row := g.row(3)
		f, s := plain("json", row), g.sample(row)
		theirs := must(json.Marshal(s.json))
		g.expectPaths(t, f, row, theirs, s.value)
		g.expectPaths(t, f, row, must(json.MarshalIndent(s.json, "\r", "\t ")), s.value)
		expect(t, canonical(must(f.NewWriter("").Append(nil, fieldsOf(row, s.value)))), canonical(theirs))
	}
}

func TestJSONHonoursItsOptions(t *testing.T) {
	row := rowOf(stamp, instant, rowOf(long))
	expect(t, write(plain("json", row, "timestamp-format.standard=ISO-8601", "encode.ignore-null-fields=TRUE"), row, `{"b":"2026-01-05 14:30:00Z","c":{}}`),
		`{"b":"2026-01-05T14:30:00Z","c":{}}`)
	strict := plain("json", row, "fail-on-missing-field=true")
	expect(t, read(strict, row, []byte(`{"a":null,"b":null,"c":{}}`)), "error: field c.a: it is missing")
	expect(t, read(strict, row, []byte(`{"a":null,"b":null,"c":null}`)), `{"a":null,"b":null,"c":null}`)

	counts := types.MapOf(text, long)
	nullKey := []types.Value{counts.MapValue([]types.Entry{{Key: types.Null}, {Key: types.Value{S: "k"}}})}
	for mode, want := range map[string]string{"FAIL": "", "drop": `{"a":{"k":0}}`, "LITERAL": `{"a":{"?":0,"k":0}}`} {
		got, err := plain("json", rowOf(counts), "map-null-key.mode="+mode, "map-null-key.literal=?").NewWriter("").Append(nil, nullKey)
		if (err != nil) != (want == "") || err == nil && string(got) != want {
			t.Errorf("%s gave %s, %v", mode, got, err)
		}
	}
}

func TestCSVAgreesWithEncodingCSV(t *testing.T) {
	for seed := range 500 {
		g := newGenerator(seed)
		row := rowOf(g.typ(0), g.typ(0), g.typ(0), g.typ(0))
		f, s := plain("csv", row, "field-delimiter=;", "null-literal=NULL"), g.sample(row)
		var cells []string
		for _, field := range row.Fields {
			cells = append(cells, strings.Replace(fmt.Sprint(s.json.(map[string]any)[field.Name]), "<nil>", "NULL", 1))
		}
		var theirs bytes.Buffer
		w := csv.NewWriter(&theirs)
		w.Comma = ';'
		if err := w.WriteAll([][]string{cells}); err != nil {
			t.Fatal(err)
		}
		g.expectPaths(t, f, row, theirs.Bytes(), s.value)

		r := csv.NewReader(bytes.NewReader(must(f.NewWriter("").Append(nil, fieldsOf(row, s.value)))))
		r.Comma = ';'
		for i, got := range must(r.Read()) {
			if row.Fields[i].Type.IsFloat() && got != "NULL" {
				got, cells[i] = canonical([]byte(got)), canonical([]byte(cells[i]))
			}
			expect(t, got, cells[i])
		}
	}
}

func TestCSVKeepsWhatItsCellsCanTellApart(t *testing.T) {
	row := rowOf(text, tags, rowOf(long, text))
	for _, c := range []struct {
		options        []string
		object, record string
	}{
		{nil, `{"a":"","b":[],"c":null}`, `"","",`},
		{nil, `{"a":null,"b":["x","","y,z"],"c":{"a":null,"b":"w"}}`, `,"x;;y,z",;w`},
		{nil, `{"b":["x;y"]}`, `error: field b: it would be read as another value`},
		{[]string{`field-delimiter=\t`, "quote-character='", "null-literal=n/a"}, `{"a":"n/a","b":[null,"it's"],"c":null}`, "'n/a'\t'n/a;it''s'\tn/a"},
		{[]string{"disable-quote-character=true", `escape-character=\`}, `{"a":"\"a,\\\n","b":null,"c":null}`, `"a\,\\\n,,`},
		{[]string{"disable-quote-character=true"}, `{"a":"a,b"}`, `error: escape-character`},
	} {
		f := plain("csv", row, c.options...)
		expect(t, write(f, row, c.object), c.record)
		if !strings.HasPrefix(c.record, "error: ") {
			expect(t, read(f, row, []byte(c.record)), c.object)
		}
	}
	for record, want := range map[string]string{"a,b": "2 cells, and not 3", "a,,\nb": "line break", `"a,,`: "no closing", "a,,x;y": "field c.a"} {
		expect(t, read(plain("csv", row), row, []byte(record)), "error: "+want)
	}
}

func TestRawIsOneColumnsBytes(t *testing.T) {
	for _, c := range []struct {
		t                     *types.Type
		option, value, record string
	}{
		{types.SmallIntType, "endianness=big-endian", `-2`, "\xff\xfe"},
		{types.IntType, "endianness=little-endian", `258`, "\x02\x01\x00\x00"},
		{types.FloatType, "charset=utf8", `1.5`, "\x3f\xc0\x00\x00"},
		{types.DoubleType, "charset=utf8", `-2.0`, "\xc0\x00\x00\x00\x00\x00\x00\x00"},
		{types.BooleanType, "charset=utf8", `true`, "\x01"},
		{text, "charset=ISO-8859-1", `"é"`, "\xe9"},
		{text, "charset=UTF-16LE", `"é"`, "\xe9\x00"},
		{types.BytesType, "charset=utf8", `"/w=="`, "\xff"},
	} {
		row := rowOf(c.t)
		f := plain("raw", row, c.option)
		expect(t, write(f, row, `{"a":`+c.value+`}`), c.record)
		expect(t, read(f, row, []byte(c.record)), `{"a":`+c.value+`}`)
	}
	expect(t, read(plain("raw", rowOf(long)), rowOf(long), []byte("12")), "error: it has 2 bytes, and not 8")
	expect(t, read(plain("raw", rowOf(text)), rowOf(text), []byte("\xff")), "error: UTF-8")
	expect(t, read(plain("raw", rowOf(text), "charset=US-ASCII"), rowOf(text), []byte("\xff")), "error: 'charset'")
	expect(t, write(plain("raw", rowOf(text), "charset=ISO-8859-1"), rowOf(text), `{"a":"東"}`), "error: lacks")
	w := plain("raw", rowOf(text)).NewWriter("")
	if null, empty := must(w.Append(nil, []types.Value{types.Null})), must(w.Append(nil, []types.Value{{}})); null != nil || empty == nil {
		t.Errorf("NULL is %#v, and empty text %#v", null, empty)
	}
}

func TestWhatIsNotHonouredIsRefusedAtItsPlace(t *testing.T) {
	const url = "url=http://127.0.0.1:1"
	for _, c := range []struct {
		name    string
		row     *types.Type
		options []string
		at      syntax.Pos
		want    string
	}{
		{"jsno", rowOf(long), nil, 1, `did you mean "json"`},
		{"protobuf", rowOf(long), nil, 1, "there are avro-confluent, csv"},
		{"json", rowOf(long), []string{"ignore-parse-errors=false", "fail-on-missing-fields=true"}, 20, `did you mean "value.json.fail-on-missing-field"`},
		{"json", rowOf(long), []string{"timestamp-format=SQL"}, 10, `did you mean "value.json.timestamp-format.standard"`},
		{"json", rowOf(long), []string{"ignore-parse-errors=true"}, 10, "--on-error"},
		{"json", rowOf(long), []string{"timestamp-format.standard=RFC"}, 10, "must be 'SQL' or 'ISO-8601'"},
		{"debezium-json", rowOf(long), []string{"ignore-parse-errors=true"}, 10, "--on-error"},
		{"csv", rowOf(long), []string{"field-delimiter=||"}, 10, "one character"},
		{"csv", rowOf(types.MapOf(text, text)), nil, 2, "cannot hold a"},
		{"raw", rowOf(long, long), nil, 1, "one column"},
		{"raw", rowOf(stamp), nil, 2, "cannot hold a"},
		{"raw", rowOf(text), []string{"charset=klingon"}, 10, "charset"},
		{"avro-confluent", rowOf(long), nil, 1, "needs 'value.avro-confluent.url'"},
		{"avro-confluent", rowOf(long), []string{"uri=x"}, 10, `did you mean "value.avro-confluent.url"`},
		{"avro-confluent", rowOf(long), []string{url, "schema={"}, 20, "Avro schema"},
		{"avro-confluent", rowOf(long), []string{url, "ssl.keystore.password=x"}, 20, "PEM"},
		{"debezium-avro-confluent", rowOf(long), []string{url, "basic-auth.credentials-source=USER_INFO"}, 20, "user-info"},
	} {
		_, err := open(c.name, c.row, c.options...)
		if mistake, ok := errors.AsType[*syntax.Error](err); !ok || mistake.Pos != c.at || !strings.Contains(mistake.Message, c.want) {
			t.Errorf("%s with %v gave %#v, want %q at %d", c.name, c.options, err, c.want, c.at)
		}
	}
}
