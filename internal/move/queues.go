package move

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// What is unread in a repartition, or waits on its shelf, becomes one lane of the next generation's.
// All of it is merged by cause, as the tasks would have, and each record then goes to its key's task.
//
// A watermark was sent to every partition, and each has come to its own place among them. So one is
// passed on only once every partition has had it from every writer: it then overtakes no record,
// and it speaks for all of the new writers, whose work follows from the old ones'.

// A waiting is one entry that was unread.
type waiting struct {
	*wire.Entry
	from, lane int32
}

// eachUnread visits a repartition's, partition by partition and in each lane's order.
func (p *Plan) eachUnread(ctx context.Context, name string, visit func(waiting) (more bool)) error {
	log, shelf, more := p.Source.Queues[name], p.shelfOf(name), true
	unpack := func(from int32, pack []byte, taken int) error {
		var u wire.Unpacker
		err := u.Reset(pack)
		for ; err == nil && more && u.More(); taken-- {
			if err = u.Next(); err == nil && taken <= 0 && log.Recode != nil && !u.IsAnnouncement {
				err = log.Recode(&u.Entry)
			}
			if err == nil && taken <= 0 {
				lane := u.Lane
				if lane == wire.ManyLanes {
					lane = u.Announcement.Task
				}
				more = visit(waiting{&u.Entry, from, lane})
			}
		}
		return err
	}
	for from := int32(0); from < log.Partitions() && more; from++ {
		if shelf != nil && from < shelf.Partitions() {
			if err := eachShelved(p.Scratch.Entries(ctx, shelf, from), func(pack []byte, taken int) error { return unpack(from, pack, taken) }); err != nil {
				return err
			}
		}
		position := p.Source.Positions[name][from]
		for raw, err := range log.Read(ctx, from) {
			taken := 0
			if err == nil && raw.Offset == position.Offset {
				taken = position.Index
			}
			if err == nil {
				err = unpack(from, raw.Value, taken)
			}
			if err != nil || !more {
				return err
			}
		}
	}
	return nil
}

func eachShelved(entries cut.Records, visit func(pack []byte, taken int) error) error {
	var last []byte // the count of what has been taken from a pack comes after it
	for raw, err := range entries {
		if err != nil {
			return err
		}
		value, err := wire.ChangedValue(raw.Value)
		if err != nil {
			return err
		}
		pack, taken, err := task.Unshelve(raw.Key, value)
		if err == nil && last != nil {
			err = visit(last, taken)
		}
		if err != nil {
			return err
		}
		last = bytes.Clone(pack)
	}
	if last == nil {
		return nil
	}
	return visit(last, 0)
}

// hasUnread reports whether a repartition, which the cut may lack, has more than watermarks.
func (p *Plan) hasUnread(ctx context.Context, name string) (found bool, err error) {
	if p.Source.Queues[name] != nil {
		err = p.eachUnread(ctx, name, func(w waiting) bool {
			found = !w.IsAnnouncement
			return !found
		})
	}
	return found, err
}

// A stream is one lane of one partition.
type stream struct{ from, lane int32 }

// A progress is the highest cause and watermark that a stream has had.
type progress struct {
	cause     wire.Cause
	watermark int64
}

