package kstore

import (
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire"
)

// A head is what is known of one key's collection without reading its items.
type head struct {
	// generation is in the key of each item. Items of earlier ones are dead.
	generation int64
	length     int64
	// added counts the generation's items, with those that have gone. A list numbers them so.
	added int64
	// first and last are a map's lowest and highest members. Scans keep between them, and so
	// do not cross the deletions of all that have been first or last.
	first, last string
	// dead is where the dead items begin, after the collection's key; empty if there are none.
	dead string
}

// front returns the number of a list's first item.
func (h head) front() int64 { return h.added - h.length }

// emptied returns the head of the next generation.
func (h head) emptied() head {
	if h.length > 0 && h.dead == "" {
		h.dead = string(appendNumber(nil, h.generation))
	}
	return head{generation: h.generation + 1, dead: h.dead}
}

// appendNumber writes bytes that sort as numbers from zero up do.
func appendNumber(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)) }

var headCodec = codec.Func(func(dst []byte, h head) ([]byte, error) {
	dst = wire.AppendVarints(dst, h.generation, h.length, h.added)
	for _, text := range [...]string{h.first, h.last, h.dead} {
		dst = wire.AppendSized(dst, text)
	}
	return dst, nil
}, decodeHead)

func decodeHead(src []byte) (head, error) {
	c := wire.Cursor{Rest: src}
	text := func() string { return string(c.Take(c.Uvarint())) }
	h := head{generation: c.Varint(), length: c.Varint(), added: c.Varint(), first: text(), last: text(), dead: text()}
	return h, c.Err()
}

// A summary is what a query shows of a collection.
type summary struct {
	Length int64 `json:"length"`
}

func summarize(src []byte) (any, error) {
	h, err := decodeHead(src)
	return summary{h.length}, err
}
