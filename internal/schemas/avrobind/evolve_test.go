package avrobind_test

import (
	"encoding/binary"
	"reflect"
	"strings"
	"testing"
	"time"
)

func long(n int64) []byte { return binary.AppendVarint(nil, n) }

func TestAChangedTypeIsConvertedExactlyOrNamed(t *testing.T) {
	type refusal string
	const (
		enum = `{"type":"enum","name":"E","symbols":["a","b","c"]}`
		id   = "00010203-0405-0607-0809-0a0b0c0d0e0f"
	)
	var (
		date, millis, micros = logical("int", "date"), logical("long", "timestamp-millis"), logical("long", "timestamp-micros")
		nanos, local         = logical("long", "timestamp-nanos"), logical("long", "local-timestamp-millis")
		price, tea           = unhex("0404d2"), []byte("\x06tea") // the first is 1234
	)
	for _, c := range []struct {
		writer, reader string
		src            []byte
		want           any
	}{
		{decimal(9, 2), decimal(9, 4), price, rat("12.34")},
		{decimal(4, 2), decimal(20, 2), price, rat("12.34")},
		{decimal(9, 2), decimal(9, 1), unhex("0404ce"), rat("12.3")},
		{decimal(9, 2), decimal(9, 1), price, refusal("more places")},
		{decimal(9, 2), decimal(3, 2), price, refusal("more digits")},
		{decimal(9, 2), fixedDecimal(8, 18, 3), price, rat("12.34")},
		{fixedDecimal(2, 4, 2), fixedDecimal(8, 18, 3), unhex("fb2e"), rat("-12.34")},
		{fixedDecimal(2, 4, 2), logical("bytes", "big-decimal"), unhex("fb2e"), rat("-12.34")},
		{`["null",` + decimal(9, 2) + `]`, `[` + decimal(9, 4) + `,"null"]`, unhex("020404d2"), rat("12.34")},
		{`{"type":"array","items":` + decimal(9, 2) + `}`, `{"type":"array","items":` + decimal(9, 4) + `}`, unhex("020404d200"), []any{rat("12.34")}},
		{`"bytes"`, decimal(9, 2), price, refusal("cannot be read as decimal(9,2)")},
		{decimal(9, 2), `"bytes"`, price, refusal("cannot be read")},
		{decimal(9, 2), `"string"`, price, refusal("cannot be read")},

		{millis, micros, long(1500), time.UnixMilli(1500).UTC()},
		{nanos, millis, long(-2e6), time.UnixMilli(-2).UTC()},
		{micros, millis, long(1500), refusal("does not fit")},
		{millis, nanos, long(1e13), refusal("does not fit")},
		{date, micros, long(-1), time.Unix(-86400, 0).UTC()},
		{millis, date, long(864e5), time.Unix(86400, 0).UTC()},
		{millis, date, long(1), refusal("does not fit")},
		{logical("int", "time-millis"), logical("long", "time-micros"), long(5), 5 * time.Millisecond},
		{logical("long", "time-micros"), logical("int", "time-millis"), long(5e15), refusal("does not fit")},
		{logical("long", "time-micros"), micros, long(5), refusal("cannot be read")},
		{local, millis, long(5), refusal("cannot be read")},
		{`"long"`, millis, long(5), refusal("cannot be read")},
		{millis, `["null","long"]`, long(5), refusal("cannot be read")},
		{date, `"double"`, long(5), refusal("cannot be read")},
		{logical("long", "unheard-of"), `"long"`, long(5), int64(5)},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, logical("string", "uuid"), unhex(strings.ReplaceAll(id, "-", "")), id},

		{`["null","string"]`, `"string"`, append(long(1), tea...), "tea"},
		{`["null","string"]`, `"string"`, long(0), refusal("a null was written")},
		{`["int","string"]`, `"long"`, unhex("000a"), int64(5)},
		{`["int","string"]`, `"long"`, append(long(1), tea...), refusal("cannot be read")},
		{`"string"`, `["null","bytes"]`, tea, []byte("tea")},
		{`"bytes"`, `"string"`, unhex("02ff"), refusal("UTF-8")},
		{`"long"`, `"double"`, long(1 << 53), float64(1 << 53)},
		{`"long"`, `"double"`, long(1<<53 + 1), refusal("rounded")},
		{`"int"`, `"float"`, long(1<<24 + 1), refusal("does not fit")},
		{`"int"`, `["float","double"]`, long(1<<24 + 1), float64(1<<24 + 1)},
		{`"long"`, `"int"`, long(1), refusal("cannot be read")},
		{enum, `{"type":"enum","name":"E","symbols":["c","a"]}`, long(2), "c"},
		{enum, `{"type":"enum","name":"E","symbols":["c","a"]}`, long(1), refusal(`no symbol "b"`)},
		{enum, `{"type":"enum","name":"F","aliases":["E"],"symbols":["c","z"],"default":"z"}`, long(1), "z"},
		{enum, `{"type":"enum","name":"F","symbols":["a"]}`, long(0), refusal("alias")},
	} {
		t.Run(c.writer+" as "+c.reader, func(t *testing.T) {
			got, err := resolve[box[any]](boxed(c.writer), boxed(c.reader), c.src)
			if why, refused := c.want.(refusal); refused {
				wantError(t, err, "field v", string(why))
			} else if err != nil || !equal(got.V, c.want) {
				t.Errorf("read %#v, %v", got.V, err)
			}
		})
	}
}

