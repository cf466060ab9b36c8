package task

import (
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// An input is the task's place in one partition.
type input struct {
	topic     *plan.Topic
	partition int32
	reader    record.Reader // the tape, or something that reads from it
	tape      tape
	op        *Op
	siblings  []*input // all of the task's
	openedAt  int64    // its offset when the operators were opened
	stopAt    int64
	packed    bool  // it is a repartition
	returns   bool  // it is a plan.Return
	timed     bool  // something waits for its watermark
	tracked   bool  // it keeps one, for that or for its records' causes
	ordered   bool  // no newer record of another input may overtake one of its own
	checked   bool  // its records must be at their homes
	heardAt   int64 // when it last gave a record, by the wall clock
	idleAfter int64 // the silence that makes it idle, or 0 if none does
	sentAt    int64 // the Kafka timestamp of the record or pack that was last read
	taken     int64 // records since the last undo point

	// passed is set once a record has been processed, and proven once the trials know.
	passed, proven bool
	failures       int // in a row
	backup         []byte

	// followed is the watermark last given by Follow, which no record brings back
	// after a rollback. It holds from the offset followedAt on.
	followed, followedAt int64
	target               *target

	// position is that of head if there is one; saved and sealed trail it.
	position, saved, sealed wire.Position

	head     *record.Raw // the next record to handle
	change   []byte      // its ID as a change to a table, if it came with one
	birth    []byte      // and its Birth
	erases   bool        // its key is a wire.Erasure
	headErr  error       // why head cannot be read
	decoded  bool        // op holds head's typed form, and headTime is set
	headTime int64
	ticket   Ticket
	origin   int64    // of a head that came in a pack
	carried  carriage // of a head that was carried
	reached  bool     // time has been moved on to the head
	placed   bool     // the head is known to be at its home
	pack     *record.Raw
	unpacker wire.Unpacker
	entry    record.Raw // a copy of the pack's, which is the head

	// laggard is a writer that was last seen to hold the watermark back.
	laggard int

	overtaken map[int32][]int64

	shelf  *shelf // nil unless the topic has one
	future future

	forecast forecast

	// These place a head whose own time is missing or wrong.
	lookahead           *lookahead
	kept                *record.Raw // the head, in memory of its own
	writtenAt, lastTime int64
	judged              bool  // its clock has been compared with its neighbours'
	standIn             int64 // the time that they give it, or record.NoTime if its own stands
}

func newInput(from Input, partition int32, now, idleAfter int64) *input {
	in := &input{
		topic: from.Topic, partition: partition, tape: tape{Reader: from.Reader}, stopAt: math.MaxInt64, heardAt: now,
		packed: from.Topic.Role == plan.Repartition, returns: from.Topic.Role == plan.Resend,
		timed: from.Topic.Reader.Timed, followed: record.NoTime, idleAfter: idleAfter, overtaken: from.Overtaken,
	}
	in.reader = &in.tape
	in.ordered = !in.packed && !in.returns && from.Topic.Reader.Needs&plan.TaskOrder != 0
	in.tracked = in.timed || in.ordered
	in.checked, in.lastTime, in.standIn = from.Topic.IsChecked() && from.Topic.Home.Width > 1, record.NoTime, record.NoTime
	in.sealed.CopyFrom(&from.Position)
	in.position.CopyFrom(&from.Position)
	in.position.Status = wire.Status{Idle: from.Position.Idle && idleAfter > 0, Failing: from.Position.Failing}
	if floors := from.Topic.Floors; in.tracked && int(partition) < len(floors) {
		in.position.Raise(floors[partition])
	}
	if in.packed && in.timed {
		for writers := int(from.Topic.Writers[0].Stage.Partitions); len(in.position.Upstream) < writers; {
			in.position.Upstream = append(in.position.Upstream, in.position.Watermark)
		}
	}
	in.saved.CopyFrom(&in.position)
	return in
}

// setHead takes Weir's own headers off a record.
func (in *input) setHead(raw *record.Raw) {
	in.head, in.change, in.birth, in.placed, in.reached = raw, nil, nil, !in.checked, false
	in.judged, in.standIn = in.packed || in.returns || in.timed, record.NoTime
	if in.topic.Carries != nil {
		in.uncarry()
	}
	switch {
	case len(raw.Headers) == 0, in.returns:
	case in.packed:
		raw.Headers, in.change = record.CutHeader(raw.Headers, changeHeader)
		raw.Headers, in.birth = record.CutHeader(raw.Headers, birthHeader)
	default:
		var writer, change []byte
		raw.Headers, writer = record.CutHeader(raw.Headers, wire.WriterHeader)
		raw.Headers, change = record.CutHeader(raw.Headers, changeHeader)
		if change != nil && in.op.App().Wrote(wire.ParseWriter(string(writer))) {
			in.change = change
		}
	}
}

func (in *input) letter() letter.Letter {
	id := in.id()
	l := letter.Letter{Raw: *in.head, Topic: id.Topic, Partition: id.Partition, Index: id.Index}
	l.Offset = id.Offset
	return l
}

// id returns the head's.
func (in *input) id() MessageID {
	switch {
	case in.topic.Carries != nil && in.headErr == nil:
		return in.carried.id
	case in.shelf != nil:
		return MessageID{in.topic.Kafka, in.partition, in.shelf.first.pack.Offset, in.shelf.first.index}
	}
	return MessageID{in.topic.Kafka, in.partition, in.position.Offset, in.position.Index}
}

// The status shows a partition as failing from this many failures in a row.
const failingRun = 100

func (in *input) noteFailure() {
	in.failures++
	in.position.Failing = in.position.Failing || in.failures >= failingRun
}

// notePass does not count a tombstone, which passes any codec.
func (in *input) notePass() {
	if in.head.Value != nil {
		in.passed, in.failures, in.position.Failing = true, 0, false
	}
}

func (in *input) stopped() bool {
	return in.position.Offset >= in.stopAt || in.position.Draining && in.external()
}

// external reports whether the records come from outside the app.
func (in *input) external() bool { return len(in.topic.Writers) == 0 }

// behind reports whether records are known to be waiting, or may be.
func (in *input) behind() bool {
	return !in.stopped() && (in.head != nil || !in.reader.AtEnd() || in.hasShelved())
}

func (in *input) hasShelved() bool {
	return in.shelf != nil && (in.shelf.first != nil || in.shelf.stale)
}

func (in *input) moveTo(offset int64) {
	if offset != in.position.Offset {
		in.position.Offset, in.position.Index = offset, 0
	}
}

func (in *input) openPack(raw *record.Raw) error {
	in.pack = raw
	err := in.unpacker.Reset(raw.Value)
	if errors.Is(err, wire.ErrNewer) {
		return err
	}
	for taken := 0; err == nil && taken < in.position.Index; taken++ {
		err = in.unpacker.Next()
	}
	if err != nil {
		in.head, in.headErr = raw, err
	}
	return nil
}

func (in *input) advance() {
	in.head, in.headErr, in.decoded, in.erases = nil, nil, false, false
	switch {
	case in.shelf != nil:
		in.shelf.advance()
	case in.unpacker.More():
		in.position.Index++
	default:
		in.moveTo(in.position.Offset + 1)
		if in.pack != nil && len(in.pack.Value) > record.Large {
			in.pack, in.unpacker = nil, wire.Unpacker{}
		}
	}
}

// rewind returns to the saved position. If that is the head's, as it is while the
// task single-steps, nothing has to be fetched again.
func (in *input) rewind() {
	if in.position.Offset != in.saved.Offset || in.position.Index != in.saved.Index {
		if in.shelf == nil || in.shelf.moved {
			in.head, in.headErr = nil, nil
		}
		in.unpacker = wire.Unpacker{}
		in.reader.Rewind(in.saved.Offset)
	}
	if in.shelf != nil && in.shelf.moved {
		in.head, in.headErr, in.shelf.stale, in.shelf.moved = nil, nil, true, false
	}
	in.reached = false
	draining := in.position.Draining
	in.position.CopyFrom(&in.saved)
	in.position.Draining = draining
}

func (in *input) decode(c *clock) (err error) {
	if in.headErr != nil {
		return in.headErr
	}
	if in.erases {
		in.headTime, in.decoded = in.head.Time, true
		return nil
	}
	in.headTime, err = in.typed(in.head, c)
	in.decoded = err == nil
	return err
}

// typed gives a record to the source and returns its time, or refuses it before it can
// move a watermark.
func (in *input) typed(raw *record.Raw, c *clock) (time int64, err error) {
	if raw.Omitted > 0 {
		return raw.Time, fmt.Errorf("it inflates to %d bytes, and one record may take a quarter of --memory: raise that", raw.Omitted)
	}
	time, err = in.op.Source.Decode(raw)
	switch {
	case err != nil, in.packed, in.returns, !in.timed && !in.op.Source.SetsTime:
		return time, err
	case time < 0 && !in.op.Source.SetsTime:
		return time, errUnstamped
	}
	return time, c.check(time)
}

var errUnstamped = errors.New("it has no Kafka timestamp, and the app uses event time: have its producer set one, or read the topic WithEventTime")
