package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// errNoDelta means that the changelog cannot bring the checkpoint up to date.
var errNoDelta = errors.New("no delta could be made")

// A changelog that gives nothing for this long is given up.
const tailPatience = 10 * time.Second

// extend adds the changes between the checkpoint's mark and the local copy's.
func (up *upload) extend(ctx context.Context) error {
	arrived, goal := host.NewSignal(), up.local.Mark()
	tail := up.Tail(up.changelog, up.local.Partition, up.manifest.Mark.Offset, arrived.Send)
	defer tail.Close()
	var batch changes
	for up.manifest.Mark.Offset < goal.Offset {
		if err := up.gather(ctx, tail, arrived, &batch); err != nil {
			// Its cause is only quoted, or a timeout of Kafka's would be taken for the server's.
			return fmt.Errorf("%w: %s", errNoDelta, err.Error())
		}
		if up.tooOld() {
			return up.rebase(ctx)
		}
		reached := goal
		if tail.Position() < goal.Offset {
			reached.Offset, reached.AsOf = tail.Position(), up.manifest.Mark.AsOf
		}
		delta, err := up.write(ctx, batch.drain)
		if err != nil {
			return err
		}
		if err := up.swap(ctx, reached, append(slices.Clip(up.manifest.Layers), delta)); err != nil {
			return err
		}
		up.Vault.counts.Deltas.Add(1)
		if err := up.mergeDeltas(ctx); err != nil {
			return err
		}
	}
	return nil
}

// gather reads until the batch is full or the local copy's mark is reached.
func (up *upload) gather(ctx context.Context, tail Tail, arrived host.Signal, batch *changes) error {
	end := up.local.Mark().Offset
	for tail.Position() < end && batch.size() < up.Vault.sortBytes {
		raw, err := tail.Next()
		switch {
		case err != nil:
		case raw == nil && tail.Position() < end:
			began := time.Now()
			err = host.Real.Wait(ctx, arrived, tailPatience)
			up.working = up.working.Add(time.Since(began))
		case raw != nil && raw.Offset < end:
			err = batch.add(raw.Key, raw.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// changes holds changelog records to be sorted, with no pointer for the collector to follow.
type changes struct {
	arena []byte
	list  []change
}

type change struct {
	key, value, end uint32 // in the arena
	deleted         bool
}

func (c *changes) size() int { return len(c.arena) + 16*len(c.list) }

func (c *changes) add(key, logged []byte) (err error) {
	var value []byte
	if logged != nil {
		if value, err = wire.ChangedValue(logged); err != nil {
			return err
		}
	}
	c.arena = append(c.arena, 0) // so that even empty changes begin at rising places
	start := uint32(len(c.arena))
	c.arena = append(append(c.arena, key...), value...)
	c.list = append(c.list, change{key: start, value: start + uint32(len(key)), end: uint32(len(c.arena)), deleted: logged == nil})
	return nil
}

func (c *changes) keyOf(ch change) []byte { return c.arena[ch.key:ch.value] }

// drain writes the last change of each key, and empties the batch.
func (c *changes) drain(run *state.Run) error {
	defer func() { c.arena, c.list = c.arena[:0], c.list[:0] }()
	slices.SortFunc(c.list, func(a, b change) int {
		return cmp.Or(bytes.Compare(c.keyOf(a), c.keyOf(b)), cmp.Compare(a.key, b.key))
	})
	for i, ch := range c.list {
		if i+1 < len(c.list) && bytes.Equal(c.keyOf(ch), c.keyOf(c.list[i+1])) {
			continue
		}
		var value []byte
		if !ch.deleted {
			value = c.arena[ch.value:ch.end]
		}
		if err := run.Set(c.keyOf(ch), value); err != nil {
			return err
		}
	}
	return nil
}
