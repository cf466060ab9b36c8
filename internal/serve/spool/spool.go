// Package spool holds bytes that are on their way through a query, on disk unless they are few.
package spool

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/weirstream/weir/internal/serve/api"
)

const (
	// tailBytes is how much a file has in memory.
	tailBytes = 16 << 10
	// strandedBytes is how much when the disk fails, which is when metrics matter most.
	strandedBytes = 1 << 20
)

// A Dir is where files go, and bounds them together.
type Dir struct {
	Path     string
	MaxBytes int64
	used     atomic.Int64
}

// New returns an empty file, which must be closed.
func (d *Dir) New() *File { return &File{dir: d} }

// A File is appended to by one goroutine, and read at any place. After a write has failed,
// so do the rest.
type File struct {
	dir *Dir
	// The contents are the first stored bytes of disk, and then tail.
	disk   *os.File
	stored int64
	tail   []byte
	err    error
}

// Size returns how much has been written.
func (f *File) Size() int64 { return f.stored + int64(len(f.tail)) }

// Err returns the error of the write that failed, if one has.
func (f *File) Err() error { return f.err }

func (f *File) Write(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	if size := len(f.tail) + len(p); size > tailBytes {
		err := f.store(p)
		if err == nil {
			return len(p), nil
		}
		if size > strandedBytes {
			f.err = api.Unavailable("there is no room for the answer in %s: %v", f.dir.Path, err)
			return 0, f.err
		}
	}
	f.tail = append(f.tail, p...)
	return len(p), nil
}

var errFull = errors.New("other queries have taken it")

// store moves the tail, and then p, to the disk. If it fails, the contents are as they were.
func (f *File) store(p []byte) (err error) {
	size := int64(len(f.tail) + len(p))
	defer func() {
		if err != nil {
			f.dir.used.Add(-size)
		}
	}()
	if f.dir.used.Add(size) > f.dir.MaxBytes {
		return errFull
	}
	if f.disk == nil {
		if f.disk, err = os.CreateTemp(f.dir.Path, "answer-"); err != nil {
			return err
		}
		_ = os.Remove(f.disk.Name()) // so that not even a crash leaves it behind
	}
	if _, err = f.disk.WriteAt(f.tail, f.stored); err != nil {
		return err
	}
	if _, err = f.disk.WriteAt(p, f.Size()); err != nil {
		return err
	}
	f.stored, f.tail = f.stored+size, f.tail[:0]
	return nil
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, at int64) (n int, err error) {
	if at < f.stored {
		if n, err = f.disk.ReadAt(p[:min(int64(len(p)), f.stored-at)], at); err != nil {
			return n, err
		}
	}
	if inTail := at + int64(n) - f.stored; inTail >= 0 && inTail < int64(len(f.tail)) {
		n += copy(p[n:], f.tail[inTail:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Reader returns what has been written so far.
func (f *File) Reader() *io.SectionReader { return io.NewSectionReader(f, 0, f.Size()) }

// Close empties the file, which may then be used again.
func (f *File) Close() {
	if f.disk != nil {
		_ = f.disk.Close() // nothing in it is wanted
	}
	f.dir.used.Add(-f.stored)
	*f = File{dir: f.dir}
}
