package task

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A repartition has its writers' packs in the order of their commits. To reach a slow
// writer's, the reader must get past a fast one's, so it moves them to a store, whole, and
// merges from there. That keeps the position a single offset, and lets any amount wait.
// A pack that comes and goes within an epoch never reaches the changelog.

// A shelf is one task's packs that wait, lane by lane. The key of a pack is its lane and
// offset, and its value its Kafka timestamp and bytes. A key with one more byte has how many
// of its entries have been taken.
type shelf struct {
	packs state.Cache[[]byte]
	// lanes begins with one that is never waited for. It has wire.NoLane, which goes first, and
	// wire.MovedLane, all of which has been shelved before another lane can be heard or cleared.
	lanes []*lane
	first *lane // that of the oldest entry; nil if all are empty
	// stale means that the lanes must be read from the store, and moved that they have
	// changed since the last undo point.
	stale, moved bool
}

type lane struct {
	number uint32
	// pack has the entry that is next, which unpacker has read; nil if the lane is empty.
	pack      *record.Raw
	unpacker  wire.Unpacker
	err       error
	index     int
	noted     int        // the index that the store has
	lastTaken wire.Cause // what is yet to come is no older

	// clearances has the latest that the repartition had been read far enough for, and then
	// one or two more. A rollback may take the reading back.
	clearances []clearance
}

func newShelf(store *state.Store, writers int32) *shelf {
	s := &shelf{packs: state.CacheOf(store, codec.Bytes), stale: true}
	s.lane(writers - 1)
	return s
}

func (s *shelf) lane(task int32) *lane {
	for int(task)+1 >= len(s.lanes) {
		s.lanes = append(s.lanes, &lane{number: uint32(len(s.lanes)), lastTaken: wire.NoCause})
	}
	return s.lanes[task+1]
}

// hasMoved reports whether entries from the generation before are still to be taken.
func (s *shelf) hasMoved() bool {
	return s != nil && s.lanes[0].pack != nil && s.lanes[0].unpacker.Lane == wire.MovedLane
}

func (l *lane) key(offset int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(make([]byte, 0, packKeyBytes+1), l.number), uint64(offset))
}

const packKeyBytes = 4 + 8

func (l *lane) cause() wire.Cause {
	if l.number == 0 && l.unpacker.Lane != wire.MovedLane {
		return wire.NoCause
	}
	return l.unpacker.Cause
}

// bias puts a watermark before the record that has raised it, wherever that waits.
func (l *lane) bias() int {
	const beyondRanks = 1 << 24
	if l.unpacker.IsAnnouncement && l.unpacker.Lane != wire.ManyLanes {
		return -beyondRanks
	}
	return 0
}

// repeats reports whether the lane's next entry only says again how far its task has come.
func (l *lane) repeats() bool {
	return l.unpacker.IsAnnouncement && l.unpacker.Lane == wire.ManyLanes && l.cause() == l.lastTaken
}

// reload reads each lane's first pack.
func (s *shelf) reload() {
	for _, l := range s.lanes {
		l.pack, l.lastTaken = nil, wire.NoCause
	}
	for from, found := []byte{}, true; found; {
		found = false
		s.packs.Scan(state.Span{From: from}, func(key, value []byte) bool {
			l := s.lane(int32(binary.BigEndian.Uint32(key)) - 1)
			s.begin(l, key, value)
			from, found = binary.BigEndian.AppendUint32(nil, l.number+1), true
			return false
		})
	}
	s.stale = false
	s.findFirst()
}

func (s *shelf) begin(l *lane, key, value []byte) {
	l.pack = &record.Raw{Time: int64(binary.BigEndian.Uint64(value)), Offset: int64(binary.BigEndian.Uint64(key[4:]))}
	taken, _ := s.packs.Get(append(l.key(l.pack.Offset), 0))
	index, _ := binary.Uvarint(taken)
	l.index, l.noted = int(index), int(index)
	l.load(value)
	l.unloadIfLarge()
}

func (l *lane) load(value []byte) {
	l.pack.Value = value[8:]
	l.err = l.unpacker.Reset(l.pack.Value)
	for i := 0; i <= l.index && l.err == nil; i++ {
		l.err = l.unpacker.Next()
	}
}

// unloadIfLarge keeps only the cause of a large entry, until it is the first. There are
// as many lanes as writers times readers, and the budget counts none of them.
func (l *lane) unloadIfLarge() {
	if l.err == nil && !l.unpacker.IsAnnouncement && len(l.unpacker.Value) > record.Large {
		cause := l.unpacker.Cause
		l.pack.Value, l.unpacker = nil, wire.Unpacker{Lane: l.unpacker.Lane}
		l.unpacker.Cause = cause
	}
}

func (s *shelf) findFirst() {
	s.first = nil
	for _, l := range s.lanes {
		if l.pack == nil {
			continue
		}
		if s.first == nil {
			s.first = l
		} else if order := l.cause().Compare(s.first.cause()); order < 0 || order == 0 && l.bias() < s.first.bias() {
			s.first = l
		}
	}
}

