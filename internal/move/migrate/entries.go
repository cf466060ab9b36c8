package migrate

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An edit returns the entry that takes the place of one in a task.
type edit func(task int32, key, value []byte) (newKey, newValue []byte, _ error)

const taskBytes = 4

func appendTask(dst []byte, task int32) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(task))
}

// rewrite replaces a store's log with one on the scratch disk.
func (c conversion) rewrite(ctx context.Context, s *plan.Store, edit edit) error {
	log, count := *c.Cut.Stores[s.Name], func() {}
	if c.Counter != nil {
		count = c.Counter("converting " + s.Name)
	}
	table, err := c.Scratch.Table()
	if err != nil {
		return err
	}
	for task := range log.Partitions() {
		for raw, err := range c.Scratch.Entries(ctx, &log, task) {
			if err != nil {
				return err
			}
			value, err := wire.ChangedValue(raw.Value)
			if err != nil {
				return err
			}
			key, value, err := edit(task, raw.Key, value)
			if err != nil {
				return err
			}
			table.Set(append(appendTask(nil, task), key...), append(wire.BeginChange(nil), value...))
			count()
		}
	}
	log.Collapsed, log.Read = true, func(ctx context.Context, task int32) cut.Records {
		return func(yield func(*record.Raw, error) bool) {
			for raw, err := range table.Under(ctx, appendTask(nil, task)) {
				if err == nil {
					raw.Key = raw.Key[taskBytes:]
				}
				if !yield(raw, err) {
					return
				}
			}
		}
	}
	c.Cut.Stores[s.Name] = &log
	return nil
}

// rekeyOwn is convertOwn for a store whose keys change.
func (c conversion) rekeyOwn(ctx context.Context, convert func(key, value []byte) ([]byte, error)) (rekeyed bool, _ error) {
	origins, err := c.Scratch.Table() // under each new key and task, the old key
	if err != nil {
		return false, err
	}
	width, oldRules, newRules := c.Cut.Stores[c.Store.Name].Partitions(), partition.Any, partition.Any
	err = c.rewrite(ctx, c.Store, func(task int32, key, value []byte) (_, _ []byte, _ error) {
		converted, err := c.key(key)
		if err != nil {
			return nil, nil, err
		}
		oldRules, newRules = oldRules.Placing(key, task, width), newRules.Placing(converted, task, width)
		origins.Set(append(appendTask(wire.AppendSized(nil, converted), task), key...), []byte{0})
		value, err = convert(key, value)
		return converted, value, err
	})
	if err != nil {
		return false, err
	}
	if rekeyed, err = c.goesHome(oldRules|newRules != 0); err != nil {
		return false, err
	}
	c.Cut.Stores[c.Store.Name].Rekeyed = rekeyed
	return rekeyed, c.checkDistinct(origins.Under(ctx, nil), rekeyed)
}

// goesHome reports whether the store's keys are its records', or have owners. A processor's other keys
// stay with their tasks. Placed says that they lie by some rule, as they were or as they will be.
func (c conversion) goesHome(placed bool) (bool, error) {
	s, topic := c.Store, c.Store.PlacedBy()
	switch {
	case topic == nil, topic.Home == nil:
		return false, nil
	case s.Dealing.Chosen:
		return topic.Home.Speller(s.Dealing.Keys) != nil, nil
	case topic.Home.Speller(s.Keys) == nil:
		return false, nil
	case s.Split == plan.ByKey, placed, c.Cut.Manifest.KeysAtHome(s):
		return true, nil
	case c.NewKeys:
		return false, refuse(c.Due, "its keys have the type of its records' keys, but some are in tasks that get no such records, so nothing says which task is to have a new key: "+
			"list the store with processor.Owned; or else %s", orReplay)
	}
	return false, nil
}

// checkDistinct allows one key in several tasks if they all stay there.
func (c conversion) checkDistinct(origins cut.Records, rekeyed bool) error {
	var lastPlace, lastKey []byte
	for raw, err := range origins {
		if err != nil {
			return err
		}
		in := wire.Cursor{Rest: raw.Key}
		in.Take(in.Uvarint())
		place := raw.Key[:len(raw.Key)-len(in.Rest)]
		if !rekeyed {
			place = raw.Key[:len(place)+taskBytes]
		}
		key := in.Rest[taskBytes:]
		if bytes.Equal(place, lastPlace) {
			return refuse(c.Due, "the keys %s and %s become one: keep them apart, or %s", c.show(lastKey), c.show(key), orReplay)
		}
		lastPlace, lastKey = append(lastPlace[:0], place...), append(lastKey[:0], key...)
	}
	return nil
}
