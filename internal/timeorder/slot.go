package timeorder

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A slot is the key of an entry in this package's stores. A record key's slots are side by
// side, in the order of their numbers.
type slot struct {
	key     string // encoded
	numbers [4]int64
}

// slotCodec writes a prefix, the key after its length, and the numbers.
func slotCodec(prefix string, numbers int) codec.Codec[slot] {
	return codec.Func(func(dst []byte, s slot) ([]byte, error) {
		dst = wire.AppendSized(append(dst, prefix...), s.key)
		for _, n := range s.numbers[:numbers] {
			dst = binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
		}
		return dst, nil
	}, func(src []byte) (s slot, err error) {
		in := wire.Cursor{Rest: src}
		in.Take(uint64(len(prefix)))
		s.key = string(in.Take(in.Uvarint()))
		if len(in.Rest) != 8*numbers {
			return s, wire.ErrMalformed
		}
		for i := range numbers {
			s.numbers[i] = int64(binary.BigEndian.Uint64(in.Take(8)) ^ 1<<63)
		}
		return s, in.Err()
	})
}

// opaque keeps bytes as a string, which no store has to copy. Values are stored encoded, so
// one that its codec refuses fails its own record, and each reader gets a copy.
var opaque = codec.Func(
	func(dst []byte, s string) ([]byte, error) { return append(dst, s...), nil },
	func(src []byte) (string, error) { return string(src), nil })

// describe tells the manifest of a store of slots that has the user's keys and values. People
// see each entry as show has it, under its key.
func describe[K, V any](name string, kind plan.StoreKind, user *kstore.Definition[K, V], show func(entry string) any) []processor.Resource {
	return []processor.Resource{
		plan.About(name, func(s *plan.Store) {
			s.Kind, s.Keys.Encoding, s.Values.Encoding = kind, encoding.Of(user.Keys()), encoding.Of(user.Values())
			shown.As(&s.Keys, slotShower(user.Keys()))
			shown.As(&s.Values, show)
			shown.OnlyListed(s)
		}),
		plan.Wrapper(user),
		plan.KeyedAt(name, plan.ByGroup, plan.CodecOf(user.Keys())),
	}
}

func slotShower[K any](keys codec.Codec[K]) func(slot) any {
	return func(s slot) any { return shown.Encoded(keys, []byte(s.key)) }
}

// waitingShower shows the value of a record that waits to be sorted.
func waitingShower[V any](values codec.Codec[V]) func(entry string) any {
	return func(entry string) any {
		in := wire.Cursor{Rest: []byte(entry)}
		ReadHeaders(&in)
		if in.Broken || len(in.Rest) == 0 {
			return nil
		}
		return shown.Encoded(values, in.Rest[1:])
	}
}

func showOpaque(entry string) any { return shown.Opaque(entry) }

// ReadHeaders reads what wire.AppendHeaders wrote, into memory of its own.
func ReadHeaders(in *wire.Cursor) (headers []processor.Header) {
	for n := in.Uvarint(); n > 0 && !in.Broken; n-- {
		key := string(in.Take(in.Uvarint()))
		headers = append(headers, processor.Header{Key: key, Value: bytes.Clone(in.Nullable())})
	}
	return headers
}
