package combine_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/task/combine"
)

// The keys are of every length around the longest that is packed, and mostly zeros.
func TestMapCountsAsGosDoesAndKeepsTheOrder(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 2)), combine.New[int]()
	for _, finds := range []int{20_000, 3, 500} {
		want, got := map[string]int{}, map[string]int{}
		var wantOrder, gotOrder []string
		for range finds {
			key := make([]byte, random.IntN(20))
			for range min(len(key), 2) {
				key[random.IntN(len(key))] = []byte{0, 1, 0xff}[random.IntN(3)]
			}
			count, added := m.Find(key)
			*count++
			if added > 0 {
				wantOrder = append(wantOrder, string(key))
			}
			want[string(key)]++
		}
		for key, count := range m.Drain() {
			got[string(key)], gotOrder = *count, append(gotOrder, string(key))
		}
		if !maps.Equal(got, want) || !slices.Equal(gotOrder, wantOrder) || len(gotOrder) != len(want) {
			t.Fatalf("%d finds gave %d keys, and a map has %d", finds, len(gotOrder), len(want))
		}
	}
}
