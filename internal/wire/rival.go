package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
)

// A Stamp orders a record against those of its topic's other partitions.
type Stamp struct {
	Partition int32
	// Time is the event time, and Written the Kafka timestamp.
	Time, Written int64
	Tombstone     bool
}

// Before reports whether a record is the older of two. A tombstone has no contents to take
// an event time from, so it is set against others by when they were written.
func (s Stamp) Before(t Stamp) bool {
	if s.Time != t.Time && !s.Tombstone && !t.Tombstone {
		return s.Time < t.Time
	}
	return cmp.Or(cmp.Compare(s.Written, t.Written), cmp.Compare(s.Partition, t.Partition)) < 0
}

// A Rival is a key's last record in one partition of a global table's topic.
type Rival struct {
	Stamp
	// Value is nil for a tombstone, and for the rival whose value the table has.
	Value []byte
}

// Newest returns the index of the newest value that no tombstone follows, or -1.
func Newest(rivals []Rival) int {
	newest := -1
	for i, r := range rivals {
		deleted := r.Tombstone || slices.ContainsFunc(rivals, func(other Rival) bool { return other.Tombstone && r.Before(other.Stamp) })
		if !deleted && (newest < 0 || rivals[newest].Before(r.Stamp)) {
			newest = i
		}
	}
	return newest
}

// AppendRivals encodes a key's rivals.
func AppendRivals(dst []byte, rivals []Rival) ([]byte, error) {
	for _, r := range rivals {
		head := uint64(r.Partition) << 1
		if r.Tombstone {
			head |= 1
		}
		dst = binary.AppendVarint(binary.AppendUvarint(dst, head), r.Written)
		dst = AppendNullable(binary.AppendVarint(dst, r.Time-r.Written), r.Value)
	}
	return dst, nil
}

// ParseRivals reads what AppendRivals wrote.
func ParseRivals(src []byte) (rivals []Rival, err error) {
	c := Cursor{Rest: src}
	for len(c.Rest) > 0 && !c.Broken {
		head, written := c.Uvarint(), c.Varint()
		stamp := Stamp{Partition: int32(head >> 1), Tombstone: head&1 != 0, Written: written, Time: written + c.Varint()}
		rivals = append(rivals, Rival{stamp, bytes.Clone(c.Nullable())})
	}
	if c.Broken {
		return nil, fmt.Errorf("a global table's note on a key is %w", ErrMalformed)
	}
	return rivals, nil
}
