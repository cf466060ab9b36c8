package processor

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
)

// A key may be in several partitions of a global table's topic, and their records reach
// each instance in another order. So the row depends only on the key's last record in each
// partition, which is also all that compaction leaves for an instance that loads afresh.
//
// The winner's time alone would not do. The next record in its partition may be older than
// one that it has beaten, whose value is then needed. A key that keeps to one partition
// has no such value, and costs a stamp.

// rivals keeps the newest of each key's records in a global table.
type rivals[K, V any] struct {
	serde[K, V]
	rows  *kstore.Store[K, V]
	notes state.Cache[[]wire.Rival]
	key   []byte
}

var rivalsCodec = codec.Func(wire.AppendRivals, wire.ParseRivals)

func (t *rivals[K, V]) apply(r Record[K, V], stamp wire.Stamp) (err error) {
	if r.NullKey {
		return nil
	}
	if t.key, err = t.keys.Append(t.key[:0], r.Key); err != nil {
		return fmt.Errorf("encoding a key: %w", err)
	}
	all, _ := t.notes.Get(t.key)
	was := wire.Newest(all)
	own := slices.IndexFunc(all, func(rival wire.Rival) bool { return rival.Partition == stamp.Partition })
	if own < 0 {
		own, all = len(all), append(all, wire.Rival{})
	}
	all[own] = wire.Rival{Stamp: stamp}
	newest := wire.Newest(all)

	if was >= 0 && was != own && was != newest {
		beaten, _ := t.rows.Get(r.Key)
		err = t.setAside(&all[was], beaten)
	}
	if err == nil && own != newest && !r.NullValue {
		err = t.setAside(&all[own], r.Value)
	}
	switch {
	case err != nil:
	case newest < 0:
		t.rows.Delete(r.Key)
	case newest == own:
		t.rows.Put(r.Key, r.Value)
	case newest != was:
		err = t.reinstate(r.Key, &all[newest])
	}
	t.notes.Put(t.key, all)
	return err
}

func (t *rivals[K, V]) setAside(rival *wire.Rival, value V) (err error) {
	if rival.Value, err = t.values.Append([]byte{}, value); err != nil {
		return fmt.Errorf("encoding a value: %w", err)
	}
	return nil
}

func (t *rivals[K, V]) reinstate(key K, rival *wire.Rival) error {
	value, err := t.values.Decode(rival.Value)
	if err != nil {
		return fmt.Errorf("decoding the key's value from partition %d: %w", rival.Partition, err)
	}
	t.rows.Put(key, value)
	rival.Value = nil
	return nil
}
