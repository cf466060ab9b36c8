package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/wire/record"
)

// A repartition record is a pack: many entries for one destination in one Kafka
// record, which costs the clients and the broker far less than one record each.

// What an entry holds, as bits of its first byte.
const (
	isAnnouncement = 1 << iota // a watermark, not a record
	hasTime                    // else the time is that of the entry before
	hasOrigin                  // likewise
	hasHeaders                 //
	knownBits      = 1<<iota - 1
)

// An Announcement tells a downstream task how far an upstream task's time has come.
type Announcement struct {
	Task      int32
	Watermark int64
}

// An Entry is a record or, if IsAnnouncement, a watermark.
type Entry struct {
	record.Raw
	// Origin is the watermark that the record met where it came from. Lateness
	// is judged by it, so that it does not depend on how tasks interleave.
	Origin         int64
	Announcement   Announcement
	IsAnnouncement bool
}

// A Packer writes packs.
type Packer struct{ time, origin int64 }

// Begin starts a pack.
func (p *Packer) Begin(dst []byte) []byte {
	*p = Packer{}
	return append(dst, Version)
}

// AppendRecord adds a record to the pack that was last begun.
func (p *Packer) AppendRecord(dst []byte, r *record.Raw, origin int64) []byte {
	flags := len(dst)
	dst = append(dst, 0)
	if r.Time != p.time {
		dst[flags] |= hasTime
		dst, p.time = binary.AppendVarint(dst, r.Time-p.time), r.Time
	}
	if origin != p.origin {
		dst[flags] |= hasOrigin
		dst, p.origin = binary.AppendVarint(dst, origin-p.origin), origin
	}
	dst = appendNullable(appendNullable(dst, r.Key), r.Value)
	if len(r.Headers) > 0 {
		dst[flags] |= hasHeaders
		dst = binary.AppendUvarint(dst, uint64(len(r.Headers)))
		for _, h := range r.Headers {
			dst = append(binary.AppendUvarint(dst, uint64(len(h.Key))), h.Key...)
			dst = appendNullable(dst, h.Value)
		}
	}
	return dst
}

// PackAnnouncements returns a pack of watermarks.
func PackAnnouncements(announcements []Announcement) []byte {
	pack := new(Packer).Begin(nil)
	for _, m := range announcements {
		pack = binary.AppendUvarint(append(pack, isAnnouncement), uint64(m.Task))
		pack = binary.AppendVarint(pack, m.Watermark)
	}
	return pack
}

// OnlyAnnounces reports whether a record is a pack with nothing but watermarks.
func OnlyAnnounces(value []byte) bool {
	var u Unpacker
	err := u.Reset(value)
	for err == nil && u.More() {
		if err = u.Next(); !u.IsAnnouncement {
			return false
		}
	}
	return err == nil && len(value) > 1
}

// An Unpacker reads a pack. Its Entry shares memory with the pack.
type Unpacker struct {
	Entry
	cursor cursor
}

// Reset starts on a pack.
func (u *Unpacker) Reset(pack []byte) error {
	*u = Unpacker{cursor: cursor{rest: pack}}
	err := CheckVersion("a repartition record", int(u.cursor.byte()), Version)
	if err != nil {
		u.cursor.rest = nil
	}
	return err
}

// More reports whether the pack has another entry.
func (u *Unpacker) More() bool { return len(u.cursor.rest) > 0 }

// Next reads an entry. After an error the pack has no more.
func (u *Unpacker) Next() error {
	c := &u.cursor
	flags := c.byte()
	if u.IsAnnouncement = flags&isAnnouncement != 0; u.IsAnnouncement {
		u.Announcement = Announcement{Task: int32(c.uvarint()), Watermark: c.varint()}
	} else {
		u.readRecord(flags)
	}
	if c.broken || flags&^knownBits != 0 || u.Announcement.Task < 0 {
		c.rest = nil
		return fmt.Errorf("a repartition record is %w", ErrMalformed)
	}
	return nil
}

func (u *Unpacker) readRecord(flags byte) {
	c := &u.cursor
	if flags&hasTime != 0 {
		u.Time += c.varint()
	}
	if flags&hasOrigin != 0 {
		u.Origin += c.varint()
	}
	u.Key, u.Value, u.Headers = c.nullable(), c.nullable(), u.Headers[:0]
	if flags&hasHeaders != 0 {
		for n := c.uvarint(); n > 0 && !c.broken; n-- {
			u.Headers = append(u.Headers, record.Header{Key: string(c.take(c.uvarint())), Value: c.nullable()})
		}
	}
}
