package checkpoint

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/state"
)

// A restored layer is one more place for Pebble to look for a key, and too many stall
// its writes. So this many deltas of one tier are merged into one of the next, and
// the layers grow as the logarithm of the checkpoints since the base.
const fanIn = 6

func (up *upload) mergeDeltas(ctx context.Context) error {
	for {
		layers := up.manifest.Layers
		first := len(layers) - fanIn
		if first < 1 || layers[first].Tier > layers[len(layers)-1].Tier {
			return nil
		}
		merged, err := up.write(ctx, func(run *state.Run) error { return up.merge(ctx, layers[first:], run) })
		if err != nil {
			return err
		}
		merged.Tier = layers[len(layers)-1].Tier + 1
		if err := up.swap(ctx, up.manifest.Mark, append(slices.Clip(layers[:first]), merged)); err != nil {
			return err
		}
	}
}

// A cursor stands on one entry of a layer, and holds one of its chunks.
type cursor struct {
	key, value []byte
	ok         bool
	next       func() (key, value []byte, ok bool)
}

func (c *cursor) advance() { c.key, c.value, c.ok = c.next() }

// merge writes each key as the last of the layers that has it does.
func (up *upload) merge(ctx context.Context, layers []layer, run *state.Run) (err error) {
	cursors := make([]*cursor, len(layers))
	for i, l := range layers {
		next, stop := iter.Pull2(up.entries(ctx, l, &err))
		defer stop()
		cursors[i] = &cursor{next: next}
		cursors[i].advance()
	}
	for err == nil {
		var least *cursor
		for _, c := range cursors {
			if c.ok && (least == nil || bytes.Compare(c.key, least.key) <= 0) {
				least = c
			}
		}
		if least == nil {
			break
		}
		err = run.Set(least.key, least.value)
		for _, c := range cursors {
			if c != least && c.ok && bytes.Equal(c.key, least.key) {
				c.advance()
			}
		}
		least.advance()
	}
	return err
}

// entries stops when there is a failure, its own or another's.
func (up *upload) entries(ctx context.Context, l layer, failure *error) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for chunk, wanted := 0, true; chunk < l.Chunks && wanted && *failure == nil; chunk++ {
			table, err := up.Vault.getChunk(ctx, up.at, l, chunk)
			if err == nil {
				err = up.local.ReadSSTable(table, func(key, value []byte) bool {
					wanted = yield(key, value)
					return wanted
				})
			}
			if *failure == nil {
				*failure = err
			}
		}
	}
}
