package deal_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

func captured(t *processor.Topology) {
	tables.Capture(t, "input", capture.Format[string, int64]{Keys: codec.String, Events: codec.JSON[capture.Event[int64]]()})
}

// notes has what Weir keeps for a task, and not for a key.
func notes(in stream) {
	sides := in.Branch(func(_ string, n int64) bool { return n%10 > 0 })
	ticker := processor.NewTicker("ticks", time.Second, processor.EventTime)
	ticked := processor.Process(processor.Erase(sides[0], sides[1]), "tick", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		ticker.Open(c, func(int64) error { return nil })
		return func(r processor.Record[string, int64]) error { emit(r); return nil }, nil
	}, ticker, processor.KeepsKey)
	windows.Count(ticked, numbers("counts"), windows.Tumbling{Size: time.Hour, Clock: processor.WallClock})
}

type nowhere struct{}

func (nowhere) Offset(context.Context, processor.Cursor) (int64, error) { return 0, nil }
func (nowhere) Commit(context.Context, processor.Batch[int64]) error    { return nil }

func sunk(in stream) {
	processor.Commit(in, "sink", nowhere{}, func(r processor.Record[string, int64]) (int64, error) { return r.Value, nil })
	processor.Count(in, numbers("counts"))
}

func TestEveryStoreHasALayout(t *testing.T) {
	defines := []func(*processor.Topology){captured}
	for _, app := range []func(stream){grids, rekeyed(grids), otherWindows, rekeyed(otherWindows), windowedJoins, sorters, tablesAndTotals, ownState, notes, sunk} {
		defines = append(defines, reading(app))
	}
	for _, q := range queries {
		defines = append(defines, script(t, q.text))
	}
	splits := map[plan.Split]bool{}
	for _, define := range defines {
		for _, s := range newSite(t, define, 2).graph.Stores {
			splits[s.Split] = true
			if s.Kind != plan.Shelf && s.Kind != plan.Paused && !deal.HasLayout(s) {
				t.Errorf("%s, of %s split by %s, has no layout", s.Name, s.Kind, s.Split)
			}
		}
	}
	for _, split := range []plan.Split{
		plan.ByKey, plan.ByOwnKey, plan.ByTask, plan.ByPane, plan.ByMoment, plan.ByJoinSide, plan.ByFirst, plan.ByGroup,
		plan.ByTimer, plan.ByPaneTimer, plan.ByJoinTimer, plan.ByDeadline, plan.ByTaggedKey,
	} {
		if !splits[split] {
			t.Errorf("no store is split by %s", split)
		}
	}
}

// ran returns a site that has read some events, and has windows open.
func ran(t *testing.T, app func(stream), partitions int) *site {
	t.Helper()
	s := newSite(t, reading(app), partitions)
	s.send(trial{keys: 20, events: 100}.input(rand.New(rand.NewPCG(1, 0)))[:100])
	s.settle()
	return s
}

func (s *site) dealTo(partitions int, store string, entries []deal.Entry) ([]deal.Entry, error) {
	next := newSite(s.t, s.define, partitions)
	loose := slices.ContainsFunc(entries, func(e deal.Entry) bool { return e.From == deal.Nowhere })
	return dealt(s.changeTo(next).Store(next.graph.Store(store), s.graph.Store(store).Partitions(), loose), entries)
}

func entry(from int32, key, value string) deal.Entry {
	return deal.Entry{From: from, Key: []byte(key), Value: []byte(value)}
}

func wantEntries(t *testing.T, got []deal.Entry, err error, want ...deal.Entry) {
	t.Helper()
	check(t, err)
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func keeping[K any](keys codec.Codec[K], keyOf func(string) K) func(stream) {
	return func(in stream) {
		store := kstore.Define("state", keys, codec.Int64)
		processor.Process(in, "keep", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			kept := store.Open(c)
			return func(r processor.Record[string, int64]) error { kept.Put(keyOf(r.Key), r.Value); return nil }, nil
		}, store)
	}
}

func owning(owner func(int64) string) func(stream) {
	return func(in stream) {
		store := kstore.Define("state", codec.Int64, codec.Int64)
		processor.Process(in, "keep", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			kept := store.Open(c)
			return func(r processor.Record[string, int64]) error { kept.Put(r.Value, r.Value); return nil }, nil
		}, processor.Owned(store, codec.String, owner))
	}
}

func counting(in stream) { processor.Count(in, numbers("state")) }

