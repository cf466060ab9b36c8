package patterns

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A Match is the records that a pattern's steps have taken.
type Match[V any] struct {
	// Events are in order. There is at least one.
	Events []Event[V] `json:"events"`
	// TimedOut means that the time ran out before the pattern was complete.
	TimedOut bool `json:"timedOut,omitempty"`
}

// An Event is one record of a match.
type Event[V any] struct {
	Step  string `json:"step"`
	Time  int64  `json:"time"`
	Value V      `json:"value"`
}

// All returns the values that a step has taken, in order.
func (m Match[V]) All(step string) (values []V) {
	for _, e := range m.Events {
		if e.Step == step {
			values = append(values, e.Value)
		}
	}
	return values
}

// Count returns how many records a step has taken.
func (m Match[V]) Count(step string) int { return len(m.All(step)) }

// First returns the first value that a step has taken. If it has none, First panics in a
// way that fails the match, and the error policy applies.
func (m Match[V]) First(step string) V { return m.some(step)[0] }

// Last is [Match.First] for the last value.
func (m Match[V]) Last(step string) V {
	values := m.some(step)
	return values[len(values)-1]
}

func (m Match[V]) some(step string) []V {
	values := m.All(step)
	if len(values) == 0 {
		panic(tookNothing(step))
	}
	return values
}

func tookNothing(step string) task.BadRecord {
	return task.BadRecord(fmt.Sprintf("no step named %q has taken a record: check the name, or ask Count first", step))
}

// A Partial is what a partial match has taken before the record that a condition is given.
// It is valid only during that call. Its methods are those of a [Match], and only All takes
// longer as a repeat grows. A name that no step has stops the app.
type Partial[V any] struct {
	of  *finder[V]
	tip int64
}

func (p Partial[V]) lastLink(step string) link {
	i := p.of.index(step)
	if i < 0 {
		panic(task.Mistake(fmt.Sprintf("a condition reads %q, but no step of its pattern that takes records has that name", step)))
	}
	return p.of.trails.lastOf(p.tip, i)
}

func (p Partial[V]) someLink(step string) link {
	l := p.lastLink(step)
	if l.count == 0 {
		panic(tookNothing(step))
	}
	return l
}

// Count returns how many records a step has taken.
func (p Partial[V]) Count(step string) int { return int(p.lastLink(step).count) }

// First returns the first value that a step has taken. If it has none, the record fails.
func (p Partial[V]) First(step string) V { return p.of.valueOf(p.someLink(step).firstRecord) }

// Last is [Partial.First] for the last value.
func (p Partial[V]) Last(step string) V { return p.of.valueOf(p.someLink(step).record) }

// All returns the values that a step has taken, in order.
func (p Partial[V]) All(step string) (values []V) {
	l := p.lastLink(step)
	for range l.count {
		values = append(values, p.of.valueOf(l.record))
		l = p.of.trails.link(l.parent)
	}
	slices.Reverse(values)
	return values
}

// matchCodec is for a dead letter. It writes a flag, and each event's step, time and value.
func matchCodec[V any](values codec.Codec[V]) codec.Codec[Match[V]] {
	return encoding.Attach(encoding.Compose("match", encoding.Of(values)), codec.Func(func(dst []byte, m Match[V]) ([]byte, error) {
		var flag byte
		if m.TimedOut {
			flag = 1
		}
		dst = append(dst, flag)
		for _, e := range m.Events {
			encoded, err := values.Append([]byte{}, e.Value)
			if err != nil {
				return dst, err
			}
			dst = binary.AppendVarint(wire.AppendNullable(dst, []byte(e.Step)), e.Time)
			dst = wire.AppendNullable(dst, encoded)
		}
		return dst, nil
	}, func(src []byte) (m Match[V], err error) {
		in := wire.Cursor{Rest: src}
		m.TimedOut = in.Byte() == 1
		for len(in.Rest) > 0 {
			e := Event[V]{Step: string(in.Nullable()), Time: in.Varint()}
			e.Value, err = values.Decode(in.Nullable())
			if err != nil {
				return m, err
			}
			m.Events = append(m.Events, e)
		}
		return m, in.Err()
	}))
}
