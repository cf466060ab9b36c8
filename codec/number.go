package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Big-endian numbers, byte for byte as Kafka's Integer, Long and Double serdes
// write them. Negative numbers sort after positive ones, so a store's scan
// across zero stops the app: for such keys, use [OrderedInt64].
var (
	Int32   Codec[int32]   = int32Codec{}
	Int64   Codec[int64]   = int64Codec{}
	Uint64  Codec[uint64]  = uint64Codec{}
	Float64 Codec[float64] = float64Codec{}
)

// OrderedInt64 stores an integer in 8 bytes that sort as the numbers do.
var OrderedInt64 Codec[int64] = orderedInt64Codec{}

// Varint stores an integer in 1 to 10 bytes, fewer the nearer it is to zero.
// The bytes do not sort as the numbers do, so a store's scan between two stops the app.
var Varint Codec[int64] = varintCodec{}

// fixedWidth is a codec whose encodings all have one length.
type fixedWidth interface{ width() int }

func wrongLength(kind string, want int, src []byte) error {
	return fmt.Errorf("%s takes %d bytes, not %d: was it written with another codec?", kind, want, len(src))
}

type int32Codec struct{}

func (int32Codec) width() int { return 4 }

func (int32Codec) Append(dst []byte, v int32) ([]byte, error) {
	return binary.BigEndian.AppendUint32(dst, uint32(v)), nil
}

func (int32Codec) Decode(src []byte) (int32, error) {
	if len(src) != 4 {
		return 0, wrongLength("an int32", 4, src)
	}
	return int32(binary.BigEndian.Uint32(src)), nil
}

// eightBytes is embedded in the codecs of 64-bit numbers.
type eightBytes struct{}

func (eightBytes) width() int { return 8 }

func (eightBytes) read(kind string, src []byte) (uint64, error) {
	if len(src) != 8 {
		return 0, wrongLength(kind, 8, src)
	}
	return binary.BigEndian.Uint64(src), nil
}

type int64Codec struct{ eightBytes }

func (int64Codec) Append(dst []byte, v int64) ([]byte, error) {
	return binary.BigEndian.AppendUint64(dst, uint64(v)), nil
}

func (c int64Codec) Decode(src []byte) (int64, error) {
	bits, err := c.read("an int64", src)
	return int64(bits), err
}

type uint64Codec struct{ eightBytes }

func (uint64Codec) Append(dst []byte, v uint64) ([]byte, error) {
	return binary.BigEndian.AppendUint64(dst, v), nil
}

func (c uint64Codec) Decode(src []byte) (uint64, error) { return c.read("a uint64", src) }

type float64Codec struct{ eightBytes }

func (float64Codec) Append(dst []byte, v float64) ([]byte, error) {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(v)), nil
}

func (c float64Codec) Decode(src []byte) (float64, error) {
	bits, err := c.read("a float64", src)
	return math.Float64frombits(bits), err
}

type orderedInt64Codec struct{ eightBytes }

const signBit = 1 << 63

func (orderedInt64Codec) Append(dst []byte, v int64) ([]byte, error) {
	return binary.BigEndian.AppendUint64(dst, uint64(v)^signBit), nil
}

func (c orderedInt64Codec) Decode(src []byte) (int64, error) {
	bits, err := c.read("an ordered int64", src)
	if err != nil {
		return 0, err
	}
	return int64(bits ^ signBit), nil
}

type varintCodec struct{}

var errNotVarint = errors.New("the bytes are not one varint: were they written with another codec?")

func (varintCodec) Append(dst []byte, v int64) ([]byte, error) {
	return binary.AppendVarint(dst, v), nil
}

func (varintCodec) Decode(src []byte) (int64, error) {
	v, n := binary.Varint(src)
	if n <= 0 || n != len(src) {
		return 0, errNotVarint
	}
	return v, nil
}
