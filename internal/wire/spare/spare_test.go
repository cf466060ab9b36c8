package spare_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/internal/wire/spare"
)

func TestABufferHasTheRoomThatWasAskedFor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for shift := range 23 {
		for _, size := range []int{1<<shift - 1, 1 << shift, 1<<shift + 1, 1<<shift + random.IntN(1<<shift)} {
			spare.Give(make([]byte, size))
			got := spare.Take(size)
			if len(got) > 0 || cap(got) < size || cap(got) > size+size/4 {
				t.Errorf("for %d bytes there are %d, with room for %d", size, len(got), cap(got))
			}
			spare.Give(append(got, 1))
		}
	}
}

func TestBuffersThatGrowSideBySideKeepTheirBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var got, want [3][]byte
	for i := range 3000 {
		at, more := random.IntN(len(got)), bytes.Repeat([]byte{byte(i)}, random.IntN(500))
		got[at], want[at] = append(spare.Grow(got[at], len(more)), more...), append(want[at], more...)
	}
	for i := range got {
		if !bytes.Equal(got[i], want[i]) {
			t.Errorf("buffer %d has changed", i)
		}
	}
}
