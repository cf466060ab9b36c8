package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
)

// A Clock is what a timer runs on.
type Clock int

// The clocks.
const (
	// EventTime fires a timer when the watermark reaches it, and before the record
	// that brings the watermark there. Behind a repartition, a record with the timer's key
	// fires it as soon as that record's own watermark has, unless the processor has a hold.
	EventTime Clock = iota
	// WallClock fires a timer when its time has come, or as soon after as its task runs.
	WallClock
)

func declareTimers(name string, clock Clock, kind plan.StoreKind, keys plan.Codec, check func(*plan.Graph)) *declaration {
	var d *declaration
	d = plan.Declare(func(g *plan.Graph, n *plan.Node) {
		check(g)
		if g.Store(name) != nil {
			g.Refuse("the timers %q belong to one processor, and need a name that no store has", name)
			return
		}
		store := g.UseStore(n, name, d)
		store.Kind, store.Split, store.Keys, store.Settings = kind, plan.ByTimer, keys, "timers on the wall clock"
		store.Values = plan.CodecOf(codec.Varint)
		if clock == EventTime {
			store.Settings, n.UsesTime = "timers on event time", true
		}
	})
	return d
}

// A TimerSet describes a processor's timers. They are state: kept in a store of
// that name, and safe across crashes.
type TimerSet[K any] struct {
	*declaration
	name  string
	keys  codec.Codec[K]
	clock Clock
}

// NewTimerSet describes timers. List it among the processor's resources.
func NewTimerSet[K any](name string, keys codec.Codec[K], clock Clock) *TimerSet[K] {
	return &TimerSet[K]{name: name, keys: keys, clock: clock, declaration: declareTimers(name, clock, plan.Timers, plan.CodecOf(keys), func(g *plan.Graph) {
		if keys == nil {
			g.Refuse("the timers %q need a codec for their keys", name)
		}
	})}
}

// Open returns the task's timers. They fire in order of time, among those of other sets too,
// and then of encoded key. One whose function fails is undone and removed, under the error
// policy: its dead letter has the key, and fires it again when it is resent.
func (s *TimerSet[K]) Open(c *Context, fire func(key K, at int64) error) *Timers[K] {
	timers := c.op.Timers(s.name, s.clock == WallClock, func(encoded []byte, at int64) {
		key, err := s.keys.Decode(encoded)
		if err == nil {
			err = fire(key, at)
		}
		c.op.Fail(err)
	})
	if timers.FiresEarly() {
		c.early = append(c.early, earlyTimers{timers, timers.RecordKeys(plan.CodecOf(s.keys))})
	}
	return &Timers[K]{op: c.op, timers: timers, keys: value.AuditedFor(s.name, s.keys)}
}

// Timers are one task's timers. Each is a key and a time.
type Timers[K any] struct {
	op     *task.Op
	timers *task.Timers
	keys   codec.Codec[K]
	key    []byte
}

// Set sets a timer. Setting it again changes nothing; a key may have many.
func (t *Timers[K]) Set(key K, at int64) { t.timers.Set(appendOrFail(t.op, &t.key, t.keys, key), at) }

// Cancel removes a timer, if it is set.
func (t *Timers[K]) Cancel(key K, at int64) {
	t.timers.Cancel(appendOrFail(t.op, &t.key, t.keys, key), at)
}
