package wire

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// ManyWriters is the most that a repartition can have and keep to the formats that name each
// writer's watermark. Those cost the square of the partitions, but any release reads them.
const ManyWriters = 256

// maxWriters keeps a damaged count from asking for any amount of memory.
const maxWriters = 1 << 20

// appendPalette writes how many watermarks there are, the different ones in rising order, and
// then which each is, in as few bits as that takes. An instance announces one for all its tasks,
// so few are different.
func appendPalette(dst []byte, floor int64, watermarks []int64) []byte {
	palette := slices.Clone(watermarks)
	slices.Sort(palette)
	palette = slices.Compact(palette)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(watermarks))), uint64(len(palette)))
	for _, watermark := range palette {
		dst, floor = binary.AppendVarint(dst, watermark-floor), watermark
	}
	width := bits.Len(uint(len(palette) - 1))
	choices := make([]byte, (len(watermarks)*width+7)/8)
	for i, watermark := range watermarks {
		choice, _ := slices.BinarySearch(palette, watermark)
		for bit := range width {
			at := i*width + bit
			choices[at/8] |= byte(choice>>bit&1) << (at % 8)
		}
	}
	return append(dst, choices...)
}

func readPalette(c *Cursor, floor int64) (watermarks []int64) {
	count, colours := c.Uvarint(), c.Uvarint()
	if c.Broken = c.Broken || count > maxWriters || colours == 0 || colours > count; c.Broken {
		return nil
	}
	palette := make([]int64, colours)
	for i := range palette {
		floor += c.Varint()
		palette[i] = floor
	}
	width := bits.Len(uint(colours - 1))
	choices := c.Take((count*uint64(width) + 7) / 8)
	for i := 0; i < int(count) && !c.Broken; i++ {
		choice := 0
		for bit := range width {
			at := i*width + bit
			choice |= int(choices[at/8]>>(at%8)&1) << bit
		}
		if c.Broken = choice >= len(palette); !c.Broken {
			watermarks = append(watermarks, palette[choice])
		}
	}
	return watermarks
}

// PackJointly is PackAnnouncements for tasks that all announce one watermark, among so many writers.
func PackJointly(announcements []Announcement, writers int32) []byte {
	named := PackAnnouncements(announcements, false)
	if writers <= ManyWriters {
		return named
	}
	tasks := make([]byte, (writers+7)/8)
	for _, a := range announcements {
		tasks[a.Task/8] |= 1 << (a.Task % 8)
	}
	if joint := append(binary.AppendVarint([]byte{jointly}, announcements[0].Watermark), tasks...); len(joint) < len(named) {
		return joint
	}
	return named
}

// nextJoint gives the announcement of the next task that has its bit set.
func (u *Unpacker) nextJoint() {
	u.IsAnnouncement, u.Announcement.Task = true, u.nextTask
	u.nextTask++
	u.skipUnnamed()
}

func (u *Unpacker) skipUnnamed() {
	for ; int(u.nextTask/8) < len(u.tasks); u.nextTask++ {
		if u.tasks[u.nextTask/8]>>(u.nextTask%8)&1 != 0 {
			return
		}
	}
	u.tasks = nil
}
