package fetch

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/spare"
)

// spilled is a batch's place in the file that it shares with the rest of its response.
type spilled struct {
	file *os.File
	at   int64
	last bool
}

// spill writes to a file that has no name, so that no crash can leave it behind.
func (f *Fetcher) spill(from io.Reader) (file *os.File, size int64, err error) {
	if file, err = os.CreateTemp(f.Dir, "fetched"); err != nil {
		return nil, 0, state.DiskError{Err: err}
	}
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(file, from)
	}
	if err == nil {
		return file, size, nil
	}
	_ = file.Close()
	if errors.As(err, new(*os.PathError)) {
		err = state.DiskError{Err: err}
	}
	return nil, 0, err
}

// keep moves batches out of their response, or a slow task would keep all of that alive.
func (f *Fetcher) keep(batches []batch) error {
	var size int64
	for _, b := range batches {
		size += b.size
	}
	if size <= f.room(f.queueBudget()) {
		for i, b := range batches {
			batches[i].bytes = append(spare.Take(len(b.bytes)), b.bytes...)
		}
		f.held.Add(size)
		return nil
	}
	parts := make([]io.Reader, len(batches))
	for i, b := range batches {
		parts[i] = bytes.NewReader(b.bytes)
	}
	file, _, err := f.spill(io.MultiReader(parts...))
	if err != nil {
		clear(batches)
		return err
	}
	var at int64
	for i := range batches {
		batches[i].bytes, batches[i].spilled = nil, &spilled{file, at, i == len(batches)-1}
		at += batches[i].size
	}
	return nil
}

// load returns a batch's bytes, which no longer count as held.
func (f *Fetcher) load(b batch) ([]byte, error) {
	defer f.drop([]batch{b})
	if b.spilled == nil {
		return b.bytes, nil
	}
	loaded := make([]byte, b.size)
	if _, err := b.spilled.file.ReadAt(loaded, b.spilled.at); err != nil {
		return nil, state.DiskError{Err: err}
	}
	return loaded, nil
}

func (f *Fetcher) drop(batches []batch) {
	for _, b := range batches {
		f.held.Add(-int64(len(b.bytes)))
		if b.spilled != nil && b.spilled.last {
			_ = b.spilled.file.Close()
		}
	}
}
