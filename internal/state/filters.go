package state

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble's Get never uses the bottom level's filters. An iterator can, and then finds that a key
// is absent three times as fast. But it reads each level that has the key, and not only the first.
// And a filter is far larger than a block, so it is a loss unless it stays in the cache.

const (
	// A filter is at most about an eighth of its table, and the memtables take half of the cache.
	diskPerCache = 2
	// The disk is measured once in so many reads.
	readsPerMeasure = 4096
)

// A filterRoom knows whether the cache can hold every filter.
type filterRoom struct {
	memory int64
	reads  atomic.Int64
	fits   atomic.Bool
}

func (p pebbleDB) filtersFit() bool {
	f := p.filters
	if f.reads.Add(1)%readsPerMeasure == 1 {
		f.fits.Store(p.db.Metrics().Total().TablesSize <= diskPerCache*f.memory)
	}
	return f.fits.Load()
}

func (p pebbleDB) get(key, head []byte, doubtful bool) (value []byte, _ error) {
	if !doubtful || !p.filtersFit() {
		return p.pebbleReader.get(key, head, false)
	}
	it, err := p.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return nil, diskError(err)
	}
	if it.SeekPrefixGE(key) {
		if stored, err := it.ValueAndErr(); err == nil { // else Close returns it
			value = joined(head, stored)
		}
	}
	return value, diskError(it.Close())
}
