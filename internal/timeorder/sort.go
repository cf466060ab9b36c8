// Package timeorder puts each key's records in order of event time, for the operators that
// need them so.
package timeorder

import (
	"cmp"
	"fmt"
	"hash/crc64"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A record waits in a slot, with a timer of its own for the first watermark by which an equal
// time would be late. Timers fire in order of time and then of slot, so they do the sorting,
// and a step is one record however many share its time.
//
// Which of two partitions is read first is luck, so records of one time go by their births,
// and only then by arrival.
//
// An operator that needs order is a second step, after the sorter. The user's functions run
// there, on what is a timer's result to the task. So a record that fails in them becomes a dead
// letter alone and whole, and those behind it go on.

// Sort returns each key's records in order, with the tombstones, and those that came late.
func Sort[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], grace time.Duration) (sorted, late processor.Stream[K, V]) {
	return sortInto(s, store, store.Name(), grace, false)
}

// sortInto keeps what waits under a name. Followed says that an [Operator] comes next.
func sortInto[K, V any](s processor.Stream[K, V], user *kstore.Definition[K, V], name string, grace time.Duration, followed bool) (sorted, late processor.Stream[K, V]) {
	s = partitioned(s, user)
	waiting := kstore.Define(name, slotCodec("", 4), opaque, kstore.Layout(fmt.Sprintf("records that wait to be sorted, grace %v", grace)))
	timers := processor.NewTimerSet(name+"-timers", slotCodec(joinTimerPrefix, 4), processor.EventTime)
	tooLate := processor.NewOutput[K, V]("late")
	uses := slices.Concat([]processor.Resource{waiting}, describe(name, plan.Windows, user, waitingShower(user.Values())), []processor.Resource{
		timers, plan.KeyedAt(name+"-timers", plan.ByJoinTimer, plan.CodecOf(user.Keys())),
		plan.About(name+"-timers", func(s *plan.Store) { shown.As(&s.Keys, slotShower(user.Keys())) }),
		task.Results(user.Keys(), user.Values()), tooLate,
		plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays), plan.PassingRevisions, plan.BreakingTies, processor.KeepsKey,
	})
	sorted = processor.Process(s, "sort "+user.Name(), func(c *processor.Context, emit processor.Emit[K, V]) (processor.Handler[K, V], error) {
		st := &sorter[K, V]{
			c: c, out: emit, late: tooLate.Open(c), grace: grace.Milliseconds(), followed: followed, untimed: hasUntimedTombstones(c),
			keys: value.AuditedFor(name, user.Keys()), values: value.AuditedFor(name, user.Values()), waiting: waiting.Open(c),
		}
		st.timers = timers.Open(c, st.release)
		c.Hold(func(watermark int64) int64 { return watermark - st.grace })
		if followed {
			task.OpOf(c).OnResult("", st.rejectResent)
		}
		return st.add, nil
	}, uses...)
	return sorted, processor.OutputOf(sorted, tooLate)
}

func partitioned[K, V any](s processor.Stream[K, V], user *kstore.Definition[K, V]) processor.Stream[K, V] {
	if s.Partitioned() {
		return s
	}
	return s.Repartition(user.Name(), user.Keys(), user.Values())
}

// ignoreNulls counts a record that has no key to go by, or no value to work on.
func ignoreNulls(c *processor.Context, nullKey, nullValue bool) bool {
	switch {
	case nullKey:
		c.Ignore("null key")
	case nullValue:
		c.Ignore("null value")
	}
	return nullKey || nullValue
}

// joinTimerPrefix puts a timer's record key where plan.ByJoinTimer has it.
const joinTimerPrefix = "\x00\x00"

// Birth returns what orders the record being handled among those of its time. If nothing else
// can, its encoded value does.
func Birth(c *processor.Context, encode func() []byte) task.Birth {
	birth := task.OpOf(c).Birth()
	if birth == task.RacedBirth {
		birth.Offset = int64(crc64.Checksum(encode(), checksums) | 1)
	}
	return birth
}

var checksums = crc64.MakeTable(crc64.ECMA)

// The numbers of a waiting record's slot.
const (
	slotTime = iota
	slotSource
	slotOffset
	slotTurn
)

// A sorter is one task's share of a sort.
type sorter[K, V any] struct {
	c         *processor.Context
	out, late processor.Emit[K, V]
	grace     int64
	followed  bool
	untimed   bool // tombstones have no event time of their own
	keys      codec.Codec[K]
	values    codec.Codec[V]
	waiting   *kstore.Store[slot, string] // headers and then, unless it is null, a byte and the value
	timers    *processor.Timers[slot]
}

