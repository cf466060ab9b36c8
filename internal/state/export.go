package state

import (
	"bytes"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrEmptied means that a copy was emptied while it was being exported.
var ErrEmptied = errors.New("the copy was emptied meanwhile")

var sortedOptions = func() *pebble.Options {
	o := new(pebble.Options)
	o.Levels[0] = tableOptions()
	o.EnsureDefaults()
	return o
}()

// A Run writes rising keys of one copy as sstables, in memory and one at a
// time. An Import takes them as they are.
type Run struct {
	// Entries counts the keys and deletions so far.
	Entries int64

	copy       *Copy
	tableBytes uint64
	emit       func(encoded []byte) error
	file       objstorage.MemObj
	writer     *sstable.Writer // nil between sstables
	key        []byte
}

// NewRun returns a run of a copy that emits each sstable when it has about that many bytes.
// They are valid only during the call.
func NewRun(c *Copy, tableBytes int, emit func(encoded []byte) error) *Run {
	return &Run{copy: c, tableBytes: uint64(tableBytes), emit: emit}
}

// Set adds a key. A nil value deletes it from the runs imported before this one.
func (r *Run) Set(key, value []byte) error {
	if err := r.add(key, value); err != nil || !r.full() {
		return err
	}
	return r.Flush()
}

func (r *Run) add(key, value []byte) error {
	if r.writer == nil {
		r.writer = sstable.NewWriter(&r.file, sortedOptions.MakeWriterOptions(0, pebbleFormat.MaxTableFormat()))
	}
	r.Entries++
	r.key = r.copy.appendKey(r.key[:0], key)
	if value == nil {
		return r.writer.Delete(r.key)
	}
	return r.writer.Set(r.key, value)
}

func (r *Run) full() bool { return r.writer.Raw().EstimatedSize() >= r.tableBytes }

// Flush emits the sstable that has been begun, if any.
func (r *Run) Flush() error {
	if r.writer == nil {
		return nil
	}
	defer r.file.Abort() // empties it for the next
	err := r.writer.Close()
	r.writer = nil
	if err != nil {
		return err
	}
	return r.emit(r.file.Data())
}

// Export adds the whole copy to the run, beside whoever is writing the copy. It
// holds nothing of Pebble's while it emits, so it may take as long as it likes. The
// result is no snapshot, but like any copy it is at or beyond the mark, which is the
// one that the copy was opened with.
func (r *Run) Export() error {
	var from []byte
	for more := true; more; {
		var addErr error
		more = false
		err := r.copy.Scan(Span{From: from}, func(key, value []byte) bool {
			if addErr = r.add(key, present(value)); addErr == nil && r.full() {
				from, more = append(bytes.Clone(key), 0), true
			}
			return addErr == nil && !more
		})
		if err = errors.Join(err, addErr); err == nil {
			err = r.Flush()
		}
		if err != nil {
			return err
		}
	}
	if r.copy.currentLife() != r.copy.life {
		return ErrEmptied
	}
	return nil
}

// present keeps an empty value from being taken for a deletion.
func present(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

// ReadSSTable yields the entries of an sstable that a Run of this copy wrote, until yield
// returns false. A deletion has a nil value. The bytes are valid only during the call.
func (c *Copy) ReadSSTable(encoded []byte, yield func(key, value []byte) bool) error {
	return readTable(vfs.NewMemFile(encoded), func(key, value []byte) bool { return yield(key[len(c.prefix)+1:], value) })
}

func readTable(file vfs.File, yield func(key, value []byte) bool) (err error) {
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return err
	}
	reader, err := sstable.NewReader(context.Background(), readable, sortedOptions.MakeReaderOptions())
	if err != nil {
		return err
	}
	defer reader.Close()
	it, err := reader.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	for entry := it.First(); entry != nil; entry = it.Next() {
		var value []byte
		if entry.Kind() != pebble.InternalKeyKindDelete {
			if value, _, err = entry.Value(nil); err != nil {
				return err
			}
			value = present(value)
		}
		if !yield(entry.K.UserKey, value) {
			break
		}
	}
	return it.Error()
}
