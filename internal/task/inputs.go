package task

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// inputs reads a task's partitions.
type inputs struct {
	all        []*input
	clock      *clock
	stamps     stamps
	hasReturns bool
	// stray is what the task has last stopped short of.
	stray *plan.Stray
}

func (s *inputs) open(env *Env, from []Input, partition int32, c *clock) {
	s.clock = c
	for _, in := range from {
		s.hasReturns = s.hasReturns || in.Topic.Role == plan.Resend
		in.Reader = env.Graph.SieveOf(in.Topic).Sift(partition, in.Reader)
		s.all = append(s.all, newInput(in, partition, c.now, env.Policy.idleAfter(in.Topic)))
		s.all[len(s.all)-1].ticket.input = len(s.all) - 1
	}
}

func (s *inputs) openShelves(stores *stores) {
	for _, in := range s.all {
		if store := in.topic.Shelf; store != nil {
			in.shelf = newShelf(stores.named(store.Name), in.topic.Writers[0].Stage.Partitions)
		}
	}
}

// attach gives each input its new operator, which has decoded nothing.
func (s *inputs) attach(ops map[*plan.Node]*Op, takeLetter func(*record.Raw)) {
	for _, in := range s.all {
		in.op, in.decoded = ops[in.topic.Reader], false
		in.op.time.input, in.siblings, in.openedAt = in, s.all, in.position.Offset
		if in.returns {
			in.op.Source = Source{
				Decode: func(*record.Raw) (int64, error) { return record.NoTime, nil }, // so it goes first
				Emit:   func() { takeLetter(in.head) },
			}
		}
	}
}

// look reports whether an input has a head, and gives that its ticket. Known is false while
// one may be there that cannot be seen or taken, or after a pack has been shelved.
func (s *inputs) look(in *input, step *step) (filled, known bool, err error) {
	if in.shelf != nil {
		return in.lookAtShelf()
	}
	if err := s.load(in); err != nil {
		return false, false, err
	}
	if in.followed > in.position.Watermark && in.position.Offset >= in.followedAt {
		s.clock.raise(in, in.followed)
	}
	if in.head == nil || in.stopped() {
		s.clock.catchUp(in)
		return false, !in.behind() || in.topic.Feedback, nil
	}
	if in.headIsUndated() {
		if known, err := in.dateTombstone(); !known {
			return false, false, err
		}
	}
	if !in.decoded || !in.placed {
		step.input = in // so that a codec's panic is blamed on the record
		in.op.Fail(s.examine(in))
		if step.failure != nil {
			return false, false, nil
		}
		step.input = nil
	}
	if in.headTime > s.clock.now+usualSkew && !in.packed && !in.returns && (in.tracked || len(s.all) > 1) {
		time, known, err := s.clock.placeInTime(in)
		in.ticket.Cause.Time = max(time, in.highest())
		return true, known && in.placed, err
	}
	if !in.judged && (in.tracked || len(s.all) > 1) {
		known, err := in.judgeClock()
		in.ticket.Cause.Time = max(in.orderTime(), in.highest())
		return true, known && in.placed, err
	}
	return true, in.placed, nil
}

func (s *inputs) examine(in *input) (err error) {
	if err := in.decode(s.clock); err != nil {
		return err
	}
	in.ticket.offset = in.position.Offset
	in.ticket.Cause = wire.Cause{Time: max(in.orderTime(), in.highest()), Source: int64(in.topic.Rank)<<32 | int64(in.partition), Offset: in.position.Offset}
	if in.packed {
		in.ticket.Cause = wire.Cause{Time: max(in.headTime, in.origin), Source: math.MaxInt32 << 32}
	}
	if !in.placed {
		s.stray, err = in.strayOf(in.head, in.position.Offset)
		in.placed = s.stray == nil && err == nil
	}
	return err
}

func (in *input) lookAtShelf() (filled, known bool, err error) {
	if in.shelf.stale {
		in.shelf.reload()
	}
	if in.shelf.first == nil {
		shelved, err := in.shelve()
		return false, !shelved && err == nil, err
	}
	if in.head == nil {
		in.showFirst()
	}
	return true, in.shelf.first.pack.Value != nil, nil
}

// hear takes the announcement that is first on a shelf.
func (s *inputs) hear(in *input) {
	s.applyAnnouncement(in, in.shelf.first.unpacker.Announcement)
	s.stamps.note(in.sentAt)
	s.advance(in)
}

// advance goes past an entry. After the last that was moved, the writers' watermarks count.
func (s *inputs) advance(in *input) {
	held := in.shelf.hasMoved()
	in.advance()
	if held && !in.shelf.hasMoved() && len(in.position.Upstream) > 0 {
		s.clock.raise(in, slices.Min(in.position.Upstream))
	}
}

// load reads until there is a head or nothing more has arrived. An error is the
// task's end, not a record's.
func (s *inputs) load(in *input) error {
	for in.head == nil {
		if in.unpacker.More() {
			s.unpack(in)
			continue
		}
		raw, err := in.reader.Next()
		if raw == nil {
			in.moveTo(in.reader.Position())
			return err
		}
		in.sentAt = raw.Time
		in.moveTo(raw.Offset)
		if !in.packed {
			in.setHead(raw)
		} else if err := in.openPack(raw); err != nil {
			return fmt.Errorf("%s, partition %d, offset %d: %w", in.topic.Kafka, in.partition, raw.Offset, err)
		}
	}
	return nil
}

