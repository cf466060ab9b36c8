package state_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// A cacheModel does random things to a cache, and the same to maps.
type cacheModel struct {
	*testing.T
	random *rand.Rand
	keys   int

	copy  *state.Copy
	owner *state.Owner
	store *state.Store
	cache state.Cache[string]

	// logged is what replaying the changelog gives.
	current, logged map[string]string
}

func TestCacheMatchesAModel(t *testing.T) {
	db, err := state.Open("db", state.Options{FS: vfs.NewMem(), Memory: 8 << 20, Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for seed := range int32(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &cacheModel{T: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), keys: 3 << (seed % 6), current: map[string]string{}, logged: map[string]string{}}
			if m.copy, err = db.Copy("store", seed); err != nil {
				t.Fatal(err)
			}
			m.open()
			actions := []func(){m.put, m.put, m.put, m.put, m.delete, m.delete, m.get, m.get, m.scan, m.take, m.save, m.rare}
			for range 600 {
				actions[m.random.IntN(len(actions))]()
			}
			m.save()
			m.writeBack()
			m.store.Evict(1)
			if m.owner.CachedBytes != 0 {
				t.Errorf("an empty cache counts %d bytes", m.owner.CachedBytes)
			}
		})
	}
}

func (m *cacheModel) open() {
	m.owner = &state.Owner{Fail: func(err error) { m.Fatal(err) }}
	m.store = state.NewStore(m.copy, m.owner)
	m.cache = state.CacheOf(m.store, codec.String)
}

// key gives the empty key, keys that begin others, and bytes at both extremes.
func (m *cacheModel) key() (key string) {
	for n := m.random.IntN(m.keys); n > 0; n = (n - 1) / 3 {
		key += "\x00a\xff"[(n-1)%3:][:1]
	}
	return key
}

func (m *cacheModel) put() {
	key, value := m.key(), []string{"", "x", "y", "z"}[m.random.IntN(4)]
	if m.random.IntN(60) == 0 { // enough to cut a scan's chunk, and to rule out a preload
		value = strings.Repeat(value, 100<<10)
	}
	m.cache.Put([]byte(key), value)
	m.current[key] = value
}

func (m *cacheModel) delete() {
	key := m.key()
	m.store.Delete([]byte(key))
	delete(m.current, key)
}

func (m *cacheModel) get() {
	key := m.key()
	want, wantOK := m.current[key]
	if got, ok := m.cache.Get([]byte(key)); got != want || ok != wantOK {
		m.Fatalf("%q is %.9q, %t; want %.9q, %t", key, got, ok, want, wantOK)
	}
}

// scan writes as it goes, sometimes. Then it may miss only keys that were absent at some point.
func (m *cacheModel) scan() {
	span := state.Span{From: []byte(m.key()), Backward: m.random.IntN(2) == 0}
	if m.random.IntN(2) == 0 {
		span.From = nil
	}
	if m.random.IntN(2) == 0 {
		span.To = []byte(m.key())
	}
	within := func(key string) bool { return key >= string(span.From) && (span.To == nil || key < string(span.To)) }
	owed, writing := maps.Clone(m.current), m.random.IntN(3) == 0
	var seen []string
	m.cache.Scan(span, func(k []byte, value string) bool {
		key := string(k)
		if want, ok := m.current[key]; !ok || value != want || !within(key) {
			m.Fatalf("the scan of %+v gave %q = %.9q; the model has %.9q, %t", span, key, value, want, ok)
		}
		seen = append(seen, key)
		if writing {
			[]func(){m.put, m.delete, m.get}[m.random.IntN(3)]()
		}
		maps.DeleteFunc(owed, func(k, _ string) bool {
			_, present := m.current[k]
			return !present || k == key
		})
		return true
	})
	if span.Backward {
		slices.Reverse(seen)
	}
	if !slices.IsSorted(seen) || len(slices.Compact(slices.Clone(seen))) != len(seen) || slices.ContainsFunc(slices.Collect(maps.Keys(owed)), within) {
		m.Fatalf("the scan of %+v gave %q, and not %q", span, seen, slices.Collect(maps.Keys(owed)))
	}
}

// take deletes the first key from either end, as a queue does.
func (m *cacheModel) take() {
	span := state.Span{Backward: m.random.IntN(2) == 0}
	keys := slices.Sorted(maps.Keys(m.current))
	if span.Backward {
		slices.Reverse(keys)
	}
	var first []string
	m.cache.Scan(span, func(key []byte, _ string) bool {
		first = append(first, string(key))
		return false
	})
	if !slices.Equal(first, keys[:min(len(keys), 1)]) {
		m.Fatalf("the first of %+v is %q, of %q", span, first, keys)
	}
	for _, key := range first {
		m.store.Delete([]byte(key))
		delete(m.current, key)
	}
}

func (m *cacheModel) save() {
	if err := m.store.Prepare(); err != nil {
		m.Fatal(err)
	}
	m.store.Save(func(key string, change []byte) {
		delete(m.logged, key)
		if change != nil {
			value, _ := wire.ChangedValue(change)
			m.logged[key] = string(value)
		}
	})
	if !maps.Equal(m.logged, m.current) {
		m.Fatalf("the changelog gives %.9q, want %.9q", m.logged, m.current)
	}
}

func (m *cacheModel) rollback() {
	m.store.Rollback()
	m.current = maps.Clone(m.logged)
}

// writeBack may come while there are dirty values, which must not reach the copy.
func (m *cacheModel) writeBack() {
	if err := m.store.WriteBack(state.Mark{}); err != nil {
		m.Fatal(err)
	}
	stored := map[string]string{}
	err := m.copy.Scan(state.Span{}, func(key, value []byte) bool {
		stored[string(key)] = string(value)
		return true
	})
	if err != nil || !maps.Equal(stored, m.logged) {
		m.Fatalf("the copy has %.9q, %v; want %.9q", stored, err, m.logged)
	}
}

func (m *cacheModel) spill() {
	unwritten := m.store.Unwritten()
	if err := m.store.Spill(m.random.Float64()); err != nil {
		m.Fatal(err)
	}
	if m.store.Unwritten() != unwritten {
		m.Fatal("the next write-back would leave the mark behind")
	}
}

func (m *cacheModel) rare() {
	switch m.random.IntN(9) {
	case 0:
		m.rollback()
	case 1: // another store's value could not be encoded
		_ = m.store.Prepare()
		m.rollback()
	case 2, 3:
		m.writeBack()
	case 4, 5:
		m.store.Evict(m.random.Float64())
	case 6, 7:
		m.spill()
	default:
		m.writeBack()
		m.rollback()
		m.open()
	}
}

func TestAnUncachedStoreKeepsNothingThatItReads(t *testing.T) {
	db, err := state.Open("db", state.Options{FS: vfs.NewMem(), Memory: 8 << 20, Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	c, _ := db.Copy("store", 0)
	w := c.Writer()
	w.Set([]byte("k"), []byte("v"))
	if err := w.Close(state.Mark{}); err != nil {
		t.Fatal(err)
	}
	snapshot, owner := db.Snapshot(t.Context(), "store", 0), &state.Owner{Fail: func(err error) { t.Error(err) }}
	defer snapshot.Close()
	store := state.NewStore(snapshot.Copy, owner)
	store.ReadOnly, store.Uncached = true, true
	cache := state.CacheOf(store, codec.String)
	value, _ := cache.Lend([]byte("k"))
	if _, found := cache.Get([]byte("other")); value != "v" || found || owner.CachedBytes != 0 {
		t.Errorf("it gave %q and %v, and holds %d bytes", value, found, owner.CachedBytes)
	}
}
