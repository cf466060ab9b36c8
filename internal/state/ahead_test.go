package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func (r *countingReader) get(key, head []byte, doubtful bool) ([]byte, error) {
	r.gets++
	return r.reader.get(key, head, doubtful)
}

func TestKeysThatAreExpectedNeedNoReadsOfTheirOwn(t *testing.T) {
	const keys = 3000
	for _, room := range []int64{1 << 20, 20_000} {
		store, cache, counted := countedStore(t, keys)
		var coming [][]byte
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(keys) {
			coming = append(coming, numbered(i), append(numbered(i), 1))
		}
		before := store.owner.CachedBytes
		for store.Expect(slices.Values(coming), room); store.ReadAhead(); {
		}
		if taken := store.owner.CachedBytes - before; taken > room+200 || taken < min(room, keys*aheadOverhead)/2 {
			t.Errorf("it has taken %d bytes of %d", taken, room)
		}
		for _, key := range coming {
			if value, found := cache.Get(key); found != (len(key) == 4) || found && value != "value" {
				t.Fatalf("%x has %q (%v)", key, value, found)
			}
		}
		if (counted.gets == 0) != (room == 1<<20) {
			t.Errorf("with room for %d bytes, %d keys were read alone", room, counted.gets)
		}
	}
}

func TestWhatIsReadAheadIsNeverStale(t *testing.T) {
	const keys = 600
	random, model := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	store, cache, _ := countedStore(t, keys)
	var all [][]byte
	for i := range keys {
		all, model[string(numbered(i))] = append(all, numbered(i)), "value"
	}
	for step := range 30_000 {
		switch key, action := all[random.IntN(keys)], random.IntN(100); {
		case action == 0:
			store.Expect(slices.Values(all), 1<<20)
		case action < 3:
			store.ReadAhead()
		case action < 8:
			if err := store.Prepare(); err != nil {
				t.Fatal(err)
			}
			store.Save(func(string, []byte) {})
			if err := store.Spill(0.3); err != nil {
				t.Fatal(err)
			}
		case action < 40:
			model[string(key)] = fmt.Sprint(step)
			cache.Put(key, model[string(key)])
		case action < 50:
			delete(model, string(key))
			cache.Delete(key)
		default:
			if got, _ := cache.Get(key); got != model[string(key)] {
				t.Fatalf("step %d: %x has %q, want %q", step, key, got, model[string(key)])
			}
		}
	}
}

func TestWhatIsReadAheadCountsUntilItIsDropped(t *testing.T) {
	store, _, _ := countedStore(t, 100)
	store.Expect(slices.Values([][]byte{numbered(1), numbered(2)}), 1<<20)
	store.ReadAhead()
	held := store.owner.CachedBytes
	if store.DropAhead(); held == 0 || store.owner.CachedBytes != 0 {
		t.Errorf("the cache had %d bytes, and has %d", held, store.owner.CachedBytes)
	}
}
