package kstore_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var (
	lists = kstore.DefineList("lists", codec.String, codec.Int64)
	dicts = kstore.DefineMap("maps", codec.String, codec.String, codec.Int64)
	sets  = kstore.DefineSet("sets", codec.String, codec.String)
	all   = []processor.Resource{lists, dicts, sets}

	carryOn = processortest.Settings(func(s *config.Settings) { s.OnError, s.Memory = config.DeadLetter, 32<<20 })
)

// texts begin each other, and have bytes at both extremes.
var texts = []string{"", "\x00", "\x00\x00", "a", "a\x00", "ab", "a\xff", "b", "c", "\xff", "\xff\xff"}

// A model is what one key's collections must hold.
type model struct {
	*testing.T
	*rand.Rand
	list []int64
	dict map[string]int64
}

func (m *model) expect(what string, got, want any) {
	if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
		m.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (m *model) changeList(l kstore.List[int64]) (popped int, cleared bool) {
	switch n, index := m.Int64N(100), m.IntN(len(m.list)+2)-1; {
	case n < 50:
		l.Append(n)
		m.list = append(m.list, n)
	case n < 75:
		got, ok := l.PopFront()
		m.expect("a pop's success", ok, len(m.list) > 0)
		if ok {
			m.expect("the front", got, m.list[0])
			m.list, popped = m.list[1:], 1
		}
	case n < 78:
		l.Clear()
		m.list = nil
	default:
		got, ok := l.Get(index)
		m.expect("an index's being there", ok, index >= 0 && index < len(m.list))
		if ok {
			m.expect("an item", got, m.list[index])
			l.Set(index, n)
			m.list[index] = n
		}
	}
	m.expect("the list's length", l.Len(), len(m.list))
	return popped, len(m.list) == 0
}

func (m *model) walkList(l kstore.List[int64]) {
	each, next, stride, end := l.All(), 0, 1, len(m.list)
	if m.IntN(2) == 0 {
		each, next, stride = l.Backward(), end-1, -1
	}
	for index, item := range each {
		m.expect("the next index", index, next)
		m.expect("its being one from before", index < end, true)
		m.expect("the next item", item, m.list[index])
		popped, cleared := m.changeList(l)
		next, end = next+stride-popped, end-popped
		if stride > 0 {
			next = max(next, 0)
		}
		if cleared {
			end = 0
		}
	}
	m.expect("items left over", next >= 0 && next < end, false)
}

func (m *model) changeMap(d kstore.Map[string, int64], s kstore.Set[string]) {
	member := texts[m.IntN(len(texts))]
	was, found := m.dict[member]
	got, ok := d.Get(member)
	m.expect("a member", []any{got, ok, s.Has(member)}, []any{was, found, found})
	switch n := m.Int64N(100); {
	case n < 55:
		d.Put(member, n)
		m.expect("a member's being new", s.Add(member), !found)
		m.dict[member] = n
	case n < 97:
		m.expect("a deletion", []bool{d.Delete(member), s.Delete(member)}, []bool{found, found})
		delete(m.dict, member)
	default:
		d.Clear()
		s.Clear()
		clear(m.dict)
	}
	m.expect("the lengths", []int{d.Len(), s.Len()}, []int{len(m.dict), len(m.dict)})
}

func (m *model) walkMap(d kstore.Map[string, int64], s kstore.Set[string]) {
	each, ahead := d.All(), slices.Clone(texts)
	if m.IntN(2) == 0 {
		each = d.Backward()
		slices.Reverse(ahead)
	}
	next := func() int {
		return slices.IndexFunc(ahead, func(member string) bool {
			_, ok := m.dict[member]
			return ok
		})
	}
	for member, value := range each {
		at := next()
		m.expect("the next member", []any{member, value}, []any{ahead[at], m.dict[ahead[at]]})
		ahead = ahead[at+1:]
		m.changeMap(d, s)
		if len(m.dict) == 0 {
			ahead = nil
		}
	}
	m.expect("members left over", next(), -1)
}

func TestCollectionsMatchAModel(t *testing.T) {
	for seed := range uint64(6) {
		options := []processortest.Option{carryOn}
		if seed%2 == 0 {
			options = append(options, processortest.TinyCaches())
		}
		r, random := newRig(t, all, options...), rand.New(rand.NewPCG(seed, 0))
		models, failures := map[string]model{}, 0
		for step := range uint64(150) {
			key, fails := texts[random.IntN(3)], random.IntN(8) == 0
			before, after := models[key], model{}
			r.try(func(c *processor.Context) error {
				after = model{t, rand.New(rand.NewPCG(seed, step)), slices.Clone(before.list), maps.Collect(maps.All(before.dict))}
				l, d, s := lists.Open(c).Of(key), dicts.Open(c).Of(key), sets.Open(c).Of(key)
				for range after.IntN(12) {
					after.changeList(l)
					after.changeMap(d, s)
				}
				after.walkList(l)
				after.walkMap(d, s)
				if fails {
					return errBad
				}
				return nil
			})
			if fails {
				failures++
			} else {
				models[key] = after
			}
			switch random.IntN(30) {
			case 0:
				r.Crash()
			case 1:
				r.Restart()
			case 2, 3, 4:
				r.Advance(time.Millisecond)
			}
		}
		entries := 0
		for key, m := range models {
			members := slices.Sorted(maps.Keys(m.dict))
			m.expect("the list", fmt.Sprint(processortest.ListOf(r.Driver, lists, key)), fmt.Sprint(m.list))
			m.expect("the set", processortest.SetOf(r.Driver, sets, key), members)
			m.expect("the map's size", len(processortest.MapOf(r.Driver, dicts, key)), len(members))
			entries += len(m.list) + min(len(m.list), 1) + 2*(len(members)+min(len(members), 1))
		}
		letters := processortest.Read(r.Driver, processortest.DeadLetters)
		if got := r.StoredEntries(); got != entries || len(letters) != failures {
			t.Fatalf("seed %d: %d entries and %d letters, want %d and %d", seed, got, len(letters), entries, failures)
		}
	}
}

// A step may write 4 MiB, which is about 15,000 deletions.
func TestAListThatNoStepCouldDeleteIsCleared(t *testing.T) {
	r := newRig(t, all, carryOn)
	for range 10 {
		r.do(func(c *processor.Context) {
			l := lists.Open(c).Of("hot")
			for n := range int64(2500) {
				l.Append(n)
			}
		})
	}
	r.do(func(c *processor.Context) {
		for l := lists.Open(c).Of("hot"); l.Len() > 0; {
			l.PopFront()
		}
	})
	if letters := processortest.Read(r.Driver, processortest.DeadLetters); len(letters) != 1 || r.StoredEntries() != 25_001 {
		t.Fatalf("popping them all gave %d letters and left %d entries, want it to fail", len(letters), r.StoredEntries())
	}
	r.do(func(c *processor.Context) {
		l := lists.Open(c).Of("hot")
		l.Clear()
		l.Append(7)
	})
	r.Crash()
	if got := processortest.ListOf(r.Driver, lists, "hot"); !slices.Equal(got, []int64{7}) || r.StoredEntries() != 2 {
		t.Errorf("%d items in %d entries, want only the new one and its head", len(got), r.StoredEntries())
	}
}

func TestALoopThatEmptiesAListEndsInAStepThatIsOverItsLimit(t *testing.T) {
	r := newRig(t, all, carryOn)
	r.do(func(c *processor.Context) { lists.Open(c).Of("queue").Append(1) })
	r.do(func(c *processor.Context) {
		opened := lists.Open(c)
		for n := range int64(20_000) {
			opened.Of("other").Append(n)
		}
		for opened.Of("queue").Len() > 0 {
			opened.Of("queue").PopFront()
		}
	})
	letters := processortest.Read(r.Driver, processortest.DeadLetters)
	if len(letters) != 1 || !slices.ContainsFunc(letters[0].Headers, func(h processor.Header) bool { return strings.Contains(string(h.Value), "raise --memory") }) {
		t.Errorf("the letters are %v", letters)
	}
}

func TestATTLClearsAWholeCollectionAfterItsLastChange(t *testing.T) {
	for name, ttl := range map[string]func(time.Duration) kstore.Option{"wall clock": kstore.TTL, "event time": kstore.EventTTL} {
		t.Run(name, func(t *testing.T) {
			seen := kstore.DefineSet("seen", codec.String, codec.String, ttl(time.Second))
			r := newRig(t, []processor.Resource{seen})
			after := func(ms int64, want ...string) {
				t.Helper()
				r.time += ms
				r.Advance(time.Duration(ms) * time.Millisecond)
				r.do(func(c *processor.Context) { seen.Open(c).Of("k").Has("a") })
				if got := processortest.SetOf(r.Driver, seen, "k"); !slices.Equal(got, want) {
					t.Fatalf("got %q, want %q", got, want)
				}
			}
			r.do(func(c *processor.Context) { seen.Open(c).Of("k").Add("a") })
			after(600, "a")
			r.do(func(c *processor.Context) { seen.Open(c).Of("k").Add("b") })
			r.Crash()
			after(999, "a", "b")
			after(1)
			if left := r.StoredEntries(); left != 0 {
				t.Errorf("%d entries are left", left)
			}
		})
	}
}

func TestItemsAreCopiedAsAStoresValuesAre(t *testing.T) {
	blobs := kstore.DefineList("blobs", codec.String, codec.Bytes)
	r := newRig(t, []processor.Resource{blobs})
	r.do(func(c *processor.Context) {
		l, blob := blobs.Open(c).Of("k"), []byte("abc")
		l.Append(blob)
		blob[0] = 'x'
		for _, yielded := range l.All() {
			yielded[1] = 'y'
		}
	})
	r.do(func(c *processor.Context) {
		own, _ := blobs.Open(c).Of("k").Get(0)
		own[2] = 'z'
	})
	r.Crash()
	if got := fmt.Sprintf("%s", processortest.ListOf(r.Driver, blobs, "k")); got != "[abz]" {
		t.Errorf("got %s", got)
	}
}

func TestAProcessorClearsWhatItSharesWithOneThatNeverOpensIt(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		passed := processor.Process(input.Read(t), "idle", func(_ *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(r record) error {
				emit(r)
				return nil
			}, nil
		}, lists, processor.KeepsKey)
		processor.Process(passed, "busy", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			opened := lists.Open(c)
			return func(r record) error {
				opened.Of(r.Key).Clear()
				opened.Of(r.Key).Append(r.Value)
				return nil
			}, nil
		}, lists)
	})
	processortest.Send(d, input, record{Key: "k", Value: 1}, record{Key: "k", Value: 2})
	if got := processortest.ListOf(d, lists, "k"); !slices.Equal(got, []int64{2}) || d.StoredEntries() != 2 {
		t.Errorf("got %v in %d entries", got, d.StoredEntries())
	}
}

