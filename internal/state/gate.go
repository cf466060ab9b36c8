package state

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errClosed = DiskError{errors.New("it is closed")}

// A gate lets an lsm be closed while a handler that has hung may yet come back to it.
// Closing waits for the calls that are inside, and later ones fail where Pebble would
// panic. No user's code runs inside a call, so the wait is short.
type gate struct{ inside sync.RWMutex }

func (g *gate) pass(call func() error) error {
	if !g.inside.TryRLock() {
		return errClosed
	}
	defer g.inside.RUnlock()
	return call()
}

type gatedReader struct {
	*gate
	reader reader
}

func (g gatedReader) get(key, head []byte, doubtful bool) (value []byte, err error) {
	err = g.pass(func() (err error) {
		value, err = g.reader.get(key, head, doubtful)
		return err
	})
	return value, err
}

func (g gatedReader) scan(span Span, visit func(key, value []byte) bool) error {
	return g.pass(func() error { return g.reader.scan(span, visit) })
}

type gatedLSM struct {
	gatedReader
	lsm lsm
}

func gated(inner lsm) lsm { return gatedLSM{gatedReader{new(gate), inner}, inner} }

func (g gatedLSM) snapshot() (reader, func()) {
	frozen, release := g.gatedReader, func() {} // if it is closed, the reads say so
	_ = g.pass(func() error {
		frozen.reader, release = g.lsm.snapshot()
		return nil
	})
	return frozen, func() {
		_ = g.pass(func() error {
			release()
			return nil
		})
	}
}

func (g gatedLSM) seek(doubtful bool, use func(getter) error) error {
	return g.pass(func() error { return g.lsm.seek(doubtful, use) })
}

func (g gatedLSM) newBatch() batch { return gatedBatch{g.lsm.newBatch(), g.gate} }

func (g gatedLSM) deleteSpan(span Span) error {
	return g.pass(func() error { return g.lsm.deleteSpan(span) })
}

func (g gatedLSM) excise(span Span) error { return g.pass(func() error { return g.lsm.excise(span) }) }

func (g gatedLSM) ingest(paths []string) error {
	return g.pass(func() error { return g.lsm.ingest(paths) })
}

func (g gatedLSM) flush() (done <-chan struct{}, err error) {
	err = g.pass(func() (err error) {
		done, err = g.lsm.flush()
		return err
	})
	return done, err
}

func (g gatedLSM) purge(ctx context.Context, at time.Time) error {
	return g.pass(func() error { return g.lsm.purge(ctx, at) })
}

func (g gatedLSM) lastPurge() time.Time { return g.lsm.lastPurge() }

func (g gatedLSM) diskBytes(span Span) (bytes int64) {
	_ = g.pass(func() error {
		bytes = g.lsm.diskBytes(span)
		return nil
	})
	return bytes
}

func (g gatedLSM) close() error {
	g.inside.Lock() // for good
	return g.lsm.close()
}

type gatedBatch struct {
	batch
	*gate
}

func (g gatedBatch) commit() error { return g.pass(g.batch.commit) }