func (s *sorter[K, V]) add(r processor.Record[K, V]) error {
	switch {
	case ignoreNulls(s.c, r.NullKey, r.NullValue && s.followed):
	case r.NullValue && s.untimed:
		return s.keepTombstone(r)
	case r.Time+s.grace < s.c.RecordWatermark():
		s.reject(r)
	default:
		return s.keep(r)
	}
	return nil
}

func (s *sorter[K, V]) keep(r processor.Record[K, V]) error {
	key, err := s.keys.Append(nil, r.Key)
	entry := wire.AppendHeaders(make([]byte, 0, 128), r.Headers)
	if err == nil && !r.NullValue {
		entry, err = s.values.Append(append(entry, 1), r.Value)
	}
	if err != nil {
		return err
	}
	birth := Birth(s.c, func() []byte { return entry })
	at := s.nextTurn(slot{string(key), [4]int64{slotTime: r.Time, slotSource: birth.Source, slotOffset: birth.Offset}})
	s.waiting.Put(at, string(entry))
	s.timers.Set(at, r.Time+s.grace+1)
	return nil
}

func hasUntimedTombstones(c *processor.Context) bool {
	return slices.ContainsFunc(plan.Reach(task.OpOf(c).Node().Previous(), (*plan.Node).Previous), func(n *plan.Node) bool {
		return n.Kind == plan.Source && n.Topic.TimedByValue
	})
}

// keepTombstone puts it right after the records that its key has had. The time that it came
// with depends on whether its partition's next record had been written.
func (s *sorter[K, V]) keepTombstone(r processor.Record[K, V]) error {
	key, err := s.keys.Append(nil, r.Key)
	if err != nil {
		return err
	}
	at := processor.NoTime
	if watermark := s.c.RecordWatermark(); watermark > at+s.grace {
		at = watermark - s.grace
	}
	for last := range s.waiting.Backward(slot{string(key), [4]int64{slotTime: at, slotSource: math.MinInt64}}, slot{string(key), [4]int64{slotTime: math.MaxInt64}}) {
		at = last.numbers[slotTime]
		break
	}
	if at == processor.NoTime { // nothing has come before it
		s.out(r)
		return nil
	}
	r.Time = at
	return s.keep(r)
}

// nextTurn returns the slot after those of the same key, time and birth.
func (s *sorter[K, V]) nextTurn(first slot) slot {
	if _, taken := s.waiting.Get(first); !taken {
		return first
	}
	end := first
	end.numbers[slotTurn] = math.MaxInt64
	for last := range s.waiting.Backward(first, end) {
		last.numbers[slotTurn]++
		return last
	}
	return first
}

func (s *sorter[K, V]) release(at slot, _ int64) error {
	entry, found := s.waiting.Get(at)
	if !found {
		return nil
	}
	s.waiting.Delete(at)
	in := wire.Cursor{Rest: []byte(entry)}
	r := processor.Record[K, V]{Time: at.numbers[slotTime], Headers: ReadHeaders(&in)}
	r.NullValue = len(in.Rest) == 0
	err := cmp.Or(in.Err(), s.decode(&r, []byte(at.key), in.Rest[min(1, len(in.Rest)):]))
	if err == nil {
		op := task.OpOf(s.c)
		op.Bear(&task.Birth{Source: at.numbers[slotSource], Offset: at.numbers[slotOffset]})
		s.out(r)
		op.Bear(nil)
	}
	return err
}

func (s *sorter[K, V]) decode(r *processor.Record[K, V], key, encoded []byte) (err error) {
	r.Key, err = s.keys.Decode(key)
	if err == nil && !r.NullValue {
		r.Value, err = s.values.Decode(encoded)
	}
	return err
}

func (s *sorter[K, V]) reject(r processor.Record[K, V]) {
	s.c.Late()
	s.late(r)
}

// rejectResent takes back a record that has failed in the operator. Its turn has passed.
func (s *sorter[K, V]) rejectResent(l *letter.Letter) {
	r := processor.Record[K, V]{Time: l.Time, Headers: l.Headers}
	err := s.decode(&r, l.Key, l.Value)
	if err == nil {
		s.reject(r)
	}
	task.OpOf(s.c).Fail(err)
}
