package tables_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A randomTable is a table of the topology, beside the rows that the model gives it.
type randomTable[K comparable, V any] struct {
	name   string
	table  processor.Table[K, V]
	keys   codec.Codec[K] // nil if the package's own cannot be named: outputs then use JSON
	values codec.Codec[V]
	store  *kstore.Definition[K, V] // if its rows are promised to be in one
	rows   map[K]V
	most   int // a bound on its rows

	// near names the stores whose changes may reach it with no repartition between.
	near   []string
	isView bool

	taken   bool // by another operator
	repeats bool // it may write a row again unchanged
	echoes  bool // it may write a tombstone for no row

	// step, if set, makes the table an output, and is told of each row that is overwritten or
	// deleted there.
	step func(key K, old V, r processor.Record[K, V])
}

// Every operator's results are brought back to this one type, so that any can follow any.
type randomPlain = randomTable[string, int64]

func (n *randomTable[K, V]) take() processor.Table[K, V] {
	n.taken = true
	return n.table
}

// randomAdd has a table recomputed and checked after each round. Writing a table changes what
// is built for it, so of those that others take only some are written.
func randomAdd[K comparable, V any](w *randomWorld, n *randomTable[K, V], model func() map[K]V) *randomTable[K, V] {
	if !n.isView {
		n.near = append(slices.Clip(n.near), n.name)
	}
	w.models = append(w.models, func() { n.rows = model() })
	w.finish = append(w.finish, func() {
		if !n.taken || n.step != nil || w.oneIn(3) {
			n.checkOutput(w)
		}
		if n.store != nil {
			w.checks = append(w.checks, func() {
				stored := map[K]V{}
				for _, r := range processortest.Contents(w.driver, n.store) {
					if _, twice := stored[r.Key]; twice {
						w.fail("two partitions of the store %s have %v", n.name, r.Key)
					}
					stored[r.Key] = r.Value
				}
				n.compare(w, "the store", stored)
			})
		}
	})
	return n
}

func (n *randomTable[K, V]) checkOutput(w *randomWorld) {
	w.t.Logf("%s is written", n.name)
	keys := n.keys
	if keys == nil {
		keys = codec.JSON[K]()
	}
	topic, written := processor.NewTopic(n.name+"-out", keys, n.values), map[K]V{}
	n.table.Changes().To(topic)
	w.checks = append(w.checks, func() {
		for _, r := range processortest.Read(w.driver, topic) {
			old, had := written[r.Key]
			switch {
			case r.NullValue && !had && !n.echoes:
				w.fail("%s wrote a tombstone for %v, which has no row", n.name, r.Key)
			case !r.NullValue && had && !n.repeats && reflect.DeepEqual(old, r.Value):
				w.fail("%s wrote %v = %v twice in a row", n.name, r.Key, r.Value)
			case had && n.step != nil:
				n.step(r.Key, old, r)
			}
			if written[r.Key] = r.Value; r.NullValue {
				delete(written, r.Key)
			}
		}
		n.compare(w, "the output", written)
	})
}

func (n *randomTable[K, V]) compare(w *randomWorld, what string, got map[K]V) {
	for key, want := range n.rows {
		if value, ok := got[key]; !ok {
			w.fail("%s of %s lacks %v = %v", what, n.name, key, want)
		} else if !reflect.DeepEqual(value, want) {
			w.fail("%s of %s has %v = %v, want %v", what, n.name, key, value, want)
		}
	}
	for key, value := range got {
		if _, ok := n.rows[key]; !ok {
			w.fail("%s of %s has %v = %v, want no such row", what, n.name, key, value)
		}
	}
}

// lookUp joins a stream to the table, and asks for every key whenever the input rests.
func (w *randomWorld) lookUp(n *randomPlain) {
	name := w.name("lookup", n.name)
	asks, answers := processor.NewTopic(name, codec.String, codec.Int64), processor.NewTopic(name+"-out", codec.String, codec.Int64)
	processor.JoinTable(asks.Read(w.topology), n.take(), func(_ string, _, row int64) (int64, error) { return row, nil }).To(answers)
	w.checks = append(w.checks, func() {
		var records []randomRecord
		for i := range uint64(max(w.keys, randomMostGroups)) {
			w.time++
			records = append(records, randomRecord{Key: w.key(i), Time: w.time})
		}
		processortest.Send(w.driver, asks, records...)
		found := map[string]int64{}
		for _, r := range processortest.Read(w.driver, answers) {
			found[r.Key] = r.Value
		}
		n.compare(w, "a lookup", found)
	})
}

var randomFilling = regexp.MustCompile(`__+`)

func (w *randomWorld) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatal(randomFilling.ReplaceAllString(fmt.Sprintf(format, args...), "_"))
}
