package state

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/weirstream/weir/codec"
)

// A countingReader counts what a cache asks of its copy.
type countingReader struct {
	reader
	gets, scans, passed int
}

func (r *countingReader) scan(span Span, visit func(key, value []byte) bool) error {
	r.scans++
	return r.reader.scan(span, func(key, value []byte) bool {
		r.passed++
		return visit(key, value)
	})
}

func numbered(i int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }

// countedStore has so many keys in its copy, and none in its cache.
func countedStore(t *testing.T, keys int) (*Store, Cache[string], *countingReader) {
	local, _ := new(MemoryDisk).Open().Copy("queue", 0)
	w := local.Writer()
	for i := range keys {
		w.Set(numbered(i), []byte("value"))
	}
	if err := w.Close(Mark{}); err != nil {
		t.Fatal(err)
	}
	store := NewStore(local, &Owner{Fail: func(err error) { t.Fatal(err) }})
	cache := CacheOf(store, codec.String)
	store.Evict(1)
	counted := &countingReader{reader: local.reader}
	local.reader = counted
	return store, cache, counted
}

func TestAQueueReadsItsCopyOnceAndInFewScans(t *testing.T) {
	const keys = 5000
	for _, c := range []struct{ backward, fromLast, probes bool }{{}, {backward: true}, {fromLast: true}, {probes: true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			store, cache, counted := countedStore(t, keys)
			span, probes := Span{Backward: c.backward}, 0
			for i := range keys {
				want, got := numbered(i), []byte(nil)
				if c.backward {
					want = numbered(keys - 1 - i)
				}
				cache.Scan(span, func(first []byte, _ string) bool {
					got = append(got, first...)
					return false
				})
				if string(got) != string(want) {
					t.Fatalf("the first is %x, want %x", got, want)
				}
				store.Delete(got)
				if c.fromLast {
					span.From = got
				}
				for n := 0; c.probes && i > 0 && n < 2*maxStretches; n, probes = n+1, probes+1 {
					between := append(numbered(keys-2), byte(n), byte(i))
					cache.Scan(Span{From: between, To: append(between[:6:6], 0)}, func([]byte, string) bool { return true })
				}
			}
			if scans := counted.scans - probes; scans > keys/100 || counted.passed > 2*keys {
				t.Errorf("%d keys took %d scans of the copy, which passed %d keys", keys, scans, counted.passed)
			}
		})
	}
}

func TestLookingBackPassesNoDeletionBeyondTheKeyThatIsFound(t *testing.T) {
	const keys = 2000
	for _, cached := range []bool{false, true} {
		store, cache, counted := countedStore(t, keys)
		for i := range keys - 1 {
			if cached {
				cache.Get(numbered(i))
			}
			var got []byte
			cache.Scan(Span{To: numbered(i + 1), Backward: true}, func(last []byte, _ string) bool {
				got = append(got, last...)
				return false
			})
			if string(got) != string(numbered(i)) {
				t.Fatalf("the key before %d is %x", i+1, got)
			}
			store.Delete(got)
		}
		if counted.passed > 2*keys {
			t.Errorf("it passed %d keys to find %d", counted.passed, keys)
		}
	}
}
