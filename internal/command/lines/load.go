package lines

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// longestLine has room for an entry that is shown twice, in hex, and for a large collection.
const longestLine = 32_000_000

// A Tally counts what a file has.
type Tally struct {
	Lines int64
	// Set and Deleted count keys, each by the last line that has it.
	Set, Deleted int64
}

// A load gives a move the changes that one file makes to a store, and to those that go with it.
type load struct {
	move.Mover
	store  *plan.Store
	source feed.Source
	before *cut.Log // the store as it was
	tally  Tally

	// The file is read when its entries are first wanted. Only then has the move had the codecs
	// keep the app's dialects of keys.
	entries *cut.Table
	failure error
	largest map[*plan.Store]size
}

// A size is that of the largest record that a store is given.
type size struct {
	bytes int
	line  int64
}

// Prepare plans the move that sets a store's keys to what some lines say. It reads them once.
func Prepare(ctx context.Context, m move.Mover, options move.Options, s *plan.Store, source feed.Source) (*move.Plan, Tally, error) {
	if err := checkLoadable(m.Graph, s); err != nil {
		return nil, Tally{}, err
	}
	l := &load{Mover: m, store: s, source: source, largest: map[*plan.Store]size{}}
	options.Edit, options.Loads = l.edit, s.Name
	planned, err := m.Prepare(ctx, options)
	switch {
	case l.failure != nil:
		return nil, Tally{}, fmt.Errorf("%w; nothing has been changed", l.failure)
	case err != nil && l.entries != nil && s.Partitions() > 1 && m.Graph.Locator(s) == nil:
		return nil, Tally{}, fmt.Errorf("%w: %s, or %s", err, asInput, savepoints)
	case err != nil:
		return nil, Tally{}, err
	case !planned.Next.KeysAtHome(s):
		err = l.checkHomes(ctx)
	}
	err = cmp.Or(err, l.checkSizes(), l.countKeys(ctx))
	return planned, l.tally, err
}

type (
	// A maker gives one store's entries for a key that is loaded.
	maker func(key []byte, e entry, give func(key, value []byte))
	// An owner returns the loaded store's key in one of a store's.
	owner func(stored []byte) (key []byte, owned bool, _ error)
)

func itself(key []byte) (_ []byte, owned bool, _ error) { return key, true, nil }

func (l *load) edit(_ context.Context, c *cut.Cut) error {
	s, now := l.store, l.Cluster.Now().UnixMilli()
	l.before = cmp.Or(c.Stores[s.Name], new(cut.Log))
	// withDeadlines is for a store that has one entry under each key that it keeps.
	withDeadlines := func(s *plan.Store, valueOf func(key []byte, e entry) []byte) {
		l.change(c, s, itself, func(key []byte, e entry, give func(key, value []byte)) {
			if value := valueOf(key, e); value != nil {
				give(key, value)
			}
		})
		if s.Expiry == nil {
			return
		}
		l.change(c, s.Expiry, task.KeyInTimers, func(key []byte, e entry, give func(key, value []byte)) {
			putAt := now
			if s.ExpiresOnEvents {
				putAt = e.time
			}
			if valueOf(key, e) != nil {
				task.StoredDeadline(s, key, putAt, give)
			}
		})
	}
	if collection := s.Collection; collection != nil {
		withDeadlines(s, func(key []byte, e entry) []byte { return collection.Pack(key, e.items, func(_, _ []byte) {}) })
		l.change(c, collection.Items, sweep.SizedOwner, func(key []byte, e entry, give func(key, value []byte)) { collection.Pack(key, e.items, give) })
	} else {
		withDeadlines(s, func(_ []byte, e entry) []byte { return orEmpty(e.items[0].Value) })
	}
	if s.Times != nil {
		withDeadlines(s.Times, func(_ []byte, e entry) []byte {
			if e.time == record.NoTime {
				return nil
			}
			return binary.AppendVarint(nil, e.time)
		})
	}
	return nil
}

