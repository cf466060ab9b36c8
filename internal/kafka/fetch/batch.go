package fetch

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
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

// A batch is records as they were written. One of no size only moves the
// position, over a transaction's marker or aborted records.
type batch struct {
	size        int64
	bytes       []byte   // nil if they are on the disk
	spilled     *spilled // nil if they are not
	first, next int64
	leaderEpoch int32
	arrived     time.Time
}

// split returns a response's whole batches, without the aborted ones. They share its memory.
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
		b := batch{first: header.FirstOffset, next: header.FirstOffset + int64(header.LastOffsetDelta) + 1, leaderEpoch: header.PartitionLeaderEpoch}
		for ; len(aborts) > 0 && aborts[0].FirstOffset < b.next; aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		switch {
		case header.Attributes&controlBit != 0:
			delete(aborting, header.ProducerID)
		case header.Attributes&transactionalBit == 0 || !aborting[header.ProducerID]:
			b.bytes, b.size = rest[:size], int64(size)
		}
		batches, rest = append(batches, b), rest[size:]
	}
	return batches, nil
}
