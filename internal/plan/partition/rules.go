package partition

import (
	"math/bits"
	"strings"

	"github.com/weirstream/weir/config"
)

// Rules is a set of partitioners.
type Rules uint32

// Any has all that Weir knows.
const Any Rules = 1<<config.Murmur2 | 1<<config.CRC32 | 1<<config.FNV

// Only returns the set of one.
func Only(p config.Partitioner) Rules { return 1 << p }

// First returns the one to go by, of a set that is not empty.
func (r Rules) First() config.Partitioner { return config.Partitioner(bits.TrailingZeros32(uint32(r))) }

// Settled reports whether there is no choice left.
func (r Rules) Settled() bool { return r&(r-1) == 0 }

// Placing returns those of the rules that put a key in one of n partitions.
func (r Rules) Placing(key []byte, in, n int32) (fit Rules) {
	for ; r != 0; r &= r - 1 {
		if Of(r.First(), key, n) == in {
			fit |= Only(r.First())
		}
	}
	return fit
}

func (r Rules) String() string {
	var names []string
	for ; r != 0; r &= r - 1 {
		names = append(names, r.First().String())
	}
	return strings.Join(names, " or ")
}

// MarshalText writes the names.
func (r Rules) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (r *Rules) UnmarshalText(text []byte) error {
	*r = 0
	for name := range strings.SplitSeq(string(text), " or ") {
		var p config.Partitioner
		if err := p.UnmarshalText([]byte(name)); err != nil {
			return err
		}
		*r |= Only(p)
	}
	return nil
}
