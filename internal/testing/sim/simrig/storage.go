package simrig

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// A Storage is a config.Storage in memory.
type Storage map[string][]byte

// Put keeps a copy of a blob.
func (s Storage) Put(_ context.Context, name string, blob []byte) error {
	s[name] = bytes.Clone(blob)
	return nil
}

// Get returns a copy of a blob.
func (s Storage) Get(_ context.Context, name string) ([]byte, error) {
	if blob, ok := s[name]; ok {
		return bytes.Clone(blob), nil
	}
	return nil, fs.ErrNotExist
}

// List returns the names with a prefix, in order.
func (s Storage) List(_ context.Context, prefix string) ([]string, error) {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return !strings.HasPrefix(name, prefix) }), nil
}

// Delete removes a blob.
func (s Storage) Delete(_ context.Context, name string) error {
	delete(s, name)
	return nil
}
