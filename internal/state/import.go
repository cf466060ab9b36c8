package state

import (
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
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
	db := im.copy.db
	if err := db.fs.MkdirAll(db.staging, 0o700); err != nil {
		return diskError(err)
	}
	path := db.fs.PathJoin(db.staging, strconv.FormatInt(db.staged.Add(1), 10))
	file, err := db.fs.Create(path, vfs.WriteCategoryUnspecified)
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
	for _, run := range im.paths {
		if err := c.db.lsm.ingest(run); err != nil {
			return err
		}
	}
	return c.Writer().Close(mark)
}

// Close deletes the sstables that Pebble has not taken.
func (im *Import) Close() {
	for _, run := range im.paths {
		for _, path := range run {
			_ = im.copy.db.fs.Remove(path) // or the next Open does
		}
	}
}
