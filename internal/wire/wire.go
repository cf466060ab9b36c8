// Package wire holds the formats that Weir keeps in Kafka: changelog values,
// repartition records and the metadata of committed offsets. Each begins with
// its version; docs/formats.md describes them.
package wire

import (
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
	c := Cursor{Rest: value}
	return nil, CheckVersion("a changelog record", int(c.Byte()), Version)
}
