// Package state keeps stores: committed copies in one Pebble for the instance,
// and a write-back cache of decoded values over each.
//
// Pebble has no write-ahead log here, because the changelog is that log. It
// holds only committed data, and each copy's Mark is written after the data that
// it covers. Memtables flush in order, so after a crash every copy is some
// committed state at or beyond its mark, and replaying from the mark mends it.
package state

import (
	"errors"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A DiskError is a failure of the local copy. No record is to blame for it.
type DiskError struct{ Err error }

func (e DiskError) Error() string { return "local state: " + e.Err.Error() }
func (e DiskError) Unwrap() error { return e.Err }

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return DiskError{err}
}

// Corrupt reports whether an error means that the files must be thrown away.
func Corrupt(err error) bool { return pebble.IsCorruptionError(err) || errors.Is(err, errBadMark) }

// Options configures a DB.
type Options struct {
	FS     vfs.FS // nil for the real disk
	Memory int64  // for the block cache and memtables together
	Log    *slog.Logger
}

// A DB holds the local copies of all of an instance's stores.
type DB struct {
	lsm    lsm
	log    *slog.Logger
	fs     vfs.FS
	pinned *pinnedFS // nil unless fs is the real disk
	// staging is where tables wait to be ingested.
	staging string
	staged  atomic.Int64 // numbers their files

	livesMu sync.Mutex
	lives   map[string]int // by a copy's prefix: how often it has been emptied

	failOnce sync.Once
	failed   chan struct{}
	failure  error // set before failed is closed
}

// Open opens or creates the DB in a directory.
func Open(dir string, options Options) (*DB, error) {
	db := &DB{log: options.Log, fs: options.FS, lives: map[string]int{}, failed: make(chan struct{})}
	if db.fs == nil {
		var err error
		if db.pinned, err = pin(dir, func() { db.fail(errGone) }); err != nil {
			return db, diskError(err)
		}
		db.fs = db.pinned
	}
	db.staging = db.fs.PathJoin(dir, "staging")
	if err := db.fs.RemoveAll(db.staging); err != nil {
		return db, diskError(err)
	}
	opened := make(chan error, 1)
	go func() { // Pebble may report a failure through a call that must not return.
		var err error
		db.lsm, err = openPebble(dir, options.Memory, db)
		opened <- err
	}()
	select {
	case err := <-opened:
		return db, err
	case <-db.failed:
		return db, db.failure
	}
}

func (db *DB) fail(err error) {
	db.failOnce.Do(func() {
		if db.pinned != nil && db.pinned.isGone() { // Pebble's own words may hide the cause
			err = errGone
		}
		db.failure = DiskError{err}
		close(db.failed)
	})
}

// Failed is closed when the DB meets a failure outside any call, such as a full
// disk. Calls may block for ever from then on.
func (db *DB) Failed() <-chan struct{} { return db.failed }

// Err returns that failure, if there has been one.
func (db *DB) Err() error {
	select {
	case <-db.failed:
		return db.failure
	default:
		return nil
	}
}

// Flush puts on disk all that has been written.
func (db *DB) Flush() error {
	flushed, err := db.lsm.flush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
		return nil
	case <-db.failed:
		return db.failure
	}
}

// DiskBytes estimates the size of all of a store's copies.
func (db *DB) DiskBytes(store string) int64 {
	return db.lsm.diskBytes(Span{From: append([]byte(store), 0), To: append([]byte(store), 1)})
}

// Close loses what has not been flushed, as a crash would. Whatever is still using the
// DB meets an error.
func (db *DB) Close() error {
	err := db.lsm.close()
	if db.pinned != nil {
		_ = db.pinned.held.Close() // it was only looked at
	}
	return err
}

// Gone reports whether an error comes from the deletion of the DB's directory or its files.
func Gone(err error) bool {
	var disk DiskError
	return errors.As(err, &disk) && (errors.Is(disk, errGone) || errors.Is(disk, fs.ErrNotExist))
}
