package processor

import (
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/exact"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A Mean is the state of an [Average].
type Mean struct {
	count int64
	sum   exact.Sum
}

// Average returns the accumulator of the mean of a number in each value. The sum is exact,
// so the result is the same in any order. A NaN or an infinity fails its record.
func Average[V any, N Number](number func(V) N) Accumulator[V, Mean, float64] {
	return Accumulator[V, Mean, float64]{
		Codec: meanCodec,
		Add: func(m Mean, v V) (Mean, error) {
			m.count++
			err := exact.Add(&m.sum, number(v), 1)
			return m, err
		},
		Merge:  mergeMeans,
		Result: func(m Mean) float64 { return m.sum.Float64() / float64(m.count) },
	}
}

func mergeMeans(m, other Mean) Mean {
	m.count += other.count
	if err := m.sum.Merge(other.sum); err != nil {
		panic(badSum)
	}
	return m
}

var meanCodec codec.Codec[Mean] = encoding.Attach(encoding.Compose("mean"), codec.Func(func(dst []byte, m Mean) ([]byte, error) {
	return m.sum.Append(binary.AppendVarint(dst, m.count)), nil
}, func(src []byte) (m Mean, err error) {
	c := wire.Cursor{Rest: src}
	m.count = c.Varint()
	m.sum, err = exact.Decode(c.Rest) // which fails too, if the count is missing
	return m, err
}))