func TestStateOfATaskIsRefusedOnlyIfItsRecordsMove(t *testing.T) {
	local := func(in stream) { counting(in.Local()) }
	beside := func(app func(stream)) func(stream) { // which gives the input a home
		return func(in stream) { processor.Count(in, numbers("keyed")); app(in) }
	}
	for name, c := range map[string]struct {
		app     func(stream)
		refusal string
	}{
		"Local, on an input that has only grown": {local, ""},
		"Global":                                 {func(in stream) { counting(in.Route("one", codec.String, codec.Int64).Global()) }, ""},
		"Local":                                  {beside(local), "belong to a task"},
		"All":                                    {func(in stream) { counting(in.Route("all", codec.String, codec.Int64).All()) }, "belong to a task"},
		"one key for all":                        {keeping(codec.String, func(string) string { return "total" }), `has the key "total" and gets no records with`},
		"keys of another type":                   {keeping(codec.Int64, func(key string) int64 { return int64(len(key)) }), "not of the type"},
		"an owner that is not the record's":      {owning(func(int64) string { return "total" }), `has the key "total" and gets no records with`},
		"batches": {beside(func(in stream) {
			windows.Batch(in, numbers("state"), windows.Batches{Size: 1000}, windows.Each(func(*windows.Window[string, int64], func(int64, int64)) error { return nil }))
		}), "Storm's windows"},
	} {
		t.Run(name, func(t *testing.T) {
			s := ran(t, c.app, 2)
			got, err := s.dealTo(3, "state", s.entries("state"))
			if c.refusal == "" {
				wantEntries(t, got, err, s.entries("state")...)
			} else {
				wantRefusal(t, err, c.refusal)
			}
		})
	}
}

func TestAHalfProcessedRecordIsRefused(t *testing.T) {
	_, err := newSite(t, reading(windowedJoins), 2).dealTo(3, "lefts-paused", []deal.Entry{entry(0, "\x00\x00\x00\x00", "rest")})
	wantRefusal(t, err, "--until-end")
}

func TestASinksNotesStay(t *testing.T) {
	s := ran(t, sunk, 2)
	got, err := s.dealTo(3, "sink", s.entries("sink"))
	wantEntries(t, got, err, s.entries("sink")...)
	if len(got) != 2 {
		t.Errorf("there are %d notes", len(got))
	}
}

func TestKeysThatLayAnywhereGoHome(t *testing.T) {
	s, next := newSite(t, reading(keeping(codec.String, strings.Clone)), 3), newSite(t, reading(keeping(codec.String, strings.Clone)), 3)
	change, home := s.changeTo(next), next.home([]byte("ann"))
	change.Was[next.input] = deal.Placement{Width: 3}
	got, err := dealt(change.Store(next.graph.Store("state"), 3, false), []deal.Entry{entry((home+1)%3, "ann", "1")})
	wantEntries(t, got, err, entry(home, "ann", "1"))
	_, err = dealt(change.Store(next.graph.Store("state"), 3, false), []deal.Entry{entry(0, "ann", "1"), entry(2, "ann", "2")})
	wantRefusal(t, err, `tasks 0 and 2 both have the key "ann"`)
}

func TestAnEntryFromNowhereReplacesItsKeys(t *testing.T) {
	s := newSite(t, reading(counting), 3)
	home := s.home([]byte("ann"))
	got, err := s.dealTo(3, "state", []deal.Entry{entry(home, "ann", "old"), entry(deal.Nowhere, "ann", "new")})
	wantEntries(t, got, err, entry(home, "ann", "new"))
}

func TestWhatOnlyARunCanPlaceIsRefused(t *testing.T) {
	s := newSite(t, reading(func(in stream) {
		running, _ := windows.Count(in, numbers("counts"), windows.Tumbling{Size: time.Hour, Emit: windows.Latest})
		step := processor.AsyncStep[windows.Key[string], int64]{Name: "calls", Keys: windows.KeyCodec(codec.String), Values: codec.Int64}
		processor.Async(running, step, func(context.Context, windows.Key[string], int64) (int64, error) {
			return 0, processor.Retry(errors.New("the service is down"))
		})
		show("each", in.Route("all", codec.String, codec.Int64).All())
	}), 2)
	s.stalled = true
	s.send(trial{keys: 5, events: 10}.input(rand.New(rand.NewPCG(1, 0)))[:10])
	s.settle()
	_, err := s.dealTo(3, "calls", s.entries("calls"))
	wantRefusal(t, err, "--until-end")
	_, err = s.changeTo(s).Repartition(s.graph.Topic(plan.Repartition, "all"))(0, []byte("ann"))
	wantRefusal(t, err, "a function of the app's own")
	_, err = s.dealTo(2, "counts", []deal.Entry{{From: deal.Nowhere, Key: s.entries("counts")[0].Key}})
	wantRefusal(t, err, "neither loaded nor given new keys")
}

