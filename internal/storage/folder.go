package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Folder keeps each blob in a file.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Put writes a file beside the blob's, and renames it.
func (f Folder) Put(_ context.Context, name string, blob []byte) error {
	path := f.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+"~", blob, 0o600); err != nil {
		return err
	}
	return os.Rename(path+"~", path)
}

// Get reads a blob.
func (f Folder) Get(_ context.Context, name string) ([]byte, error) { return os.ReadFile(f.path(name)) }

// List walks the folder.
func (f Folder) List(_ context.Context, prefix string) (names []string, _ error) {
	err := fs.WalkDir(os.DirFS(string(f)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(name, prefix) && !strings.HasSuffix(name, "~") {
			names = append(names, name)
		}
		return unlessMissing(err)
	})
	return names, err
}

// Delete removes a blob.
func (f Folder) Delete(_ context.Context, name string) error {
	return unlessMissing(os.Remove(f.path(name)))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
