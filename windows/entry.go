package windows

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
)

// An entry is a journal's record, with its message ID.
type entry[K, V any] struct {
	processor.Record[K, V]
	topic                    int64 // an index of the cursor's
	partition, offset, index int64
}

// entryCodec writes numbers, headers, the key and the value. The key's size, which is
// not known until it is written, comes last.
type entryCodec[K, V any] struct {
	keys   codec.Codec[K]
	values codec.Codec[V]
}

func (c entryCodec[K, V]) Append(dst []byte, e entry[K, V]) (_ []byte, err error) {
	dst = appendVarints(dst, e.Time, e.topic, e.partition, e.offset, e.index, bit(e.NullKey), bit(e.NullValue), int64(len(e.Headers)))
	dst = appendHeaders(dst, e.Headers)
	keyStart := len(dst)
	if !e.NullKey {
		dst, err = c.keys.Append(dst, e.Key)
	}
	keySize := len(dst) - keyStart
	if !e.NullValue && err == nil {
		dst, err = c.values.Append(dst, e.Value)
	}
	return binary.BigEndian.AppendUint32(dst, uint32(keySize)), err
}

func (c entryCodec[K, V]) Decode(src []byte) (e entry[K, V], err error) {
	var nullKey, nullValue, headers int64
	src, err = readVarints(src, &e.Time, &e.topic, &e.partition, &e.offset, &e.index, &nullKey, &nullValue, &headers)
	for ; headers > 0 && err == nil; headers-- {
		var h processor.Header
		h, src, err = readHeader(src)
		e.Headers = append(e.Headers, h)
	}
	end := len(src) - 4
	if err != nil || end < 0 || int(binary.BigEndian.Uint32(src[end:])) > end {
		return e, errMalformed
	}
	keySize := binary.BigEndian.Uint32(src[end:])
	if e.NullKey, e.NullValue = nullKey != 0, nullValue != 0; !e.NullKey {
		e.Key, err = c.keys.Decode(src[:keySize])
	}
	if !e.NullValue && err == nil {
		e.Value, err = c.values.Decode(src[keySize:end])
	}
	return e, err
}

func appendHeaders(dst []byte, headers []processor.Header) []byte {
	for _, h := range headers {
		dst = appendSized(appendSized(appendVarints(dst, bit(h.Value == nil)), h.Key), h.Value)
	}
	return dst
}

func readHeader(src []byte) (h processor.Header, rest []byte, err error) {
	var (
		null       int64
		key, value []byte
	)
	if rest, err = readVarints(src, &null); err == nil {
		key, rest, err = readSized(rest)
	}
	if err == nil {
		value, rest, err = readSized(rest)
	}
	h.Key = string(key)
	if null == 0 {
		h.Value = bytes.Clone(value)
	}
	return h, rest, err
}
