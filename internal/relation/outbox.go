package relation

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// An outbox holds swaps until a flush.
type outbox struct {
	op        *task.Op
	write     func(Entry)
	appends   bool
	thins     Thinning
	hasValues bool

	held       *task.Buffer[heldSwap] // nil if swaps go at once
	key, entry []byte
}

type heldSwap struct {
	encoded []byte
	time    int64
}

func openOutbox(op *task.Op, write func(Entry), appends bool, thins Thinning, hasValues bool) *outbox {
	o := &outbox{op: op, write: write, appends: appends, thins: thins, hasValues: hasValues}
	if !op.Node().Eager && (!appends || thins != EveryEvent) {
		o.held = new(task.NewBuffer(op, func(key []byte, h *heldSwap) {
			c := wire.Cursor{Rest: key}
			o.pass(c.Nullable(), h.encoded, h.time)
		}))
	}
	return o
}

func (o *outbox) add(to, row []byte, version uint64, s Swap, time int64) {
	if o.held == nil {
		o.entry = s.append(emptied(o.entry))
		o.pass(to, o.entry, time)
		return
	}
	o.key = wire.AppendNullable(o.key[:0], to)
	switch {
	case !o.appends:
		o.key = append(binary.AppendUvarint(o.key, version), row...)
	case o.thins == EachMember:
		o.key = append(o.key, s.In...)
	}
	h, added := o.held.Find(o.key)
	if added == 0 {
		earlier, _ := SwapOf(h.encoded) // it was written here
		s.Out, time = earlier.Out, max(time, h.time)
		if o.appends && bytes.Compare(earlier.In, s.In) <= 0 {
			s = earlier
		}
	}
	o.entry = s.append(emptied(o.entry))
	o.op.Reserve(added + max(len(o.entry)-len(h.encoded), 0))
	h.encoded, h.time = append(h.encoded[:0], o.entry...), time
}

// pass writes a swap, unless it changes nothing.
func (o *outbox) pass(to, encoded []byte, time int64) {
	s, _ := SwapOf(encoded)
	comesAndGoes := s.Out == nil && s.In == nil
	staysTheSame := s.Out != nil && s.In != nil && !o.hasValues && bytes.Equal(s.Out, s.In)
	if !comesAndGoes && !staysTheSame {
		o.write(Entry{Key: to, Value: encoded, Time: time})
	}
}
