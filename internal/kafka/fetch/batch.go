package fetch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/wire/record"
)

// Where things are in a record batch, and the bits of its attributes.
const (
	lengthAt     = 8
	lengthEnd    = 12
	magicAt      = 16
	attributesAt = 21

	compressionBits  = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

// A batch is records as they were written. One with no bytes only moves the
// position, over a transaction's marker or aborted records.
type batch struct {
	bytes []byte
	next  int64
}

// split returns a response's whole batches, without the aborted ones.
func split(p *kmsg.FetchResponseTopicPartition) (batches []batch, err error) {
	aborts := p.AbortedTransactions
	slices.SortFunc(aborts, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{}
	for rest := p.RecordBatches; len(rest) > magicAt; {
		if rest[magicAt] != 2 {
			return nil, errors.New("its records have a format from before Kafka 0.11")
		}
		size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size > len(rest) {
			break // the broker cuts the last batch at the byte limit
		}
		var header kmsg.RecordBatch
		if err := header.ReadFrom(rest[:size]); err != nil {
			return nil, err
		}
		b := batch{next: header.FirstOffset + int64(header.LastOffsetDelta) + 1}
		for ; len(aborts) > 0 && aborts[0].FirstOffset < b.next; aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		switch {
		case header.Attributes&controlBit != 0:
			delete(aborting, header.ProducerID)
		case header.Attributes&transactionalBit == 0 || !aborting[header.ProducerID]:
			b.bytes = bytes.Clone(rest[:size]) // or a slow task would keep the whole response alive
		}
		batches, rest = append(batches, b), rest[size:]
	}
	return batches, nil
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	inflaters  = sync.Pool{New: func() any {
		i := new(inflater)
		i.Decompressor = kgo.DefaultDecompressor(i)
		return i
	}}
)

// An inflater is a decompressor that always writes to its one buffer.
type inflater struct {
	kgo.Decompressor
	buffer []byte
}

func (i *inflater) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return i.buffer }
func (i *inflater) PutDecompressBytes([]byte)                                  {}

// A decoder gives the records of one batch, each in the memory of the last.
type decoder struct {
	header   kmsg.RecordBatch
	inflater *inflater
	rest     []byte
	left     int32
	end      int64
	size     int64 // of the memory held
	parsed   kmsg.Record
	raw      record.Raw
}

func (d *decoder) start(b batch) (err error) {
	d.end = b.next
	if b.bytes == nil {
		return nil
	}
	if err := d.header.ReadFrom(b.bytes); err != nil {
		return err
	}
	if crc32.Checksum(b.bytes[attributesAt:], castagnoli) != uint32(d.header.CRC) {
		return errors.New("a batch's checksum is wrong")
	}
	d.rest, d.header.Records = d.header.Records, nil
	if codec := kgo.CompressionCodecType(d.header.Attributes & compressionBits); codec != kgo.CodecNone && d.header.NumRecords > 0 {
		d.inflater = inflaters.Get().(*inflater)
		if d.rest, err = d.inflater.Decompress(d.rest, codec); err != nil {
			return err
		}
		d.inflater.buffer = d.rest
	}
	d.left, d.size = d.header.NumRecords, int64(cap(d.rest))
	return nil
}

func (d *decoder) next() (*record.Raw, error) {
	length, n := binary.Varint(d.rest)
	if n <= 0 || length < 0 || length > int64(len(d.rest)-n) {
		return nil, errors.New("a batch ends inside a record")
	}
	size := n + int(length)
	if err := d.parsed.UnsafeReadFrom(d.rest[:size]); err != nil {
		return nil, err
	}
	d.rest, d.left = d.rest[size:], d.left-1
	r := &d.raw
	r.Key, r.Value, r.Headers = d.parsed.Key, d.parsed.Value, r.Headers[:0]
	r.Offset, r.Time = d.header.FirstOffset+int64(d.parsed.OffsetDelta), d.header.FirstTimestamp+d.parsed.TimestampDelta64
	if d.header.Attributes&logAppendTimeBit != 0 {
		r.Time = d.header.MaxTimestamp
	}
	for _, h := range d.parsed.Headers {
		r.Headers = append(r.Headers, record.Header{Key: h.Key, Value: h.Value})
	}
	return r, nil
}

// release forgets the batch, and returns how much memory that frees.
func (d *decoder) release() (size int64) {
	if d.end == 0 {
		return 0
	}
	if d.inflater != nil {
		inflaters.Put(d.inflater)
	}
	size, *d = d.size, decoder{}
	return size
}
