package windows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// A dated event is a left record or a version, whose value is its number.
type dated struct {
	sided
	tombstone bool
}

func (e dated) record() click {
	if e.tombstone {
		return click{Key: e.key, NullValue: true, Time: e.time}
	}
	return click{Key: e.key, Value: e.value(), Time: e.time, Headers: traced(e.id)}
}

// drawDated keeps each key of a side in one partition, so that its versions have an order.
func drawDated(random *rand.Rand, partitions int, grace int64) (events []dated) {
	highest := map[[2]int]int64{}
	for id := range 20 + random.IntN(100) {
		key, side := random.IntN(6), random.IntN(2)
		log := [2]int{side, key % partitions}
		at := max(0, highest[log]+random.Int64N(8)-3)
		if random.IntN(8) == 0 {
			at = max(0, at-grace-random.Int64N(4))
		}
		highest[log] = max(highest[log], at)
		e := event{id, log[1], fmt.Sprint("k", key), at, highest[log]}
		events = append(events, dated{sided{e, side == 1}, side == 1 && random.IntN(4) == 0})
	}
	return events
}

// rowAt replays the versions that hold by a time, in the order in which they begin to.
func rowAt(events []dated, key string, time, grace int64) (row dated, found bool) {
	holdsFrom := func(e dated) int64 { return max(e.time, e.watermark-grace) }
	versions := slices.DeleteFunc(slices.Clone(events), func(e dated) bool { return !e.right || e.key != key || holdsFrom(e) > time })
	slices.SortStableFunc(versions, func(a, b dated) int { return int((holdsFrom(a)-holdsFrom(b))<<20 + a.time - b.time) })
	for _, v := range versions {
		if !found || v.time >= row.time {
			row, found = v, !v.tombstone
		}
	}
	return row, found
}

func asOfModel(events []dated, grace int64, keeps bool) (rows, late []string, entries int) {
	live := map[string]bool{}
	for _, e := range events {
		if _, found := rowAt(events, e.key, 1<<30, grace); found {
			live[e.key] = true
		}
		row, found := rowAt(events, e.key, e.time, grace)
		switch {
		case e.watermark > e.time+grace:
			late = append(late, e.record().Value)
		case e.right:
		case found:
			rows = append(rows, fmt.Sprint(e.key, e.value(), "+", row.value(), " ", e.time, showHeaders(traced(e.id))))
		case keeps:
			rows = append(rows, fmt.Sprint(e.key, e.value(), "+ ", e.time, showHeaders(traced(e.id))))
		}
	}
	return rows, late, len(live)
}

func joinAsOf(left, right textStream, grace int64, keeps bool) (results textStream) {
	a := windows.AsOf{Grace: ms(grace)}
	if keeps {
		results, _ = windows.LeftJoinAsOf(left, right, lefts, rights, a, func(_, l string, r maybe) (string, error) { return plus(some(l), r), nil })
	} else {
		results, _ = windows.JoinAsOf(left, right, lefts, rights, a, func(_, l, r string) (string, error) { return plus(some(l), some(r)), nil })
	}
	return results
}

// scattered says that the keys may have changed, and unlike KeyBy lets tombstones pass.
func scattered(s textStream) textStream {
	return processor.Process(s, "scatter", func(_ *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		return func(r click) error {
			emit(r)
			return nil
		}, nil
	})
}

func TestAsOfAgreesWithModel(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		partitions, keeps := 1+int(seed%5), random.IntN(2) == 0
		grace := []int64{0, 2, 1000}[random.IntN(3)] // with the last, nothing is late
		events := drawDated(random, partitions, grace%1000)
		rows, late, entries := asOfModel(events, grace, keeps)
		for _, way := range []string{"backlog", "shuffled", "record by record", "left first", "right first"} {
			t.Run(fmt.Sprint(seed, " ", way), func(t *testing.T) {
				options := []processortest.Option{processortest.Partitions(partitions)}
				if way == "shuffled" {
					options = append(options, processortest.Shuffled(seed))
				}
				if random.IntN(3) == 0 {
					options = append(options, processortest.TinyCaches())
				}
				d := processortest.New(t, func(t *processor.Topology) {
					sides := []textStream{clicks.Read(t), others.Read(t)}
					for i := range sides { // the model's partitions are not the producers' own
						if partitions > 1 || random.IntN(2) == 0 {
							sides[i] = scattered(sides[i])
						}
					}
					joinAsOf(sides[0], sides[1], grace, keeps).To(joined)
				}, options...)
				sendDated(d, random, way, events)
				d.Drain()
				var got []string
				for _, r := range processortest.Read(d, joined) {
					got = append(got, fmt.Sprint(r.Key, r.Value, " ", r.Time, showHeaders(r.Headers)))
				}
				sameElements(t, "results", got, rows)
				sameElements(t, "late records", lateValues(d), late)
				if n := d.StoredEntries(); n != entries {
					t.Fatalf("%d entries are left, for %d rows", n, entries)
				}
			})
		}
	}
}

func sendDated(d *processortest.Driver, random *rand.Rand, way string, events []dated) {
	send := func(which func(dated) bool) func() {
		return func() {
			for _, e := range events {
				if which(e) {
					processortest.SendTo(d, map[bool]processor.Topic[string, string]{false: clicks, true: others}[e.right], e.partition, e.record())
				}
				if way == "record by record" && random.IntN(40) == 0 {
					d.Crash()
				}
			}
		}
	}
	all := send(func(dated) bool { return true })
	switch way {
	case "record by record":
		all()
	case "left first", "right first":
		d.Together(send(func(e dated) bool { return e.right == (way == "right first") }))
		d.Crash()
		d.Together(send(func(e dated) bool { return e.right != (way == "right first") }))
	default:
		d.Together(all)
	}
}
