package windows_test

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type click = processor.Record[string, string]

var (
	clicks = processor.NewTopic("clicks", codec.String, codec.String)
	totals = processor.NewTopic("totals", windows.KeyCodec(codec.String), codec.Int64)
	counts = kstore.Define("counts", codec.String, codec.Int64)
)

// at returns a key's records at some times. Each has its time as its value.
func at(key string, times ...int64) (records []click) {
	for _, time := range times {
		records = append(records, click{Key: key, Value: fmt.Sprint(time), Time: time})
	}
	return records
}

func readTotals(d *processortest.Driver) (rows []string) {
	for _, r := range processortest.Read(d, totals) {
		value := fmt.Sprint(r.Value)
		if r.NullValue {
			value = "withdrawn"
		}
		rows = append(rows, fmt.Sprintf("%s %d..%d: %s", r.Key.Key, r.Key.Start, r.Key.End, value))
	}
	return rows
}

func merged(w windows.Windows) aggregate {
	return func(s idStream) (processor.Stream[window, ids], idStream) {
		return windows.Aggregate(s, idsStore, w, concat)
	}
}

func rekeyed[V any](s processor.Stream[string, V]) processor.Stream[string, V] {
	return processor.KeyBy(s, func(key string, _ V) string { return key })
}

var errRefused = errors.New("refused")

// upTo returns the times from 0 to n-1.
func upTo(n int64) (times []int64) {
	for time := range n {
		times = append(times, time)
	}
	return times
}

func reasonOf(r click) string {
	for _, h := range r.Headers {
		if h.Key == "weir-reason" {
			return string(h.Value)
		}
	}
	return ""
}
