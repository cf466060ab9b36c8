// Package bigstate is the workload with state far larger than its caches.
package bigstate

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A blob is random, so that it does not compress. In the store, its first four
// bytes count the updates.
type blob [100]byte

var blobCodec = codec.Func(
	func(dst []byte, b blob) ([]byte, error) { return append(dst, b[:]...), nil },
	func(src []byte) (b blob, err error) {
		copy(b[:], src)
		if len(src) != len(b) {
			err = fmt.Errorf("a blob has %d bytes, not %d", len(b), len(src))
		}
		return b, err
	},
)

// App reads, changes and writes one of millions of equally likely keys for each
// record, and emits how many times it has.
func App() cli.App {
	input, output := processor.NewTopic("input", codec.Uint64, blobCodec), processor.NewTopic("output", codec.Uint64, codec.Int32)
	blobs := kstore.Define("blobs", codec.Uint64, blobCodec)
	update := func(c *processor.Context, emit processor.Emit[uint64, int32]) (processor.Handler[uint64, blob], error) {
		store := blobs.Open(c)
		return func(r processor.Record[uint64, blob]) error {
			b, _ := store.Get(r.Key)
			updates := binary.BigEndian.Uint32(b[:]) + 1
			for i := range b {
				b[i] ^= r.Value[i]
			}
			binary.BigEndian.PutUint32(b[:], updates)
			store.Put(r.Key, b)
			emit(processor.WithValue(r, int32(updates)))
			return nil
		}, nil
	}
	return cli.App{
		Name:      "bigstate",
		Topology:  func(t *processor.Topology) { processor.Process(input.Read(t), "update", update, blobs).To(output) },
		Generator: feed.Generator{Keys: 5_000_000, New: everyKeyInTurn},
	}
}

// everyKeyInTurn gives each key once before any comes again, scattered over the key space.
func everyKeyInTurn(options feed.Options) func(time.Time) feed.Record {
	var key, value []byte
	random, n := options.Rand(), uint64(0)
	return func(time.Time) feed.Record {
		n = (n + 1) % uint64(options.Keys)
		key = binary.BigEndian.AppendUint64(key[:0], n*0x9e3779b97f4a7c15)
		for value = value[:0]; len(value) < len(blob{}); {
			value = binary.BigEndian.AppendUint32(value, random.Uint32())
		}
		return feed.Record{Key: key, Value: value}
	}
}
