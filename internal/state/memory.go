package state

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/btree"
)

// A MemoryDisk takes Pebble's place in the simulator, with no goroutine and with just
// the promise that a DB relies on: a crash keeps all that was flushed, and of the rest
// some first few batches. One goroutine at a time may use it.
type MemoryDisk struct {
	flushed   btree.Map[string, []byte]
	unflushed []memoryWrites
	purged    time.Time
}

// Open returns a DB on what was flushed. There must be no other.
func (d *MemoryDisk) Open() *DB {
	fs := vfs.NewMem()
	return &DB{lsm: &memoryLSM{memoryReader{d.flushed.Copy()}, d, fs}, fs: fs, staging: "staging", lives: map[string]int{}, failed: make(chan struct{})}
}

// Crash keeps as many of the unflushed batches as choose says, given their number.
func (d *MemoryDisk) Crash(choose func(batches int) int) {
	for _, writes := range d.unflushed[:choose(len(d.unflushed))] {
		writes.applyTo(&d.flushed)
	}
	d.unflushed = nil
}

type memoryWrite struct {
	key   string
	value []byte
}

type memoryWrites []memoryWrite

func (writes memoryWrites) applyTo(keys *btree.Map[string, []byte]) {
	for _, w := range writes {
		if w.value == nil {
			keys.Delete(w.key)
		} else {
			keys.Set(w.key, w.value)
		}
	}
}

type memoryReader struct{ keys *btree.Map[string, []byte] }

func (r memoryReader) get(key, head []byte, _ bool) ([]byte, error) {
	value, ok := r.keys.Get(string(key))
	if !ok {
		return nil, nil
	}
	return joined(head, value), nil
}

func (r memoryReader) scan(span Span, visit func(key, value []byte) bool) error {
	within := func(key string, value []byte) bool {
		if span.To != nil && key >= string(span.To) {
			return span.Backward
		}
		return key >= string(span.From) && visit([]byte(key), value)
	}
	switch {
	case !span.Backward:
		r.keys.Ascend(string(span.From), within)
	case span.To == nil:
		r.keys.Reverse(within)
	default:
		r.keys.Descend(string(span.To), within)
	}
	return nil
}

type memoryLSM struct {
	memoryReader
	disk *MemoryDisk
	fs   vfs.FS
}

func (m *memoryLSM) write(writes memoryWrites) {
	writes.applyTo(m.keys)
	m.disk.unflushed = append(m.disk.unflushed, writes)
}

func (m *memoryLSM) seek(doubtful bool, use func(getter) error) error {
	return use(func(key, head []byte) ([]byte, error) { return m.get(key, head, doubtful) })
}

func (m *memoryLSM) deleteSpan(span Span) error {
	var deletions memoryWrites
	err := m.scan(span, func(key, _ []byte) bool {
		deletions = append(deletions, memoryWrite{key: string(key)})
		return true
	})
	m.write(deletions)
	return err
}

// ingest goes past what has not been flushed.
func (m *memoryLSM) ingest(paths []string) error {
	var writes memoryWrites
	for _, path := range paths {
		file, err := m.fs.Open(path)
		if err == nil {
			err = readTable(file, func(key, value []byte) bool {
				writes = append(writes, memoryWrite{string(key), bytes.Clone(value)})
				return true
			})
		}
		if err != nil {
			return err
		}
	}
	writes.applyTo(m.keys)
	writes.applyTo(&m.disk.flushed)
	return nil
}

func (m *memoryLSM) flush() (<-chan struct{}, error) {
	m.disk.Crash(func(all int) int { return all })
	done := make(chan struct{})
	close(done)
	return done, nil
}

func (m *memoryLSM) purge(_ context.Context, at time.Time) error {
	m.disk.purged = at
	_, err := m.flush()
	return err
}

func (m *memoryLSM) lastPurge() time.Time       { return m.disk.purged }
func (m *memoryLSM) snapshot() (reader, func()) { return memoryReader{m.keys.Copy()}, func() {} }
func (m *memoryLSM) newBatch() batch            { return &memoryBatch{lsm: m} }
func (*memoryLSM) excise(Span) error            { return errors.ErrUnsupported }
func (*memoryLSM) diskBytes(Span) int64         { return 0 }
func (*memoryLSM) close() error                 { return nil }

type memoryBatch struct {
	lsm    *memoryLSM
	writes memoryWrites
}

func (b *memoryBatch) set(key, value []byte) error {
	b.writes = append(b.writes, memoryWrite{string(key), bytes.Clone(value)})
	return nil
}

// bytes overstates, so that a few keys are enough to split a batch as a large one would be.
func (b *memoryBatch) bytes() int { return len(b.writes) * batchBytes / 3 }

func (b *memoryBatch) commit() error {
	b.lsm.write(b.writes)
	b.writes = nil
	return nil
}

func (*memoryBatch) close() error { return nil }
