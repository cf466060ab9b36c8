package format_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	money   = types.DecimalOf(5, 2)
	instant = types.Sized(types.TimestampLTZ, 3)
	point   = types.RowOf(types.Field{Name: "x", Type: types.IntType, NotNull: true}, field("y", types.IntType))
)

// shown reads a record, and returns its values as JSON or else "error: " and why.
func shown(reader format.Reader, each []*types.Type, record string) string {
	values := make([]types.Value, len(each))
	if err := reader.Read([]byte(record), values); err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for i, t := range each {
		parts = append(parts, string(format.AppendJSON(nil, t, values[i])))
	}
	return strings.Join(parts, " ")
}

// agrees takes a part of an error, and all of anything else.
func agrees(got, want string) bool {
	part, fails := strings.CutPrefix(want, "error: ")
	return got == want || fails && strings.HasPrefix(got, "error: ") && strings.Contains(got, part)
}

func TestAValueIsReadExactlyOrIsAnError(t *testing.T) {
	for _, c := range []struct {
		t         *types.Type
		raw, want string
	}{
		{types.IntType, `"12"`, `12`},
		{types.IntType, `" +12 "`, `12`},
		{types.IntType, `-0`, `0`},
		{types.IntType, `3.00`, `3`},
		{types.IntType, `1.5e1`, `15`},
		{types.IntType, `100e-2`, `1`},
		{types.IntType, `0e-9`, `0`},
		{types.IntType, `3.7`, `error: field v: cannot read 3.7 as INT: it is not whole`},
		{types.IntType, `1e-50`, `error: not whole`},
		{types.IntType, `1e999999999`, `error: out of range`},
		{types.IntType, `2147483648`, `error: 2147483648 as INT: it is out of range`},
		{types.IntType, `""`, `error: not a number`},
		{types.IntType, `true`, `error: not a number`},
		{types.IntType, `[1]`, `error: another kind`},
		{types.IntType, `012`, `error: not JSON`},
		{types.TinyIntType, `-128`, `-128`},
		{long, `-9223372036854775808`, `-9223372036854775808`},
		{long, `9223372036854775808`, `error: out of range`},
		{types.BooleanType, `"TRUE"`, `true`},
		{types.BooleanType, `"yes"`, `error: "yes" as BOOLEAN`},
		{types.BooleanType, `1`, `error: neither`},
		{money, `1.005`, `1.01`},
		{money, `"-1.005"`, `-1.01`},
		{money, `1e2`, `100.00`},
		{money, `999.995`, `error: out of range`},
		{types.DoubleType, `1e7`, `1.0E7`},
		{types.DoubleType, `"NaN"`, `"NaN"`},
		{types.DoubleType, `"0x10p0"`, `error: not a number`},
		{types.FloatType, `0.1`, `0.1`},
		{types.FloatType, `1e39`, `error: out of range`},
		{text, `1.50`, `"1.50"`},
		{text, `false`, `"false"`},
		{text, `{"a": [1, "b c"]}`, `"{\"a\":[1,\"b c\"]}"`},
		{text, `"\ud83d\ude00\/\u001f"`, `"😀/\u001F"`},
		{text, `"\ud83d"`, `error: UTF-8`},
		{text, "\"caf\xe9\"", `error: UTF-8`},
		{types.BytesType, `"AAH/"`, `"AAH/"`},
		{types.BytesType, `"a b"`, `error: base64`},
		{types.DateType, `"2024-02-29"`, `"2024-02-29"`},
		{types.DateType, `"2023-02-29"`, `error: not a date`},
		{types.DateType, `"2024-02-29 10:00:00"`, `error: time of day`},
		{types.DateType, `20240229`, `error: nothing says`},
		{types.Sized(types.Time, 0), `"14:30:00.999"`, `"14:30:00"`},
		{stamp, `"2026-01-05T14:30:00.1239"`, `"2026-01-05 14:30:00.123"`},
		{stamp, `"1969-12-31 23:59:59.9999"`, `"1969-12-31 23:59:59.999"`},
		{stamp, `"2026-01-05 14:30:00.120"`, `"2026-01-05 14:30:00.12"`},
		{stamp, `"2026-01-05 14:30"`, `"2026-01-05 14:30:00"`},
		{stamp, `"2026-01-05 14:30:00+01:00"`, `"2026-01-05 14:30:00"`},
		{stamp, `"2026-01-05 14:30:00Z"`, `error: TIMESTAMP_LTZ`},
		{stamp, `"2026-01-05 24:00:00"`, `error: not a time`},
		{stamp, `"2026-01-05 14:30:00."`, `error: not a time`},
		{stamp, `1767623400000`, `error: TO_TIMESTAMP_LTZ`},
		{instant, `"2026-01-05 14:30:00.5Z"`, `"2026-01-05 14:30:00.5Z"`},
		{instant, `"2026-01-05T14:30:00-08:00"`, `"2026-01-05 22:30:00Z"`},
		{instant, `"2026-01-05 14:30:00"`, `"2026-01-05 13:30:00Z"`},
		{point, `{"y":1,"x":2,"z":3}`, `{"x":2,"y":1}`},
		{point, `{"x":1,"x":null}`, `error: field v.x: it is NULL`},
		{point, `"{}"`, `error: not a JSON object`},
		{types.ArrayOf(point), `[{"x":1},null,{"x":"a"}]`, `error: field v[3].x: cannot read "a"`},
		{types.MapOf(types.IntType, text), `{"2":"a","1":null,"2":"b"}`, `{"1":null,"2":"b"}`},
		{types.MapOf(text, long), `{"k":0.5}`, `error: field v["k"]: cannot read 0.5`},
	} {
		reader := format.JSONOptions{Zone: time.FixedZone("", 3600)}.Of(types.RowOf(field("v", c.t))).NewReader([]format.Path{{0}})
		if got := shown(reader, []*types.Type{c.t}, `{"v":`+c.raw+`}`); !agrees(got, c.want) {
			t.Errorf("%s as %v gave %s, want %s", c.raw, c.t, got, c.want)
		}
	}
}

