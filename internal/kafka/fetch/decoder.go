package fetch

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/internal/wire/spare"
)

// maxBufferBytes bounds what one thread inflates in memory, before the budget has counted it.
const maxBufferBytes = 4 << 20

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errNoRoom   = errors.New("a batch does not fit in memory")
	errCutShort = errors.New("a batch ends inside a record")
)

// A decoder gives the records of one batch, each in the memory of the last.
type decoder struct {
	fetcher *Fetcher
	header  kmsg.RecordBatch
	left    int32
	end     int64
	held    int64

	// The records are in rest, or else in the file.
	rest   []byte
	batch  []byte // if rest is a part of it
	buffer *buffer
	file   *os.File
	reader *bufio.Reader
	unread int64
	limit  int64 // on one record, or 0
	// previews makes it give up where it would need the file.
	previews bool

	parsed kmsg.Record
	raw    record.Raw
}

func (d *decoder) start(b batch, limit int64) error {
	d.end, d.limit = b.next, limit
	whole, err := d.fetcher.load(b)
	if err != nil || b.size == 0 {
		return err
	}
	if err = d.open(whole); d.buffer == nil && d.file == nil {
		d.batch = whole
	} else {
		spare.Give(whole)
	}
	return err
}

func (d *decoder) open(whole []byte) error {
	if err := d.header.ReadFrom(whole); err != nil {
		return err
	}
	if crc32.Checksum(whole[attributesAt:], castagnoli) != uint32(d.header.CRC) {
		return errors.New("a batch's checksum is wrong")
	}
	d.rest, d.header.Records = d.header.Records, nil
	if d.header.NumRecords <= 0 {
		return nil
	}
	if err := d.inflate(kgo.CompressionCodecType(d.header.Attributes & compressionBits)); err != nil {
		return err
	}
	d.left, d.held = d.header.NumRecords, int64(cap(d.rest))
	d.fetcher.held.Add(d.held)
	return nil
}

// inflate leaves the records in memory if there is room for them, and else in a file.
func (d *decoder) inflate(codec kgo.CompressionCodecType) (err error) {
	room, more := d.fetcher.room(d.fetcher.Budget), io.MultiReader()
	if codec != kgo.CodecNone {
		if d.fetcher.Dir != "" {
			room = min(room, maxBufferBytes)
		}
		if d.buffer = buffers.Get().(*buffer); int64(cap(d.buffer.bytes)) > 2*room {
			d.buffer.bytes = nil
		}
		if codec == kgo.CodecSnappy {
			d.buffer.bytes, err = d.buffer.snappy.Decompress(d.rest, codec)
		} else {
			i := inflaters.Get().(*inflater)
			defer inflaters.Put(i)
			if more, err = i.open(codec, d.rest); err == nil {
				err = d.buffer.fill(more, room)
			}
		}
		d.rest = d.buffer.bytes
	}
	if err != nil || int64(len(d.rest)) <= room {
		return err
	}
	if d.previews {
		return errNoRoom
	}
	d.file, d.unread, err = d.fetcher.spill(io.LimitReader(io.MultiReader(bytes.NewReader(d.rest), more), maxInflatedBytes))
	d.reader = bufio.NewReaderSize(io.NewSectionReader(d.file, 0, d.unread), minPartitionBytes)
	d.releaseBuffer()
	return err
}

func (d *decoder) next() (*record.Raw, error) {
	d.left--
	if d.file != nil {
		return d.nextFromFile()
	}
	size, ok := sizeOf(d.rest, int64(len(d.rest)))
	if !ok {
		return nil, errCutShort
	}
	encoded := d.rest[:size]
	d.rest = d.rest[size:]
	return d.parse(encoded, &d.parsed, &d.raw)
}

func sizeOf(start []byte, unread int64) (size int, ok bool) {
	length, n := binary.Varint(start)
	return n + int(length), n > 0 && length >= 0 && length <= unread-int64(n)
}

// nextFromFile gives a large record memory of its own, which goes when its reader is done with it.
func (d *decoder) nextFromFile() (*record.Raw, error) {
	start, _ := d.reader.Peek(4 * binary.MaxVarintLen64) // fewer are an error only if they are too few
	size, ok := sizeOf(start, d.unread)
	if !ok {
		return nil, errCutShort
	}
	d.unread -= int64(size)
	switch {
	case size <= d.reader.Size():
		encoded, err := d.reader.Peek(size)
		if err != nil {
			return nil, err
		}
		_, _ = d.reader.Discard(size) // they are in the buffer
		return d.parse(encoded, &d.parsed, &d.raw)
	case d.limit > 0 && int64(size) > d.limit:
		fields := kbin.Reader{Src: start}
		_, _ = fields.Varint(), fields.Int8()
		raw := &record.Raw{Value: []byte{}, Omitted: size}
		d.place(raw, fields.Varlong(), fields.Varint())
		_, err := d.reader.Discard(size)
		return raw, err
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(d.reader, encoded); err != nil {
		return nil, err
	}
	return d.parse(encoded, new(kmsg.Record), new(record.Raw))
}

func (d *decoder) parse(encoded []byte, parsed *kmsg.Record, r *record.Raw) (*record.Raw, error) {
	if err := parsed.UnsafeReadFrom(encoded); err != nil {
		return nil, err
	}
	r.Key, r.Value, r.Headers = parsed.Key, parsed.Value, r.Headers[:0]
	d.place(r, parsed.TimestampDelta64, parsed.OffsetDelta)
	for _, h := range parsed.Headers {
		r.Headers = append(r.Headers, record.Header{Key: h.Key, Value: h.Value})
	}
	return r, nil
}

func (d *decoder) place(r *record.Raw, timeDelta int64, offsetDelta int32) {
	r.Offset, r.Time = d.header.FirstOffset+int64(offsetDelta), d.header.FirstTimestamp+timeDelta
	if d.header.Attributes&logAppendTimeBit != 0 {
		r.Time = d.header.MaxTimestamp
	}
}

// release forgets the batch.
func (d *decoder) release() {
	if d.end == 0 {
		return
	}
	d.releaseBuffer()
	spare.Give(d.batch)
	if d.file != nil {
		_ = d.file.Close()
	}
	d.fetcher.held.Add(-d.held)
	*d = decoder{fetcher: d.fetcher}
}

func (d *decoder) releaseBuffer() {
	if d.buffer != nil {
		buffers.Put(d.buffer)
	}
	d.buffer, d.rest = nil, nil
}
