package state

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

// An Import replaces a copy with runs of sstables. They wait on disk until all
// have come, so an import that is given up leaves the copy as it was.
type Import struct {
	copy *Copy

	mu    sync.Mutex
	paths [][]string // by run
}

// Import begins an import of that many runs. It must be closed.
func (c *Copy) Import(runs int) *Import { return &Import{copy: c, paths: make([][]string, runs)} }

// Add takes one sstable of a run, in any order and from any goroutine. Later runs
// override earlier ones.
func (im *Import) Add(run int, sstable []byte) error {
	file, path, err := im.copy.db.stage()
	if err != nil {
		return diskError(err)
	}
	im.mu.Lock()
	im.paths[run] = append(im.paths[run], path)
	im.mu.Unlock()
	_, err = file.Write(sstable)
	return diskError(errors.Join(err, file.Sync(), file.Close()))
}

// Commit swaps the sstables in. If it fails or the process dies, the copy is left as
// it was, or with a mark that no changelog accepts.
func (im *Import) Commit(mark Mark) error {
	c := im.copy
	empty := c.mark.AsOf.IsZero()
	if err := c.endLife(func() error { return c.Writer().Close(Mark{Offset: -1, AsOf: time.Unix(0, 0).UTC()}) }); err != nil {
		return err
	}
	// What follows goes past the memtables, so it could reach the disk before them.
	if err := c.db.Flush(); err != nil {
		return err
	}
	if !empty {
		if err := c.db.lsm.excise(c.from(dataTag)); err != nil {
			return err
		}
	}
	return im.ingest(mark)
}

func (im *Import) ingest(mark Mark) error {
	for _, run := range im.paths {
		if err := im.copy.db.lsm.ingest(run); err != nil {
			return err
		}
	}
	return im.copy.Writer().Close(mark)
}

// tableBytes is the size of the sstables that Absorb writes.
const tableBytes = 2 << 20

// Absorb applies a sorter's changes to the copy as sstables, and then the mark. Deletions are
// left out if it is known to be empty.
func (c *Copy) Absorb(ctx context.Context, changes *Sorter, empty bool, mark Mark) error {
	im := c.Import(1)
	defer im.Close()
	run := NewRun(c, tableBytes, func(encoded []byte) error { return cmp.Or(ctx.Err(), im.Add(0, encoded)) })
	for key, value := range changes.Sorted() {
		if value == nil && empty {
			continue
		}
		if err := run.Set(key, value); err != nil {
			return err
		}
	}
	// The sstables go past the memtables, where the copy's first mark may still be.
	if err := cmp.Or(changes.Err(), run.Flush(), c.db.Flush()); err != nil {
		return err
	}
	return im.ingest(mark)
}

// Close deletes the sstables that Pebble has not taken.
func (im *Import) Close() {
	for _, run := range im.paths {
		for _, path := range run {
			_ = im.copy.db.fs.Remove(path) // or the next Open does
		}
	}
}
