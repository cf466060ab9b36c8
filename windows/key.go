package windows

import (
	"encoding/binary"
	"errors"

	"github.com/weirstream/weir/internal/wire/encoding"

	"github.com/weirstream/weir/codec"
)

// A Key is what an aggregate's results are keyed by: a key and a window.
type Key[K any] struct {
	Key K `json:"key"`
	// Start and End are in Unix milliseconds. Whether End is inside the window
	// depends on the kind of window.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// KeyCodec returns a codec for the keys of results. Its bytes sort by start, then
// end, then key.
func KeyCodec[K any](keys codec.Codec[K]) codec.Codec[Key[K]] {
	name := encoding.Compose("window", encoding.Of(keys)).CutBy(func(whole []byte) [][]byte { return [][]byte{whole[min(16, len(whole)):]} })
	return encoding.Attach(name, codec.Func(func(dst []byte, k Key[K]) ([]byte, error) {
		return keys.Append(appendOrdered(appendOrdered(dst, k.Start), k.End), k.Key)
	}, func(src []byte) (Key[K], error) {
		if len(src) < 16 {
			return Key[K]{}, errMalformed
		}
		key, err := keys.Decode(src[16:])
		return Key[K]{key, ordered(src), ordered(src[8:])}, err
	}))
}

var errMalformed = errors.New("the bytes are not a window's: were they written with another codec?")

// appendOrdered writes 8 bytes that sort as the numbers do, and ordered reads them.
func appendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

func ordered(src []byte) int64 { return int64(binary.BigEndian.Uint64(src) ^ 1<<63) }

func appendVarints(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// readVarints reads what appendVarints wrote, and returns the bytes after it.
func readVarints(src []byte, numbers ...*int64) (rest []byte, err error) {
	for _, n := range numbers {
		var width int
		if *n, width = binary.Varint(src); width <= 0 {
			return nil, errMalformed
		}
		src = src[width:]
	}
	return src, nil
}
