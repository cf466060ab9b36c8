package timeorder

import (
	"errors"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// An Operator works on each key's records in order of event time. It sees no nulls.
type Operator[K, V, O any] struct {
	// Verb begins its label, and Layout has the settings that give its state a meaning.
	Verb, Layout string
	Store        *kstore.Definition[K, V]
	Grace        time.Duration
	// Results is for the dead letter of one that fails in a later step.
	Results codec.Codec[O]
	Uses    []processor.Resource
	// Open is called for each task. Values is the store's codec, for that task alone.
	Open func(state *State, values codec.Codec[V], emit processor.Emit[K, O]) Handler[K, V]
}

// A Handler is one task's share of an operator. It may emit nothing older than the record
// that it takes or, when it wakes, than a millisecond before the alarm.
type Handler[K, V any] interface {
	Take(r processor.Record[K, V]) error
	// Wake comes after all of the key's records that are older than the alarm.
	Wake(key K, alarm int64) error
}

// Apply sorts a stream, and adds the operator.
func (o Operator[K, V, O]) Apply(s processor.Stream[K, V]) (results processor.Stream[K, O], late processor.Stream[K, V]) {
	name, keys := o.Store.Name(), o.Store.Keys()
	sorted, late := sortInto(s, o.Store, name+"-unsorted", o.Grace, true)
	entries := kstore.Define(name, slotCodec("", 2), opaque, kstore.Layout(o.Layout))
	alarms := processor.NewTimerSet(name+"-timers", keys, processor.EventTime)
	uses := slices.Concat([]processor.Resource{entries}, describe(name, plan.Values, o.Store), []processor.Resource{
		alarms, plan.KeyedAt(name+"-timers", plan.ByTimer, plan.CodecOf(keys)), task.SeparateResults(keys, o.Results),
		plan.Asking(0, plan.Relays), processor.KeepsKey, // it needs nothing that the sorter has not asked for
	}, o.Uses)
	return processor.Process(sorted, o.Verb+" "+name, func(c *processor.Context, emit processor.Emit[K, O]) (processor.Handler[K, V], error) {
		op := task.OpOf(c)
		state := &State{Context: c, entries: entries.Open(c)}
		handler := o.Open(state, value.AuditedFor(name, o.Store.Values()), emit)
		state.alarms = op.Timers(name+"-timers", false, func(encoded []byte, at int64) {
			key, err := keys.Decode(encoded)
			if err == nil {
				state.key = string(encoded)
				err = handler.Wake(key, at)
			}
			op.Fail(err)
		})
		op.Mend(name+"-timers", task.Mending{Park: refuseToPark})
		c.Hold(func(watermark int64) int64 { return watermark })
		return func(r processor.Record[K, V]) error {
			encoded, err := keys.Append(nil, r.Key)
			if err != nil {
				return err
			}
			state.key = string(encoded)
			return handler.Take(r)
		}, nil
	}, uses...), late
}

// refuseToPark is for a failure of the store. A result that fails is a letter of its own.
func refuseToPark(*letter.Letter) error {
	return errors.New("this cannot be put off, as the key's later records depend on it: mend the cause")
}

// State is what an operator keeps for the key of the record or the alarm being handled.
type State struct {
	*processor.Context
	entries *kstore.Store[slot, string]
	alarms  *task.Timers
	key     string
}

// An Address names one of a key's entries.
type Address struct{ Kind, Number int64 }

func (s *State) slot(at Address) slot { return slot{s.key, [4]int64{at.Kind, at.Number}} }

// Get returns a copy of an entry, which is empty if there is none.
func (s *State) Get(at Address) []byte {
	entry, _ := s.entries.Get(s.slot(at))
	return []byte(entry)
}

// Put sets an entry.
func (s *State) Put(at Address, entry []byte) { s.entries.Put(s.slot(at), string(entry)) }

// Delete removes an entry.
func (s *State) Delete(at Address) { s.entries.Delete(s.slot(at)) }

// SetAlarm has the key woken at a time, once however often it is set.
func (s *State) SetAlarm(at int64) { s.alarms.Set([]byte(s.key), at) }

// CancelAlarm removes an alarm, if it is set.
func (s *State) CancelAlarm(at int64) { s.alarms.Cancel([]byte(s.key), at) }

// IsFull reports whether Wake, having done some work, should leave the rest to another alarm.
func (s *State) IsFull() bool {
	op := task.OpOf(s.Context)
	return op.Firing() && op.StepIsFull()
}

// Fail fails the step, unless err is nil.
func (s *State) Fail(err error) { task.OpOf(s.Context).Fail(err) }

// Failed reports whether the step has failed, after which its writes may have been dropped.
func (s *State) Failed() bool { return task.OpOf(s.Context).Failed() }
