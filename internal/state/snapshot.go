package state

import (
	"context"
	"errors"
)

// A Snapshot is a copy as it was at one moment. Any one goroutine may read it.
type Snapshot struct {
	*Copy
	release func()
}

// Snapshot returns what a copy holds now. Its reads fail once the context has ended.
// It must be closed, and before the DB is.
func (db *DB) Snapshot(ctx context.Context, store string, partition int32) *Snapshot {
	c := db.copyOf(store, partition)
	frozen, release := db.lsm.snapshot()
	c.reader = cancellable{ctx, frozen}
	return &Snapshot{c, release}
}

// Close returns ErrEmptied if what was read cannot be trusted: an Import takes its
// keys from snapshots too.
func (s *Snapshot) Close() error {
	s.release()
	if s.currentLife() != s.life {
		return ErrEmptied
	}
	return nil
}

type cancellable struct {
	ctx context.Context
	reader
}

func (c cancellable) get(key, head []byte, doubtful bool) ([]byte, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	return c.reader.get(key, head, doubtful)
}

func (c cancellable) scan(span Span, yield func(key, value []byte) bool) error {
	err := c.reader.scan(span, func(key, value []byte) bool { return c.ctx.Err() == nil && yield(key, value) })
	return errors.Join(err, c.ctx.Err())
}
