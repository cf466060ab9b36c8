package sql_test

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql"
	"github.com/weirstream/weir/windows"
)

type (
	point struct{ X, Y int32 }
	buyer struct{ Customer string }
	wide  struct {
		buyer
		Total    int64  `sql:"amount" json:"other"`
		Exact    string `json:"price,omitempty"`
		Price    *big.Rat
		PlacedAt time.Time
		Dated    time.Time
		Wait     time.Duration
		Blob     []byte
		Counts   []*int32
		Tags     map[string]bool
		Spot     point
		Missing  processor.Optional[string]
		Ignored  chan int `sql:"-"`
	}
)

func TestAStructTakesEachKindOfColumn(t *testing.T) {
	rows, failures := selected[wide](t, `SELECT customer, amount, amount * 0.10 AS price, placed_at, DATE '1969-12-31' AS dated, INTERVAL '90' SECOND AS wait,
		x'00FF' AS blob, ARRAY[1, NULL] AS counts, MAP['new', TRUE] AS tags, CAST(ROW(2, 1) AS ROW<y INT, x INT>) AS spot,
		NULLIF(customer, 'ada') AS missing, 1 AS unused FROM orders`)
	want := wide{
		buyer: buyer{"ada"}, Total: 7, Exact: "0.70", PlacedAt: time.Unix(1, 0).UTC(), Dated: time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC),
		Wait: 90 * time.Second, Blob: []byte{0, 255}, Counts: []*int32{new(int32(1)), nil}, Tags: map[string]bool{"new": true}, Spot: point{1, 2},
	}
	if len(rows) != 1 || rows[0].Price.String() != "7/10" {
		t.Fatalf("got %+v, and the failures %q", rows, failures)
	}
	rows[0].Price = nil
	if !reflect.DeepEqual(rows[0], want) {
		t.Errorf("got %+v, want %+v", rows[0], want)
	}
}

func TestANullIsNeverAZero(t *testing.T) {
	for _, from := range []string{
		"orders",
		"TABLE(TUMBLE(TABLE orders, DESCRIPTOR(placed_at), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, customer",
	} {
		rows, failures := selected[buyer](t, "SELECT NULLIF(customer, 'ada') AS customer FROM "+from)
		expectFailure(t, failures, "buyer.Customer is NULL")
		if len(rows) > 0 {
			t.Errorf("got %v", rows)
		}
	}
}

func TestAStreamThatCouldBeWrongIsRefused(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT 1 AS x FROM orders":                         "point.Y: there is no column Y among x",
		"SELECT 1 AS x, amount AS y FROM orders":            "point.Y is BIGINT, which int32 cannot hold: use an int64",
		"SELECT 1 AS x, 1.5 AS y FROM orders":               "point.Y is DECIMAL(2, 1)",
		"SELECT 1 AS x, 2 AS x_, 3 AS y FROM orders":        "point.X: X could be several",
		"SELECT 1 AS x, 2 AS y, COUNT(*) FROM orders":       "sql.Table",
		"INSERT INTO orders SELECT * FROM orders WHERE 1=0": "no bare SELECT",
	} {
		script := compile(t, "query.sql", ordersTable+query)
		expectError(t, refusal(func(t *processor.Topology) { sql.Stream[point](t, script) }), "query.sql: ", want)
	}
}

