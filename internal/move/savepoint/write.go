package savepoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/wire/record"
)

const (
	partBytes = 4 << 20
	// maxEntryBytes is above the largest record that Weir reads from Kafka.
	maxEntryBytes = 256 << 20
	// tickEntries is how many are read between looks at the clock.
	tickEntries = 4096
)

// A Saver writes savepoints to one place.
type Saver struct {
	Host    host.Host
	To      config.Storage
	Scratch *cut.Scratch
	// Schedule is nil if a user asks for them.
	Schedule *Schedule
	// MaxPartBytes, unless zero, makes the parts smaller.
	MaxPartBytes int64
	// Progress, if set, is told how many records a step has read so far.
	Progress func(step string, done int64)
}

// Write saves a cut for a user.
func Write(ctx context.Context, to config.Storage, c *cut.Cut, scratch *cut.Scratch, progress func(step string, done int64)) (Info, error) {
	return Saver{Host: host.Real, To: to, Scratch: scratch, Progress: progress}.Write(ctx, c)
}

// Write saves a cut, and first clears away what killed saves of its app have left.
func (s Saver) Write(ctx context.Context, c *cut.Cut) (Info, error) {
	if c.Manifest == nil {
		return Info{}, refuse("%s has never run, so it has no state to save", c.App)
	}
	name := nameOf(c.At, c.App, s.Schedule)
	_ = Sweep(ctx, s.To, c.App, s.Host.Now()) // one who may only write can still save
	w := &writer{Saver: s, header: headerOf(name, c), lease: lease{in: s.To, name: name, now: s.Host.Now}}
	w.PartBytes = min(cmp.Or(s.MaxPartBytes, partBytes), partBytes)
	if err := w.lease.renew(ctx); err != nil {
		return Info{}, fmt.Errorf("no savepoint can be written there: %w", err)
	}
	if err := w.write(ctx, c); err != nil {
		ctx, cancel := s.Host.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = remove(ctx, s.To, name) // else a sweep will
		return Info{}, fmt.Errorf("no savepoint has been made: %w", err)
	}
	_ = w.lease.release(ctx) // beside a header it means nothing
	return w.info(name), nil
}

type writer struct {
	Saver
	*header
	lease       lease
	encoder     *zstd.Encoder
	part, blob  []byte
	streamBytes int64
}

func (w *writer) write(ctx context.Context, c *cut.Cut) (err error) {
	w.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(256<<10), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	if w.Stores, err = w.writeLogs(ctx, c.Stores, w.storeEntries); err != nil {
		return err
	}
	if w.Queues, err = w.writeLogs(ctx, c.Queues, queueEntries); err != nil {
		return err
	}
	if err := w.flush(ctx); err != nil {
		return err
	}
	blob, err := w.encode()
	if err != nil {
		return err
	}
	if _, err := parse(w.To, folder{w.Name, root}, blob); err != nil {
		return fmt.Errorf("it could not be restored: %w", err)
	}
	if err := w.checkParts(ctx); err != nil {
		return err
	}
	return w.put(ctx, headerFile, blob)
}

// entries gives a partition's in the order of their keys.
type entries func(ctx context.Context, log *cut.Log, partition int32) cut.Records

func (w *writer) storeEntries(ctx context.Context, log *cut.Log, partition int32) cut.Records {
	return w.Scratch.Entries(ctx, log, partition)
}

func (w *writer) writeLogs(ctx context.Context, logs map[string]*cut.Log, entriesOf entries) (written []log, _ error) {
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		source := w.watched("saving "+name, logs[name])
		if source.Loose != nil {
			return nil, fmt.Errorf("%s has entries that lie in no partition", name)
		}
		saved := log{Name: name, Ends: source.Ends, MaxRecordBytes: source.MaxRecordBytes}
		for partition := range source.Partitions() {
			start := w.streamBytes
			if err := w.writeEntries(ctx, entriesOf(ctx, source, partition)); err != nil {
				return nil, fmt.Errorf("saving %s: %w", name, err)
			}
			saved.Sizes = append(saved.Sizes, w.streamBytes-start)
		}
		written = append(written, saved)
	}
	return written, nil
}

// watched returns a log whose reading shows progress and keeps the lease, as no part is written
// while a partition is being sorted.
func (w *writer) watched(step string, log *cut.Log) *cut.Log {
	watched, done := *log, int64(0)
	watched.Read = func(ctx context.Context, partition int32) cut.Records {
		return func(yield func(*record.Raw, error) bool) {
			for raw, err := range log.Read(ctx, partition) {
				done++
				if err == nil && done%tickEntries == 1 {
					if w.Progress != nil {
						w.Progress(step, done)
					}
					err = cmp.Or(ctx.Err(), w.lease.renew(ctx))
				}
				if !yield(raw, err) || err != nil {
					return
				}
			}
		}
	}
	return &watched
}

// queueEntries has each record's offset as its key.
func queueEntries(ctx context.Context, log *cut.Log, partition int32) cut.Records {
	return func(yield func(*record.Raw, error) bool) {
		var entry record.Raw
		for raw, err := range log.Read(ctx, partition) {
			if err == nil {
				entry.Key, entry.Value = binary.BigEndian.AppendUint64(entry.Key[:0], uint64(raw.Offset)), raw.Value
			}
			if !yield(&entry, err) {
				return
			}
		}
	}
}

func (w *writer) writeEntries(ctx context.Context, entries cut.Records) error {
	var lengths []byte
	for raw, err := range entries {
		if err != nil {
			return err
		}
		if len(raw.Key)+len(raw.Value) > maxEntryBytes {
			return refuse("it has an entry of over %d MiB, which no savepoint can hold", maxEntryBytes>>20)
		}
		lengths = binary.AppendUvarint(binary.AppendUvarint(lengths[:0], uint64(len(raw.Key))), uint64(len(raw.Value)))
		for _, b := range [...][]byte{lengths, raw.Key, raw.Value} {
			if err := w.append(ctx, b); err != nil {
				return err
			}
		}
		w.Entries++
	}
	return nil
}

func (w *writer) append(ctx context.Context, b []byte) error {
	w.streamBytes += int64(len(b))
	for {
		room := int(w.PartBytes) - len(w.part)
		if len(b) < room {
			w.part = append(w.part, b...)
			return nil
		}
		w.part, b = append(w.part, b[:room]...), b[room:]
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
}

func (w *writer) flush(ctx context.Context) error {
	number := len(w.Parts)
	w.blob, w.part = w.encoder.EncodeAll(w.part, w.blob[:0]), w.part[:0]
	w.Parts, w.Bytes = append(w.Parts, w.partSum(number, w.blob)), w.Bytes+int64(len(w.blob))
	return w.put(ctx, partFile(number), w.blob)
}

func (w *writer) put(ctx context.Context, file string, blob []byte) error {
	if err := cmp.Or(ctx.Err(), w.lease.renew(ctx)); err != nil {
		return err
	}
	return w.To.Put(ctx, Folder(w.Name)+"/"+file, blob)
}

// checkParts notices a user who has tidied up, or a sweep by a clock that is far ahead.
func (w *writer) checkParts(ctx context.Context) error {
	parts, err := w.To.List(ctx, Folder(w.Name)+"/"+partPrefix)
	if err == nil && len(parts) < len(w.Parts) {
		return errors.New("some of its parts were deleted while it was being written")
	}
	return err
}
