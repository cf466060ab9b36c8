package async

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Record is one that is pending. It is never changed, so calls may read it.
type Record struct {
	record.Raw
	// Letter is the input record that it was made from, and Index that record's
	// place in its pack.
	Letter task.Letter
	Index  int
	// origin is the watermark that its result is judged by. watermark was the
	// step's own when it came, so it never falls from one record to the next.
	origin, watermark int64
}

func newRecord(op *task.Op, raw *record.Raw) *Record {
	r := &Record{Letter: op.Letter(), origin: op.RecordWatermark(), watermark: op.Watermark()}
	if id, ok := op.MessageID(); ok {
		r.Index = id.Index
	}
	r.Raw = record.Raw{Key: bytes.Clone(raw.Key), Value: r.Letter.Value, Headers: record.CloneHeaders(raw.Headers), Time: raw.Time}
	if !same(raw.Value, r.Letter.Value) {
		r.Value = bytes.Clone(raw.Value)
	}
	if r.Letter.Offset == task.NoOffset { // a timer or a flush made it, and neither can be sent again
		r.Letter.Raw = r.Raw
		r.Letter.Offset = task.NoOffset
	}
	return r
}

func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func (r *Record) size() int { return r.Size() + r.Letter.Size() }

// An identity is equal for a record and for the same one read again.
type identity struct {
	topic, key, value  string
	offset, time       int64
	index              int
	nullKey, nullValue bool
}

func (r *Record) identity() identity {
	return identity{r.Letter.Topic, string(r.Key), string(r.Value), r.Letter.Offset, r.Time, r.Index, r.Key == nil, r.Value == nil}
}

// recordCodec stores a pack of three entries: the record; its letter; and where
// that came from, as a topic and some numbers. A letter's value is left out if it
// is the record's, so that a record near the size limit can still be pending.
type recordCodec struct{}

func (recordCodec) Append(dst []byte, r *Record) ([]byte, error) {
	letter, shared := r.Letter.Raw, int64(0)
	if same(letter.Value, r.Value) {
		letter.Value, shared = nil, 1
	}
	source := record.Raw{Key: []byte(r.Letter.Topic)}
	for _, n := range [...]int64{int64(r.Letter.Partition), r.Letter.Offset, int64(r.Index), shared} {
		source.Value = binary.AppendVarint(source.Value, n)
	}
	var p wire.Packer
	dst = p.AppendRecord(p.Begin(dst), &r.Raw, r.origin)
	return p.AppendRecord(p.AppendRecord(dst, &letter, r.watermark), &source, r.watermark), nil
}

func (recordCodec) Decode(src []byte) (*Record, error) {
	var (
		u       wire.Unpacker
		entries [3]wire.Entry
		numbers [4]int64
	)
	if err := u.Reset(bytes.Clone(src)); err != nil {
		return nil, err
	}
	for i := range entries {
		if err := u.Next(); err != nil {
			return nil, err
		}
		entries[i] = u.Entry
		entries[i].Headers = record.CloneHeaders(u.Headers)
	}
	for i, rest := 0, entries[2].Value; i < len(numbers); i++ {
		n, length := binary.Varint(rest)
		if length <= 0 {
			return nil, fmt.Errorf("a pending record is %w", wire.ErrMalformed)
		}
		numbers[i], rest = n, rest[length:]
	}
	r := &Record{Raw: entries[0].Raw, Index: int(numbers[2]), origin: entries[0].Origin, watermark: entries[1].Origin}
	r.Letter = task.Letter{Raw: entries[1].Raw, Topic: string(entries[2].Key), Partition: int32(numbers[0])}
	r.Letter.Offset = numbers[1]
	if numbers[3] == 1 {
		r.Letter.Value = r.Value
	}
	return r, nil
}
