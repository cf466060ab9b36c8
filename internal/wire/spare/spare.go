// Package spare keeps buffers from making garbage. Under a backlog, what is fetched and
// written would otherwise be most of the garbage, and each collection reads all the caches.
package spare

import (
	"math/bits"
	"slices"
	"sync"
)

// Only the buffers between these sizes are kept, in four classes for each doubling.
const (
	leastBits, mostBits = 12, 21
	stepBits            = 2
)

var classes [(mostBits - leastBits) << stepBits]sync.Pool

func sizeOf(class int) int {
	return (1<<stepBits + class%(1<<stepBits)) << (leastBits - stepBits + class>>stepBits)
}

// classWithin returns the largest class that is no larger than a size. It may be out of range.
func classWithin(size int) int {
	shift := bits.Len(uint(size)) - 1 - stepBits
	return (shift+stepBits-leastBits)<<stepBits + size>>max(shift, 0) - 1<<stepBits
}

func isKept(class int) bool { return 0 <= class && class < len(classes) }

// Take returns an empty buffer with room for so many bytes, and at most a quarter more.
func Take(size int) []byte {
	class := classWithin(size-1) + 1
	if size < 1<<leastBits || !isKept(class) {
		return make([]byte, 0, size)
	}
	if kept, ok := classes[class].Get().(*[]byte); ok {
		return *kept
	}
	return make([]byte, 0, sizeOf(class))
}

// Give takes back a buffer, no part of which may be used again.
func Give(buffer []byte) {
	if class := classWithin(cap(buffer)); isKept(class) {
		classes[class].Put(new(buffer[:0:sizeOf(class)]))
	}
}

// Grow makes room for so many bytes more. If that takes another buffer, it gives this one back.
func Grow(buffer []byte, more int) []byte {
	if more <= cap(buffer)-len(buffer) {
		return buffer
	}
	grown := append(Take(len(buffer)+max(more, len(buffer)/2)), buffer...)
	Give(buffer)
	return grown
}

// Doubled makes room for one more. A long slice that append has grown has been copied four times over.
func Doubled[T any](s []T) []T {
	if len(s) < cap(s) {
		return s
	}
	return slices.Grow(s, len(s)+1)
}
