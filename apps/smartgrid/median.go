package smartgrid

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
)

// twiceMedian returns the sum of the middle two values, or twice the middle one,
// in linear time. It reorders the values, of which there must be some.
func twiceMedian[N int64 | float64](values []N) N {
	middle := len(values) / 2
	// Quickselect. Nothing before low is above, or from high on below, what is between.
	for low, high := 0, len(values); high-low > 1; {
		pivot := values[low+rand.IntN(high-low)]
		less := low + moveToFront(values[low:high], func(v N) bool { return v < pivot })
		if middle < less {
			high = less
			continue
		}
		if low = less + moveToFront(values[less:high], func(v N) bool { return v == pivot }); middle < low {
			break
		}
	}
	if len(values)%2 == 1 {
		return 2 * values[middle]
	}
	return slices.Max(values[:middle]) + values[middle]
}

// moveToFront returns how many values it has moved. It swaps whether or not one
// matches, which spares the processor a branch that it could not predict.
func moveToFront[N any](values []N, matches func(N) bool) (moved int) {
	for i, v := range values {
		values[i], values[moved] = values[moved], v
		if matches(v) {
			moved++
		}
	}
	return moved
}

// A band is the loads from number · bandWidth up to the next band's. The width
// bounds a histogram at well under a megabyte, however many loads it counts.
type band struct {
	number, size int64
	// histogram has two uvarints for each distinct load, going up: its distance
	// from the one before, or from the start of the band, and its count.
	histogram []byte
}

const (
	bandBits  = 16
	bandWidth = 1 << bandBits
)

// cutIntoBands sorts the loads.
func cutIntoBands(loads []int64) iter.Seq[band] {
	return func(yield func(band) bool) {
		slices.Sort(loads)
		for rest := loads; len(rest) > 0; {
			b := band{number: rest[0] >> bandBits}
			for previous := b.number * bandWidth; len(rest) > 0 && rest[0]>>bandBits == b.number; {
				count := 1
				for count < len(rest) && rest[count] == rest[0] {
					count++
				}
				b.histogram = binary.AppendUvarint(binary.AppendUvarint(b.histogram, uint64(rest[0]-previous)), uint64(count))
				b.size, previous, rest = b.size+int64(count), rest[0], rest[count:]
			}
			if !yield(b) {
				return
			}
		}
	}
}

// A tally counts each load of one band.
type tally [bandWidth]int64

func (t *tally) add(histogram []byte) error {
	var load uint64
	for c := (cursor{rest: histogram}); len(c.rest) > 0; {
		load += c.uvarint()
		count := c.uvarint()
		if c.err != nil || load >= bandWidth {
			return errDamaged
		}
		t[load] += int64(count)
	}
	return nil
}

// at returns the load with a rank, counted from 0, as a distance from the band's start.
func (t *tally) at(rank int64) (load int64) {
	for rank >= t[load] {
		rank, load = rank-t[load], load+1
	}
	return load
}
