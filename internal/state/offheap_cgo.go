//go:build cgo

package state

// OffHeap says that Pebble's memory is C's, which Go's memory limit does not see.
const OffHeap = true