// change has a store lose what it had of each key in the file, and gain what is made for it.
func (l *load) change(c *cut.Cut, s *plan.Store, ownerOf owner, makeEntries maker) {
	log := *cmp.Or(c.Stores[s.Name], new(cut.Log))
	c.Stores[s.Name] = &log
	log.Replaced = func(ctx context.Context, stored []byte) (bool, error) {
		key, owned, err := ownerOf(stored)
		if err = cmp.Or(err, l.readOnce(ctx)); err != nil || !owned {
			return false, err
		}
		entries, err := l.entries.Copy()
		if err != nil {
			return false, err
		}
		found, err := get(entries, key)
		return found != nil, err
	}
	log.Loose = func(ctx context.Context) cut.Records {
		return func(yield func(*record.Raw, error) bool) {
			var raw record.Raw
			wanted := true
			err := l.each(ctx, func(key []byte, e entry) bool {
				if len(e.items) == 0 {
					return true
				}
				makeEntries(key, e, func(key, value []byte) {
					raw.Key, raw.Value = key, append(wire.BeginChange(raw.Value[:0]), value...)
					if raw.Size() > l.largest[s].bytes {
						l.largest[s] = size{raw.Size(), e.line}
					}
					wanted = wanted && yield(&raw, nil)
				})
				return wanted
			})
			if err != nil && wanted {
				yield(nil, err)
			}
		}
	}
}

// each visits the file's keys in order, each with its last line.
func (l *load) each(ctx context.Context, visit func(key []byte, e entry) bool) error {
	if err := l.readOnce(ctx); err != nil {
		return err
	}
	for raw, err := range l.entries.Under(ctx, nil) {
		if err != nil {
			return err
		}
		e, err := decodeEntry(raw.Value)
		if err != nil || !visit(raw.Key, e) {
			return err
		}
	}
	return nil
}

func (l *load) readOnce(ctx context.Context) error {
	if l.entries == nil && l.failure == nil {
		l.failure = l.read(ctx)
	}
	return l.failure
}

var errBadLine = errors.New("a line is bad")

func (l *load) read(ctx context.Context) (err error) {
	if l.entries, err = l.Scratch.Table(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		number  int64
		encoded []byte
		parser  = newParser(l.store)
		source  = l.source
	)
	source.LongestLine, source.OnLine = longestLine, func([]byte) { number++ }
	take := func(line []byte) error {
		key, e, err := parser.parse(line)
		if err != nil {
			stop(errBadLine)
			return err
		}
		e.line = number
		encoded = e.append(encoded[:0])
		l.entries.Set(key, encoded)
		if l.Progress != nil && number%4096 == 1 {
			l.Progress("reading "+source.Name, number)
		}
		return nil
	}
	report, err := feed.Read(ctx, source, func(file *feed.File, _ func(feed.Record)) error { return file.Lines(take) }, nil)
	if l.tally.Lines = report.Good; report.Bad > 0 {
		return report.Problems[0]
	}
	return err
}

// checkSizes comes once the next generation's topics have their limits.
func (l *load) checkSizes() error {
	for _, s := range l.Graph.Stores {
		if largest, loaded := l.largest[s]; loaded && largest.bytes > s.Changelog.MaxRecordBytes {
			return fmt.Errorf("%s:%d: it makes a record of %d bytes, and the changelog of %q takes %d: split the entry, or raise that topic's max.message.bytes; nothing has been changed",
				l.source.Name, largest.line, largest.bytes, s.Name, s.Changelog.MaxRecordBytes)
		}
	}
	return nil
}

func (l *load) countKeys(ctx context.Context) error {
	return l.each(ctx, func(_ []byte, e entry) bool {
		if len(e.items) == 0 {
			l.tally.Deleted++
		} else {
			l.tally.Set++
		}
		return true
	})
}