func (s *inputs) unpack(in *input) {
	switch err := in.unpacker.Next(); {
	case err != nil:
		in.head, in.headErr = in.pack, err
	case in.unpacker.IsAnnouncement:
		s.applyAnnouncement(in, in.unpacker.Announcement)
		s.stamps.note(in.sentAt)
		in.advance()
	default:
		in.entry, in.origin, in.erases = in.unpacker.Raw, in.unpacker.Origin, in.unpacker.IsErasure
		in.setHead(&in.entry)
	}
}

func (s *inputs) applyAnnouncement(in *input, announcement wire.Announcement) {
	switch upstream := in.position.Upstream; {
	case int(announcement.Task) < len(upstream):
		upstream[announcement.Task] = max(upstream[announcement.Task], announcement.Watermark)
		// While records that were moved are unread, the writer's own earlier ones may be among them.
		if !in.shelf.hasMoved() && !in.heldBack() {
			s.clock.raise(in, slices.Min(upstream))
		}
	case announcement.Task == wire.EveryTask && len(upstream) > 0:
		s.clock.raise(in, announcement.Watermark)
		in.position.Raise(announcement.Watermark)
	}
}

// heldBack reports whether some writer is still at the watermark. It looks from the last such
// one on, so that an announcement from each costs one pass in all.
func (in *input) heldBack() bool {
	upstream := in.position.Upstream
	for range upstream {
		if upstream[in.laggard] <= in.position.Watermark {
			return true
		}
		in.laggard = (in.laggard + 1) % len(upstream)
	}
	return false
}

// take moves an input past the record that was handled.
func (s *inputs) take(in *input) {
	if in.head.Value != nil && in.decoded && in.headTime <= s.clock.now+usualSkew {
		in.lastTime = in.orderTime()
	}
	if len(in.head.Value) > record.Large && in.op.Source.Forget != nil {
		in.op.Source.Forget()
		in.kept, in.entry = nil, record.Raw{}
	}
	s.advance(in)
	s.stamps.note(in.sentAt)
	in.taken++
	in.position.Taken++
	in.heardAt, in.position.Idle, in.target = s.clock.now, false, nil
}

// shed lets go of the typed form of each large record that is left waiting.
func (s *inputs) shed() {
	for _, in := range s.all {
		if in.head != nil && len(in.head.Value) > record.Large && in.op.Source.Forget != nil {
			in.op.Source.Forget()
			in.decoded = false
		}
	}
}

// reportPasses tells the trials of each input whose first record has been processed.
func (s *inputs) reportPasses(trials *trial.Trials) {
	for _, in := range s.all {
		if in.passed && !in.proven && !in.returns {
			in.proven = true
			trials.Pass(in.topic.Entry().String())
		}
	}
}

func (s *inputs) noteShelves() {
	for _, in := range s.all {
		if in.shelf != nil {
			in.shelf.note()
		}
	}
}

func (s *inputs) save() {
	for _, in := range s.all {
		in.saved.CopyFrom(&in.position)
		in.tape.forget(in.position.Offset)
		in.op.In, in.taken = in.taken, 0
		if in.shelf != nil {
			in.shelf.moved = false
		}
	}
}

// rollback is given the memory that the tapes may take.
func (s *inputs) rollback(bytes int64) {
	for _, in := range s.all {
		in.tape.start(bytes / int64(len(s.all)))
		in.rewind()
		in.taken, in.passed = 0, in.proven
	}
}

// changed reports whether any position says something new since the last seal.
func (s *inputs) changed() bool {
	return slices.ContainsFunc(s.all, func(in *input) bool { return !in.position.Equal(&in.sealed) })
}

func (s *inputs) seal() []Position {
	positions := make([]Position, len(s.all))
	for i, in := range s.all {
		in.sealed.CopyFrom(&in.position)
		positions[i].Topic = in.topic
		positions[i].CopyFrom(&in.position)
		news := in.reader.News()
		positions[i].Leaders, positions[i].Current = cmp.Or(news.Leaders, in.position.Leaders), news.Current
	}
	return positions
}

// backups returns a record for each position that has moved since its last.
func (s *inputs) backups(topic *plan.Topic) (records []plan.Out) {
	for _, in := range s.all {
		if backup := in.position.Backup(); !bytes.Equal(backup, in.backup) {
			in.backup = backup
			records = append(records, plan.Out{Topic: topic, Raw: record.Raw{Key: []byte(wire.BackupKey(in.topic.Kafka, in.partition)), Value: backup, Time: record.NoTime}})
		}
	}
	return records
}

func (s *inputs) draining() bool { return s.all[0].position.Draining }

func (s *inputs) behind() bool { return slices.ContainsFunc(s.all, (*input).behind) }

// returning reports whether letters are on their way back, or may be.
func (s *inputs) returning() bool {
	return s.hasReturns && slices.ContainsFunc(s.all, func(in *input) bool { return in.returns && in.behind() })
}
