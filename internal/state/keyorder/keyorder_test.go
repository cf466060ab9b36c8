package keyorder

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheOrderIsThatOfTheBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 500 {
		keys, prefix := make([]string, n), "a shared prefix"[:random.IntN(15)]
		for i := range keys {
			keys[i] = prefix
			for range random.IntN(14) {
				keys[i] += []string{"\x00", "\x00", "\x01", "\xff"}[random.IntN(4)]
			}
		}
		var got []string
		for i := range Of(n, func(i int) string { return keys[i] }) {
			got = append(got, keys[i])
		}
		slices.Sort(keys)
		if !slices.Equal(got, keys) {
			t.Fatalf("got %q, want %q", got, keys)
		}
	}
}
