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
	// Clock may be the wall clock. Records are then taken as they come, and alarms go by that.
	Clock processor.Clock
	// TTL, unless it is 0, is how long a key's entries outlast its last record, on the wall clock.
	TTL time.Duration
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

// Apply sorts a stream, unless it goes by arrival, and adds the operator.
func (o Operator[K, V, O]) Apply(s processor.Stream[K, V]) (results processor.Stream[K, O], late processor.Stream[K, V]) {
	if o.Clock == processor.EventTime {
		sorted, late := sortInto(s, o.Store, o.Store.Name()+"-unsorted", o.Grace, true)
		return o.process(sorted, plan.Asking(0, plan.Relays)), late // it needs nothing that the sorter has not asked for
	}
	none := processor.NewOutput[K, V]("late")
	results = o.process(partitioned(s, o.Store), plan.Asking(plan.KeyOrder|plan.Sequence|plan.Versions, plan.Relays), none)
	return results, processor.OutputOf(results, none)
}

func (o Operator[K, V, O]) process(s processor.Stream[K, V], more ...processor.Resource) processor.Stream[K, O] {
	name, keys := o.Store.Name(), o.Store.Keys()
	entries := kstore.Define(name, slotCodec("", 2), opaque, kstore.Layout(o.Layout))
	uses := slices.Concat([]processor.Resource{entries}, describe(name, plan.Values, o.Store, showOpaque), keyedTimers(name+alarmsSuffix, keys, o.Clock),
		[]processor.Resource{task.SeparateResults(keys, o.Results), processor.KeepsKey}, more, o.Uses)
	if o.TTL > 0 {
		uses = append(uses, keyedTimers(name+expirySuffix, keys, processor.WallClock)...)
	}
	return processor.Process(s, o.Verb+" "+name, func(c *processor.Context, emit processor.Emit[K, O]) (processor.Handler[K, V], error) {
		return o.start(&State{Context: c, entries: entries.Open(c)}, emit), nil
	}, uses...)
}

// These follow the operator's name in those of its timers.
const (
	alarmsSuffix = "-timers"
	expirySuffix = "-ttl"
)

func keyedTimers[K any](name string, keys codec.Codec[K], clock processor.Clock) []processor.Resource {
	return []processor.Resource{processor.NewTimerSet(name, keys, clock), plan.KeyedAt(name, plan.ByTimer, plan.CodecOf(keys))}
}

// start opens one task's share.
func (o Operator[K, V, O]) start(state *State, emit processor.Emit[K, O]) processor.Handler[K, V] {
	name, keys := o.Store.Name(), o.Store.Keys()
	handler := o.Open(state, value.AuditedFor(name, o.Store.Values()), emit)
	state.alarms = state.openTimers(name+alarmsSuffix, o.Clock, func(at int64) error {
		key, err := keys.Decode([]byte(state.key))
		if err != nil {
			return err
		}
		return handler.Wake(key, at)
	})
	if o.Clock == processor.EventTime {
		state.Hold(func(watermark int64) int64 { return watermark })
	}
	lifetime := &expiry{state: state, ttl: o.TTL.Milliseconds()}
	if o.TTL > 0 {
		lifetime.timers = state.openTimers(name+expirySuffix, processor.WallClock, lifetime.fire)
	}
	return func(r processor.Record[K, V]) error {
		if ignoreNulls(state.Context, r.NullKey, r.NullValue) {
			return nil
		}
		encoded, err := keys.Append(nil, r.Key)
		if err != nil {
			return err
		}
		state.key = string(encoded)
		if o.TTL > 0 {
			lifetime.renew()
		}
		return handler.Take(r)
	}
}

// openTimers makes a timer's key the present one before it fires.
func (s *State) openTimers(name string, clock processor.Clock, fire func(at int64) error) *task.Timers {
	op := task.OpOf(s.Context)
	timers := op.Timers(name, clock == processor.WallClock, func(key []byte, at int64) {
		s.key = string(key)
		op.Fail(fire(at))
	})
	op.Mend(name, task.Mending{Park: refuseToPark})
	return timers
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
	// Owes, if it is set, reports whether the key has results to come. It then does not expire.
	Owes func() bool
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
