package lookup

import (
	"encoding/binary"
	"io"

	"github.com/weirstream/weir/internal/serve/spool"
)

// An Entry is encoded as its store has it.
type Entry struct {
	Key, Value []byte
	Partition  int32
}

// A part is one partition's answer, as a stretch of a spool. It is a function's result, or
// entries in the order of their keys: each is a header, its key and its value.
type part struct {
	spool      *spool.File
	start, end int64
	partition  int32
	entries    int
	// largest is the size of the largest entry.
	largest int64
	// more means that the span may have entries after these.
	more bool
	// lag is set if it was read from a copy, and not from the task.
	lag *int64
}

// A header has the lengths of a key and a value.
const headerBytes = 8

// newPart begins a part. The spool must take nothing else until the part is whole.
func newPart(in *spool.File, partition int32) part {
	return part{spool: in, start: in.Size(), end: in.Size(), partition: partition}
}

func (p *part) size() int64 { return p.end - p.start }

func (p *part) write(pieces ...[]byte) error {
	for _, piece := range pieces {
		_, _ = p.spool.Write(piece) // it keeps its error
	}
	p.end = p.spool.Size()
	return p.spool.Err()
}

func (p *part) add(key, value []byte) error {
	var header [headerBytes]byte
	binary.BigEndian.PutUint32(header[:], uint32(len(key)))
	binary.BigEndian.PutUint32(header[4:], uint32(len(value)))
	p.entries, p.largest = p.entries+1, max(p.largest, int64(len(key)+len(value)))
	return p.write(header[:], key, value)
}

func (p *part) reader() io.Reader { return io.NewSectionReader(p.spool, p.start, p.size()) }

func (p *part) read(at, bytes int64) ([]byte, error) {
	data := make([]byte, bytes)
	_, err := p.spool.ReadAt(data, at)
	return data, err
}

// A cursor is at one entry of a part. It has only the beginning of the key in memory, as
// a merge has a cursor for each partition.
type cursor struct {
	*part
	at, keyBytes, valueBytes int64
	head                     []byte
	buffer                   [headerBytes + headBytes]byte
}

const headBytes = 120

func (p *part) first() (*cursor, error) {
	c := &cursor{part: p}
	return c, c.seek(p.start)
}

func (c *cursor) done() bool { return c.at == c.end }

func (c *cursor) next() error { return c.seek(c.at + headerBytes + c.keyBytes + c.valueBytes) }

func (c *cursor) seek(at int64) error {
	c.at = at
	if c.done() {
		return nil
	}
	if _, err := c.spool.ReadAt(c.buffer[:min(int64(len(c.buffer)), c.end-at)], at); err != nil {
		return err
	}
	c.keyBytes, c.valueBytes = int64(binary.BigEndian.Uint32(c.buffer[:])), int64(binary.BigEndian.Uint32(c.buffer[4:]))
	c.head = c.buffer[headerBytes:][:min(c.keyBytes, headBytes)]
	return nil
}

func (c *cursor) key() ([]byte, error) { return c.read(c.at+headerBytes, c.keyBytes) }

func (c *cursor) entry() (Entry, error) {
	data, err := c.read(c.at+headerBytes, c.keyBytes+c.valueBytes)
	return Entry{data[:c.keyBytes:c.keyBytes], data[c.keyBytes:], c.partition}, err
}