func TestOneReaderFollowsPathsInRecordsOfAnyShape(t *testing.T) {
	row := types.RowOf(field("a", long), field("p", point), field("unused", point), field("s", text))
	reader := format.JSON(row).NewReader([]format.Path{{3}, {1, 1}, {0}})
	for _, c := range [][2]string{
		{`{"a":1,"p":{"x":2,"y":3},"s":"t"}`, `"t" 3 1`},
		{` { "s" : "u" , "other":[{}], "\u0061":4 } `, `"u" null 4`},
		{`{}`, `null null null`},
		{`{"p":{"x":1,"y":2},"p":{"x":1},"a":1,"a":null}`, `null null null`},
		{`{"p":{"x":1,"y":2},"p":null}`, `null null null`},
		{`{"p":{"x":"not read"},"unused":7}`, `null null null`},
		{`{"unused":{"y":1}}`, `error: field unused.x: it is NULL or missing`},
		{`{"p":7}`, `error: field p: cannot read 7 as ROW`},
		{`{"a":1,}`, `error: byte 8`},
		{`{"a":1}{}`, `error: not JSON`},
		{`{"a":1`, `error: ends too soon`},
		{`null`, `error: not a JSON object`},
		{`[{"a":1}]`, `error: JSON array`},
		{`{"other":` + strings.Repeat("[", 1e6), `error: nests more than 1000`},
		{`{"a":5}`, `null null 5`},
	} {
		if got := shown(reader, []*types.Type{text, types.IntType, long}, c[0]); !agrees(got, c[1]) {
			t.Errorf("%.80s gave %s, want %s", c[0], got, c[1])
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, record := range nexmarkRecords(5) {
		f.Add(record)
	}
	for _, record := range []string{`{"event_type":-1.0e+1, "x":[true,{"\u00e9\n":null}],"bid":{"url":"\ud83d\ude00é"}}`, `[1,{}]`, `{"bid":{"price":01}}`, "{\"\x01\":1}"} {
		f.Add([]byte(record))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		valid := json.Valid(record)
		if bytes.Count(record, []byte("["))+bytes.Count(record, []byte("{")) > 1000 {
			t.Skip()
		}
		err := format.JSON(nexmark).NewReader(nil).Read(record, nil)
		isObject := bytes.HasPrefix(bytes.TrimSpace(record), []byte("{"))
		if (err == nil) != (valid && isObject) {
			t.Fatalf("with no paths: %v, and encoding/json finds it valid: %v", err, valid)
		}
		if _, splitErr := format.SplitArray(record); errors.Is(err, format.ErrSeveral) != (splitErr == nil) {
			t.Fatalf("it is %v, and splitting gives %v", err, splitErr)
		}
		values := make([]types.Value, len(nexmark.Fields))
		if format.JSON(nexmark).NewReader(format.Every(nexmark)).Read(record, values) != nil {
			return
		}
		if written := format.AppendJSON(nil, nexmark, nexmark.RowValue(values...)); !valid || !json.Valid(written) {
			t.Fatalf("it was read as %s", written)
		}
		flat := make([]types.Value, len(q0Paths))
		err = format.JSON(nexmark).NewReader(q0Paths).Read(record, flat)
		for i, path := range q0Paths {
			if want := path.Get(nexmark, values); err != nil || flat[i] != want {
				t.Fatalf("path %v has %v, want %v: %v", path, flat[i], want, err)
			}
		}
	})
}
