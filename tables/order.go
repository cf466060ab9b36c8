package tables

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
)

// An Order is one of the things that [TopN] ranks rows by.
type Order[K, V any] struct {
	meaning string
	// append writes bytes that sort as the rows do, and begin no other row's.
	append func(dst []byte, key K, row V) ([]byte, error)
}

// Ascending puts first the rows for which the function gives least. Strings go by their
// bytes. A NaN fails.
func Ascending[K, V any, N cmp.Ordered](value func(K, V) N) Order[K, V] {
	return Order[K, V]{"ascending " + kindOf[N](), func(dst []byte, key K, row V) ([]byte, error) {
		return appendOrdered(dst, reflect.ValueOf(value(key, row)))
	}}
}

// Descending puts first those for which it gives most.
func Descending[K, V any, N cmp.Ordered](value func(K, V) N) Order[K, V] {
	ascending := Ascending(value)
	return Order[K, V]{"descending " + kindOf[N](), func(dst []byte, key K, row V) ([]byte, error) {
		start := len(dst)
		dst, err := ascending.append(dst, key, row)
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		return dst, err
	}}
}

// kindOf is the same for types whose values are stored alike, so that one may be widened.
func kindOf[N cmp.Ordered]() string {
	switch zero := reflect.ValueOf(*new(N)); {
	case zero.CanInt():
		return "integers"
	case zero.CanUint():
		return "unsigned integers"
	case zero.CanFloat():
		return "floats"
	}
	return "strings"
}

var errNaN = errors.New("a NaN has no place in an order: filter out the rows that have one")

const signBit = 1 << 63

func appendOrdered(dst []byte, v reflect.Value) ([]byte, error) {
	var bits uint64
	switch {
	case v.CanInt():
		bits = uint64(v.Int()) ^ signBit
	case v.CanUint():
		bits = v.Uint()
	case !v.CanFloat():
		return appendEnded(dst, v.String()), nil
	case math.IsNaN(v.Float()):
		return dst, errNaN
	case v.Float() < 0:
		bits = ^math.Float64bits(v.Float())
	default: // and minus zero is zero
		bits = math.Float64bits(v.Float()) | signBit
	}
	return binary.BigEndian.AppendUint64(dst, bits), nil
}

// appendEnded follows each zero with 0xFF, and ends with 0 and 1.
func appendEnded[T string | []byte](dst []byte, text T) []byte {
	for i := range len(text) {
		dst = append(dst, text[i])
		if text[i] == 0 {
			dst = append(dst, 0xFF)
		}
	}
	return append(dst, 0, 1)
}
