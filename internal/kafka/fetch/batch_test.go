package fetch

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The checksum is mended, so that damage reaches the records.
func FuzzBatches(f *testing.F) {
	r := kmsg.Record{Key: []byte("key"), Value: []byte("value"), Headers: []kmsg.Header{{Key: "header"}}}
	r.Length = int32(len(r.AppendTo(nil)) - 1)
	header := kmsg.RecordBatch{Magic: 2, NumRecords: 2, LastOffsetDelta: 1, Records: r.AppendTo(r.AppendTo(nil))}
	header.Length = int32(len(header.AppendTo(nil)) - lengthEnd)
	f.Add(header.AppendTo(nil))
	f.Add(header.AppendTo(header.AppendTo(nil))[:120])
	f.Fuzz(func(t *testing.T, response []byte) {
		batches, _ := split(&kmsg.FetchResponseTopicPartition{RecordBatches: response})
		for _, b := range batches {
			if b.bytes != nil {
				binary.BigEndian.PutUint32(b.bytes[attributesAt-crc32.Size:], crc32.Checksum(b.bytes[attributesAt:], castagnoli))
			}
			d := decoder{fetcher: new(Fetcher)}
			for err := d.start(b, 0); err == nil && d.left > 0; {
				before := len(d.rest)
				if _, err = d.next(); err == nil && len(d.rest) >= before {
					t.Fatal("a record took no bytes")
				}
			}
			d.release()
		}
	})
}
