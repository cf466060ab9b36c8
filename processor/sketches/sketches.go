// Package sketches has accumulators that answer approximately, in bounded memory: a count of
// distinct items, and quantiles. Give them to processor.Accumulate or windows.Accumulate.
//
// A sketch, its bytes and its result depend only on what was added, and not on the order or
// on how sketches were merged.
package sketches

import "errors"

// A state is a few slices of numbers, so that Weir copies, compares and measures it in a few
// calls. It is encoded much as it lies in memory, and packing is left to compression.

// version begins the bytes of every sketch.
const version = 1

var errMalformed = errors.New("the bytes are not a sketch that this release can read")
