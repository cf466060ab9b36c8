// Package pages completes the fragments and tables of the manual's pages into tests.
package pages

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type Order struct {
	Item  string
	Cents int64
}

type (
	sale   = processor.Record[string, int64]
	note   = processor.Record[string, string]
	amount = processor.Stream[string, int64]
)

var (
	orders = processor.NewTopic("orders", codec.String, codec.JSON[Order]())
	totals = kstore.Define("totals", codec.String, codec.Int64)

	sales   = processor.NewTopic("sales", codec.String, codec.Int64)
	refunds = processor.NewTopic("refunds", codec.String, codec.Int64)
	notes   = processor.NewTopic("notes", codec.String, codec.String)
	sums    = kstore.Define("sums", codec.String, codec.Int64)
)

// show writes each record to notes, as KEY=VALUE.
func show[K, V any](s processor.Stream[K, V]) {
	processor.Map(s, func(key K, value V) (string, string, error) { return "", fmt.Sprintf("%v=%v", key, value), nil }).To(notes)
}

// expect compares the new notes, in any order.
func expect(t *testing.T, d *processortest.Driver, want ...string) {
	t.Helper()
	var got []string
	for _, r := range processortest.Read(d, notes) {
		got = append(got, r.Value)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func digits(soFar, digit int64) (int64, error) { return 10*soFar + digit, nil }

func pair[L, R any](_ string, left L, right R) (string, error) {
	return fmt.Sprintf("%v,%v", left, right), nil
}

// orZero is for the side of a join that may be missing.
func orZero(side processor.Optional[int64]) int64 {
	if !side.Present {
		return 0
	}
	return side.Value
}

func leftPair(key string, left int64, right processor.Optional[int64]) (string, error) {
	return pair(key, left, orZero(right))
}

func outerPair(key string, left, right processor.Optional[int64]) (string, error) {
	return pair(key, orZero(left), orZero(right))
}
