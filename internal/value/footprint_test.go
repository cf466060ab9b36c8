package value_test

import (
	"testing"

	"github.com/weirstream/weir/internal/value"
)

func TestFootprintCountsWhatAValueRefersToOnce(t *testing.T) {
	type ring struct {
		next   *ring
		counts []int64
		names  map[string]bool
	}
	r := &ring{counts: make([]int64, 1, 1000), names: map[string]bool{string(make([]byte, 2000)): true}}
	r.next = r
	if got := value.Footprint(&r); got < 10_000 || got > 10_500 {
		t.Errorf("got %d, want a little over 10,000", got)
	}
}