func (p *Plan) dealQueue(ctx context.Context, pc *parcel) (copied Copy, err error) {
	copied.Action = "copy"
	route := func(w waiting) (int32, error) { return w.from, nil }
	if pc.to.Reader != nil && (p.change.Moves(pc.to) || pc.log.Rekeyed) {
		copied.Action, route = "move", p.routerOf(pc.to)
	}
	sorted, err := p.Scratch.Table()
	if err != nil {
		return copied, err
	}
	var (
		streams, count = map[stream]progress{}, p.counter("reading " + pc.source)
		marks          = p.marksOf(pc)
		refusal        error
	)
	err = p.eachUnread(ctx, pc.source, func(w waiting) bool {
		at, known := streams[stream{w.from, w.lane}]
		if !known {
			at = progress{wire.NoCause, marks.of(w.from, w.lane)}
		}
		if w.lane == wire.NoLane {
			w.Cause = wire.NoCause
		}
		to := int32(-1)
		if w.IsAnnouncement {
			if w.lane == wire.NoLane || w.Announcement.Watermark <= at.watermark { // the writers will say it again
				return true
			}
			at.watermark = w.Announcement.Watermark
		} else if to, refusal = route(w); refusal == nil {
			copied.Entries++
		}
		if at.cause.Before(w.Cause) {
			at.cause = w.Cause
		}
		streams[stream{w.from, w.lane}] = at
		count.add()
		sorted.Set(placeOf(w, at, count.done), appendEntry(new(wire.Packer), nil, w.Entry, to, w.from))
		return refusal == nil
	})
	if refusal != nil {
		return copied, refuse("what is unread in %s cannot be moved, as %w: %s", pc.source, refusal, p.finishFirst())
	}
	if err != nil {
		return copied, fmt.Errorf("%s: %w", pc.source, err)
	}
	pc.write = func(ctx context.Context, put func(int32, record.Raw) error) error {
		return writeQueue(sorted.Under(ctx, nil), marks, newPacks(pc.to, put))
	}
	return copied, nil
}

var errForAll = errors.New("it has an erasure or a truncate that only some tasks have carried out")

func (p *Plan) routerOf(t *plan.Topic) func(waiting) (int32, error) {
	router := p.change.Repartition(t)
	return func(w waiting) (int32, error) {
		if t.Carries != nil && t.Carries.KeylessAreForAll && w.Value != nil {
			if key, _ := wire.CutVarints(w.Key, new(int64), new(int64), new(int64)); len(key) == 0 {
				return 0, errForAll
			}
		}
		if w.IsErasure {
			return 0, errForAll
		}
		return router(w.from, w.Key)
	}
}

// placeOf returns a key that sorts as a merge of the streams would take their entries. Among those of
// one cause, a writer's watermark comes between its records as it did in each partition.
func placeOf(w waiting, at progress, count int64) (key []byte) {
	isRecord := int64(1)
	if w.IsAnnouncement {
		isRecord = 0
	}
	for _, n := range []int64{at.cause.Time, at.cause.Source, at.cause.Offset, int64(w.lane), at.watermark, isRecord, count} {
		key = binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
	}
	return key
}

// appendEntry writes where an entry goes and where it was, and then a pack with just that entry.
func appendEntry(packer *wire.Packer, dst []byte, e *wire.Entry, to, from int32) []byte {
	return pack(packer, packer.BeginLane(wire.AppendVarints(dst, int64(to), int64(from)), wire.MovedLane), e)
}

func pack(packer *wire.Packer, dst []byte, e *wire.Entry) []byte {
	switch {
	case e.IsAnnouncement:
		return packer.AppendAnnouncement(dst, e.Announcement)
	case e.IsErasure:
		return packer.AppendErasure(dst, &e.Raw, e.Origin, e.Cause)
	}
	return packer.AppendCaused(dst, &e.Raw, e.Origin, e.Cause)
}

func writeQueue(sorted cut.Records, marks *marks, out *packs) error {
	var u wire.Unpacker
	for raw, err := range sorted {
		if err != nil {
			return err
		}
		var to, from int64
		entry, err := wire.CutVarints(raw.Value, &to, &from)
		if err := cmp.Or(err, u.Reset(entry), u.Next()); err != nil {
			return err
		}
		if !u.IsAnnouncement {
			err = out.add(int32(to), &u.Entry)
		} else if marks.raise(int32(from), u.Announcement) {
			u.Announcement.Task, u.Announcement.Watermark = wire.EveryTask, marks.lowest
			for to := int32(0); to < out.topic.Partitions && err == nil; to++ {
				err = out.add(to, &u.Entry)
			}
		}
		if err != nil {
			return err
		}
	}
	return out.flush()
}
