package state

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Purge rewrites the files that still have values which were deleted or replaced. The time is
// kept for LastPurge.
func (db *DB) Purge(ctx context.Context, at time.Time) error { return db.lsm.purge(ctx, at) }

// LastPurge returns the time of the last purge to have ended, or zero.
func (db *DB) LastPurge() time.Time { return db.lsm.lastPurge() }

// A purgeNote is a file beside Pebble's. If it is lost, there is only one more purge.
type purgeNote struct {
	fs   vfs.FS
	path string
}

func (n purgeNote) lastPurge() (at time.Time) {
	file, err := n.fs.Open(n.path)
	if err != nil {
		return at
	}
	defer file.Close()
	text, _ := io.ReadAll(file)
	at, _ = time.Parse(time.RFC3339Nano, string(text))
	return at
}

func (n purgeNote) write(at time.Time) error {
	file, err := n.fs.Create(n.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(at.UTC().AppendFormat(nil, time.RFC3339Nano))
	return errors.Join(err, file.Close())
}

func (p pebbleDB) purge(ctx context.Context, at time.Time) error {
	err := p.db.Compact(ctx, []byte{0}, []byte{0xff}, false) // every key begins with a store's name
	if err == nil {
		err = p.write(at)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return diskError(err)
}
