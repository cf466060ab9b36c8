package task

import (
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An input is the task's place in one partition.
type input struct {
	topic     *plan.Topic
	partition int32
	reader    record.Reader
	op        *Op
	stopAt    int64
	packed    bool // it is a repartition
	timed     bool
	heardAt   int64 // when it last gave a record, by the wall clock
	sentAt    int64 // the Kafka timestamp of the record or pack that was last read
	taken     int64 // records since the last undo point

	// followed is the watermark last given by Follow, which no record brings back
	// after a rollback. It holds from the offset followedAt on.
	followed, followedAt int64

	// position is that of head if there is one; saved and sealed trail it.
	position, saved, sealed wire.Position

	head     *record.Raw // the next record to handle
	headErr  error       // why head cannot be read
	decoded  bool        // op holds head's typed form, and headTime is set
	headTime int64
	pack     *record.Raw
	unpacker wire.Unpacker
}

func newInput(from Input, partition int32, now int64, mayIdle bool) *input {
	in := &input{
		topic: from.Topic, partition: partition, reader: from.Reader, stopAt: math.MaxInt64, heardAt: now,
		packed: from.Topic.Role == plan.Repartition, timed: from.Topic.Reader.Timed, followed: record.NoTime,
	}
	in.sealed.CopyFrom(&from.Position)
	in.position.CopyFrom(&from.Position)
	in.position.Status = wire.Status{Idle: from.Position.Idle && mayIdle}
	if in.packed && in.timed {
		for writers := int(from.Topic.Writers[0].Stage.Partitions); len(in.position.Upstream) < writers; {
			in.position.Upstream = append(in.position.Upstream, in.position.Watermark)
		}
	}
	in.saved.CopyFrom(&in.position)
	return in
}

func (in *input) messageID() MessageID {
	return MessageID{Topic: in.topic.Kafka, Partition: in.partition, Offset: in.position.Offset, Index: in.position.Index}
}

func (in *input) stopped() bool {
	return in.position.Offset >= in.stopAt || in.position.Draining && in.external()
}

// external reports whether the records come from outside the app.
func (in *input) external() bool { return len(in.topic.Writers) == 0 }

// behind reports whether records are known to be waiting, or may be.
func (in *input) behind() bool { return !in.stopped() && (in.head != nil || !in.reader.AtEnd()) }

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
	in.head, in.headErr, in.decoded = nil, nil, false
	if in.unpacker.More() {
		in.position.Index++
	} else {
		in.moveTo(in.position.Offset + 1)
	}
}

// rewind returns to the saved position. If that is the head's, as it is while the
// task single-steps, nothing has to be fetched again.
func (in *input) rewind() {
	if in.position.Offset != in.saved.Offset || in.position.Index != in.saved.Index {
		in.head, in.headErr, in.unpacker = nil, nil, wire.Unpacker{}
		in.reader.Rewind(in.saved.Offset)
	}
	draining := in.position.Draining
	in.position.CopyFrom(&in.saved)
	in.position.Draining = draining
}

// decode types the head, and refuses it before it can move a watermark.
func (in *input) decode(c *clock) (err error) {
	if in.headErr != nil {
		return in.headErr
	}
	if in.topic.Joined && !in.packed && in.head.Key != nil {
		if want := partition.Of(in.topic.Partitioner, in.head.Key, in.topic.Partitions); want != in.partition {
			return fmt.Errorf("misplaced key: %s puts it in partition %d, so it cannot be joined; name the producer's hash with --partitioner %s=NAME",
				in.topic.Partitioner, want, in.topic.Name)
		}
	}
	if in.headTime, err = in.op.Source.Decode(in.head); err != nil {
		return err
	}
	if (in.timed || in.op.Source.SetsTime) && !in.packed {
		err = c.check(in.headTime)
	}
	in.decoded = err == nil
	return err
}
