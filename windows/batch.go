package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Batches says where micro-batches end. With both fields set, a batch ends at
// whichever comes first.
type Batches struct {
	// Size is the most records in a batch.
	Size int
	// Every ends a batch at each multiple of it on the wall clock.
	Every time.Duration
}

// Batch hands a function each task's records in micro-batches, in order of arrival.
// Each record is in one batch, and no batch is empty. Null keys and values are kept.
// The resources are the evaluator's.
//
// Records wait in the store, so their offsets commit as usual, and a batch may be
// larger than memory. A batch commits with what it emits. If a crash comes first it
// is evaluated again, and may then have other records.
func Batch[K, V, K2, V2 any](
	s processor.Stream[K, V], store *kstore.Definition[K, V], b Batches, open Evaluator[K, V, K2, V2], uses ...processor.Resource,
) processor.Stream[K2, V2] {
	check := checker{s.Topology(), store.Name()}
	check.duration("time between batches", b.Every, 0)
	if b.Size < 0 || b == (Batches{}) {
		check.refuse("batches have a size of %d and come every %v: give a size, a time or both, above zero", b.Size, b.Every)
	}
	stores := defineJournal(check, store, processor.WallClock, fmt.Sprintf("batches of %d, every %v", b.Size, b.Every))
	return processor.Process(s.Local(), "batch "+store.Name(), func(c *processor.Context, emit processor.Emit[K2, V2]) (processor.Handler[K, V], error) {
		evaluate, err := openEvaluator(c, open, emit)
		batcher := &batcher[K, V]{stores.open(c, processor.WallClock, evaluate), int64(b.Size), b.Every.Milliseconds()}
		batcher.advance = batcher.endBatch
		return batcher.handle, err
	}, stores.resources(uses)...)
}

// A batcher keeps one task's batches.
type batcher[K, V any] struct {
	*journal[K, V]
	size, every int64
}

func (b *batcher[K, V]) handle(r processor.Record[K, V]) error {
	cur := b.cursor()
	stamp := b.stamp(cur)
	if b.every > 0 {
		b.timers.Set(advanceStep, ceilTo(stamp, b.every))
	}
	if err := b.append(cur, position{Time: stamp}, r); err != nil {
		return err
	}
	if b.size > 0 && b.waiting(cur) >= b.size {
		b.timers.Set(advanceStep, stamp-1)
	}
	return nil
}

// waiting returns how many records no batch has had. A turn is a record's number.
func (b *batcher[K, V]) waiting(cur *cursor) int64 { return cur.Appended - cur.Window.To.Turn }

// endBatch is due either for a full batch or for the time, and may be both.
func (b *batcher[K, V]) endBatch(at int64) {
	cur := b.cursor()
	limit := position{Time: at + 2}
	if b.size == 0 || b.waiting(cur) < b.size {
		if b.every == 0 || at%b.every != 0 {
			return
		}
		limit.Time--
	}
	b.count(cur, limit, b.size)
	if cur.Pending.Len == 0 {
		return
	}
	b.present(cur, cur.Pending, at)
	cur.Start, cur.End, cur.Unneeded = cur.First.Time-1, cur.Last.Time, cur.Window.To
	cur.Previous = interval{From: cur.Window.From, To: cur.Window.From} // its records may be parked
	b.timers.Set(advanceStep, at)                                       // more wait if the clock has gone back
}
