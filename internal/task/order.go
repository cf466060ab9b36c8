package task

import (
	"encoding/binary"
	"errors"
	"hash/fnv"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A change to a table that was set aside as a letter must not overwrite a newer one when
// it comes back. Only the table can judge that, as the key may be made on the way there.
// So where the user has chosen letters, each change has an ID that says where it was
// first read. It crosses repartitions and asynchronous steps in a header, and the table
// keeps each key's last, also for a row that is deleted. Two changes from one partition
// are ordered by their offsets, and any others by their times.

const changeHeader = "weir-change"

type changeID struct {
	source        uint64 // a hash of the topic and the partition; zero if it was never read
	offset, index int64
	time          int64 // only in the table
	action        letter.Action
}

func changeAt(topic string, partition int32, offset int64, index int) *changeID {
	if offset == letter.NoOffset {
		return new(changeID)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(binary.AppendVarint([]byte(topic), int64(partition)))
	return &changeID{source: hash.Sum64(), offset: offset, index: int64(index)}
}

var changeIDs = codec.Func(func(dst []byte, s changeID) ([]byte, error) {
	return append(wire.AppendVarints(dst, int64(s.source), s.offset, s.index, s.time), s.action...), nil
}, func(src []byte) (s changeID, _ error) {
	var source int64
	action, err := wire.CutVarints(src, &source, &s.offset, &s.index, &s.time)
	s.source, s.action = uint64(source), letter.Action(action)
	return s, err
})

// parseChangeID returns nil for a header that is missing.
func parseChangeID(header []byte) *changeID {
	s, err := changeIDs.Decode(header)
	if err != nil {
		return nil
	}
	return &s
}

func changeOfLetter(l *letter.Letter) (rest []record.Header, s *changeID) {
	rest, header := record.CutHeader(l.Headers, changeHeader)
	if s = parseChangeID(header); s == nil {
		s = changeAt(l.Topic, l.Partition, l.Offset, l.Index)
	}
	if s.action != letter.Superseded {
		s.action = l.Action
	}
	return rest, s
}

// carriedChange returns the ID that came with the step's record, if one did.
func (s *step) carriedChange() *changeID {
	if s.change == nil && s.input != nil && s.input.change != nil {
		s.change = parseChangeID(s.input.change)
	}
	return s.change
}

func (t *Task) currentChange() *changeID {
	if carried := t.step.carriedChange(); carried != nil {
		return carried
	}
	read := t.asRead()
	return changeAt(read.Topic, read.Partition, read.Offset, read.Index)
}

// WithChangeID returns a record that is to wait outside the step, with its ID if it needs one.
func (op *Op) WithChangeID(r *record.Raw) *record.Raw {
	t := op.task
	if !op.node.FeedsTable || t.env.Policy.OnError != config.DeadLetter && t.step.carriedChange() == nil {
		return r
	}
	s := t.currentChange()
	if *s == (changeID{}) { // it takes that of the place where it is next read
		return r
	}
	header, _ := changeIDs.Append(nil, *s) // it cannot fail
	return r.WithHeader(changeHeader, header)
}

// TakeChangeID gives a job the ID of a record that has waited, and returns its own headers.
func (op *Op) TakeChangeID(headers []record.Header) []record.Header {
	rest, header := record.CutHeader(headers, changeHeader)
	op.task.step.change = parseChangeID(header)
	return rest
}

// An Order keeps the IDs of one table's keys.
type Order struct {
	op    *Op
	cache state.Cache[changeID]
	// kept outlasts the policy, as letters do.
	kept bool
	key  []byte
	// swept is the key at which forgetDeleted goes on.
	swept []byte
}

// keptKey is in the store once IDs are. A row's key follows a byte of 1.
var keptKey = []byte{0}

// Order opens a store of changeIDs.
func (op *Op) Order(store string) *Order {
	o := &Order{op: op, cache: state.CacheOf(op.Store(store), changeIDs)}
	_, o.kept = o.cache.Get(keptKey)
	if op.task.env.Policy.OnError == config.DeadLetter {
		o.keep()
	}
	return o
}

func (o *Order) keep() {
	if !o.kept {
		o.cache.Put(keptKey, changeID{})
		o.kept = true
	}
}

// Matters reports whether the step's change must go through Apply.
func (o *Order) Matters() bool {
	carried := o.op.task.step.carriedChange()
	return o.kept || carried != nil && *carried != changeID{}
}

var errUnordered = errors.New("the table has a change of the same time from another partition, and cannot tell which is newer: " +
	"discard this letter, and write the row to the input again if it should stand")

// Apply calls apply unless the change has been resent, and the key has had a newer one.
func (o *Order) Apply(key []byte, time int64, apply func()) {
	step, change := &o.op.task.step, *o.op.task.currentChange()
	change.time, o.key = time, append(append(o.key[:0], 1), key...)
	superseded := change.action == letter.Superseded
	if change.action == letter.Process {
		switch last, found := o.cache.Get(o.key); {
		case !found:
		case last.source != 0 && last.source == change.source:
			superseded = last.offset > change.offset || last.offset == change.offset && last.index > change.index
		case last.time == time:
			o.op.Fail(errUnordered)
			return
		default:
			superseded = last.time > time
		}
	}
	if superseded {
		o.op.Count(Ignored, "superseded")
		return
	}
	if change.action == "" || o.kept {
		o.keep()
		change.action = ""
		o.cache.Put(o.key, change)
	}
	outer := step.change
	step.change = new(changeID) // for all that follows, it is now simply the newest
	apply()
	step.change = outer
}

// Unordered has what a function emits take no ID from the step.
func (op *Op) Unordered(emit func() error) error {
	step := &op.task.step
	outer := step.change
	step.change = new(changeID)
	defer func() { step.change = outer }()
	return emit()
}

var errDeferred = errors.New("this step holds its records back, so the table after it cannot tell whether it has had a newer change: " +
	"discard this letter, and write the row to the input again if it should stand")

// refusingDeferredChanges fails a resent change that a processor keeps for a timer, where
// it would lose its ID.
func refusingDeferredChanges[R any](op *Op, handle func(R) error) func(R) error {
	return func(r R) error {
		change, emitted := op.task.step.carriedChange(), op.Out
		err := handle(r)
		if err == nil && change != nil && change.action != "" && op.Out == emitted {
			return errDeferred
		}
		return err
	}
}
