package wire

import (
	"encoding/binary"
	"fmt"
	"math"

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
	hasCause                   // else the cause is that of the entry before
	isErasure                  // its key is an Erasure
	knownBits      = 1<<iota - 1
)

// withCauses is the version of a pack for a reader that keeps order. Others keep to
// version 1, so that instances can be upgraded one at a time.
const withCauses = 2

// jointly is the version of a pack that has only a watermark, and a bit for each task that announces it.
const jointly = 3

// The lane of a pack is the task that wrote it, or one of these.
const (
	NoLane    = -1 // its entries have no causes
	ManyLanes = -2 // it has only announcements, which name their tasks
	MovedLane = -3 // it has what was unread in the generation before, and comes before all other packs
)

// EveryTask is the task of an announcement in MovedLane, which speaks for all the writers.
const EveryTask = math.MaxInt32

// An Announcement tells a downstream task how far an upstream task's time has come.
type Announcement struct {
	Task      int32
	Watermark int64
	// Cause is how far its input has come, in a pack that has causes.
	Cause Cause
}

// An Entry is a record or, if IsAnnouncement, a watermark.
type Entry struct {
	record.Raw
	// Origin is the watermark that the record met where it came from. Lateness
	// is judged by it, so that it does not depend on how tasks interleave.
	Origin         int64
	Cause          Cause
	Announcement   Announcement
	IsAnnouncement bool
	// IsErasure means that the record's key is an Erasure, and that it has no value.
	IsErasure bool
}

// A Packer writes packs.
type Packer struct {
	time, origin int64
	cause        Cause
}

// Begin starts a pack.
func (p *Packer) Begin(dst []byte) []byte {
	*p = Packer{}
	return append(dst, Version)
}

// BeginLane starts a pack whose entries have causes.
func (p *Packer) BeginLane(dst []byte, lane int32) []byte {
	*p = Packer{}
	return binary.AppendVarint(append(dst, withCauses), int64(lane))
}

func (p *Packer) beginEntry(dst []byte, flags byte, cause Cause) []byte {
	if cause == p.cause {
		return append(dst, flags)
	}
	dst = binary.AppendVarint(append(dst, flags|hasCause), cause.Time-p.cause.Time)
	dst = binary.AppendVarint(binary.AppendVarint(dst, cause.Source-p.cause.Source), cause.Offset-p.cause.Offset)
	p.cause = cause
	return dst
}

// AppendAnnouncement adds one to the pack that was last begun.
func (p *Packer) AppendAnnouncement(dst []byte, a Announcement) []byte {
	return binary.AppendVarint(binary.AppendUvarint(p.beginEntry(dst, isAnnouncement, a.Cause), uint64(a.Task)), a.Watermark)
}

// AppendRecord adds a record to the pack that was last begun.
func (p *Packer) AppendRecord(dst []byte, r *record.Raw, origin int64) []byte {
	return p.appendFields(append(dst, 0), len(dst), r, origin)
}

// AppendCaused is AppendRecord for a pack that has a lane.
func (p *Packer) AppendCaused(dst []byte, r *record.Raw, origin int64, cause Cause) []byte {
	return p.appendFields(p.beginEntry(dst, 0, cause), len(dst), r, origin)
}

// AppendErasure is AppendCaused for an Erasure.
func (p *Packer) AppendErasure(dst []byte, r *record.Raw, origin int64, cause Cause) []byte {
	return p.appendFields(p.beginEntry(dst, isErasure, cause), len(dst), r, origin)
}

func (p *Packer) appendFields(dst []byte, flags int, r *record.Raw, origin int64) []byte {
	if r.Time != p.time {
		dst[flags] |= hasTime
		dst, p.time = binary.AppendVarint(dst, r.Time-p.time), r.Time
	}
	if origin != p.origin {
		dst[flags] |= hasOrigin
		dst, p.origin = binary.AppendVarint(dst, origin-p.origin), origin
	}
	dst = AppendNullable(AppendNullable(dst, r.Key), r.Value)
	if len(r.Headers) > 0 {
		dst[flags] |= hasHeaders
		dst = AppendHeaders(dst, r.Headers)
	}
	return dst
}

// PackAnnouncements returns a pack of watermarks, with their causes or without.
func PackAnnouncements(announcements []Announcement, caused bool) []byte {
	var p Packer
	pack := p.Begin(nil)
	if caused {
		pack = p.BeginLane(nil, ManyLanes)
	}
	for _, a := range announcements {
		if !caused {
			a.Cause = Cause{}
		}
		pack = p.AppendAnnouncement(pack, a)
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

var errMalformedPack = fmt.Errorf("a repartition record is %w", ErrMalformed)

// An Unpacker reads a pack. Its Entry shares memory with the pack.
type Unpacker struct {
	Entry
	Lane   int32
	cursor Cursor
	// tasks has the bits of a joint announcement, until nextTask has passed the last.
	tasks    []byte
	nextTask int32
}

// Reset starts on a pack.
func (u *Unpacker) Reset(pack []byte) error {
	*u = Unpacker{Lane: NoLane, cursor: Cursor{Rest: pack}}
	version := int(u.cursor.Byte())
	err := CheckVersion("a repartition record", version, jointly)
	switch {
	case err != nil:
		u.cursor.Rest = nil
	case version == withCauses:
		u.Lane = int32(u.cursor.Varint())
	case version == jointly:
		u.Announcement.Watermark = u.cursor.Varint()
		u.tasks, u.cursor.Rest = u.cursor.Rest, nil
		if u.skipUnnamed(); u.cursor.Broken || u.tasks == nil {
			u.tasks, err = nil, errMalformedPack
		}
	}
	return err
}

// More reports whether the pack has another entry.
func (u *Unpacker) More() bool { return len(u.cursor.Rest) > 0 || u.tasks != nil }

// Next reads an entry. After an error the pack has no more.
func (u *Unpacker) Next() error {
	if u.tasks != nil {
		u.nextJoint()
		return nil
	}
	c := &u.cursor
	flags := c.Byte()
	if flags&hasCause != 0 {
		u.Cause = Cause{u.Cause.Time + c.Varint(), u.Cause.Source + c.Varint(), u.Cause.Offset + c.Varint()}
		c.Broken = c.Broken || u.Lane == NoLane
	}
	u.IsErasure = flags&isErasure != 0
	if u.IsAnnouncement = flags&isAnnouncement != 0; u.IsAnnouncement {
		u.Announcement = Announcement{Task: int32(c.Uvarint()), Watermark: c.Varint(), Cause: u.Cause}
	} else {
		u.readRecord(flags)
	}
	if c.Broken || flags&^knownBits != 0 || u.Announcement.Task < 0 {
		c.Rest = nil
		return errMalformedPack
	}
	return nil
}

func (u *Unpacker) readRecord(flags byte) {
	c := &u.cursor
	if flags&hasTime != 0 {
		u.Time += c.Varint()
	}
	if flags&hasOrigin != 0 {
		u.Origin += c.Varint()
	}
	u.Key, u.Value, u.Headers = c.Nullable(), c.Nullable(), u.Headers[:0]
	if flags&hasHeaders != 0 {
		for n := c.Uvarint(); n > 0 && !c.Broken; n-- {
			u.Headers = append(u.Headers, record.Header{Key: string(c.Take(c.Uvarint())), Value: c.Nullable()})
		}
	}
}
