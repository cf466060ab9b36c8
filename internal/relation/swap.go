package relation

import (
	"bytes"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Swap is a row's change as one destination sees it: a member goes out, another comes in
// with a value, or both. It is one entry, so no commit falls between its halves.
type Swap struct{ Out, In, Value []byte }

// Expiry returns the swap that withdraws a member as Change.Expired does.
func Expiry(member []byte) Swap { return Swap{Out: member, Value: []byte{1}} }

// IsExpiry reports whether Expiry has made the swap.
func (s Swap) IsExpiry() bool { return s.In == nil && len(s.Value) > 0 }

func (s Swap) append(dst []byte) []byte {
	return append(wire.AppendNullable(wire.AppendNullable(dst, s.Out), s.In), s.Value...)
}

// SwapOf reads an entry's value, and shares its memory.
func SwapOf(encoded []byte) (s Swap, _ error) {
	c := wire.Cursor{Rest: encoded}
	s.Out = c.Nullable()
	s.In = c.Nullable()
	s.Value = c.Rest
	return s, c.Err()
}

// A Row is one half of a change.
type Row[K, V any] struct {
	Key        K
	Value      V
	EncodedKey []byte
	Version    uint64
}

// A Router makes swaps of one task's rows. Each function appends to dst.
type Router[K, V any] struct {
	// To returns nil for a row that goes nowhere.
	To     func(dst []byte, r *Row[K, V]) ([]byte, error)
	Member func(dst []byte, r *Row[K, V]) ([]byte, error)
	// Value is nil if members have none.
	Value func(dst []byte, r *Row[K, V]) ([]byte, error)
	// Thins says which events must cross, if the table only appends.
	Thins Thinning
}

// A Thinning picks among the events that one flush has for a destination.
type Thinning int

// The thinnings.
const (
	EveryEvent Thinning = iota
	EachMember
	FirstMember
)

// Swaps is an Exchange of swaps. Within a flush, all of a row's changes become one.
func Swaps[D, K, V any](t Table[K, V], name string, destinations codec.Codec[D], layout encoding.Name, router func() Router[K, V]) *plan.Topic {
	return Exchange(t, name, destinations, layout, func(op *task.Op, write func(Entry)) func(Change[K, V]) {
		s := &swapper[K, V]{Router: router(), op: op, keys: value.Audited(t.Keys), local: t.isLocal()}
		s.outbox = openOutbox(op, write, t.Appends(), s.Thins, s.Value != nil)
		return s.send
	})
}

type swapper[K, V any] struct {
	Router[K, V]
	*outbox
	op    *task.Op
	keys  codec.Codec[K]
	local bool

	row      Row[K, V]
	old, new half
	value    []byte
}

// A half has no destination if it goes nowhere.
type half struct{ to, member []byte }

func (s *swapper[K, V]) send(c Change[K, V]) {
	s.row.Key, s.row.Version = c.Key, c.Version
	if s.local { // other tasks may have the same key
		s.row.Version = uint64(s.op.Partition())
	}
	var err error
	s.row.EncodedKey, err = s.keys.Append(emptied(s.row.EncodedKey), c.Key)
	s.op.Fail(err)
	leaves, enters := c.Had && s.route(&s.old, c.Old), c.Has && s.route(&s.new, c.New)
	if enters && s.Value != nil {
		s.value, err = s.Value(emptied(s.value), &s.row)
		s.op.Fail(err)
	}
	if s.op.Failed() {
		return
	}
	stays := leaves && enters && bytes.Equal(s.old.to, s.new.to)
	if enters {
		swap := Swap{In: s.new.member, Value: s.value}
		if stays {
			swap.Out = s.old.member
		}
		s.add(s.new.to, s.row.EncodedKey, s.row.Version, swap, c.Time)
	}
	if leaves && !stays {
		swap := Swap{Out: s.old.member}
		if c.Expired {
			swap = Expiry(s.old.member)
		}
		s.add(s.old.to, s.row.EncodedKey, s.row.Version, swap, c.Time)
	}
	s.row.Value, s.value = *new(V), record.Reusable(s.value)
}

func (s *swapper[K, V]) route(h *half, row V) (goes bool) {
	s.row.Value = row
	to, err := s.To(emptied(h.to), &s.row)
	if err == nil && to != nil {
		h.to = to
		h.member, err = s.Member(emptied(h.member), &s.row)
	}
	s.op.Fail(err)
	return err == nil && to != nil
}

// emptied is never nil, which would be taken for none.
func emptied(buffer []byte) []byte {
	if buffer = record.Reusable(buffer); buffer == nil {
		return []byte{}
	}
	return buffer[:0]
}
