package windows

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/weirstream/weir/codec"
)

// A moment is a store's key for something of one key's at one time. A key's
// moments are side by side, in order of time.
type moment struct {
	key  string // encoded
	time int64
}

func endOf(key string) moment { return moment{key, math.MaxInt64} }

type momentCodec struct{}

func (momentCodec) Append(dst []byte, m moment) ([]byte, error) {
	return appendOrdered(appendSized(dst, m.key), m.time), nil
}

func (momentCodec) Decode(src []byte) (moment, error) {
	key, rest, err := readSized(src)
	if err != nil || len(rest) != 8 {
		return moment{}, errMalformed
	}
	return moment{string(key), ordered(rest)}, nil
}

// appendSized writes bytes after their length, and readSized reads them.
func appendSized[B string | []byte](dst []byte, b B) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func readSized(src []byte) (b, rest []byte, err error) {
	size, width := binary.Uvarint(src)
	if width <= 0 || size > uint64(len(src)-width) {
		return nil, nil, errMalformed
	}
	return src[width:][:size], src[width:][size:], nil
}

// A keyEncoder encodes the keys of moments.
type keyEncoder[K any] struct {
	keys    codec.Codec[K]
	scratch []byte
}

func (e *keyEncoder[K]) encode(key K) (_ string, err error) {
	e.scratch, err = e.keys.Append(e.scratch[:0], key)
	return string(e.scratch), err
}

// first returns the first entry of a scan.
func first[K, V any](scan iter.Seq2[K, V]) (key K, value V, found bool) {
	for key, value = range scan {
		return key, value, true
	}
	return key, value, false
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