func TestAnUpgradeCannotChangeWhatACollectionsBytesMean(t *testing.T) {
	r := newRig(t, []processor.Resource{dicts})
	r.do(func(c *processor.Context) { dicts.Open(c).Of("k").Put("a", 1) })
	for change, other := range map[string]processor.Resource{
		"keys":    kstore.DefineMap("maps", codec.Int64, codec.String, codec.Int64),
		"members": kstore.DefineMap("maps", codec.String, codec.Int64, codec.Int64),
		"values":  kstore.DefineMap("maps", codec.String, codec.String, codec.Varint),
		"kind":    kstore.DefineList("maps", codec.String, codec.Int64),
	} {
		if err := r.TryUpgrade(r.define(other)); err == nil || !strings.Contains(err.Error(), `the store "maps" holds`) {
			t.Errorf("other %s: %v", change, err)
		}
	}
}

func TestAQueryShowsACollectionsLength(t *testing.T) {
	graph, err := plan.Build(new(rig).define(lists))
	if err != nil {
		t.Fatal(err)
	}
	heads := graph.Store("lists")
	shown, err := heads.Values.Decode([]byte{0, 6, 8, 0, 0, 0})
	if got := fmt.Sprintf("%+v", shown); err != nil || got != "{Length:3}" || !heads.Queryable() || graph.Store("lists-items").Queryable() {
		t.Errorf("got %s, %v", got, err)
	}
}
