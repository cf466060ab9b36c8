package avrobind_test

import (
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

type (
	stamp  time.Time
	period struct{ Months, Days, Milliseconds uint32 }
	inner  struct {
		A int32 `avro:"a"`
	}
	Other struct{ B string }
	outer struct {
		inner
		*Other
		Extra int
	}
	hidden struct{ *inner }
	either struct{ value any }
)

func (e *either) FromAny(v any) error { e.value = v; return nil }

func (e *either) ToAny() (any, error) {
	text, _ := e.value.(string)
	return &text, nil
}

// The bytes are those that github.com/hamba/avro v2.31.0, the library of release 1687e09,
// wrote for each value.
func TestTheBytesOfTheRelease(t *testing.T) {
	const (
		a      = `{"type":"record","name":"n.A","fields":[{"name":"a","type":"int"}]}`
		suit   = `{"type":"enum","name":"Suit","symbols":["hearts","spades"]}`
		fixed8 = `{"type":"fixed","name":"F","size":8}`
		longs  = `{"type":"array","items":"long"}`
	)
	noon := time.Date(2024, 2, 29, 12, 0, 0, 123e6, time.UTC)
	released(t, `"boolean"`, true, "01")
	released(t, `"int"`, int8(-128), "ff01")
	released(t, `"long"`, uint32(1<<32-1), "feffffff1f")
	released(t, `"long"`, 90*time.Second, "8090d8c69e05")
	released(t, `"float"`, float32(0.1), "cdcccc3d")
	released(t, `"double"`, -0.1, "9a9999999999b9bf")
	released(t, `"bytes"`, []byte{0, 0xFF}, "0400ff")
	released(t, `"string"`, netip.MustParseAddr("192.0.2.1"), "123139322e302e322e31")
	released(t, suit, "spades", "02")
	released(t, fixed8, [8]byte{1, 2}, "0102000000000000")
	released(t, fixed8, uint64(1<<63+1), "8000000000000001")
	released(t, `{"type":"fixed","name":"F","size":12,"logicalType":"duration"}`, period{1, 2, 3}, "010000000200000003000000")

	released(t, logical("int", "date"), time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC), "c902")
	released(t, logical("int", "time-millis"), time.Hour, "80bab703")
	released(t, logical("long", "time-micros"), time.Hour, "80909de91a")
	released(t, logical("long", "time-micros"), int64(5000), "0a")
	released(t, logical("long", "timestamp-millis"), noon, "f6d9e2cbbe63")
	released(t, logical("long", "timestamp-millis"), time.Time{}, "ffdfe6a2e2a01c")
	released(t, logical("long", "timestamp-millis"), int64(5000), "904e")
	released(t, logical("long", "timestamp-micros"), stamp(noon), "f0c18efbffa08906")
	released(t, logical("long", "local-timestamp-millis"), time.Date(2024, 2, 29, 12, 0, 0, 0, time.Local), "80d8e2cbbe63")
	released(t, decimal(9, 2), rat("12.34"), "0404d2")
	released(t, decimal(9, 2), *rat("1.28"), "040080")
	released(t, decimal(9, 2), rat("-1.28"), "04ff80")
	released(t, decimal(9, 2), big.NewRat(0, 7), "0200")
	released(t, fixedDecimal(4, 9, 2), rat("-12.34"), "fffffb2e")
	released(t, fixedDecimal(8, 19, 0), rat("9e18"), "7ce66c50e2840000")

	released(t, longs, []int64{}, "00")
	released(t, `{"type":"array","items":`+longs+`}`, [][]int64{{1, 2}, {}}, "030c03040204000000")
	released(t, longs, slices.Repeat([]int64{1}, 101), "c701c801"+strings.Repeat("02", 100)+"01020200")
	released(t, `{"type":"array","items":"null"}`, []any{nil, nil}, "0400")
	released(t, `{"type":"map","values":"int"}`, map[string]int{"k": 1}, "0106026b0200")
	released(t, `{"type":"map","values":"int"}`, map[*netip.Addr]int{}, "00")

	released(t, `["null","string"]`, (*string)(nil), "00")
	released(t, `["string","null"]`, new("tea"), "0006746561")
	released(t, `["null",`+decimal(9, 2)+`]`, new(rat("12.34")), "020404d2")
	released(t, `["null",`+longs+`]`, []int64(nil), "00")
	released(t, `["null",`+longs+`]`, []int64{}, "0200")
	released(t, `["null",`+longs+`]`, &[]int64{}, "0200")
	released(t, `["null",{"type":"map","values":"int"}]`, &object{}, "0200")
	released(t, `["null",`+a+`]`, &object{"a": 1}, "0202")
	released(t, `["null","bytes"]`, []byte{}, "0200")
	released[any](t, `["long","int","string"]`, 1, "0202")
	released[any](t, `["int","long"]`, int64(1), "0202")
	released[any](t, `["long",`+logical("long", "timestamp-millis")+`]`, noon, "02f6d9e2cbbe63")
	released[any](t, `["null",`+a+`]`, object{"n.A": object{"a": 1}}, "0202")
	released(t, `["null","int",`+suit+`]`, object{"Suit": "spades"}, "0402")
	released(t, `["null","int","string"]`, &either{"tea"}, "0406746561")

	released(t, a, object{"a": 1}, "02")
	released(t, a, hidden{&inner{1}}, "02")
	released(t, `{"type":"record","name":"R","fields":[{"name":"B","type":"string"},{"name":"a","type":"int"},
		{"name":"c","type":["null","int"],"default":null},{"name":"d","type":`+longs+`,"default":[7]},
		{"name":"e","type":`+fixed8+`,"default":""}]}`, outer{inner: inner{1}, Other: &Other{"b"}}, "0262020001020e000000000000000000")

	// Schemas that a strict parser refuses, or takes otherwise.
	released(t, `{"type":["null","int"]}`, new(1), "0202")
	released(t, `[null,"int"]`, new(1), "0202")
	released(t, `{"type":"array","Items":"int"}`, []int{1}, "01020200")
	released(t, decimal(2, 3), []byte{1}, "0201")
	released(t, `{"type":"record","name":"R","namespace":null,"doc":null,"aliases":null,"fields":[
		{"name":"a","type":"long","logicalType":"time-micros"},{"name":"b","type":"int","Default":1.0}]}`, struct {
		A int64 `avro:"a"`
	}{1}, "0202")
	released(t, `{"type":"record","name":"R","namespace":"n","fields":[
		{"name":"a","type":{"type":"enum","name":"E","aliases":["Old"],"symbols":["x"]}},{"name":"b","type":"Old"}]}`, object{"a": "x", "b": "x"}, "0000")
}
