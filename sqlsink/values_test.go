//go:build integration

package sqlsink_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
)

func TestAValueArrivesExactlyOrIsRejected(t *testing.T) {
	t.Parallel()
	db := start(t, "timezone=Asia/Tokyo", "fsync=off")
	db.run(`CREATE DOMAIN price AS numeric(6,2) NOT NULL CHECK (VALUE > 0); CREATE DOMAIN code AS varchar(2); CREATE TYPE "Mood" AS ENUM ('ok')`)
	db.run(`CREATE DOMAIN day AS date; CREATE DOMAIN prices AS price[]; CREATE DOMAIN blob AS bytea`)
	const rejected = "\x00"
	east := time.FixedZone("", 2*3600)
	noon, midnight := time.Date(2024, 2, 29, 12, 0, 0, 123456000, east), time.Date(2024, 2, 29, 0, 0, 0, 0, east)
	for i, c := range []struct {
		column string
		value  any
		want   string
	}{
		{"numeric(10,2)", big.NewRat(1234, 100), "12.34"},
		{"numeric(10,2)", json.Number("12.300"), "12.30"},
		{"numeric(10,2)", big.NewRat(12345, 1000), rejected},
		{"numeric(10,2)", 12.345, rejected},
		{"numeric(3,2)", 10, rejected},
		{"numeric", big.NewRat(1, 3), rejected},
		{"numeric", uint64(math.MaxUint64), "18446744073709551615"},
		{"numeric", new(big.Int).Lsh(big.NewInt(1), 70), "1180591620717411303424"},
		{"price", "1.5", "1.50"},
		{"price", "1.555", rejected},
		{"money", 1.5, "$1.50"},
		{"money", 1.555, rejected},
		{"bigint", uint64(math.MaxUint64), rejected},
		{"bigint", float64(1 << 62), "4611686018427387904"},
		{"bigint", time.Second, "1000000000"},
		{"integer", 1.5, rejected},
		{"integer", json.Number("2.0e1"), "20"},
		{"integer", json.Number("1e999999999"), rejected},
		{"integer", (*int)(nil), "NULL"},
		{"integer", new(3), "3"},
		{"integer", sql.NullInt64{Int64: 4, Valid: true}, "4"},
		{"integer", sql.NullInt64{}, "NULL"},
		{"integer", processor.Optional[int]{Value: 5, Present: true}, "5"},
		{"integer", processor.Optional[int]{}, "NULL"},
		{"float8", 0.1, "0.1"},
		{"float8", math.Inf(-1), "-Infinity"},
		{"float8", math.NaN(), "NaN"},
		{"float8", int64(1<<53 + 1), rejected},
		{"real", float32(0.1), "0.1"},
		{"real", 0.123456789, rejected},
		{"real", 1e300, rejected},
		{"boolean", true, "true"},
		{"text", `a"b\c,{NULL}'); --é`, `a"b\c,{NULL}'); --é`},
		{"text", "", ""},
		{"text", "a\x00b", rejected},
		{"text", "\xff", rejected},
		{"varchar(3)", "abc", "abc"},
		{"varchar(3)", "abcd", rejected},
		{"varchar(3)", "abc ", rejected},
		{"char(3)", "abc", "abc"},
		{"code", "abc", rejected},
		{"bit(3)", "101", "101"},
		{"bit(3)", "1011", rejected},
		{`"Mood"`, "ok", "ok"},
		{`"Mood"`, "sad", rejected},
		{"bytea", []byte{0, 255}, `\x00ff`},
		{"bytea", []byte{}, `\x`},
		{"bytea", `\x00`, `\x5c783030`},
		{"uuid", [16]byte{15: 1}, "00000000-0000-0000-0000-000000000001"},
		{"inet", netip.MustParseAddr("127.0.0.1"), "127.0.0.1/32"},
		{"timestamptz", noon, "2024-02-29 19:00:00.123456+09"},
		{"timestamptz", noon.Add(1), rejected},
		{"timestamptz(3)", noon, rejected},
		{"timestamp", noon, "2024-02-29 10:00:00.123456"},
		{"timestamp", "2024-02-29T12:00:00+02:00", "2024-02-29 10:00:00"},
		{"timestamp", "2024-02-29 12:00:00.1234567", rejected},
		{"date", midnight, "2024-02-29"},
		{"date", noon, rejected},
		{"date", "2024-02-29 12:00", rejected},
		{"time", 90 * time.Minute, "01:30:00"},
		{"time", noon, rejected},
		{"interval", -(25*time.Hour + time.Microsecond), "-25:00:00.000001"},
		{"interval", time.Nanosecond, rejected},
		{"interval", 1500, rejected},
		{"date", 1700000101, rejected},
		{"date", json.Number("1700000101"), rejected},
		{"date[]", []*big.Int{big.NewInt(1700000101)}, rejected},
		{"date", "20240229", "2024-02-29"},
		{"timetz", 100 * time.Microsecond, rejected},
		{"jsonb", map[string]uint64{"n": math.MaxUint64}, `{"n": 18446744073709551615}`},
		{"jsonb", struct{ A []int }{[]int{1}}, `{"A": [1]}`},
		{"jsonb", []string{`\ufffd`}, `["\\ufffd"]`},
		{"jsonb", []string{"\xff"}, rejected},
		{"jsonb", []string{"\x00"}, rejected},
		{"json", json.RawMessage(`{"a" :1}`), `{"a" :1}`},
		{"json", "{", rejected},
		{"text[]", []*string{new(`a"b`), nil, new("NULL")}, `{"a\"b",NULL,"NULL"}`},
		{"integer[]", [][]int{{1, 2}, {3, 4}}, "{{1,2},{3,4}}"},
		{"numeric(4,1)[]", []float64{1.25}, rejected},
		{"float8[]", []float64{math.NaN(), math.Inf(1)}, "{NaN,Infinity}"},
		{"jsonb", []float64{math.NaN()}, rejected},
		{"price[]", []float64{1.5}, "{1.50}"},
		{"price[]", []float64{1.555}, rejected},
		{"prices", []float64{1.555}, rejected},
		{"day[]", []time.Time{noon}, rejected},
		{"blob[]", [][]byte{{0}}, `{"\\x00"}`},
	} {
		t.Run(fmt.Sprint(c.column, " ", i), func(t *testing.T) {
			db, table := database{DB: db.DB, t: t}, fmt.Sprint("t", i)
			db.run(fmt.Sprintf("CREATE TABLE %s (k int PRIMARY KEY, v %s)", table, c.column))
			sink := sinkOf[int, any](db, table, "k", "v")
			err := sink.Commit(t.Context(), batchOf(table, 0, sink.Mirror, processor.Record[int, any]{Key: 2, NullValue: true}, processor.Record[int, any]{Key: 1, Value: c.value}))
			if c.want == rejected {
				expectError(t, err, `write 1 is rejected: column "v"`)
				db.expect("TABLE "+table, "")
				return
			}
			check(t, err)
			var got string
			check(t, db.QueryRow("SELECT coalesce(v::text, 'NULL') FROM "+table).Scan(&got))
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
