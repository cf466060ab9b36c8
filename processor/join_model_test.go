package processor_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type (
	stream   = processor.Stream[string, string]
	table    = processor.Table[string, string]
	optional = processor.Optional[string]
)

var (
	leftTopic  = processor.NewTopic("left", codec.String, codec.String)
	rightTopic = processor.NewTopic("right", codec.String, codec.String)
	leftRows   = kstore.Define("left-rows", codec.String, codec.String)
	rightRows  = kstore.Define("right-rows", codec.String, codec.String)
	stamped    = output.StampEventTime()
)

func outerPair(_ string, l, r optional) (string, error) {
	shown := func(o optional) string {
		if !o.Present {
			return "-"
		}
		return o.Value
	}
	return shown(l) + "+" + shown(r), nil
}

func leftPair(key, l string, r optional) (string, error) {
	return outerPair(key, optional{Value: l, Present: true}, r)
}

func pair(_, l, r string) (string, error) { return l + "+" + r, nil }

// afterBar takes the foreign key from a value such as "order|customer".
func afterBar(_, value string) (string, bool) {
	_, key, ok := strings.Cut(value, "|")
	return key, ok
}

// A joinRig feeds a join through two topics, or through two branches of one.
type joinRig struct {
	*processortest.Driver
	branched bool
}

func newJoinRig(t *rapid.T, join func(left, right stream) stream, with ...processortest.Option) joinRig {
	branched := rapid.Bool().Draw(t, "branched")
	if rapid.Bool().Draw(t, "tiny") {
		with = append(with, processortest.TinyCaches())
	}
	return joinRig{branched: branched, Driver: processortest.New(t, func(t *processor.Topology) {
		if !branched {
			join(leftTopic.Read(t), rightTopic.Read(t)).To(stamped)
			return
		}
		both := input.Read(t)
		join(withSide(both, "left"), withSide(both, "right")).To(stamped)
	}, with...)}
}

func withSide(s stream, side string) stream {
	return processor.Process(s, side, func(_ *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		return func(r text) error {
			if header(r, "side") == side {
				emit(r)
			}
			return nil
		}, nil
	}, processor.KeepsKey)
}

func (rig joinRig) send(side processor.Topic[string, string], records ...text) {
	if !rig.branched {
		processortest.Send(rig.Driver, side, records...)
		return
	}
	for i := range records {
		records[i].Headers = []processor.Header{{Key: "side", Value: []byte(side.Name())}}
	}
	processortest.Send(rig.Driver, input, records...)
}

// disturb now and then restarts the driver, with its disk or without.
func disturb(t *rapid.T, d *processortest.Driver) {
	switch rapid.IntRange(0, 40).Draw(t, "fault") {
	case 19:
		d.Restart()
	case 23:
		d.Crash()
	}
}

var someKey = rapid.SampledFrom([]string{"a", "b", "c", "", "a\x00"})

func someRecord(values *rapid.Generator[string]) *rapid.Generator[text] {
	return rapid.Custom(func(t *rapid.T) text {
		r := text{Key: someKey.Draw(t, "key"), Value: values.Draw(t, "value"), Time: rapid.Int64Range(0, 50).Draw(t, "time")}
		if r.NullKey = rapid.IntRange(0, 12).Draw(t, "null key") == 7; r.NullKey {
			r.Key = ""
		}
		if r.NullValue = rapid.IntRange(0, 3).Draw(t, "null value") == 2; r.NullValue {
			r.Value = ""
		}
		return r
	})
}

var someValue = rapid.SampledFrom([]string{"x", "y", "z", ""})

// A naiveTable has each key's last record.
type naiveTable map[string]text

func (n naiveTable) apply(r text) {
	switch {
	case r.NullKey:
	case r.NullValue:
		delete(n, r.Key)
	default:
		n[r.Key] = r
	}
}

func (n naiveTable) row(key string) optional {
	r, ok := n[key]
	return optional{Value: r.Value, Present: ok}
}

