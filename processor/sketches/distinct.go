package sketches

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/processor"
)

// The library has a sparse form for small counts, but when it leaves that depends on the
// order of the items, the two forms give different estimates, and an estimate changes it.
// So only its dense form is used, in which each register is a maximum. Until that is the
// smaller, the hashes themselves are kept.
const (
	precision = 14
	registers = 1 << precision
	maxHashes = registers / 8

	// The forms, in the byte after the version.
	asHashes    = 0
	asRegisters = 1
)

// A HyperLogLog is the state of a [Distinct].
type HyperLogLog struct {
	hashes []uint64            // sorted; nil once there have been more than maxHashes
	dense  *hyperloglog.Sketch // nil until then
}

// Distinct returns the accumulator of how many different items the values have. Items are
// told apart by their bytes.
//
// The count is exact up to 2,048, unless two 64-bit hashes collide. Beyond that its standard
// error is 0.81%. A state takes 8 bytes for each item, and 16 KiB at most.
func Distinct[V, T any](items codec.Codec[T], item func(V) T) processor.Accumulator[V, HyperLogLog, int64] {
	// Under a codec that wrote other bytes, each item would be counted again.
	name := encoding.Compose("hyperloglog-14", encoding.Compose("xxh64 of "+encoding.Of(items).String())).Wrapping(encoding.Compared(encoding.Of(items)))
	return processor.Accumulator[V, HyperLogLog, int64]{
		Codec: encoding.Attach(name, codec.Func(appendHyperLogLog, decodeHyperLogLog)),
		Add: func(h HyperLogLog, v V) (HyperLogLog, error) {
			buffer := buffers.Get().(*[]byte)
			defer buffers.Put(buffer)
			encoded, err := items.Append((*buffer)[:0], item(v))
			if err != nil {
				return h, fmt.Errorf("encoding an item to count: %w", err)
			}
			*buffer = encoded
			h.add(xxhash.Sum64(encoded))
			return h, nil
		},
		Merge:  mergeHyperLogLogs,
		Result: func(h HyperLogLog) int64 { return h.count() },
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (h *HyperLogLog) add(hash uint64) {
	if h.dense != nil {
		h.dense.InsertHash(hash)
		return
	}
	if at, found := slices.BinarySearch(h.hashes, hash); !found {
		h.hashes = slices.Insert(h.hashes, at, hash)
		h.condense()
	}
}

// condense moves to the dense form, if it is time.
func (h *HyperLogLog) condense() {
	if len(h.hashes) <= maxHashes {
		return
	}
	h.dense = hyperloglog.NewNoSparse()
	for _, hash := range h.hashes {
		h.dense.InsertHash(hash)
	}
	h.hashes = nil
}

func mergeHyperLogLogs(h, other HyperLogLog) HyperLogLog {
	if other.dense != nil || h.dense == nil && len(other.hashes) > len(h.hashes) {
		h, other = other, h
	}
	for _, hash := range other.hashes {
		h.add(hash)
	}
	if other.dense != nil {
		_ = h.dense.Merge(other.dense) // it fails only for two precisions
	}
	return h
}

func (h *HyperLogLog) count() int64 {
	if h.dense == nil {
		return int64(len(h.hashes))
	}
	return max(int64(h.dense.Estimate()), maxHashes+1)
}

// denseHeader is what the library writes before the registers. It is not stored, so the
// format is not the library's to change.
var denseHeader = binary.BigEndian.AppendUint32([]byte{2, precision, 0, 0}, registers)

func appendHyperLogLog(dst []byte, h HyperLogLog) ([]byte, error) {
	if h.dense == nil {
		dst = append(dst, version, asHashes)
		for _, hash := range h.hashes {
			dst = binary.BigEndian.AppendUint64(dst, hash)
		}
		return dst, nil
	}
	dst = append(dst, version, asRegisters)
	out, err := h.dense.AppendBinary(dst)
	if err != nil {
		return dst, err
	}
	return slices.Delete(out, len(dst), len(dst)+len(denseHeader)), nil
}

func decodeHyperLogLog(src []byte) (h HyperLogLog, err error) {
	if len(src) < 2 || src[0] != version {
		return h, errMalformed
	}
	switch form, body := src[1], src[2:]; {
	case form == asRegisters && len(body) == registers:
		h.dense = new(hyperloglog.Sketch)
		err = h.dense.UnmarshalBinary(slices.Concat(denseHeader, body)) // it keeps the bytes
	case form == asHashes && len(body)%8 == 0 && len(body) <= 8*maxHashes:
		h.hashes = make([]uint64, len(body)/8)
		for i := range h.hashes {
			h.hashes[i] = binary.BigEndian.Uint64(body[8*i:])
		}
	default:
		err = errMalformed
	}
	return h, err
}
