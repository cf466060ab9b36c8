package state

import (
	"errors"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var errGone = errors.New("its directory has been deleted")

// A pinnedFS is the real disk, for as long as a path leads to the directory that it led
// to at first. If that is deleted, the lock goes with it, and another instance may make
// its own in that place. Pebble names its files by number, so the two would then read and
// delete each other's.
type pinnedFS struct {
	vfs.FS
	// held is kept open, or the next directory could be given its inode.
	held *os.File
	// gone is told too, as Pebble does not pass every error on.
	gone func()
}

func pin(dir string, gone func()) (*pinnedFS, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	held, err := os.Open(dir)
	return &pinnedFS{vfs.Default, held, gone}, err
}

func (p *pinnedFS) isGone() bool {
	was, err := p.held.Stat()
	if err != nil {
		return true
	}
	is, err := os.Stat(p.held.Name())
	return errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(was, is)
}

func (p *pinnedFS) check() error {
	if !p.isGone() {
		return nil
	}
	p.gone()
	return errGone
}

func (p *pinnedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	return p.FS.Create(name, category)
}

func (p *pinnedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	return p.FS.Open(name, options...)
}

func (p *pinnedFS) ifPinned(change func() error) error {
	if err := p.check(); err != nil {
		return err
	}
	return change()
}

func (p *pinnedFS) Link(from, to string) error {
	return p.ifPinned(func() error { return p.FS.Link(from, to) })
}

func (p *pinnedFS) Rename(from, to string) error {
	return p.ifPinned(func() error { return p.FS.Rename(from, to) })
}

func (p *pinnedFS) Remove(name string) error {
	return p.ifPinned(func() error { return p.FS.Remove(name) })
}

func (p *pinnedFS) RemoveAll(name string) error {
	return p.ifPinned(func() error { return p.FS.RemoveAll(name) })
}

func (p *pinnedFS) MkdirAll(dir string, mode os.FileMode) error {
	return p.ifPinned(func() error { return p.FS.MkdirAll(dir, mode) })
}
