package task

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// Each operator's store has its own remainders, so that the manifest knows whose work they
// are. They are one pack, with the next to go last, cut into chunks: no record is too large
// to pause, and a commit rewrites little more than the end. docs/formats.md has the layout.

const (
	chunkBytes = 64 << 10
	// stepEntry stands where a remainder's entry has its place in the stack.
	stepEntry = -1
)

// The flags of a paused step.
const (
	ofRecordFlag = 1 << iota
	resentFlag
	reportedLateFlag
)

// note brings the stores up to date, before an undo point.
func (all *pauses) note(s *step) {
	all.gather(s)
	if !all.unnoted {
		return
	}
	all.unnoted = false
	for _, p := range all.pausers {
		p.write(p.encode(all.stack))
	}
}

func (p *Pauser) chunks() state.Cache[[]byte] { return state.CacheOf(p.store, codec.Bytes) }

func (p *Pauser) write(pack []byte) {
	size := chunkBytes
	if most := p.store.MaxBytes; most > 0 {
		size = min(size, max(most/2, 1))
	}
	was, is := p.stored, slices.Collect(slices.Chunk(pack, size))
	for i := range max(len(was), len(is)) {
		switch key := binary.BigEndian.AppendUint32(nil, uint32(i)); {
		case i >= len(is):
			p.chunks().Delete(key)
		case i >= len(was) || !bytes.Equal(was[i], is[i]):
			p.chunks().Put(key, is[i])
		}
	}
	p.stored = is
}

func (p *Pauser) encode(stack []*remainder) (pack []byte) {
	if p.waiting == 0 {
		return nil
	}
	var (
		packer wire.Packer
		last   *pausedStep
	)
	pack = packer.Begin(nil)
	numbers := map[*pausedStep]int64{}
	for place, r := range stack {
		if numbers[r.of] == 0 {
			numbers[r.of] = int64(len(numbers) + 1)
		}
		if r.pauser != p {
			continue
		}
		if r.of != last {
			last = r.of
			pack = packer.AppendRecord(pack, &record.Raw{Key: last.appendNumbers(numbers[last]), Value: []byte(last.read.Topic)}, 0)
			pack = packer.AppendRecord(pack, &last.read.Raw, 0)
		}
		key := wire.AppendVarints(nil, int64(place), p.watermark)
		if r.change != nil {
			key, _ = changeIDs.Append(key, *r.change) // it cannot fail
		}
		pack = packer.AppendRecord(pack, &record.Raw{Key: key, Value: r.rest, Time: r.time}, r.origin)
	}
	return pack
}

func (s *pausedStep) appendNumbers(number int64) []byte {
	var flags int64
	for bit, set := range [...]bool{s.ofRecord, s.resent, s.reportedLate} {
		if set {
			flags |= 1 << bit
		}
	}
	cause := s.ticket.Cause
	return wire.AppendVarints(nil, stepEntry, number, flags, int64(s.calls), int64(s.read.Partition), s.read.Offset, int64(s.read.Index), cause.Time, cause.Source, cause.Offset)
}

// load reads the remainders from the stores.
func (all *pauses) load() error {
	places, steps := map[int64]*remainder{}, map[int64]*pausedStep{}
	for _, p := range all.pausers {
		p.stored, p.waiting = nil, 0
		p.chunks().Scan(state.Span{}, func(_, chunk []byte) bool {
			p.stored = append(p.stored, bytes.Clone(chunk))
			return true
		})
		if len(p.stored) == 0 {
			continue
		}
		if err := p.decode(slices.Concat(p.stored...), places, steps); err != nil {
			return fmt.Errorf("store %s: a paused step: %w", p.store.Copy.Store, err)
		}
		p.allowed = true // whatever this version would have done, the rest may be too large not to
	}
	all.stack, all.fresh, all.unnoted = nil, nil, false
	for _, place := range slices.Sorted(maps.Keys(places)) {
		all.stack = append(all.stack, places[place])
	}
	return nil
}

func (p *Pauser) decode(pack []byte, places map[int64]*remainder, steps map[int64]*pausedStep) error {
	var (
		u  wire.Unpacker
		of *pausedStep
	)
	if err := u.Reset(pack); err != nil {
		return err
	}
	for u.More() {
		if err := u.Next(); err != nil {
			return err
		}
		var place, second int64
		rest, err := wire.CutVarints(u.Key, &place, &second)
		switch {
		case err != nil:
		case place == stepEntry:
			if of, err = decodeStep(rest, &u); steps[second] != nil {
				of = steps[second]
			}
			steps[second] = of
		case of == nil:
			err = wire.ErrMalformed
		default:
			places[place] = &remainder{pauser: p, of: of, time: u.Time, origin: u.Origin, change: parseChangeID(rest), rest: u.Value}
			p.waiting, p.watermark = p.waiting+1, second
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decodeStep also takes the entry after the step's own, which is its record.
func decodeStep(numbers []byte, u *wire.Unpacker) (*pausedStep, error) {
	var (
		flags, calls, partition, offset, index int64
		cause                                  wire.Cause
	)
	topic := string(u.Value)
	if _, err := wire.CutVarints(numbers, &flags, &calls, &partition, &offset, &index, &cause.Time, &cause.Source, &cause.Offset); err != nil {
		return nil, err
	}
	if err := u.Next(); err != nil {
		return nil, err
	}
	read := letter.Letter{Raw: *cloneRaw(&u.Raw), Topic: topic, Partition: int32(partition), Index: int(index)}
	read.Offset = offset
	return &pausedStep{
		read: read, ticket: TicketOf(cause), calls: int(calls),
		ofRecord: flags&ofRecordFlag != 0, resent: flags&resentFlag != 0, reportedLate: flags&reportedLateFlag != 0,
	}, nil
}
