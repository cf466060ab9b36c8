package storage_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/internal/testing/storagetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name string) string {
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte("half"), 0o600))
	return path
}

func expectTree(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		got = append(got, name)
		return err
	}))
	if !slices.Equal(got[1:], want) {
		t.Errorf("the folder has %q, and should have %q", got[1:], want)
	}
}

func TestAFolderIsAStorage(t *testing.T) {
	dir := t.TempDir()
	storagetest.Run(t, func(_ *testing.T, prefix string) config.Storage {
		return storage.Bounded(storage.Folder(filepath.Join(dir, prefix)))
	})
	expectTree(t, filepath.Join(dir, "Writers"), "shared")
}

func TestListDeletesWhatAKillHasLeftUnderItsPrefix(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/dead/~weir-1", "a/notes.txt~", "a/whole", "b/~weir-2"} {
		write(t, dir, name)
	}
	check(t, os.MkdirAll(filepath.Join(dir, "a/empty/too"), 0o700))
	writer := flock.New(write(t, dir, "a/live/~weir-3"))
	check(t, writer.Lock())
	defer writer.Close()

	names, err := storage.Folder(dir).List(t.Context(), "a/")
	if err != nil || !slices.Equal(names, []string{"a/whole"}) {
		t.Errorf("%q are listed: %v", names, err)
	}
	expectTree(t, dir, "a", "a/live", "a/live/~weir-3", "a/notes.txt~", "a/whole", "b", "b/~weir-2")
}

func TestDeleteKeepsTheFolderAndItsLinks(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	check(t, os.Symlink(elsewhere, filepath.Join(dir, "link")))
	for _, name := range []string{"a/b/c", "link/d"} {
		check(t, storage.Folder(dir).Put(t.Context(), name, nil))
		check(t, storage.Folder(dir).Delete(t.Context(), name))
	}
	expectTree(t, dir, "link")
	expectTree(t, elsewhere)
}

func TestAFileIsNoFolder(t *testing.T) {
	storagetest.ExpectErrors(t, storage.Folder(write(t, t.TempDir(), "file")), "needs a folder")
}

func TestAHugeFileIsNotRead(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Truncate(write(t, dir, "huge"), 1<<30))
	_, err := storage.Folder(dir).Get(t.Context(), "huge")
	storagetest.ExpectError(t, err, "huge", "256 MiB")
}

// hung ignores its context, as a lost mount does.
type hung struct {
	config.Storage
	called  func()
	release chan struct{}
}

func (h hung) Get(context.Context, string) ([]byte, error) {
	h.called()
	<-h.release
	return nil, nil
}

func TestABoundedCallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	inside := hung{called: cancel, release: make(chan struct{})}
	defer close(inside.release)
	if _, err := storage.Bounded(inside).Get(ctx, "name"); !errors.Is(err, context.Canceled) {
		t.Errorf("it gave %v", err)
	}
}

func TestOpenTellsFoldersFromMistakes(t *testing.T) {
	for _, url := range []string{"dir", "/var/lib/weir", "./s3:bucket", "saved/09:00"} {
		if opened, err := storage.Open(config.Place{URL: url}); opened != storage.Folder(url) {
			t.Errorf("%s opens %v: %v", url, opened, err)
		}
	}
	for url, fix := range map[string]string{
		"": "give a folder", "s3:/bucket": "write //", "S3://bucket": "kstore/s3", "hbase+https://host/table": "kstore/hbase",
		"redis://:secret@host": "--redis", "ftp://me:secret@host": "no storage for ftp://",
	} {
		_, err := storage.Open(config.Place{URL: url})
		storagetest.ExpectError(t, err, fix)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the password is in: %v", err)
		}
	}
}
