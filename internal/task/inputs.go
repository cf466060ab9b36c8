package task

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// inputs reads a task's partitions, and decides whose record is next.
type inputs struct {
	all         []*input
	clock       *clock
	idleTimeout int64
	stamps      stamps
	hasReturns  bool
}

func (s *inputs) open(env *Env, from []Input, partition int32, c *clock) {
	s.clock, s.idleTimeout = c, env.Policy.IdleTimeout.Milliseconds()
	for _, in := range from {
		s.hasReturns = s.hasReturns || in.Topic.Role == plan.Resend
		in.Reader = env.Graph.Sieve(in.Topic, partition, in.Reader)
		s.all = append(s.all, newInput(in, partition, c.now, s.idleTimeout > 0))
	}
}

// attach gives each input its new operator, which has decoded nothing.
func (s *inputs) attach(ops map[*plan.Node]*Op, takeLetter func(*record.Raw)) {
	for _, in := range s.all {
		in.op, in.decoded = ops[in.topic.Reader], false
		in.op.time.input = in
		if in.returns {
			in.op.Source = Source{
				Decode: func(*record.Raw) (int64, error) { return record.NoTime, nil }, // so it goes first
				Emit:   func() { takeLetter(in.head) },
			}
		}
	}
}

// oldest returns the input whose next record is the oldest. It returns nil
// while an input with a backlog has nothing loaded, as that may be older still.
// A record that cannot be decoded fails the step.
func (s *inputs) oldest(step *step) (oldest *input, err error) {
	for _, in := range s.all {
		if err := s.load(in); err != nil {
			return nil, err
		}
		if in.followed > in.position.Watermark && in.position.Offset >= in.followedAt {
			s.clock.raise(in, in.followed)
		}
		if in.head == nil || in.stopped() {
			if in.behind() && !in.topic.Feedback {
				return nil, nil
			}
			continue
		}
		if !in.decoded {
			step.input = in // so that a codec's panic is blamed on the record
			in.op.Fail(in.decode(s.clock))
			if step.failure != nil {
				return nil, nil
			}
			step.input = nil
		}
		if oldest == nil || in.headTime < oldest.headTime || in.headTime == oldest.headTime && in.topic.WinsTies {
			oldest = in
		}
	}
	return oldest, nil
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
		in.setHead(&in.unpacker.Raw)
	}
}

func (s *inputs) applyAnnouncement(in *input, announcement wire.Announcement) {
	if upstream := in.position.Upstream; int(announcement.Task) < len(upstream) {
		upstream[announcement.Task] = max(upstream[announcement.Task], announcement.Watermark)
		s.clock.raise(in, slices.Min(upstream))
	}
}

// take moves an input past the record that was handled.
func (s *inputs) take(in *input) {
	in.advance()
	s.stamps.note(in.sentAt)
	in.taken++
	in.position.Taken++
	in.heardAt, in.position.Idle = s.clock.now, false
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

func (s *inputs) save() {
	for _, in := range s.all {
		in.saved.CopyFrom(&in.position)
		in.op.In, in.taken = in.taken, 0
	}
}

func (s *inputs) rollback() {
	for _, in := range s.all {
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

func (s *inputs) idle() bool {
	return slices.ContainsFunc(s.all, func(in *input) bool { return in.position.Idle })
}

// setStatus sets what the positions tell the group, and returns when an input may next fall idle.
func (s *inputs) setStatus(busy bool, short int64) (idleAt int64) {
	idleAt = never
	for _, in := range s.all {
		in.position.Busy, in.position.Short = busy, short
		if in.timed && !in.packed && s.idleTimeout > 0 && !in.position.Idle && !in.behind() {
			in.position.Idle = s.clock.now-in.heardAt >= s.idleTimeout
			if !in.position.Idle {
				idleAt = min(idleAt, in.heardAt+s.idleTimeout)
			}
		}
	}
	return idleAt
}

func (s *inputs) follow(clocks map[int]int64) {
	for _, in := range s.all {
		resting := in.position.Draining || in.position.Idle && !in.behind()
		if watermark, ok := clocks[in.topic.Clock]; ok && resting && !in.packed {
			in.followed, in.followedAt = max(in.followed, watermark), in.position.Offset
			s.clock.raise(in, watermark)
		}
	}
}
