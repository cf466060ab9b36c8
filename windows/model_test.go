package windows_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// In the property tests a record's value is its number in the input, and an
// aggregate is the list of those. So any record lost, repeated or aliased shows.
type (
	ids    = []int
	window = windows.Key[string]
)

var (
	idsCodec  = codec.JSON[ids]()
	idsIn     = processor.NewTopic("in", codec.String, idsCodec)
	idsOut    = processor.NewTopic("out", windows.KeyCodec(codec.String), idsCodec).StampEventTime()
	idsLate   = processor.NewTopic("rejected", codec.String, idsCodec)
	idsStore  = kstore.Define("ids", codec.String, idsCodec)
	emitModes = []windows.Emit{windows.Final, windows.Latest, windows.Updates}
)

func concat(a, b ids) ids { return append(a, b...) }

func ms(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// An event is an input record, with the watermark that its partition has then.
type event struct {
	id, partition   int
	key             string
	time, watermark int64
}

func (e event) record() processor.Record[string, ids] {
	return processor.Record[string, ids]{Key: e.key, Value: ids{e.id}, Time: e.time}
}

// drawEvents draws input that is out of order by up to reach. Times are so dense
// that they fall on, and either side of, every bound. If pinned, each key stays in
// one partition.
func drawEvents(t *rapid.T, partitions int, pinned bool, reach int64) []event {
	events := make([]event, rapid.IntRange(1, 40).Draw(t, "events"))
	highest := make([]int64, partitions)
	for i := range events {
		key := rapid.IntRange(0, 2).Draw(t, "key")
		partition := key % partitions
		if !pinned {
			partition = rapid.IntRange(0, partitions-1).Draw(t, "partition")
		}
		step := rapid.OneOf(rapid.Int64Range(-2, 3), rapid.Int64Range(-reach-1, reach+1)).Draw(t, "step")
		at := max(0, highest[partition]+step)
		highest[partition] = max(highest[partition], at)
		events[i] = event{i, partition, "k" + strconv.Itoa(key), at, highest[partition]}
	}
	return events
}

// withDriver returns a driver, with tiny caches half of the time.
func withDriver(t *rapid.T, partitions int, define func(*processor.Topology)) *processortest.Driver {
	options := []processortest.Option{processortest.Partitions(partitions)}
	if rapid.Bool().Draw(t, "tiny caches") {
		options = append(options, processortest.TinyCaches())
	}
	return processortest.New(t, define, options...)
}

// play sends events in batches, with faults in between. It keeps each partition's
// order, but not the order between partitions.
func play(t *rapid.T, d *processortest.Driver, events []event, send func(partition int, batch []event)) {
	queues := map[int][]event{}
	var waiting []int
	for _, e := range events {
		if queues[e.partition] == nil {
			waiting = append(waiting, e.partition)
		}
		queues[e.partition] = append(queues[e.partition], e)
	}
	for len(waiting) > 0 {
		partition := rapid.SampledFrom(waiting).Draw(t, "next partition")
		queue := queues[partition]
		n := rapid.IntRange(1, len(queue)).Draw(t, "batch")
		send(partition, queue[:n])
		queues[partition] = queue[n:]
		if n == len(queue) {
			waiting = slices.DeleteFunc(waiting, func(p int) bool { return p == partition })
		}
		switch rapid.IntRange(0, 11).Draw(t, "fault") {
		case 5:
			d.Crash()
		case 6:
			d.Restart()
		}
	}
}

func records(events []event) (batch []processor.Record[string, ids]) {
	for _, e := range events {
		batch = append(batch, e.record())
	}
	return batch
}

// An outcome is each window's records, and the late ones.
type outcome struct {
	windows map[window][]event
	late    ids
}

func (o *outcome) add(w window, e event) {
	if o.windows == nil {
		o.windows = map[window][]event{}
	}
	o.windows[w] = append(o.windows[w], e)
}

func (o *outcome) rows() (rows []string) {
	for w, events := range o.windows {
		list, latest := ids{}, int64(math.MinInt64)
		for _, e := range events {
			list, latest = append(list, e.id), max(latest, e.time)
		}
		slices.Sort(list)
		rows = append(rows, fmt.Sprint(w, list, latest))
	}
	return rows
}

func sameElements[T cmp.Ordered](t rapid.TB, what string, got, want []T) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func same[T comparable](t rapid.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func lateIDs(d *processortest.Driver) (late ids) {
	for _, r := range processortest.Read(d, idsLate) {
		late = append(late, r.Value...)
	}
	return late
}

type (
	idStream  = processor.Stream[string, ids]
	aggregate func(idStream) (processor.Stream[window, ids], idStream)
)

// checkAggregate compares an aggregate, after a drain, with a model's outcome. If
// ordered, each list must be in the order of arrival too.
func checkAggregate(t *rapid.T, partitions int, events []event, emit windows.Emit, ordered bool, build aggregate, want outcome) {
	d := withDriver(t, partitions, aggregating(partitions, build))
	play(t, d, events, func(partition int, batch []event) { processortest.SendTo(d, idsIn, partition, records(batch)...) })
	expectOutcome(t, d, emit, ordered, want)
}

func aggregating(partitions int, build aggregate) func(*processor.Topology) {
	return func(topology *processor.Topology) {
		s := idsIn.Read(topology)
		if partitions > 1 {
			s = processor.KeyBy(s, func(key string, _ ids) string { return key })
		}
		results, late := build(s)
		results.To(idsOut)
		late.To(idsLate)
	}
}

func expectOutcome(t rapid.TB, d *processortest.Driver, emit windows.Emit, ordered bool, want outcome) {
	d.Drain()
	last := map[window]string{}
	for _, r := range processortest.Read(d, idsOut) {
		if _, again := last[r.Key]; again && emit == windows.Final {
			t.Fatalf("%v was emitted twice", r.Key)
		}
		if !ordered {
			slices.Sort(r.Value)
		}
		last[r.Key] = fmt.Sprint(r.Key, r.Value, r.Time)
		if r.NullValue {
			delete(last, r.Key)
		}
	}
	var got []string
	for _, row := range last {
		got = append(got, row)
	}
	sameElements(t, "results", got, want.rows())
	sameElements(t, "the late stream", lateIDs(d), want.late)
	if n := len(processortest.Read(d, processortest.Late)); n != len(want.late) {
		t.Fatalf("the late topic has %d records, want %d", n, len(want.late))
	}
	if n := d.StoredEntries(); n != 0 {
		t.Fatalf("%d entries are stored after every window has closed", n)
	}
}

// checkMergedOrFolded checks Aggregate or Fold, on one partition or several.
func checkMergedOrFolded(t *rapid.T, partitions int, events []event, w windows.Windows, emit windows.Emit, want outcome) {
	fold := rapid.Bool().Draw(t, "fold")
	checkAggregate(t, partitions, events, emit, fold && partitions == 1, func(s idStream) (processor.Stream[window, ids], idStream) {
		if !fold {
			return windows.Aggregate(s, idsStore, w, concat)
		}
		if !s.Partitioned() {
			s = s.Repartition("by-key", codec.String, idsCodec)
		}
		return windows.Fold(s, idsStore, w, func(a, b ids) (ids, error) { return concat(a, b), nil })
	}, want)
}

func hoppingModel(events []event, size, advance, grace int64) (o outcome) {
	for _, e := range events {
		late := true
		for start := int64(0); start <= e.time; start += advance {
			if e.time < start+size && e.watermark < start+size+grace {
				o.add(window{Key: e.key, Start: start, End: start + size}, e)
				late = false
			}
		}
		if late {
			o.late = append(o.late, e.id)
		}
	}
	return o
}

func TestHoppingAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, grace := rapid.Int64Range(1, 12).Draw(t, "size"), rapid.Int64Range(0, 4).Draw(t, "grace")
		advance := rapid.Int64Range(1, size).Draw(t, "advance")
		emit, partitions := rapid.SampledFrom(emitModes).Draw(t, "emit"), rapid.IntRange(1, 3).Draw(t, "partitions")
		var w windows.Windows = windows.Hopping{Size: ms(size), Advance: ms(advance), Grace: ms(grace), Emit: emit}
		if rapid.IntRange(0, 3).Draw(t, "tumbling") == 3 {
			w, advance = windows.Tumbling{Size: ms(size), Grace: ms(grace), Emit: emit}, size
		}
		events := drawEvents(t, partitions, false, size+grace)
		checkMergedOrFolded(t, partitions, events, w, emit, hoppingModel(events, size, advance, grace))
	})
}

// From 16 windows to a record there is one level of summaries, and from 128 two.
func TestSummariesAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		advance, grace := rapid.Int64Range(1, 2).Draw(t, "advance"), rapid.Int64Range(0, 4).Draw(t, "grace")
		size := advance*rapid.SampledFrom([]int64{15, 16, 17, 40, 128, 139}).Draw(t, "overlap") + rapid.Int64Range(0, advance-1).Draw(t, "extra")
		partitions := rapid.IntRange(1, 2).Draw(t, "partitions")
		events := drawEvents(t, partitions, false, size/2)
		checkAggregate(t, partitions, events, windows.Final, false, func(s idStream) (processor.Stream[window, ids], idStream) {
			return windows.Aggregate(s, idsStore, windows.Hopping{Size: ms(size), Advance: ms(advance), Grace: ms(grace)}, concat)
		}, hoppingModel(events, size, advance, grace))
	})
}
