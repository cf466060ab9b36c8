package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/wire/record"
)

// A Cursor reads fields in turn. Once one is missing, all read as zero.
type Cursor struct {
	Rest   []byte
	Broken bool
}

// Take reads so many bytes.
func (c *Cursor) Take(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Rest, c.Broken = nil, true
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Byte reads one.
func (c *Cursor) Byte() byte {
	if b := c.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uvarint reads an unsigned varint.
func (c *Cursor) Uvarint() uint64 {
	v, n := binary.Uvarint(c.Rest)
	if n <= 0 {
		c.Rest, c.Broken = nil, true
		return 0
	}
	c.Rest = c.Rest[n:]
	return v
}

// Varint reads a signed one.
func (c *Cursor) Varint() int64 {
	v := c.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Nullable reads what AppendNullable wrote.
func (c *Cursor) Nullable() []byte {
	if n := c.Uvarint(); n > 0 {
		return c.Take(n - 1)
	}
	return nil
}

// AppendNullable writes bytes after their length, and tells nil from empty.
func AppendNullable(dst, b []byte) []byte {
	if b == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
}

// AppendSized writes bytes after their length.
func AppendSized[B string | []byte](dst []byte, b B) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendHeaders writes how many there are, and each one's sized key and nullable value.
func AppendHeaders(dst []byte, headers []record.Header) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(headers)))
	for _, h := range headers {
		dst = AppendNullable(AppendSized(dst, h.Key), h.Value)
	}
	return dst
}

// Err reports whether a field was missing.
func (c *Cursor) Err() error {
	if c.Broken {
		return ErrMalformed
	}
	return nil
}
