package smartgrid

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/weirstream/weir/codec"
)

var errDamaged = errors.New("the bytes were not written by this app, or are damaged")

// The keys of the stores and repartitions. Scans go by the order of the parts.
var (
	plugSlices = tupleKeys(
		func(k plugSlice) tuple { return tuple{uint64(k.slice), k.house, k.household, k.plug} },
		func(t tuple) plugSlice { return plugSlice{int64(t[0]), plugID{t[1], t[2], t[3]}} })
	meterSlots = tupleKeys(
		func(k meterSlot) tuple {
			if k.wholeHouse {
				return tuple{uint64(k.slot), k.house, 0, 0, 1}
			}
			return tuple{uint64(k.slot), k.house, k.household, k.plug}
		},
		func(t tuple) meterSlot { return meterSlot{int64(t[0]), meter{plugID{t[1], t[2], t[3]}, t[4] == 1}} })
	strips = tupleKeys(
		func(k strip) tuple { return tuple{k.house, k.household, k.number} },
		func(t tuple) strip { return strip{t[0], t[1], t[2]} })
	spans = tupleKeys(
		func(k span) tuple { return tuple{uint64(k.last), uint64(k.first)} },
		func(t tuple) span { return span{int64(t[0]), int64(t[1])} })
	pageKeys = tupleKeys(
		func(k pageKey) tuple {
			return tuple{k.house, k.household, k.number, uint64(k.last), uint64(k.first), k.part}
		},
		func(t tuple) pageKey { return pageKey{strip{t[0], t[1], t[2]}, span{int64(t[3]), int64(t[4])}, t[5]} })
	windowStrips = tupleKeys(
		func(k windowStrip) tuple { return tuple{uint64(k.end), k.house, k.household, k.number} },
		func(t tuple) windowStrip { return windowStrip{int64(t[0]), strip{t[1], t[2], t[3]}} })
	spanBands = tupleKeys(
		func(k spanBand) tuple { return tuple{uint64(k.last), uint64(k.first), uint64(k.band)} },
		func(t tuple) spanBand { return spanBand{span{int64(t[0]), int64(t[1])}, int64(t[2])} })
	bandPieces = tupleKeys(
		func(k bandPiece) tuple {
			return tuple{uint64(k.band), uint64(k.last), uint64(k.first), uint64(k.before)}
		},
		func(t tuple) bandPiece {
			return bandPiece{spanBand{span{int64(t[1]), int64(t[2])}, int64(t[0])}, int64(t[3])}
		})
)

type tuple [6]uint64

// tupleKeys writes each part as its length and then its bytes without the leading
// zeros, which is short and sorts as the numbers do.
func tupleKeys[K any](split func(K) tuple, join func(tuple) K) codec.Codec[K] {
	return codec.Func(func(dst []byte, key K) ([]byte, error) {
		for _, part := range split(key) {
			width := (bits.Len64(part) + 7) / 8
			dst = append(dst, byte(width))
			dst = binary.BigEndian.AppendUint64(dst, part<<(64-8*width))[:len(dst)+width]
		}
		return dst, nil
	}, func(src []byte) (key K, err error) {
		var t tuple
		for i := range t {
			if len(src) == 0 || len(src) <= int(src[0]) {
				return key, errDamaged
			}
			end := 1 + int(src[0])
			for _, b := range src[1:end] {
				t[i] = t[i]<<8 | uint64(b)
			}
			src = src[end:]
		}
		return join(t), nil
	})
}

var (
	pageValues = codec.Func(func(dst []byte, p page) ([]byte, error) {
		return append(binary.AppendUvarint(dst, p.fullPages), p.readings...), nil
	}, func(src []byte) (page, error) {
		c := cursor{rest: src}
		p := page{fullPages: c.uvarint()}
		p.readings = bytes.Clone(c.rest)
		return p, c.err
	})
	bandValues = codec.Func(func(dst []byte, b band) ([]byte, error) {
		return append(appendUvarints(dst, uint64(b.number), uint64(b.size)), b.histogram...), nil
	}, func(src []byte) (band, error) {
		c := cursor{rest: src}
		b := band{number: int64(c.uvarint()), size: int64(c.uvarint())}
		b.histogram = bytes.Clone(c.rest)
		return b, c.err
	})
	medianValues = codec.Func(func(dst []byte, m stripMedians) ([]byte, error) {
		dst = appendUvarints(dst, m.house, m.household, m.number)
		for _, median := range m.medians {
			dst = appendUvarints(dst, uint64(median))
		}
		return dst, nil
	}, func(src []byte) (stripMedians, error) {
		c := cursor{rest: src}
		m := stripMedians{strip: strip{c.uvarint(), c.uvarint(), c.uvarint()}}
		for len(c.rest) > 0 {
			m.medians = append(m.medians, int64(c.uvarint()))
		}
		return m, c.err
	})
)

// fixed is for numbers, and for structs of exported ones.
func fixed[T any]() codec.Codec[T] {
	return codec.Func(func(dst []byte, v T) ([]byte, error) {
		return binary.Append(dst, binary.LittleEndian, v)
	}, func(src []byte) (v T, err error) {
		_, err = binary.Decode(src, binary.LittleEndian, &v)
		return v, err
	})
}

func fixedList[T any]() codec.Codec[[]T] {
	width := binary.Size(*new(T))
	return codec.Func(func(dst []byte, list []T) ([]byte, error) {
		return binary.Append(dst, binary.LittleEndian, list)
	}, func(src []byte) ([]T, error) {
		list := make([]T, len(src)/width)
		_, err := binary.Decode(src, binary.LittleEndian, list)
		return list, err
	})
}

func appendUvarints(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// A cursor reads uvarints. After an error it has no more.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) uvarint() uint64 {
	n, width := binary.Uvarint(c.rest)
	if width <= 0 {
		c.rest, c.err = nil, errDamaged
		return 0
	}
	c.rest = c.rest[width:]
	return n
}
