package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// A Folder keeps each blob in a file. Any number of processes may share it.
//
// A blob is written as a draft beside its file, synced, and renamed. The writer holds a lock
// on the draft, which the kernel drops when it dies. So a draft that can be locked is what a
// kill has left, whatever its age, and List deletes those that it meets.
//
// A directory goes with its last file. That can happen under a writer, as can the deletion of
// a draft that is not yet locked. The writer then finds something missing, and begins again.
type Folder string

const (
	draftPrefix = "~weir-" // no blob's name has a tilde
	putAttempts = 100
)

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Put returns once the blob would outlast a loss of power.
func (f Folder) Put(ctx context.Context, name string, blob []byte) error {
	if err := cmp.Or(ctx.Err(), CheckBlob(name, blob)); err != nil {
		return err
	}
	err := replace(f.path(name), blob)
	for attempt := 1; attempt < putAttempts && errors.Is(err, fs.ErrNotExist); attempt++ {
		err = replace(f.path(name), blob)
	}
	if err != nil {
		f.prune(path.Dir(name))
	}
	return f.explain(err)
}

func replace(file string, blob []byte) error {
	dir := filepath.Dir(file)
	if err := makeDir(dir); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return err
	}
	defer draft.Close()
	_ = lock(draft) // without it, the draft may only have to be written again
	_, err = draft.Write(blob)
	if err == nil {
		err = draft.Sync()
	}
	if err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		os.Remove(draft.Name())
		return err
	}
	return syncDir(dir)
}

func lock(draft *os.File) error {
	return syscall.Flock(int(draft.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// makeDir is a durable os.MkdirAll.
func makeDir(dir string) error {
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := makeDir(parent); err != nil {
			return err
		}
		err = os.Mkdir(dir, 0o700)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	opened, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer opened.Close()
	err = opened.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // as on some network file systems
		return nil
	}
	return err
}

// Get reads a blob.
func (f Folder) Get(ctx context.Context, name string) ([]byte, error) {
	if err := cmp.Or(ctx.Err(), CheckName(name)); err != nil {
		return nil, err
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, f.explain(err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, &fs.PathError{Op: "read", Path: file.Name(), Err: fs.ErrNotExist}
	}
	blob, err := ReadBlob(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file.Name(), err)
	}
	return blob, nil
}

// List reads only the directories that can have such names.
func (f Folder) List(ctx context.Context, prefix string) ([]string, error) {
	if err := CheckPrefix(prefix); err != nil {
		return nil, err
	}
	dir, _ := path.Split(prefix)
	names, err := f.list(ctx, nil, dir, prefix)
	return names, f.explain(err)
}

// list appends to names. The directory is empty, or ends with a slash.
func (f Folder) list(ctx context.Context, names []string, dir, prefix string) ([]string, error) {
	entries, err := os.ReadDir(f.path(dir))
	if err = cmp.Or(ctx.Err(), unlessMissing(err)); err != nil {
		return nil, err
	}
	// A kill can leave a directory empty. With no prefix, one may as well be the user's own.
	if len(entries) == 0 && prefix != "" {
		f.prune(path.Clean(dir))
	}
	for _, entry := range entries {
		switch name := dir + entry.Name(); {
		case strings.HasPrefix(entry.Name(), draftPrefix):
			f.deleteIfForsaken(name)
		case !strings.HasPrefix(name, prefix) || !IsName(name):
		case !entry.IsDir():
			names = append(names, name)
		default:
			if names, err = f.list(ctx, names, name+"/", prefix); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// deleteIfForsaken may fail, as a folder can be listed by one who may not write it.
func (f Folder) deleteIfForsaken(name string) {
	draft, err := os.OpenFile(f.path(name), os.O_WRONLY, 0) // NFS locks only what is open for writing
	if err != nil {
		return
	}
	err = lock(draft)
	draft.Close()
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		os.Remove(draft.Name())
		f.prune(path.Dir(name))
	}
}

// Delete removes a blob, and the directories that had nothing else.
func (f Folder) Delete(ctx context.Context, name string) error {
	if err := cmp.Or(ctx.Err(), CheckName(name)); err != nil {
		return err
	}
	err := unlessMissing(os.Remove(f.path(name)))
	if errors.Is(err, syscall.ENOTEMPTY) { // a directory is no blob
		return nil
	}
	f.prune(path.Dir(name))
	return f.explain(err)
}

// prune removes a directory and its parents while they are empty, but never the folder itself.
func (f Folder) prune(dir string) {
	for ; dir != "."; dir = path.Dir(dir) {
		err := syscall.Rmdir(f.path(dir)) // os.Remove would take a link to a full one
		if unlessMissing(err) != nil {
			return
		}
	}
}

func (f Folder) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("this user may not use the folder %s: let it read and write there, or give another: %w", f, err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk under %s is full: free some space, or give another folder: %w", f, err)
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("a file is where %s needs a folder: move it, or give another folder: %w", f, err)
	}
	return err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