func timed(records []text) (shown []string) {
	for i, s := range show(records) {
		shown = append(shown, fmt.Sprintf("%s@%d", s, records[i].Time))
	}
	return shown
}

func expectTimed(t *rapid.T, got, want []text) {
	if !slices.Equal(timed(got), timed(want)) {
		t.Fatalf("got %q, want %q", timed(got), timed(want))
	}
}

func TestStreamTableJoinMatchesAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inner := rapid.Bool().Draw(t, "inner")
		rig := newJoinRig(t, func(left, right stream) stream {
			if inner {
				return processor.JoinTable(left, right.ToTable(rightRows), pair)
			}
			return processor.LeftJoinTable(left, right.ToTable(rightRows), leftPair)
		}, processortest.Partitions(rapid.IntRange(1, 3).Draw(t, "partitions")))
		rights := naiveTable{}
		for _, r := range rapid.SliceOfN(someRecord(someValue), 10, 40).Draw(t, "records") {
			var want []text
			disturb(t, rig.Driver)
			if rapid.Bool().Draw(t, "right") {
				rig.send(rightTopic, r)
				rights.apply(r)
			} else {
				rig.send(leftTopic, r)
				row := rights.row(r.Key)
				row.Present = row.Present && !r.NullKey
				if !r.NullValue && (row.Present || !inner) {
					r.Value, _ = leftPair(r.Key, r.Value, row)
					want = append(want, r)
				}
			}
			expectTimed(t, processortest.Read(rig.Driver, stamped), want)
		}
	})
}

var tableJoins = map[string]struct {
	join      func(left, right table) stream
	hasResult func(left, right bool) bool
}{
	"inner": {func(l, r table) stream { return processor.JoinTables(l, r, pair) }, func(l, r bool) bool { return l && r }},
	"left":  {func(l, r table) stream { return processor.LeftJoinTables(l, r, leftPair) }, func(l, _ bool) bool { return l }},
	"outer": {func(l, r table) stream { return processor.OuterJoinTables(l, r, outerPair) }, func(l, r bool) bool { return l || r }},
}

var someTableJoin = rapid.SampledFrom(slices.Sorted(maps.Keys(tableJoins)))

func TestTableTableJoinMatchesAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := tableJoins[someTableJoin.Draw(t, "kind")]
		rig := newJoinRig(t, func(left, right stream) stream {
			return kind.join(left.ToTable(leftRows), right.ToTable(rightRows))
		}, processortest.Partitions(rapid.IntRange(1, 3).Draw(t, "partitions")))
		lefts, rights := naiveTable{}, naiveTable{}
		hasResult := func(key string) bool { return kind.hasResult(lefts.row(key).Present, rights.row(key).Present) }
		for _, r := range rapid.SliceOfN(someRecord(someValue), 10, 40).Draw(t, "records") {
			disturb(t, rig.Driver)
			topic, changed, other := leftTopic, lefts, rights
			if rapid.Bool().Draw(t, "right") {
				topic, changed, other = rightTopic, rights, lefts
			}
			had := hasResult(r.Key)
			rig.send(topic, r)
			changed.apply(r)
			var want []text
			if !r.NullKey && (had || hasResult(r.Key)) {
				value, _ := outerPair(r.Key, lefts.row(r.Key), rights.row(r.Key))
				want = append(want, text{Key: r.Key, Value: value, NullValue: !hasResult(r.Key), Time: max(r.Time, other[r.Key].Time)})
			}
			expectTimed(t, processortest.Read(rig.Driver, stamped), want)
		}
		if got, want := rig.StoredEntries(), 2*(len(lefts)+len(rights)); got != want {
			t.Fatalf("%d entries are stored, want %d", got, want)
		}
	})
}