func TestDealingAnEntryAllocatesNothing(t *testing.T) {
	s, next := ran(t, otherWindows, 2), newSite(t, reading(otherWindows), 3)
	for _, name := range []string{"sliding", "sliding-timers", "sliding-starts-expiry"} {
		dealer, entries, given := s.changeTo(next).Store(next.graph.Store(name), 2, false), s.entries(name), 0
		give := func(int32, []byte, []byte) { given++ }
		allocations := testing.AllocsPerRun(3, func() {
			for _, e := range entries {
				check(t, dealer.Deal(e, give))
			}
		})
		if given == 0 || allocations > 0 {
			t.Errorf("%s takes %v allocations, and gives %d entries", name, allocations, given)
		}
	}
}

func TestATasksNotesGoToAllThatTakeOverFromIt(t *testing.T) {
	varint := func(n int64) string { return string(wire.AppendVarints(nil, n)) }
	tick := func(from int32, at int64) deal.Entry {
		key, value := task.StoredTimer(nil, at)
		return deal.Entry{From: from, Key: key, Value: value}
	}
	s := newSite(t, reading(notes), 2)
	got, err := s.dealTo(4, "ticks", []deal.Entry{tick(0, 1000), tick(1, 5000)})
	wantEntries(t, got, err, tick(0, 1000), tick(1, 5000), tick(2, 1000), tick(3, 5000))
	got, err = s.dealTo(1, "counts-clock", []deal.Entry{entry(0, "reached", varint(900)), entry(1, "reached", varint(70))})
	wantEntries(t, got, err, entry(0, "reached", varint(900)))
	got, err = s.dealTo(3, "erased", []deal.Entry{entry(1, "ann", varint(5))})
	wantEntries(t, got, err, entry(0, "ann", varint(5)), entry(1, "ann", varint(5)), entry(2, "ann", varint(5)))

	const lastMark = "\x04"
	got, err = newSite(t, reading(ownState), 3).dealTo(2, "later", []deal.Entry{entry(0, lastMark, varint(7)), entry(2, lastMark, varint(300))})
	wantEntries(t, got, err, entry(0, lastMark, varint(300)), entry(1, lastMark, varint(300)))
}

func TestEveryTaskOfACapturedTableHearsOfATruncate(t *testing.T) {
	const truncate = "\x00\x00\x00\x00\x07"
	position := func(log string) string { return string(wire.AppendSized(wire.AppendVarints(nil, 0, 7), log)) }
	s := newSite(t, captured, 3)
	got, err := s.dealTo(2, "input-positions", []deal.Entry{entry(0, truncate, position("b")), entry(1, truncate, position("a"))})
	wantEntries(t, got, err, entry(0, truncate, position("b")), entry(1, truncate, position("b")))
	got, err = s.dealTo(5, "input-positions", []deal.Entry{entry(0, "\x02\"ann\"", position("c"))})
	wantEntries(t, got, err, entry(partition.Of(config.Murmur2, []byte(`"ann"`), 5), "\x02\"ann\"", position("c")))

	route, carriage := deal.Change{}.Repartition(&plan.Topic{Role: plan.Repartition, Carries: s.input}), wire.AppendVarints(nil, 1, 2, 0)
	if to, err := route(0, append(carriage, "\x01ann"...)); to != s.home([]byte(`"ann"`)) || err != nil {
		t.Errorf("a change goes to %d: %v", to, err)
	}
}

func TestARecordIsRoutedWhereATaskWouldWriteIt(t *testing.T) {
	for _, app := range []func(stream){rekeyed(otherWindows), tablesAndTotals} {
		s := ran(t, app, 5)
		s.send(trial{keys: 20, events: 1}.input(rand.New(rand.NewPCG(1, 0)))[1:]) // so that windows close
		s.settle()
		for _, topic := range s.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Repartition }) {
			route, routed := s.changeTo(s).Repartition(topic), 0
			for in := range topic.Partitions {
				for _, key := range keysIn(t, s, topic, in) {
					routed++
					if to, err := route(0, key); to != in || err != nil {
						t.Fatalf("%s has %q in %d, and it is routed to %d: %v", topic.Name, key, in, to, err)
					}
				}
			}
			if routed == 0 {
				t.Errorf("%s has no records", topic.Name)
			}
		}
	}
}

func keysIn(t *testing.T, s *site, topic *plan.Topic, partition int32) (keys [][]byte) {
	for _, pack := range s.records(topic, partition, 0) {
		var u wire.Unpacker
		check(t, u.Reset(pack.Value))
		for u.More() {
			check(t, u.Next())
			if !u.IsAnnouncement {
				keys = append(keys, slices.Clone(u.Key))
			}
		}
	}
	return keys
}
