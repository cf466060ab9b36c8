package apptest

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// A Row is a record of an app's output. Its value is a JSON object.
type Row struct{ Key, Value string }

// An object is a JSON object in the making.
type object = map[string]any

func newRow(key any, value object) Row {
	return Row{fmt.Sprint(key), string(must(json.Marshal(value)))}
}

// LastPerKey drops each row that a later one with its key replaces.
func LastPerKey(rows []Row) (last []Row) {
	seen := map[string]bool{}
	for _, row := range slices.Backward(rows) {
		if !seen[row.Key] {
			seen[row.Key], last = true, append(last, row)
		}
	}
	return last
}

// The fields that may differ by rounding, as the order of a sum makes them.
var inexactFields = []string{"index", "load", "percent", "probability", "vwap"}

const tolerance = 1e-9

type splitRow struct {
	exact   string
	inexact []float64
}

func split(t testing.TB, rows []Row) (parts []splitRow) {
	t.Helper()
	for _, row := range rows {
		var (
			fields  object
			inexact []float64
		)
		decoder := json.NewDecoder(strings.NewReader(row.Value))
		decoder.UseNumber()
		if err := decoder.Decode(&fields); err != nil {
			t.Fatalf("row %q: %v", row, err)
		}
		for _, name := range inexactFields {
			if number, ok := fields[name].(json.Number); ok {
				inexact, fields[name] = append(inexact, must(number.Float64())), "~"
			}
		}
		parts = append(parts, splitRow{row.Key + " " + newRow(nil, fields).Value, inexact})
	}
	slices.SortStableFunc(parts, func(a, b splitRow) int { return strings.Compare(a.exact, b.exact) })
	return parts
}

// Equal checks that two outputs have the same rows, in any order, and have some.
func Equal(t testing.TB, got, want []Row) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) <= tolerance*math.Abs(b) }
	gotParts, wantParts := split(t, got), split(t, want)
	for i := range min(len(got), len(want)) {
		if g, w := gotParts[i], wantParts[i]; g.exact != w.exact || !slices.EqualFunc(g.inexact, w.inexact, near) {
			t.Fatalf("got %d rows, want %d; the first to differ:\n got %v\nwant %v", len(got), len(want), g, w)
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("got %d rows, want %d and more than none", len(got), len(want))
	}
}

// Values decodes the rows' values.
func Values[T any](rows []Row) (values []T) {
	for _, row := range rows {
		values = append(values, decode[T]([]byte(row.Value)))
	}
	return values
}

func decode[T any](text []byte) T {
	value := new(T)
	return *must(value, json.Unmarshal(text, value))
}

// must is for the tests' own data, where a fault is a bug in the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
