package fetch

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// maxInflatedBytes is the most that Kafka's own clients can put in a batch.
const maxInflatedBytes = math.MaxInt32

// An inflater reads compressed records a piece at a time, since nothing says beforehand how
// large they are.
type inflater struct {
	gzip gzip.Reader
	lz4  *lz4.Reader
	zstd *zstd.Decoder
}

var inflaters = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(maxInflatedBytes))
	return &inflater{lz4: lz4.NewReader(nil), zstd: decoder}
}}

func (i *inflater) open(codec kgo.CompressionCodecType, compressed []byte) (io.Reader, error) {
	from := bytes.NewReader(compressed)
	switch codec { //nolint:exhaustive // the others are not streams
	case kgo.CodecGzip:
		return &i.gzip, i.gzip.Reset(from)
	case kgo.CodecLz4:
		i.lz4.Reset(from)
		return i.lz4, nil
	case kgo.CodecZstd:
		return i.zstd, i.zstd.Reset(from)
	}
	return nil, fmt.Errorf("its compression, number %d, is unknown", codec)
}

// A buffer has a batch's records. Snappy is inflated into it whole, as that is no stream,
// and never shrinks anything to under a twentieth.
type buffer struct {
	snappy kgo.Decompressor
	bytes  []byte
}

var buffers = sync.Pool{New: func() any {
	b := new(buffer)
	b.snappy = kgo.DefaultDecompressor(b)
	return b
}}

func (b *buffer) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return b.bytes }
func (b *buffer) PutDecompressBytes([]byte)                                  {}

// fill reads until there is nothing more, or the buffer has more than room.
func (b *buffer) fill(from io.Reader, room int64) error {
	into := bytes.NewBuffer(b.bytes[:0])
	_, err := into.ReadFrom(io.LimitReader(from, room+1))
	b.bytes = into.Bytes()
	return err
}
