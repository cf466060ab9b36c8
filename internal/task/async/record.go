package async

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/internal/wire/letter"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Record is one that is pending. It is never changed, so calls may read it.
type Record struct {
	record.Raw
	// Read is the input record that it was made from, with an index of the call's own.
	Read letter.Letter
	// origin is the watermark that its result is judged by. watermark was the
	// step's own when it came, so it never falls from one record to the next.
	origin, watermark int64
	ticket            task.Ticket
}

func newRecord(op *task.Op, raw *record.Raw) *Record {
	r := &Record{Read: op.AsRead(), origin: op.RecordWatermark(), watermark: op.Watermark()}
	if op.Node().KeepsOrder() {
		r.ticket = op.Ticket()
		r.ticket.Moved = false // though it may be the result of one that is
	}
	r.Read.Index = op.CallIndex(r.Read.Index)
	r.Raw = record.Raw{Key: bytes.Clone(raw.Key), Value: r.Read.Value, Headers: record.CloneHeaders(raw.Headers), Time: raw.Time}
	if !same(raw.Value, r.Read.Value) {
		r.Value = bytes.Clone(raw.Value)
	}
	if r.Read.Offset == letter.NoOffset { // a timer or a flush made it
		r.Read.Raw = r.Raw
		r.Read.Offset = letter.NoOffset
	}
	return r
}

func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func (r *Record) size() int { return r.Size() + r.Read.Size() }

// An identity is equal for a record and for the same one read again.
type identity struct {
	topic, key, value  string
	offset, time       int64
	index              int
	nullKey, nullValue bool
}

func (r *Record) identity() identity {
	return identity{r.Read.Topic, string(r.Key), string(r.Value), r.Read.Offset, r.Time, r.Read.Index, r.Key == nil, r.Value == nil}
}

// recordCodec stores a pack of three entries: the record; the one that was read; and
// where that was, as a topic and some numbers. The second's value is left out if it
// is the first's, so that a record near the size limit can still be pending.
type recordCodec struct{}

// The flags among those numbers.
const sharesValue, wasMoved = 1, 2

func (recordCodec) Append(dst []byte, r *Record) ([]byte, error) {
	read, flags := r.Read.Raw, int64(0)
	if same(read.Value, r.Value) {
		read.Value, flags = nil, sharesValue
	}
	if r.ticket.Moved {
		flags |= wasMoved
	}
	source := record.Raw{Key: []byte(r.Read.Topic), Value: wire.AppendVarints(nil, int64(r.Read.Partition), r.Read.Offset, int64(r.Read.Index), flags)}
	if cause := r.ticket.Cause; cause != (wire.Cause{}) {
		source.Value = wire.AppendVarints(source.Value, cause.Time, cause.Source, cause.Offset)
	}
	var p wire.Packer
	dst = p.AppendRecord(p.Begin(dst), &r.Raw, r.origin)
	return p.AppendRecord(p.AppendRecord(dst, &read, r.watermark), &source, r.watermark), nil
}

func (recordCodec) Decode(src []byte) (*Record, error) {
	var (
		u       wire.Unpacker
		entries [3]wire.Entry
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
	var (
		partition, offset, index, flags int64
		cause                           wire.Cause
	)
	rest, err := wire.CutVarints(entries[2].Value, &partition, &offset, &index, &flags)
	if len(rest) > 0 {
		_, err = wire.CutVarints(rest, &cause.Time, &cause.Source, &cause.Offset)
	}
	if err != nil {
		return nil, fmt.Errorf("a pending record is %w", err)
	}
	r := &Record{Raw: entries[0].Raw, origin: entries[0].Origin, watermark: entries[1].Origin}
	r.Read = letter.Letter{Raw: entries[1].Raw, Topic: string(entries[2].Key), Partition: int32(partition), Index: int(index)}
	r.Read.Offset, r.ticket = offset, task.TicketOf(cause)
	r.ticket.Moved = flags&wasMoved != 0
	if flags&sharesValue != 0 {
		r.Read.Value = r.Value
	}
	return r, nil
}
