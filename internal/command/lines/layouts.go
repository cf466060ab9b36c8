package lines

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// collectionWriter returns what writes a key and an array of its items, unless it has none. A
// map's items are entries, and the bytes of a list's or a set's are an array of their own.
func (d *dump) collectionWriter(ctx context.Context, partition int32, keys *form) (func(key, head []byte) (bool, error), error) {
	c := d.store.Collection
	items, err := d.read(ctx, c.Items, partition)
	members, values, isMap := keysOf(c.Members), valuesOf(c.Items.Values), c.HasValues && c.Members.Typed != nil
	only, bytesOf := values, func(item plan.Item) []byte { return item.Value }
	if !c.HasValues {
		only, bytesOf = members, func(item plan.Item) []byte { return item.Member }
	}
	return func(key, head []byte) (written bool, failure error) {
		allExact := true
		err := c.Each(items.copy, key, head, func(item plan.Item) bool {
			if written {
				d.print(",")
			} else {
				written, failure = true, d.field(`{"key`, keys, key)
				d.print(`,"value":[`)
			}
			if isMap {
				failure = cmp.Or(failure, d.field(`{"key`, members, item.Member), d.field(`,"value`, values, item.Value))
				d.print("}")
				return failure == nil
			}
			text, exact, err := only.write(bytesOf(item))
			d.print(string(text))
			allExact, failure = allExact && exact, cmp.Or(failure, err)
			return failure == nil
		})
		if err = cmp.Or(err, failure); err != nil || !written {
			return false, err
		}
		if before := `],"valueHex":[`; !allExact {
			err = c.Each(items.copy, key, head, func(item plan.Item) bool {
				d.print(fmt.Sprintf(`%s"%x"`, before, bytesOf(item)))
				before = ","
				return true
			})
		}
		d.print("]")
		return true, err
	}, err
}

// writeTimers leaves out their index, and those that have fired early.
func (d *dump) writeTimers(ctx context.Context, partition int32, entries part) error {
	s := d.store
	keys, isTasks := keysOf(s.Keys), d.ownership(partition)
	if s.Split == plan.ByPaneTimer { // its codec is that of its letters
		keys = keysOf(plan.Codec{})
	}
	return each(ctx, entries.copy, func(stored, value []byte) error {
		key, at, isTimer := task.CutTimer(stored)
		if !isTimer || !task.IsPending(value) {
			return nil
		}
		shown, err := keys.show(key)
		if err != nil {
			return err
		}
		d.print(fmt.Sprintf(`{"key":{"key":%s,"time":%d},"value":true`, shown, at))
		return d.endLine("", partition, isTasks(key) || s.Split == plan.ByPaneTimer && s.Changelog.Partitions > 1)
	})
}

// writeWindows writes what a query for each key would give.
func (d *dump) writeWindows(ctx context.Context, partition int32, entries part) (failure error) {
	defer catch(&failure)
	f := d.Graph.Function(d.store.Name)
	watermark, err := d.watermarkOf(ctx, partition)
	if err != nil {
		return err
	}
	owners, err := d.table()
	if err != nil {
		return err
	}
	for raw, err := range entries.Under(ctx, nil) {
		if err == nil {
			err = f.Windows.KeysIn(raw.Key, raw.Value, func(key []byte) { owners.Set(key, []byte{0}) })
		}
		if err != nil {
			return err
		}
	}
	sorted, err := owners.Copy()
	if err != nil {
		return err
	}
	opened := state.NewStore(entries.copy, &state.Owner{Fail: func(err error) { failure = err }})
	opened.ReadOnly, opened.Uncached = true, true
	scope, keys, isTasks := state.Stores(func(string) *state.Store { return opened }), keysOf(f.Keys), d.ownership(partition)
	return each(ctx, sorted, func(key, _ []byte) error {
		shown, err := keys.show(key)
		if err == nil {
			err = f.Windows.Each(scope, key, watermark, func(w plan.OpenWindow) error {
				d.print(fmt.Sprintf(`{"key":{"key":%s,"start":%d,"end":%d},"value":%s`, shown, w.Start, w.End, marshal(w.Shown, w.Encoded)))
				return cmp.Or(failure, d.endLine("", partition, isTasks(key)))
			})
		}
		return cmp.Or(failure, err)
	})
}

// watermarkOf returns one at which the open windows are whole in what has already been read. A
// pane outlives the first of its windows, and only the timers say exactly which have closed.
func (d *dump) watermarkOf(ctx context.Context, partition int32) (int64, error) {
	positions, err := kafka.Retry(ctx, d.Cluster, "read the app's offsets", func() (map[string]map[int32]wire.Position, error) {
		return group.AllPositions(ctx, d.Cluster, d.Graph.App.ID)
	})
	if err != nil {
		return 0, err
	}
	watermark := int64(math.MaxInt64)
	for _, n := range d.store.Above() {
		if n.Kind != plan.Source || n.Topic.Role == plan.Resend {
			continue
		}
		reached := d.stored.Input(n.Topic).Floor(partition)
		if p, committed := positions[n.Topic.Kafka][partition]; committed && p.Generation == d.stored.Generation {
			reached = max(reached, p.Watermark)
		}
		watermark = min(watermark, reached)
	}
	if d.store.Dealing.After == nil {
		return watermark, nil
	}
	timers, err := d.read(ctx, d.store.Dealing.After, partition)
	if err != nil {
		return 0, err
	}
	err = timers.copy.Scan(state.Span{}, func(key, _ []byte) bool {
		if _, at, isTimer := task.CutTimer(key); isTimer {
			watermark = max(watermark, at-1)
		}
		return false
	})
	return watermark, err
}
