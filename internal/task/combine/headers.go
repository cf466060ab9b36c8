package combine

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/wire/record"
)

// Ranked marks the keys of records whose last is not the last to arrive, but the one with
// the latest time and then the highest value in its first header.
type Ranked interface{ RankedByTime() }

// Headers has those of each key's last record. It stands beside a Map, so that records with
// no headers make no entry larger.
type Headers struct {
	ranked bool
	last   map[string]*[]record.Header
}

// NewHeaders returns those for a type of key.
func NewHeaders[K any]() *Headers {
	_, ranked := any(*new(K)).(Ranked)
	return &Headers{ranked, map[string]*[]record.Header{}}
}

// Matter reports whether a record must be noted.
func (h *Headers) Matter(headers []record.Header) bool { return len(headers) > 0 || len(h.last) > 0 }

// About how many bytes a key and a header take, beside their contents.
const keyBytes, headerBytes = 64, 48

// Note copies a record's headers if it is its key's last, and returns about how many bytes
// that took. Latest is the highest time of the key's records before it.
func (h *Headers) Note(key []byte, headers []record.Header, time, latest int64) (added int) {
	kept := h.last[string(key)]
	switch {
	case h.ranked && time < latest:
		return 0
	case h.ranked && time == latest && kept != nil && bytes.Compare(rank(headers), rank(*kept)) < 0:
		return 0
	case kept == nil && len(headers) == 0:
		return 0
	case kept == nil:
		kept, added = new([]record.Header), keyBytes+len(key)
		h.last[string(key)] = kept
	}
	added += headerBytes * max(0, len(headers)-cap(*kept))
	*kept = slices.Grow((*kept)[:0], len(headers))[:len(headers)]
	for i, header := range headers {
		own := &(*kept)[i]
		added += max(0, len(header.Key)-len(own.Key)) + max(0, len(header.Value)-cap(own.Value))
		if own.Value == nil || header.Value == nil { // null is not empty
			own.Value = header.Value[:0:0]
		}
		own.Key, own.Value = header.Key, append(own.Value[:0], header.Value...)
	}
	return added
}

func rank(headers []record.Header) []byte {
	if len(headers) == 0 {
		return nil
	}
	return headers[0].Value
}

// Take removes a key's headers, and returns them.
func (h *Headers) Take(key []byte) []record.Header {
	kept := h.last[string(key)]
	if kept == nil {
		return nil
	}
	delete(h.last, string(key))
	return *kept
}
