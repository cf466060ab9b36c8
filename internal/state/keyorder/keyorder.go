// Package keyorder sorts many short keys several times faster than comparing them does.
package keyorder

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// Of yields the numbers from 0 to n-1 in the order of their keys.
//
// It sorts integers that hold a key's first bits, after those that all the keys share,
// above its number. Only keys that tie on those bits are compared.
func Of[B string | []byte](n int, key func(int) B) iter.Seq[int] {
	return func(yield func(int) bool) {
		shared, mask := sharedPrefix(n, key), uint64(1)<<bits.Len(uint(n))-1
		order := make([]uint64, n)
		for i := range order {
			order[i] = head(key(i)[shared:])&^mask | uint64(i)
		}
		slices.Sort(order)
		for len(order) > 0 {
			ties := 1
			for ties < len(order) && order[ties]&^mask == order[0]&^mask {
				ties++
			}
			if ties > 1 {
				slices.SortFunc(order[:ties], func(a, b uint64) int { return compare(key(int(a&mask)), key(int(b&mask))) })
			}
			for _, packed := range order[:ties] {
				if !yield(int(packed & mask)) {
					return
				}
			}
			order = order[ties:]
		}
	}
}

func sharedPrefix[B string | []byte](n int, key func(int) B) int {
	if n == 0 {
		return 0
	}
	shared := key(0)
	for i := 1; i < n && len(shared) > 0; i++ {
		shared = shared[:common(shared, key(i))]
	}
	return len(shared)
}

func common[B string | []byte](a, b B) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func compare[B string | []byte](a, b B) int {
	if n := common(a, b); n < len(a) && n < len(b) {
		return cmp.Compare(a[n], b[n])
	}
	return cmp.Compare(len(a), len(b))
}

func head[B string | []byte](key B) (bits uint64) {
	for i := range min(len(key), 8) {
		bits |= uint64(key[i]) << (56 - 8*i)
	}
	return bits
}
