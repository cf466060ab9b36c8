package windows_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// Batches of every size give panes piles, entries, and both.
func TestManyKeysAgreeWithAModel(t *testing.T) {
	for seed, overlap := range []int64{1, 3, 17} {
		const advance, grace = 100, 150
		size, random := overlap*advance, rand.New(rand.NewPCG(uint64(seed), 0))
		d := processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.Aggregate(sales.Read(t), sums, windows.Hopping{Size: ms(size), Advance: ms(advance), Grace: ms(grace)}, processor.Sum)
			results.To(takings)
		})
		want := map[window]int64{}
		for now := int64(0); now < 500; now += random.Int64N(25) {
			batch := make([]sale, 1+random.IntN(1<<random.IntN(13)))
			for i := range batch {
				s := sale{Key: fmt.Sprintf("%0*d", 1+i%20, random.IntN(100)), Value: random.Int64N(1000), Time: max(0, now-random.Int64N(grace))}
				for start := s.Time / advance * advance; start > s.Time-size && start >= 0; start -= advance {
					want[window{Key: s.Key, Start: start, End: start + size}] += s.Value
				}
				batch[i] = s
			}
			processortest.Send(d, sales, batch...)
			if random.IntN(10) == 0 {
				d.Crash()
			}
		}
		d.Drain()
		got, rows := map[window]int64{}, processortest.Read(d, takings)
		for _, r := range rows {
			got[r.Key] = r.Value
		}
		if !maps.Equal(got, want) || len(rows) != len(want) || d.StoredEntries() != 0 {
			t.Errorf("overlap %d: %d rows for the model's %d, equal %v, %d entries left", overlap, len(rows), len(want), maps.Equal(got, want), d.StoredEntries())
		}
	}
}

func TestABatchOfKeysIsStoredInFewEntriesAndOneThatCannotBeIsBlamed(t *testing.T) {
	picky := codec.Func(func(dst []byte, n int64) ([]byte, error) {
		if n == 13 {
			return nil, errors.New("unlucky")
		}
		return codec.Varint.Append(dst, n)
	}, codec.Varint.Decode)
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), kstore.Define("picky", codec.String, picky), windows.Tumbling{Size: ms(10)}, processor.Sum)
		results.To(takings)
	})
	batch := make([]sale, 1000)
	for i := range batch {
		batch[i] = sale{Key: fmt.Sprint(i), Value: 1}
	}
	processortest.Send(d, sales, batch...)
	if d.StoredEntries() > 20 {
		t.Errorf("1000 keys take %d entries", d.StoredEntries())
	}
	batch[500].Value = 13
	processortest.Send(d, sales, batch...)
	d.Drain()
	var total int64
	for _, r := range processortest.Read(d, takings) {
		total += r.Value
	}
	if letters := processortest.Read(d, processortest.DeadLetters); total != 1999 || len(letters) != 1 || letters[0].Key != "500" {
		t.Errorf("the total is %d, and the dead letters are %v", total, letters)
	}
}

// Every task closes a window at the same time, and keeps what it has merged until it has passed that on.
func TestAClosingWindowMergesOnlyAsFarAheadAsItsTaskHasMemory(t *testing.T) {
	const keys = 500
	var merged, given, mostAhead int
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), sums, windows.Hopping{Size: ms(20), Advance: ms(10)}, func(a, b int64) int64 {
			merged++
			return a + b
		})
		processor.MapValues(results, func(w window, sum int64) (int64, error) {
			if w.Start == 100 { // the one with both panes
				mostAhead, given = max(mostAhead, merged-given), given+1
			}
			return sum, nil
		}).To(takings)
	}, processortest.TinyCaches())
	for _, at := range []int64{100, 110} {
		batch := make([]sale, keys)
		for i := range batch {
			batch[i] = sale{Key: fmt.Sprint(i), Value: 1, Time: at}
		}
		processortest.Send(d, sales, batch...)
	}
	d.Drain()
	if given != keys || merged != keys || mostAhead > 10 {
		t.Errorf("%d results took %d merges, of which %d were held at once", given, merged, mostAhead)
	}
}
