package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// strayOf returns nil if the record that was last decoded is at its home by every rule that
// is left. Package plan says what becomes of one that is not.
func (in *input) strayOf(raw *record.Raw, offset int64) (*plan.Stray, error) {
	switch {
	case isForAll(in.topic, raw):
		return &plan.Stray{Topic: in.topic, Partition: in.partition, Offset: offset, ForAll: true}, nil
	case raw.Key == nil:
		return nil, nil
	}
	key, err := in.op.Source.Spell(raw.Key)
	home := in.topic.Home
	rules := home.Rules()
	if fits := rules.Placing(key, in.partition, home.Width); err == nil && fits != rules {
		return &plan.Stray{Topic: in.topic, Partition: in.partition, Offset: offset, Fits: fits}, nil
	}
	return nil, err
}

// formerWatermark raises the head's watermark to those that its key's former homes had reached.
func (in *input) formerWatermark(formers plan.Formers, watermark int64) int64 {
	input := in.topic.Carried()
	if !input.IsInput() || !in.timed || in.head.Key == nil || input.Home == nil || watermark >= formers.Highest() {
		return watermark
	}
	key, err := input.Spell(in.head.Key)
	if err != nil {
		in.op.Fail(err)
		return watermark
	}
	return max(watermark, formers.Of(key))
}

func isForAll(input *plan.Topic, raw *record.Raw) bool {
	return input.KeylessAreForAll && raw.Key == nil && raw.Value != nil
}

var errHomeUnknown = retryable.Error{Err: errors.New("the record waits for its key's home to be found")}

// An elsewhereError fails work that is in another task than its key's home. Its letter is for that one.
type elsewhereError struct{ home int32 }

func (e elsewhereError) Error() string {
	return fmt.Sprintf("the record is from before its key had state, which is in task %d: resend this letter, which goes there", e.home)
}

// CheckHome is for work that the task has had since before a topic's keys had homes. The key
// is as the home spells it.
func (op *Op) CheckHome(topic *plan.Topic, key []byte) error {
	home, partition := topic.Home, op.Partition()
	rules := home.Rules()
	switch fits := rules.Placing(key, partition, home.Width); fits {
	case rules:
		return nil
	case 0:
		return elsewhereError{home.Of(key)}
	default:
		op.task.inputs.stray = &plan.Stray{Topic: topic, Partition: partition, Fits: fits}
		return errHomeUnknown
	}
}

// unsettled has the repartitions that a task writes, and whose rules are not known yet.
type unsettled []*plan.Topic

func unsettledOf(stage *plan.Stage) (topics unsettled) {
	for _, n := range stage.Nodes {
		if n.Kind == plan.Sink && n.Topic.Role == plan.Repartition && n.Topic.Home != nil && !n.Topic.Home.Settled() {
			topics = append(topics, n.Topic)
		}
	}
	return topics
}

// mayStep reports false, and notes a stray, if a step could need a rule that is not settled.
func (t *Task) mayStep() bool {
	if len(t.unsettled) > 0 {
		t.unsettled = slices.DeleteFunc(t.unsettled, func(topic *plan.Topic) bool { return topic.Home.Settled() })
	}
	if len(t.unsettled) > 0 {
		t.inputs.stray = &plan.Stray{Topic: t.unsettled[0], Partition: t.ID.Partition}
	}
	return len(t.unsettled) == 0
}

// KeyAsRead returns the key of the step's record.
func (op *Op) KeyAsRead() []byte { return op.task.asRead().Key }

// A carriage says where a carried record was read.
type carriage struct {
	id MessageID
	// writtenAt is its Kafka timestamp, or zero if that is its event time or cannot be true.
	writtenAt int64
}

// Carry sends the step's record to its home as it was read, or to all if it is for all. Its key begins with its carriage.
func (op *Op) Carry(home int32, time int64, headers []record.Header) {
	read, writtenAt := op.task.asRead(), int64(0)
	if in := op.task.step.input; !in.returns && in.op.Source.SetsTime && in.sentAt <= op.task.clock.now+usualSkew {
		writtenAt = in.sentAt
	}
	key := wire.AppendVarints(op.carried[:0], int64(read.Partition), read.Offset, writtenAt)
	if read.Key != nil {
		key = append(append(key, 1), read.Key...)
	}
	op.carried = key
	last := home
	if queue := op.node.Topic; isForAll(queue.Carries, &read.Raw) {
		home, last = 0, queue.Partitions-1
	}
	for ; home <= last; home++ {
		op.Write(home, &record.Raw{Key: key, Value: read.Value, Time: time, Headers: headers})
	}
}

// uncarry undoes Carry on the input's head.
func (in *input) uncarry() {
	var partition, offset, writtenAt int64
	key, err := wire.CutVarints(in.head.Key, &partition, &offset, &writtenAt)
	if err != nil {
		in.headErr = fmt.Errorf("a carried record is %w", err)
		return
	}
	in.carried, in.head.Key = carriage{MessageID{Topic: in.topic.Carries.Kafka, Partition: int32(partition), Offset: offset}, writtenAt}, nil
	if len(key) > 0 {
		in.head.Key = key[1:]
	}
}

func (in *input) isOvertaken() bool {
	_, listed := slices.BinarySearch(in.overtaken[in.carried.id.Partition], in.carried.id.Offset)
	return listed
}
