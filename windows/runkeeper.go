package windows

import (
	"slices"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A key may have as many runs as the grace and the lag have room for gaps. Its book is written
// whole, so it keeps few of them. The oldest are spilled to entries of their own, under their
// ends, and one comes back when a record joins it. Records in order never read those.
const (
	maxBookRuns = 128
	// runsPerSpill also bounds the step that meets a long book of the first release's.
	runsPerSpill = 64
)

// A runKeeper keeps one task's runs.
type runKeeper[K any] struct {
	keyEncoder[K]
	gap     int64
	keep    int64 // from a run's end to the last moment that it can be joined
	wait    int64 // and to the last that it is open
	op      *task.Op
	books   *kstore.Store[K, runBook]
	spilled *kstore.Store[moment, run]
}

func (k *runKeeper[K]) judge(key K, time int64) (_ span, late bool, err error) {
	floor, open := k.op.RecordWatermark()-k.keep, k.op.RecordWatermark()-k.wait
	book, found := k.books.Get(key)
	if !found {
		book = emptyRunBook
	}
	if book.lastSpilled < floor {
		book.lastSpilled, book.lastMixed = processor.NoTime, processor.NoTime
	}
	var encoded string
	if book.lastSpilled != processor.NoTime {
		if encoded, err = k.encode(key); err != nil {
			return span{}, false, err
		}
	}
	reached := k.spilledNear(moment{encoded, time}, book, floor, open)
	if len(reached) > 0 {
		book.runs = book.runs.with(reached, k.gap)
	}
	var joined run
	if book.runs, joined, late = book.runs.add(time, k.gap, floor, open); late {
		return span{}, true, nil
	}
	for _, r := range reached {
		k.spilled.Delete(moment{encoded, r.end})
	}
	if len(book.runs) > maxBookRuns {
		if encoded, err = k.encode(key); err != nil {
			return span{}, false, err
		}
		k.spill(encoded, &book)
	}
	k.books.Put(key, book)
	return span{joined.floor, joined.start}, false, nil
}

// spilledNear returns the spilled runs that a record joins. It looks past those that may hide
// a longer one only if it could be late, as its session is otherwise the same without that run.
func (k *runKeeper[K]) spilledNear(record moment, book runBook, floor, open int64) (near runs) {
	from := max(floor, record.time-k.gap)
	if book.lastSpilled == processor.NoTime || book.lastSpilled < from {
		return nil
	}
	for _, r := range k.spilled.Range(moment{record.key, from}, moment{record.key, book.lastSpilled + 1}) {
		if r.start <= record.time+k.gap {
			near = append(near, r)
		} else if record.time >= open || r.end > book.lastMixed {
			break
		}
	}
	return near
}

// spill puts each run as of its own end, from which its TTL must count: the record may be older.
func (k *runKeeper[K]) spill(key string, book *runBook) {
	time, origin := k.op.Time(), k.op.BeginEmit()
	for _, r := range book.runs[:runsPerSpill] {
		if r.end <= book.lastMixed {
			if other, found := k.spilled.Get(moment{key, r.end}); found && other.compare(r) < 0 {
				continue
			}
		}
		k.op.Resume(r.end, origin)
		k.spilled.Put(moment{key, r.end}, r)
		book.lastSpilled = max(book.lastSpilled, r.end)
	}
	k.op.Resume(time, origin)
	book.runs = slices.Delete(book.runs, 0, runsPerSpill)
}
