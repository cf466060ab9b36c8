package state

import (
	"cmp"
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
	value, _ = getWith(it, key, head) // Close returns the error
	return value, diskError(it.Close())
}

func (p pebbleDB) seek(doubtful bool, use func(getter) error) error {
	// Keys in order ask one table's filter many times, so it need not stay in the cache.
	it, err := p.db.NewIter(&pebble.IterOptions{UseL6Filters: doubtful})
	if err != nil {
		return diskError(err)
	}
	err = use(func(key, head []byte) ([]byte, error) { return getWith(it, key, head) })
	return diskError(cmp.Or(err, it.Close()))
}

func getWith(it *pebble.Iterator, key, head []byte) ([]byte, error) {
	if !it.SeekPrefixGE(key) {
		return nil, it.Error()
	}
	stored, err := it.ValueAndErr()
	return joined(head, stored), err
}
