package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// pebbleFormat is pinned, as Pebble cannot go back. Checkpoints hold tables of
// this format, so their version must rise with it.
const pebbleFormat = pebble.FormatValueSeparation

// An lsm is Pebble. If a DB's fields named Pebble's types, every package that can
// reach a DB, users' too, would compile Pebble's generic code again.
type lsm interface {
	reader
	// seek lends out a get that is fastest for keys in order.
	seek(doubtful bool, use func(getter) error) error
	snapshot() (_ reader, release func())
	newBatch() batch
	deleteSpan(span Span) error
	// excise deletes a span at once, past the memtables, and ingest adds tables so.
	excise(span Span) error
	ingest(paths []string) error
	flush() (done <-chan struct{}, err error)
	purge(ctx context.Context, at time.Time) error
	lastPurge() time.Time
	diskBytes(span Span) int64
	close() error
}

type reader interface {
	// get returns a key's value after head, in new memory; nil if it has none. Doubtful says
	// that it may well have none, which is only a matter of speed.
	get(key, head []byte, doubtful bool) ([]byte, error)
	scan(span Span, visit func(key, value []byte) bool) error
}

type getter func(key, head []byte) ([]byte, error)

// A batch is written as one.
type batch interface {
	// set deletes the key if the value is nil.
	set(key, value []byte) error
	bytes() int
	// commit leaves the batch empty.
	commit() error
	close() error
}

func openPebble(dir string, memory int64, db *DB) (lsm, error) {
	o := &pebble.Options{
		FS:                 db.fs,
		DisableWAL:         true,
		FormatMajorVersion: pebbleFormat,
		// Pebble takes the memtables' room out of the cache.
		CacheSize:                   memory,
		MemTableSize:                uint64(min(memory/6, 256<<20)),
		MemTableStopWritesThreshold: 3,
		// Every flush adds a small sstable, which is not worth a compaction.
		L0CompactionThreshold: 6,
		L0StopWritesThreshold: 48,
		FlushDelayDeleteRange: 10 * time.Second,
		Logger:                pebbleLog{db},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				if !errors.Is(err, pebble.ErrCancelledCompaction) { // an excise has cut a flush short, and Pebble does it again
					db.fail(err)
				}
			},
			DataCorruption: func(info pebble.DataCorruptionInfo) { db.fail(info.Details) },
		},
	}
	o.Levels[0], o.Levels[1] = tableOptions(), tableOptions()
	// Those tables are read often, and are soon written again.
	o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	compactions := newCompactor()
	o.Experimental.CompactionScheduler = compactions
	opened, err := pebble.Open(dir, o)
	if err == nil {
		compactions.start()
	}
	return gated(pebbleDB{pebbleReader{opened}, purgeNote{db.fs, db.fs.PathJoin(dir, "purged")}, opened, &filterRoom{memory: memory}}), diskError(err)
}

func tableOptions() pebble.LevelOptions {
	return pebble.LevelOptions{
		FilterPolicy: bloom.FilterPolicy(10),
		// One index block for a table spares each read a lookup.
		IndexBlockSize: 256 << 10,
		Compression:    func() *sstable.CompressionProfile { return sstable.SnappyCompression },
	}
}

type pebbleReader struct{ db pebble.Reader }

func (p pebbleReader) get(key, head []byte, _ bool) ([]byte, error) {
	value, closer, err := p.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, diskError(err)
	}
	return joined(head, value), diskError(closer.Close())
}

// joined is never nil.
func joined(head, value []byte) []byte {
	return append(append(make([]byte, 0, len(head)+len(value)), head...), value...)
}

func (p pebbleReader) scan(span Span, visit func(key, value []byte) bool) error {
	it, err := p.db.NewIter(&pebble.IterOptions{LowerBound: span.From, UpperBound: span.To})
	if err != nil {
		return diskError(err)
	}
	first, next := it.First, it.Next
	if span.Backward {
		first, next = it.Last, it.Prev
	}
	for ok := first(); ok; ok = next() {
		if value, err := it.ValueAndErr(); err != nil || !visit(it.Key(), value) {
			break // Close returns the error
		}
	}
	return diskError(it.Close())
}

type pebbleDB struct {
	pebbleReader
	purgeNote
	db      *pebble.DB
	filters *filterRoom
}

func (p pebbleDB) snapshot() (reader, func()) {
	snapshot := p.db.NewSnapshot()
	return pebbleReader{snapshot}, func() { _ = snapshot.Close() }
}

func (p pebbleDB) diskBytes(span Span) int64 {
	bytes, _ := p.db.EstimateDiskUsage(span.From, span.To) // reads meet the same failure
	return int64(bytes)
}

func (p pebbleDB) deleteSpan(span Span) error {
	return diskError(p.db.DeleteRange(span.From, span.To, pebble.NoSync))
}

func (p pebbleDB) excise(span Span) error {
	return diskError(p.db.Excise(context.Background(), pebble.KeyRange{Start: span.From, End: span.To}))
}

func (p pebbleDB) ingest(paths []string) error {
	return diskError(p.db.Ingest(context.Background(), paths))
}

func (p pebbleDB) flush() (<-chan struct{}, error) {
	done, err := p.db.AsyncFlush()
	return done, diskError(err)
}

func (p pebbleDB) newBatch() batch { return pebbleBatch{p.db.NewBatch()} }
func (p pebbleDB) close() error    { return diskError(p.db.Close()) }

type pebbleBatch struct{ batch *pebble.Batch }

func (b pebbleBatch) set(key, value []byte) error {
	if value == nil {
		return b.batch.Delete(key, nil)
	}
	return b.batch.Set(key, value, nil)
}

func (b pebbleBatch) commit() error {
	defer b.batch.Reset()
	return b.batch.Commit(pebble.NoSync)
}

func (b pebbleBatch) bytes() int   { return b.batch.Len() }
func (b pebbleBatch) close() error { return b.batch.Close() }

type pebbleLog struct{ db *DB }

func (pebbleLog) Infof(string, ...any) {}

func (l pebbleLog) Errorf(format string, args ...any) {
	l.db.log.Debug("pebble", "message", fmt.Sprintf(format, args...))
}

// Fatalf must not return, and a library must not exit.
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.db.fail(fatalError(format, args))
	select {}
}

// fatalError keeps the cause that Pebble prints, or a full disk would pass for a damaged one.
func fatalError(format string, args []any) error {
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			return fmt.Errorf("%s%w", strings.TrimSuffix(fmt.Sprintf(format, args...), cause.Error()), cause)
		}
	}
	return fmt.Errorf(format, args...)
}
