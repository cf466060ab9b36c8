package cut

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
)

// ScratchPrefix begins the names of a Scratch's copies, and no store's.
const ScratchPrefix = "~"

// A Scratch sorts on disk, within the memory of a DB. One DB has one at a time.
type Scratch struct {
	db     *state.DB
	tables int
}

// NewScratch throws away what an earlier one has left in the DB.
func NewScratch(db *state.DB) (*Scratch, error) {
	s := &Scratch{db: db}
	return s, s.Clear()
}

// DB is for what makes its own copies. Clear leaves those.
func (s *Scratch) DB() *state.DB { return s.db }

// Clear empties all its tables.
func (s *Scratch) Clear() error {
	copies, err := s.db.Copies()
	for _, c := range copies {
		if strings.HasPrefix(c.Store, ScratchPrefix) {
			err = errors.Join(err, c.Wipe())
		}
	}
	return err
}

// A Table is a sorted map, which is first written and then read.
type Table struct {
	db     *state.DB
	copy   *state.Copy
	writer *state.Writer // nil once it is read
}

// Table returns an empty one.
func (s *Scratch) Table() (*Table, error) {
	s.tables++
	c, err := s.db.Copy(ScratchPrefix+strconv.Itoa(s.tables), 0)
	return &Table{s.db, c, c.Writer()}, err
}

// Set deletes the key if the value is nil. A failure shows when the table is read.
func (t *Table) Set(key, value []byte) { t.writer.Set(key, value) }

func (t *Table) seal() (err error) {
	if t.writer != nil {
		err, t.writer = t.writer.Close(state.Mark{}), nil
	}
	return err
}

// Copy is for reading it in other ways than Under does.
func (t *Table) Copy() (*state.Copy, error) { return t.copy, t.seal() }

// Under yields the entries whose keys have a prefix, in order.
func (t *Table) Under(ctx context.Context, prefix []byte) Records {
	return func(yield func(*record.Raw, error) bool) {
		var raw record.Raw
		wanted, err := true, t.seal()
		if err == nil {
			snapshot := t.db.Snapshot(ctx, t.copy.Store, 0) // other tables are written meanwhile
			defer func() { _ = snapshot.Close() }()
			err = snapshot.Scan(state.BeginningWith(prefix), func(key, value []byte) bool {
				raw.Key, raw.Value = key, value
				wanted = yield(&raw, nil)
				return wanted && ctx.Err() == nil
			})
		}
		if err = errors.Join(err, ctx.Err()); err != nil && wanted {
			yield(nil, err)
		}
	}
}

// Drop gives the table's room back.
func (t *Table) Drop() error { return errors.Join(t.seal(), t.copy.Wipe()) }

// Entries yields what one partition of a store holds, in order.
func (s *Scratch) Entries(ctx context.Context, changelog *Log, partition int32) Records {
	if changelog.Collapsed {
		return changelog.Read(ctx, partition)
	}
	return s.Collapse(ctx, changelog.Read(ctx, partition))
}
