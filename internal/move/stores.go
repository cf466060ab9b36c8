package move

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// keep is the dealer of a store whose entries stay where they are.
type keep struct{}

func (keep) Deal(e deal.Entry, give func(to int32, key, value []byte)) error {
	give(e.From, e.Key, e.Value)
	return nil
}

func (keep) Gather(_ int32, dealt iter.Seq[deal.Entry], put func(key, value []byte)) error {
	for e := range dealt {
		put(e.Key, e.Value)
	}
	return nil
}

// A heap has the entries that have been dealt. Its keys are the task, the entry's key with a 0xFF
// after each zero and two zeros at its end, and a count, so they sort as Gather wants them.
type heap struct {
	*cut.Table
	dealer     deal.Dealer
	tasks      int32
	count      uint64
	key, value []byte
}

const countBytes = 8

var errNoTask = errors.New("it has entries of a task that there will no longer be")

func (h *heap) deal(from int32, entries cut.Records, progress *counter) error {
	var misdealt error
	give := func(to int32, key, value []byte) {
		if to < 0 || to >= h.tasks {
			misdealt = errNoTask
		}
		h.key, h.count = binary.BigEndian.AppendUint32(h.key[:0], uint32(to)), h.count+1
		for _, b := range key {
			if h.key = append(h.key, b); b == 0 {
				h.key = append(h.key, 0xFF)
			}
		}
		h.key = binary.BigEndian.AppendUint64(append(h.key, 0, 0), h.count)
		h.value = append(binary.AppendVarint(h.value[:0], int64(from)), value...)
		h.Set(h.key, h.value)
	}
	for raw, err := range entries {
		if err != nil {
			return err
		}
		value, err := wire.ChangedValue(raw.Value)
		if err != nil {
			return err
		}
		if err := cmp.Or(h.dealer.Deal(deal.Entry{From: from, Key: raw.Key, Value: value}, give), misdealt); err != nil {
			return unmovable{err}
		}
		progress.add()
	}
	return nil
}

// gather gives put each task's entries, until it fails.
func (h *heap) gather(ctx context.Context, task int32, put func(key, value []byte) error) (err error) {
	dealt := func(yield func(deal.Entry) bool) {
		for raw, failure := range h.Under(ctx, binary.BigEndian.AppendUint32(nil, uint32(task))) {
			if err = cmp.Or(err, failure); err != nil {
				return
			}
			key, value := raw.Key[4:len(raw.Key)-2-countBytes], wire.Cursor{Rest: raw.Value}
			if bytes.IndexByte(key, 0) >= 0 {
				key = bytes.ReplaceAll(key, []byte{0, 0xFF}, []byte{0})
			}
			from := int32(value.Varint())
			if !yield(deal.Entry{From: from, Key: key, Value: value.Rest}) {
				return
			}
		}
	}
	refusal := h.dealer.Gather(task, dealt, func(key, value []byte) {
		if err == nil {
			err = put(key, value)
		}
	})
	if err == nil && refusal != nil {
		return unmovable{refusal}
	}
	return err
}

// unmovable is a dealer's refusal.
type unmovable struct{ error }

func (p *Plan) dealStore(ctx context.Context, pc *parcel) (Copy, error) {
	copied, err := p.heapUp(ctx, pc)
	if refusal, refused := errors.AsType[unmovable](err); refused {
		return copied, refuse("the store %q cannot be moved, as %w: %s", pc.store, refusal.error, p.fixFor(pc))
	}
	if err != nil {
		err = fmt.Errorf("the store %q: %w", pc.store, err)
	}
	return copied, err
}

func (p *Plan) heapUp(ctx context.Context, pc *parcel) (copied Copy, err error) {
	h := &heap{dealer: keep{}, tasks: pc.to.Partitions}
	copied = Copy{Action: "copy", Store: pc.store}
	if s := pc.to.Backs; s != nil {
		if dealer := p.change.Store(s, pc.log.Partitions(), pc.log.IsLoose()); dealer != nil {
			h.dealer, copied.Action = dealer, "move"
		}
	}
	if h.Table, err = p.Scratch.Table(); err != nil {
		return copied, err
	}
	progress := p.counter("reading " + pc.store)
	for from := range pc.log.Partitions() {
		if err := h.deal(pc.log.Origin(from), without(ctx, pc.log.Replaced, p.Scratch.Entries(ctx, pc.log, from)), progress); err != nil {
			return copied, err
		}
	}
	if pc.log.Loose != nil {
		if err := h.deal(deal.Nowhere, p.Scratch.Collapse(ctx, pc.log.Loose(ctx)), progress); err != nil {
			return copied, err
		}
	}
	for to := range h.tasks {
		if err := h.gather(ctx, to, func(_, _ []byte) error { copied.Entries++; return nil }); err != nil {
			return copied, err
		}
	}
	pc.write = func(ctx context.Context, put func(int32, record.Raw) error) error {
		return h.write(ctx, pc.log.Written() || copied.Entries > 0, put)
	}
	return copied, nil
}

// without takes a nil replaced for none.
func without(ctx context.Context, replaced func(ctx context.Context, key []byte) (bool, error), entries cut.Records) cut.Records {
	if replaced == nil {
		return entries
	}
	return func(yield func(*record.Raw, error) bool) {
		for raw, err := range entries {
			gone := false
			if err == nil {
				gone, err = replaced(ctx, raw.Key)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !gone && !yield(raw, nil) {
				return
			}
		}
	}
}

// write ends each partition with a record that changes nothing, where a commit would have left its
// marker. That also shows that a store which is now empty has been used.
func (h *heap) write(ctx context.Context, used bool, put func(int32, record.Raw) error) error {
	for to := int32(0); to < h.tasks && used; to++ {
		err := h.gather(ctx, to, func(key, value []byte) error {
			h.value = append(wire.BeginChange(h.value[:0]), value...)
			return put(to, record.Raw{Key: key, Value: h.value})
		})
		if err == nil {
			err = put(to, record.Raw{Key: []byte(task.RollKey)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