// advance goes past the first entry.
func (s *shelf) advance() {
	l := s.first
	s.moved, l.lastTaken = true, l.cause()
	if l.unpacker.More() {
		l.index++
		l.err = l.unpacker.Next()
		l.unloadIfLarge()
	} else {
		s.dropPack(l)
	}
	s.findFirst()
}

func (s *shelf) dropPack(l *lane) {
	done := l.key(l.pack.Offset)
	s.packs.Delete(done)
	if l.noted > 0 {
		s.packs.Delete(append(done, 0))
	}
	l.pack, l.unpacker = nil, wire.Unpacker{}
	s.packs.Scan(state.Span{From: append(done, 1), To: binary.BigEndian.AppendUint32(nil, l.number+1)}, func(key, value []byte) bool {
		s.begin(l, key, value)
		return false
	})
}

// note puts in the store how far each lane has come.
func (s *shelf) note() {
	for _, l := range s.lanes {
		if !s.stale && l.pack != nil && l.index != l.noted {
			s.packs.Put(append(l.key(l.pack.Offset), 0), binary.AppendUvarint(nil, uint64(l.index)))
			l.noted, s.moved = l.index, true
		}
	}
}

// mayPrecede reports whether an empty lane may yet get a record that is older than a head.
func (s *shelf) mayPrecede(head Ticket, in *input) bool {
	return slices.ContainsFunc(s.lanes[1:], func(l *lane) bool {
		if l.pack != nil || head.Cause.Before(l.lastTaken) || head.Cause == l.lastTaken && head.rank < in.op.node.Rank {
			return false
		}
		return !slices.ContainsFunc(l.clearances, func(c clearance) bool {
			return in.position.Offset >= c.within && c.clears(head, in.siblings)
		})
	})
}

// maxLanes bounds what a damaged pack can make of the lanes.
const maxLanes = 100_000

// put adds a pack, of which some entries may have been taken already.
func (s *shelf) put(pack *record.Raw, taken int) error {
	var u wire.Unpacker
	if err := u.Reset(pack.Value); errors.Is(err, wire.ErrNewer) {
		return err
	}
	if u.Lane != wire.ManyLanes {
		s.add(u.Lane, pack, pack.Value, taken)
		return nil
	}
	for u.More() {
		if err := u.Next(); err != nil {
			return err
		}
		s.add(u.Announcement.Task, pack, wire.PackAnnouncements([]wire.Announcement{u.Announcement}, true), 0)
	}
	return nil
}

func (s *shelf) add(task int32, from *record.Raw, entries []byte, taken int) {
	if task < 0 || task >= maxLanes {
		task = wire.NoLane
	}
	l := s.lane(task)
	key, value := l.key(from.Offset), append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(entries)), uint64(from.Time)), entries...)
	s.packs.Put(key, value)
	if taken > 0 {
		s.packs.Put(append(key, 0), binary.AppendUvarint(nil, uint64(taken)))
	}
	if l.pack == nil {
		s.begin(l, key, value)
		s.findFirst()
	}
	s.moved = true
}

// shelve moves the repartition's next pack to the shelf, if one has arrived.
func (in *input) shelve() (shelved bool, err error) {
	pack, err := in.reader.Next()
	if pack == nil {
		in.moveTo(in.reader.Position())
		return false, err
	}
	in.moveTo(pack.Offset)
	if err := in.shelf.put(pack, in.position.Index); err != nil {
		return false, fmt.Errorf("%s, partition %d, offset %d: %w", in.topic.Kafka, in.partition, pack.Offset, err)
	}
	in.moveTo(pack.Offset + 1)
	in.head, in.headErr, in.decoded = nil, nil, false // another may now be the first
	return true, nil
}

// showFirst makes the shelf's first entry the input's head, unless it is an announcement.
func (in *input) showFirst() {
	l := in.shelf.first
	if l.pack.Value == nil {
		value, found := in.shelf.packs.Get(l.key(l.pack.Offset))
		if !found {
			in.op.Fail(state.DiskError{Err: errors.New("a pack is missing from its shelf")}) // unless the read has failed it first
			return
		}
		l.load(value)
	}
	in.sentAt, in.origin, in.ticket.Cause, in.ticket.offset = l.pack.Time, l.unpacker.Origin, l.cause(), l.pack.Offset
	switch {
	case l.err != nil:
		in.head, in.headErr = l.pack, l.err
	case !l.unpacker.IsAnnouncement:
		in.entry, in.erases = l.unpacker.Raw, l.unpacker.IsErasure
		in.setHead(&in.entry)
	}
}

// Unshelve reads an entry of a shelf. That is a pack or, if there is none, the count of the
// entries that have been taken from the one before it.
func Unshelve(key, value []byte) (pack []byte, taken int, _ error) {
	switch count, width := binary.Uvarint(value); {
	case len(key) == packKeyBytes && len(value) > 8:
		return value[8:], 0, nil
	case len(key) == packKeyBytes+1 && width > 0:
		return nil, int(count), nil
	}
	return nil, 0, fmt.Errorf("an entry of a shelf is %w", wire.ErrMalformed)
}

// IsShelved reports whether an entry of a shelf is a pack with more than watermarks.
func IsShelved(key, value []byte) bool {
	return len(key) == packKeyBytes && (len(value) < 8 || !wire.OnlyAnnounces(value[8:]))
}
