package replay

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A mirror's history has, under a key, a partition and one of these, a record's time, value and headers.
const (
	standingTag  = iota // the last that is not undone
	undoneTag           // the last of all, if it is undone
	cleanableTag        // one that is undone, and for which compaction may have dropped another
)

func historyKey(partition int32, key []byte, tag byte) []byte {
	return append(binary.BigEndian.AppendUint32(wire.AppendNullable(nil, key), uint32(partition)), tag)
}

func historyValue(raw *record.Raw) []byte {
	value := wire.AppendNullable(binary.AppendVarint(nil, raw.Time), raw.Value)
	for _, h := range raw.Headers {
		value = wire.AppendNullable(wire.AppendNullable(value, []byte(h.Key)), h.Value)
	}
	return value
}

func noteStanding(history *cut.Table, partition int32, raw *record.Raw) {
	history.Set(historyKey(partition, raw.Key, standingTag), historyValue(raw))
	history.Set(historyKey(partition, raw.Key, undoneTag), nil)
}

func noteUndone(history *cut.Table, partition int32, raw *record.Raw, cleanable bool) {
	value := historyValue(&record.Raw{Time: raw.Time})
	history.Set(historyKey(partition, raw.Key, undoneTag), value)
	if cleanable {
		history.Set(historyKey(partition, raw.Key, cleanableTag), value)
	}
}

// A keyHistory is one key's, in all partitions, since it may have moved as the output grew.
type keyHistory struct {
	key []byte
	// standing is the newest record that is not undone, and undone has a tombstone for each
	// partition that ends with one that is.
	standing  *plan.Out
	undone    []plan.Out
	cleanable bool
}

// keys yields those that have something to be undone.
func (m *mirror) keys(ctx context.Context) iter.Seq2[*keyHistory, error] {
	return func(yield func(*keyHistory, error) bool) {
		if m.history == nil {
			return
		}
		h := new(keyHistory)
		for raw, err := range m.history.Under(ctx, nil) {
			if err != nil {
				yield(nil, err)
				return
			}
			out, tag := readHistory(raw)
			if !bytes.Equal(out.Key, h.key) {
				if h.undone != nil && !yield(h, nil) {
					return
				}
				h = &keyHistory{key: out.Key}
			}
			switch {
			case tag == undoneTag:
				h.undone = append(h.undone, out)
			case tag == cleanableTag:
				h.cleanable = true
			case h.standing == nil || out.Time >= h.standing.Time:
				h.standing = &out
			}
		}
		if h.undone != nil {
			yield(h, nil)
		}
	}
}

// readHistory returns an entry's record, in memory of its own.
func readHistory(entry *record.Raw) (out plan.Out, tag byte) {
	key, value := wire.Cursor{Rest: bytes.Clone(entry.Key)}, wire.Cursor{Rest: bytes.Clone(entry.Value)}
	out.Key, out.Time, out.Value = key.Nullable(), value.Varint(), value.Nullable()
	out.Partition, tag = int32(binary.BigEndian.Uint32(key.Rest)), key.Rest[4]
	for len(value.Rest) > 0 {
		out.Headers = append(out.Headers, record.Header{Key: string(value.Nullable()), Value: value.Nullable()})
	}
	return out, tag
}

// reverts returns the records that put the key back. Its row comes last, for a reader that merges partitions.
func (h *keyHistory) reverts(t *plan.Topic) []plan.Out {
	outs := h.undone
	if row := h.standing; row != nil && row.Value != nil {
		outs = append(slices.DeleteFunc(outs, func(o plan.Out) bool { return o.Partition == row.Partition }), *row)
	}
	for i := range outs {
		outs[i].Topic = t
	}
	return outs
}
