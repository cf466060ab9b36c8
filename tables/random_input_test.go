package tables_test

import (
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type randomRecord = processor.Record[string, int64]

// Both clocks move by whole hours, so they are never near the moment at which a row expires.
const randomTTL = 150 * time.Minute

// A randomInput is a topic, and what has been sent to it.
type randomInput struct {
	topic   processor.Topic[string, int64]
	group   func(string, int64) string // set if it has events, and no rows
	events  []modelRow
	rows    map[string]int64
	expires map[string]time.Time // by row or group; nil without a TTL
}

// input adds a topic, and returns the options of the store that it fills.
func (w *randomWorld) input(withTTL bool) (in *randomInput, options []kstore.Option) {
	in, ttl := &randomInput{rows: map[string]int64{}}, "no TTL"
	switch {
	case !withTTL:
	case w.oneIn(2):
		ttl, in.expires, options = "TTL", map[string]time.Time{}, append(options, kstore.TTL(randomTTL))
	default:
		ttl, in.expires, options = "EventTTL", map[string]time.Time{}, append(options, kstore.EventTTL(randomTTL))
	}
	in.topic = processor.NewTopic(w.name("input", ttl), codec.String, codec.Int64)
	w.inputs = append(w.inputs, in)
	return in, options
}

// source returns the table of a new input.
func (w *randomWorld) source(withTTL bool) *randomPlain {
	in, options := w.input(withTTL)
	name := w.name("table", in.topic.Name())
	store := kstore.Define(name, codec.String, codec.Int64, options...)
	return randomAdd(w, &randomPlain{
		name: name, table: in.topic.Read(w.topology).ToTable(store), keys: codec.String, values: codec.Int64, store: store,
		most: w.keys, repeats: true, echoes: true,
	}, func() map[string]int64 { return in.rows })
}

func (in *randomInput) expire(now time.Time) {
	for key, at := range in.expires {
		if now.After(at) {
			delete(in.rows, key)
			in.events = slices.DeleteFunc(in.events, func(e modelRow) bool { return in.group(e.Key, e.Value) == key })
		}
	}
}

func (w *randomWorld) send(in *randomInput, r randomRecord) {
	w.time++
	r.Time = w.time
	renewed := r.Key
	switch {
	case in.group != nil:
		in.events, renewed = append(in.events, modelRow{Key: r.Key, Value: r.Value}), in.group(r.Key, r.Value)
	case r.NullValue:
		delete(in.rows, r.Key)
	default:
		in.rows[r.Key] = r.Value
	}
	if in.expires != nil {
		in.expires[renewed] = w.driver.Now().Add(randomTTL)
	}
	processortest.Send(w.driver, in.topic, r)
}

// change sends inserts, updates, updates that change nothing, and deletes of rows that
// may not be there: a few with a commit after each, or many as one backlog.
func (w *randomWorld) change() {
	deletes := randomOf(w, 1, 1, 3, 7) // in ten
	some := func(n int) {
		for range n {
			in := randomOf(w, w.inputs...)
			r := randomRecord{Key: w.key(w.Uint64N(uint64(w.keys))), Value: w.Int64N(41) - 20}
			if old, ok := in.rows[r.Key]; ok && w.oneIn(6) {
				r.Value = old
			}
			r.NullValue = in.group == nil && w.IntN(10) < deletes
			w.send(in, r)
		}
	}
	if w.oneIn(4) {
		w.t.Logf("5 changes, one by one")
		some(5)
		return
	}
	n := 1 + w.IntN(2*w.keys*len(w.inputs))
	w.t.Logf("%d changes together", n)
	w.driver.Together(func() { some(n) })
}

func (w *randomWorld) deleteAll() {
	w.t.Logf("every row is deleted")
	w.driver.Together(func() {
		for _, in := range w.inputs {
			for _, key := range slices.Sorted(maps.Keys(in.rows)) {
				w.send(in, randomRecord{Key: key, NullValue: true})
			}
		}
	})
}