func TestRowsAreWindowedInGoByTheirEventTime(t *testing.T) {
	script := compile(t, "tens.sql", ordersTable+`SELECT customer, window_time
		FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(placed_at), INTERVAL '10' SECOND)) GROUP BY customer, window_start, window_end, window_time`)
	out := processor.NewTopic("out", windows.KeyCodec(codec.String), codec.Int64)
	d := start(t, func(t *processor.Topology) {
		byCustomer := processor.KeyBy(sql.Stream[buyer](t, script), func(_ string, b buyer) string { return b.Customer })
		counts, _ := windows.Count(byCustomer, kstore.Define("active", codec.String, codec.Int64), windows.Tumbling{Size: 30 * time.Second})
		counts.To(out)
	}, processortest.Partitions(2))
	for _, second := range []int{1, 2, 15, 29, 31, 32} {
		order(d, "ada", 1, second)
	}
	d.Drain()
	var got []string
	for _, r := range processortest.Read(d, out) {
		got = append(got, fmt.Sprint(r.Key.Key, " ", r.Key.Start, " ", r.Value))
	}
	if want := []string{"ada 0 3", "ada 30000 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNexmarksCalculationCallsCountChar(t *testing.T) {
	script := compile(t, "q14.sql", `
		CREATE TABLE bid (price BIGINT, extra STRING) WITH ('connector' = 'kafka', 'topic' = 'bids', 'format' = 'json');
		CREATE TABLE q14 (price DECIMAL(23, 3), c_counts BIGINT) WITH ('connector' = 'kafka', 'topic' = 'results', 'format' = 'json');
		CREATE FUNCTION count_char AS 'com.github.nexmark.flink.udf.CountChar';
		INSERT INTO q14 SELECT 0.908 * price, count_char(extra, 'c') FROM bid WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000`,
		sql.Function2("count_char", func(text, char string) (int64, error) { return int64(strings.Count(text, char)), nil }))
	d := start(t, script.Build)
	processortest.Send(d, textTopic("bid"), line{Value: `{"price": 2000001, "extra": "accuracy"}`}, line{Value: `{"price": 5}`}, line{Value: `{"price": 3000001}`})
	var got []string
	for _, r := range processortest.Read(d, textTopic("q14")) {
		got = append(got, r.Value)
	}
	if want := []string{`{"price":1816000.908,"c_counts":3}`, `{"price":2724000.908,"c_counts":null}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func same[T any](v T) (T, error) { return v, nil }

var functions = []sql.Option{
	sql.Function1("narrow", same[int32]), sql.Function1("spots", same[map[string][]point]), sql.Function1("moment", same[time.Time]),
	sql.Function1("third", func(r big.Rat) (*big.Rat, error) { return r.Quo(&r, big.NewRat(3, 1)), nil }),
	sql.Function1("cut", func(s string) (string, error) { return s[:1], nil }),
	sql.Function1("fail", func(string) (bool, error) { return false, errors.New("no luck") }),
	sql.Function3("show", func(a *int64, b processor.Optional[string], c float64) (string, error) {
		return fmt.Sprint(a == nil, b, c), nil
	}),
}

func TestFunctionsTakeAndGiveExactValues(t *testing.T) {
	for expr, want := range map[string]string{
		"narrow(amount)": "7", "narrow(NULL)": "NULL", "third(amount * 0.3)": "0.700000000000000000",
		"spots(MAP['a', ARRAY[ROW(1, 2)]])['a'][1].Y": "2", "moment(placed_at)": "1970-01-01 00:00:01.000000000",
		"show(NULL, customer, 1.5)": "true {ada true} 1.5", "show(1, NULL, 2)": "false { false} 2", "show(1, 'a', NULL)": "NULL",
	} {
		rows, failures := selected[string](t, "SELECT COALESCE(CAST("+expr+" AS STRING), 'NULL') FROM orders", functions...)
		if !slices.Equal(rows, []string{want}) {
			t.Errorf("%s gives %q and the failures %q, want %q", expr, rows, failures, want)
		}
	}
	for expr, want := range map[string]string{
		"narrow(amount * 1000000000)": "INT", "third(amount)": "too few digits", "cut('é')": "not UTF-8", "cut('')": "panic", "fail(customer)": "no luck",
	} {
		_, failures := selected[string](t, "SELECT CAST("+expr+" AS STRING) FROM orders", functions...)
		expectFailure(t, failures, want)
	}
}

func TestFunctionsThatSQLCannotCallAreRefused(t *testing.T) {
	type tree struct{ Children []tree }
	for want, options := range map[string][]sql.Option{
		"the function f: its result: SQL has no type for uint64": {sql.Function1("f", func(int64) (uint64, error) { return 0, nil })},
		"argument 1: SQL has no type for uint8":                  {sql.Function1("f", func(byte) (int64, error) { return 0, nil })},
		"contains itself":                                        {sql.Function1("f", same[tree])},
		"two functions are named F":                              {sql.Function1("f", same[int32]), sql.Function1("F", same[int32])},
	} {
		_, err := sql.Compile("query.sql", ordersTable+"SELECT * FROM orders", options...)
		expectError(t, err, want)
	}
}
