// Package wire holds the formats that Weir keeps in Kafka: changelog values,
// repartition records and the metadata of committed offsets. Each begins with
// its version; docs/formats.md describes them.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Version is that of changelog values and repartition records.
const Version = 1

var (
	// ErrNewer means that data was written by a later release. It must be
	// refused, and left as it is.
	ErrNewer = errors.New("written by a newer release of Weir: upgrade this instance")
	// ErrMalformed means that data is not in the format that it should have.
	ErrMalformed = errors.New("not in Weir's format")
)

// CheckVersion refuses a format version other than those from 1 to newest.
func CheckVersion(what string, version, newest int) error {
	switch {
	case version > newest:
		return fmt.Errorf("%s has format version %d, %w", what, version, ErrNewer)
	case version < 1:
		return fmt.Errorf("%s is %w", what, ErrMalformed)
	}
	return nil
}

// BeginChange starts a changelog value; the store's own encoding follows. A
// deletion is a null value, so that compaction removes the key.
func BeginChange(dst []byte) []byte { return append(dst, Version) }

// ChangedValue returns the store's own encoding from a changelog value that is
// not null.
func ChangedValue(value []byte) ([]byte, error) {
	if len(value) > 0 && value[0] == Version {
		return value[1:], nil
	}
	c := cursor{rest: value}
	return nil, CheckVersion("a changelog record", int(c.byte()), Version)
}

// A cursor reads fields in turn. Once one is missing, all read as zero.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.broken = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.rest, c.broken = nil, true
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cursor) varint() int64 {
	v := c.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// nullable reads what appendNullable wrote.
func (c *cursor) nullable() []byte {
	if n := c.uvarint(); n > 0 {
		return c.take(n - 1)
	}
	return nil
}

func appendNullable(dst, b []byte) []byte {
	if b == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
}
