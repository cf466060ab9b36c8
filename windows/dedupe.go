package windows

import (
	"fmt"
	"math"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Forever is a time with no end, for [Duplicates] and [LastSpan]. Each key's state then stays,
// and a drain does not move time on for it.
const Forever time.Duration = math.MaxInt64

// Duplicates are the records of a key that come less than Within after one that was kept,
// by event time. Within may be [Forever]. Grace is as for [Sort].
type Duplicates struct{ Within, Grace time.Duration }

// Deduplicate drops duplicates, and counts them as ignored. It sorts as [Sort] does, so the
// record that it keeps is the earliest, whichever came first. Null keys and values are ignored.
func Deduplicate[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], d Duplicates) (kept, late processor.Stream[K, V]) {
	check, layout := checkSorting(s.Topology(), store, d.Grace), "duplicates for ever"
	if d.Within != Forever {
		check.duration("time within which duplicates are dropped", d.Within, time.Millisecond)
		layout = fmt.Sprintf("duplicates within %v", d.Within)
	}
	return timeorder.Operator[K, V, V]{
		Verb: "deduplicate", Layout: layout,
		Store: store, Grace: d.Grace, Results: store.Values(), Uses: []processor.Resource{plan.PassingRevisions},
		Open: func(state *timeorder.State, _ codec.Codec[V], emit processor.Emit[K, V]) timeorder.Handler[K, V] {
			return &deduplicator[K, V]{state, emit, d.Within}
		},
	}.Apply(s)
}

// A deduplicator has one entry for a key: the time until which its records are duplicates.
type deduplicator[K, V any] struct {
	state  *timeorder.State
	out    processor.Emit[K, V]
	within time.Duration
}

func (d *deduplicator[K, V]) dropsAt(time int64) bool {
	in := wire.Cursor{Rest: d.state.Get(timeorder.Address{})}
	until := in.Varint()
	return !in.Broken && time < until
}

func (d *deduplicator[K, V]) Take(r processor.Record[K, V]) error {
	if d.dropsAt(r.Time) {
		d.state.Ignore("duplicate")
		return nil
	}
	until := int64(math.MaxInt64)
	if d.within != Forever {
		until = r.Time + d.within.Milliseconds()
		d.state.SetAlarm(until)
	}
	d.state.Put(timeorder.Address{}, appendVarints(nil, until))
	d.out(r)
	return nil
}

func (d *deduplicator[K, V]) Wake(_ K, alarm int64) error {
	if !d.dropsAt(alarm) {
		d.state.Delete(timeorder.Address{})
	}
	return nil
}
