package windows

import (
	"github.com/weirstream/weir/codec"
)

// As a window's start moves on, its result changes only where a record enters or
// leaves. A step is the result from one such start until the next, but for what is in
// blocks. A new window begins as a copy of the step before it, so no record needs to be kept.
type step[A any] struct {
	cell[A]
	// A step is no window if it only shows where a block begins or ends, or where a record
	// that was late for the earlier windows begins to count.
	isWindow bool
	// levels has a bit for each block that begins here. Once the step has closed, it has one
	// for each that the step is in.
	levels uint64
}

func stepCodec[A any](values codec.Codec[A]) codec.Codec[step[A]] {
	cells := cellCodec(values)
	return codec.Func(func(dst []byte, s step[A]) ([]byte, error) {
		if s.levels != 0 {
			dst = appendVarints(append(dst, extended...), int64(s.levels))
		}
		return cells.Append(appendVarints(dst, bit(s.isWindow)), s.cell)
	}, func(src []byte) (s step[A], err error) {
		var levels, isWindow int64
		if rest, hasBlocks := cutExtended(src); hasBlocks {
			src, err = readVarints(rest, &levels, &isWindow)
		} else {
			src, err = readVarints(src, &isWindow)
		}
		if err == nil {
			s.levels, s.isWindow = uint64(levels), isWindow != 0
			s.cell, err = cells.Decode(src)
		}
		return s, err
	})
}
