package sketches

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch/mapping"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/processor"
)

// The library says which bucket a number is in, and what number a bucket stands for. Its
// stores of counts were turned down. Those that collapse lose the bound on the error, the
// dense ones take 500 KiB for two numbers that are far apart, and the sparse one writes its
// bytes in a map's order.
const (
	relativeError = 0.01
	// indexShift makes every index positive, so that a bucket can take its number's sign.
	indexShift  = 1 << 16
	bucketBytes = 4 + 8
)

var indexes, _ = mapping.NewLogarithmicMapping(relativeError) // it fails only outside (0, 1)

var errNotFinite = errors.New("a value is NaN or infinite, or too near to infinite for a quantile")

// A DDSketch is the state of [Quantiles].
type DDSketch struct {
	buckets []int32 // sorted, as their numbers are
	counts  []int64 // of each
}

// Quantiles returns the accumulator of some quantiles, each from 0 to 1, of a number in each
// value. Its result has them in the order given. A NaN or an infinity fails its record.
//
// Of n numbers in order, quantile q is the one at index q×(n-1), rounded down. The result is
// within 1% of that. A state takes 12 bytes for each bucket that is in use, and there are 116
// buckets to a power of ten.
func Quantiles[V any, N processor.Number](number func(V) N, quantiles ...float64) processor.Accumulator[V, DDSketch, []float64] {
	quantiles = slices.Clone(quantiles)
	var invalid error
	if len(quantiles) == 0 || slices.ContainsFunc(quantiles, func(q float64) bool { return math.IsNaN(q) || q < 0 || q > 1 }) {
		invalid = fmt.Errorf("it asks for the quantiles %v: give one or more from 0 to 1, such as 0.99", quantiles)
	}
	return processor.Accumulator[V, DDSketch, []float64]{
		Codec: ddSketchCodec,
		Add: func(s DDSketch, v V) (DDSketch, error) {
			bucket, err := bucketOf(float64(number(v)))
			if err == nil {
				s.add(bucket, 1)
			}
			return s, err
		},
		Merge:   mergeDDSketches,
		Result:  func(s DDSketch) []float64 { return s.at(quantiles) },
		Invalid: invalid,
	}
}

func bucketOf(x float64) (int32, error) {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || size > indexes.MaxIndexableValue():
		return 0, errNotFinite
	case size <= indexes.MinIndexableValue():
		return 0, nil
	case x < 0:
		return -int32(indexes.Index(size) + indexShift), nil
	default:
		return int32(indexes.Index(size) + indexShift), nil
	}
}

func numberOf(bucket int32) float64 {
	switch {
	case bucket == 0:
		return 0
	case bucket < 0:
		return -indexes.Value(int(-bucket) - indexShift)
	}
	return indexes.Value(int(bucket) - indexShift)
}

func (s *DDSketch) add(bucket int32, count int64) {
	at, found := slices.BinarySearch(s.buckets, bucket)
	if !found {
		s.buckets, s.counts = slices.Insert(s.buckets, at, bucket), slices.Insert(s.counts, at, 0)
	}
	s.counts[at] += count
}

func mergeDDSketches(s, other DDSketch) DDSketch {
	if len(other.buckets) > len(s.buckets) {
		s, other = other, s
	}
	for i, bucket := range other.buckets {
		s.add(bucket, other.counts[i])
	}
	return s
}

func (s *DDSketch) at(quantiles []float64) []float64 {
	var total int64
	for _, count := range s.counts {
		total += count
	}
	numbers := make([]float64, len(quantiles))
	for i, q := range quantiles {
		numbers[i] = s.atRank(int64(q * float64(total-1)))
	}
	return numbers
}

func (s *DDSketch) atRank(rank int64) float64 {
	for i, count := range s.counts {
		if rank < count {
			return numberOf(s.buckets[i])
		}
		rank -= count
	}
	return math.NaN() // it is empty
}

var ddSketchCodec codec.Codec[DDSketch] = encoding.Attach(encoding.Compose("ddsketch-0.01"), codec.Func(appendDDSketch, decodeDDSketch))

func appendDDSketch(dst []byte, s DDSketch) ([]byte, error) {
	dst = append(dst, version)
	for i, bucket := range s.buckets {
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(bucket)), uint64(s.counts[i]))
	}
	return dst, nil
}

func decodeDDSketch(src []byte) (DDSketch, error) {
	if len(src)%bucketBytes != 1 || src[0] != version {
		return DDSketch{}, errMalformed
	}
	n := len(src) / bucketBytes
	s := DDSketch{make([]int32, n), make([]int64, n)}
	for i := range n {
		entry := src[1+i*bucketBytes:]
		s.buckets[i], s.counts[i] = int32(binary.BigEndian.Uint32(entry)), int64(binary.BigEndian.Uint64(entry[4:]))
	}
	return s, nil
}
