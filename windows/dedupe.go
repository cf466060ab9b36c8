package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Duplicates are the records of a key that come less than Within after one that was kept,
// by event time. Grace is as for [Sort].
type Duplicates struct{ Within, Grace time.Duration }

// Deduplicate drops duplicates, and counts them as ignored. It sorts as [Sort] does, so the
// record that it keeps is the earliest, whichever came first. Null keys and values are ignored.
func Deduplicate[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], d Duplicates) (kept, late processor.Stream[K, V]) {
	checkSorting(s.Topology(), store, d.Grace).duration("time within which duplicates are dropped", d.Within, time.Millisecond)
	return timeorder.Operator[K, V, V]{
		Verb: "deduplicate", Layout: fmt.Sprintf("duplicates within %v", d.Within),
		Store: store, Grace: d.Grace, Results: store.Values(), Uses: []processor.Resource{plan.PassingRevisions},
		Open: func(state *timeorder.State, _ codec.Codec[V], emit processor.Emit[K, V]) timeorder.Handler[K, V] {
			return &deduplicator[K, V]{state, emit, d.Within.Milliseconds()}
		},
	}.Apply(s)
}

// A deduplicator has one entry for a key: the time until which its records are duplicates.
type deduplicator[K, V any] struct {
	state  *timeorder.State
	out    processor.Emit[K, V]
	within int64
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
	d.state.Put(timeorder.Address{}, appendVarints(nil, r.Time+d.within))
	d.state.SetAlarm(r.Time + d.within)
	d.out(r)
	return nil
}

func (d *deduplicator[K, V]) Wake(_ K, alarm int64) error {
	if !d.dropsAt(alarm) {
		d.state.Delete(timeorder.Address{})
	}
	return nil
}