func TestJoinOfATableWithItselfOrItsOwnChangesMatchesAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := tableJoins[someTableJoin.Draw(t, "kind")]
		derived, swapped := rapid.Bool().Draw(t, "derived"), rapid.Bool().Draw(t, "swapped")
		d := processortest.New(t, func(t *processor.Topology) {
			left := input.Read(t).ToTable(leftRows)
			right := left
			if derived {
				right = left.Changes().ToTable(rightRows)
			}
			if swapped {
				left, right = right, left
			}
			kind.join(left, right).To(output)
		})
		rows, results := naiveTable{}, naiveTable{}
		for _, r := range rapid.SliceOfN(someRecord(someValue), 5, 20).Draw(t, "records") {
			processortest.Send(d, input, r)
			rows.apply(r)
			for _, result := range processortest.Read(d, output) {
				results.apply(result)
			}
			if !maps.EqualFunc(rows, results, func(row, result text) bool { return result.Value == row.Value+"+"+row.Value }) {
				t.Fatalf("the rows are %v, and the results %v", rows, results)
			}
		}
	})
}

// Changes go in by the batch, so that answers are in flight while rows change again.
func TestForeignKeyJoinMatchesAModel(t *testing.T) {
	pointing := rapid.Custom(func(t *rapid.T) string {
		if rapid.IntRange(0, 6).Draw(t, "no foreign key") == 3 {
			return someValue.Draw(t, "value")
		}
		return someValue.Draw(t, "value") + "|" + someKey.Draw(t, "foreign key")
	})
	rapid.Check(t, func(t *rapid.T) {
		inner := rapid.Bool().Draw(t, "inner")
		rig := newJoinRig(t, func(left, right stream) stream {
			if inner {
				return processor.JoinForeignKey("fk", left.ToTable(leftRows), right.ToTable(rightRows), afterBar, pair)
			}
			return processor.LeftJoinForeignKey("fk", left.ToTable(leftRows), right.ToTable(rightRows), afterBar, leftPair)
		}, processortest.Partitions(rapid.IntRange(1, 3).Draw(t, "partitions")), processortest.Partitions(rapid.IntRange(1, 4).Draw(t, "right partitions"), "right"))
		lefts, rights, results := naiveTable{}, naiveTable{}, naiveTable{}
		for range rapid.IntRange(4, 12).Draw(t, "batches") {
			disturb(t, rig.Driver)
			rig.Together(func() {
				for range rapid.IntRange(1, 8).Draw(t, "changes") {
					topic, rows, values := leftTopic, lefts, pointing
					if rapid.Bool().Draw(t, "right") {
						topic, rows, values = rightTopic, rights, someValue
					}
					r := someRecord(values).Draw(t, "record")
					rig.send(topic, r)
					rows.apply(r)
				}
			})
			for _, r := range processortest.Read(rig.Driver, stamped) {
				if r.NullValue && !results.row(r.Key).Present {
					t.Fatalf("a tombstone for %q, which had no result", r.Key)
				}
				results.apply(r)
			}
			want := naiveTable{}
			for key, l := range lefts {
				var right optional
				foreign, ok := afterBar(key, l.Value)
				if ok {
					right = rights.row(foreign)
				}
				l.Value, _ = leftPair(key, l.Value, right)
				if right.Present {
					l.Time = max(l.Time, rights[foreign].Time)
				} else {
					l.Time = results[key].Time // that of a deletion, if there was one
				}
				if right.Present || !inner {
					want[key] = l
				}
			}
			expectTimed(t, results.sorted(), want.sorted())
		}
		for key := range lefts {
			rig.send(leftTopic, text{Key: key, NullValue: true})
		}
		if got, want := rig.StoredEntries(), 2*len(rights); got != want {
			t.Fatalf("%d entries are stored once the left table is empty, want the right table's %d", got, want)
		}
	})
}

func (n naiveTable) sorted() []text {
	return slices.SortedFunc(maps.Values(n), func(a, b text) int { return strings.Compare(a.Key, b.Key) })
}
