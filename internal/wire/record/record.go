// Package record holds records as bytes, and the way tasks read them.
package record

import (
	"math"
	"slices"
	"time"
)

// NoTime is the watermark before anything is known. It leaves room below, so
// that subtracting a window's size from it cannot overflow.
const NoTime = math.MinInt64 / 2

// A Header is a Kafka record header.
type Header struct {
	Key   string
	Value []byte
}

// A Raw is a record as Kafka holds it. A nil key or value is null.
type Raw struct {
	Key, Value []byte
	Headers    []Header
	Time       int64 // Unix milliseconds
	Offset     int64
	// Omitted, unless zero, is the size of a record that was too large to be read.
	Omitted int
}

// Large is the size past which a record's memory is not kept for the next. Each task has
// several such buffers, and the budget does not count them.
const Large = 32 << 10

// Reusable returns a buffer that is done with, unless it is too large to keep.
func Reusable(buffer []byte) []byte {
	if cap(buffer) > Large {
		return nil
	}
	return buffer
}

// framing bounds what Kafka adds to a record that is alone in its batch.
const framing = 128

// Size returns the most that the record counts against a topic's size limit.
func (r *Raw) Size() int {
	size := framing + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value) + 10
	}
	return size
}

// CloneHeaders returns headers that share no memory with the given ones.
func CloneHeaders(headers []Header) []Header {
	if len(headers) == 0 {
		return nil
	}
	clones := make([]Header, len(headers))
	for i, h := range headers {
		clones[i] = Header{Key: string([]byte(h.Key)), Value: append(h.Value[:0:0], h.Value...)}
	}
	return clones
}

// CutHeader returns the headers without the one that has a key, and its value. It does
// not change those that it is given.
func CutHeader(headers []Header, key string) (rest []Header, value []byte) {
	for i, h := range headers {
		if h.Key == key {
			return slices.Concat(headers[:i], headers[i+1:]), h.Value
		}
	}
	return headers, nil
}

// WithHeader returns the record with one more header.
func (r *Raw) WithHeader(key string, value []byte) *Raw {
	with := *r
	with.Headers = append(slices.Clip(r.Headers), Header{key, value})
	return &with
}

// A Cursor gives the committed records of one partition, in order. It never
// blocks, and is used by one goroutine at a time.
type Cursor interface {
	// Next returns the next record, or nil if none has arrived. The record and
	// its bytes are valid until the next call of Next or Rewind.
	Next() (*Raw, error)
	// Position is the offset from which Next goes on. It steps over transaction
	// markers, aborted records and the gaps that compaction leaves.
	Position() int64
}

// A Reader is a Cursor that can go back, and knows where its log ends.
type Reader interface {
	Cursor
	// AtEnd reports whether Position was the end of what can be read, when that was last heard.
	AtEnd() bool
	// Rewind makes Next go on from an offset.
	Rewind(offset int64)
	// News returns the last that the partition's leader has said.
	News() News
	// Refresh asks for news soon, and to be woken by it.
	Refresh()
	// Arrived returns when the last record that Next gave had been fetched, or zero.
	Arrived() time.Time
	// Preview shows about the records that Next will give, as far as they are at hand, until visit
	// returns false. Each is valid only during its call.
	Preview(visit func(*Raw) bool)
}

// News is what a log was like at some time.
type News struct {
	// At is no later than the time that End is true of.
	At time.Time
	// End is the high watermark, so it covers open transactions. It is UnknownEnd with no news.
	End int64
	// Leaders is the leader epoch of the last records to arrive, plus one, or zero.
	Leaders int32
	// Current, unless zero, is a Unix second by which the reader had missed no tombstone.
	Current int64
}

// UnknownEnd is beyond every offset.
const UnknownEnd = math.MaxInt64