func TestAnIntegerHasTheReadersUnit(t *testing.T) {
	if got, err := resolve[int64](logical("long", "timestamp-millis"), logical("long", "timestamp-micros"), long(3)); got != 3000 || err != nil {
		t.Error(got, err)
	}
}

func TestFieldsMoveComeAndGo(t *testing.T) {
	const writer = `{"type":"record","name":"old.R","fields":[{"name":"a","type":"int"},{"name":"gone","type":{"type":"map","values":"string"}},{"name":"b","type":"string"}]}`
	reader := `{"type":"record","name":"new.R","fields":[{"name":"renamed","aliases":["b"],"type":"string"},{"name":"a","aliases":["b"],"type":"long"},
		{"name":"price","type":` + decimal(9, 2) + `,"default":"\u0004\u00d2"},
		{"name":"wait","type":` + logical("long", "time-micros") + `,"default":5},
		{"name":"big","type":"long","default":9007199254740993},
		{"name":"second","type":["null","double"],"default":1},
		{"name":"part","type":{"type":"record","name":"P","fields":[{"name":"x","type":{"type":"array","items":"float"},"default":[0.5]},
			{"name":"y","type":{"type":"enum","name":"E","symbols":["e"]}},{"name":"z","type":{"type":"map","values":"boolean"}}]},"default":{"y":"e","z":{"k":true}}}]}`
	want := object{"renamed": "b", "a": int64(1), "price": rat("12.34"), "wait": 5 * time.Microsecond, "big": int64(1<<53 + 1), "second": 1.0,
		"part": object{"x": []any{float32(0.5)}, "y": "e", "z": object{"k": true}}}
	src := unhex("02" + "02026b027600" + "0262")
	if got, err := resolve[object](writer, reader, src); !reflect.DeepEqual(got, want) || err != nil {
		t.Error(got, err)
	}
	_, err := resolve[object](writer, strings.Replace(reader, `,"default":5`, "", 1), src)
	wantError(t, err, "field wait", "give it a default")
}

func TestRecursiveSchemasEvolve(t *testing.T) {
	tagged := func(schema string) string {
		return strings.ReplaceAll(schema, `"fields":[`, `"fields":[{"name":"tag","type":"string","default":"t"},`)
	}
	mutual := strings.Replace(list, `"Node"]`, strings.Replace(list, `"name":"Node"`, `"name":"Other"`, 1)+"]", 1)
	want := link{1, "t", &link{2, "t", &link{3, "t", nil}}}
	for _, writer := range []string{list, mutual} {
		if got, err := resolve[link](writer, tagged(writer), unhex("020204020600")); !reflect.DeepEqual(got, want) || err != nil {
			t.Error(got, err)
		}
	}
}
