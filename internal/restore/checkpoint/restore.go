package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
)

// The server is given this long for each record of replay that it may save.
const patiencePerRecord = 10 * time.Microsecond

// Restore replaces the local copy with the checkpoint, if that is valid and the
// quicker way to the end of the log, and reports whether it did. Either way the
// changelog must then be replayed from the copy's mark.
//
// A log that is still being written may have been passed by its checkpoint, so
// current is asked for it again then.
func (v *Vault) Restore(ctx context.Context, local *state.Copy, log restore.Log, current func() (restore.Log, error)) bool {
	began, logger := time.Now(), v.log.With("store", local.Store, "partition", local.Partition)
	m, err := v.restore(ctx, local, log, current)
	if errors.Is(err, errOvertaken) { // its layers were replaced while they were being read
		m, err = v.restore(ctx, local, log, current)
	}
	if err != nil && ctx.Err() == nil {
		if unreachable(err) {
			v.shunnedUntil.Store(time.Now().Add(v.timeout).UnixNano())
		}
		v.counts.RestoreFailures.Add(1)
		logger.Warn("restoring from the changelog, as the checkpoint in "+v.name+" cannot be used", "reason", err)
	}
	if m == nil {
		return false
	}
	bytes, _ := sizeOf(m.Layers)
	v.counts.Restores.Add(1)
	v.counts.RestoredBytes.Add(bytes)
	logger.Info("restored from "+v.name, "bytes", bytes, "layers", len(m.Layers), "offset", m.Mark.Offset, "took", time.Since(began).Round(time.Millisecond))
	return true
}

// restore returns the manifest that it has restored, if any.
func (v *Vault) restore(ctx context.Context, local *state.Copy, log restore.Log, current func() (restore.Log, error)) (*manifest, error) {
	baseline, patience := log.Baseline(local.Mark()), v.timeout
	if baseline.Quick() {
		return nil, nil
	}
	if baseline.Local {
		patience = min(patience, time.Duration(baseline.Left)*patiencePerRecord)
	}
	if time.Now().UnixNano() < v.shunnedUntil.Load() {
		return nil, errors.New("it has just failed to answer")
	}
	at := v.placeOf(local.Store, log.Topic, local.Partition)
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m, err := v.load(asking, at)
	if err != nil || len(m.Layers) == 0 {
		return nil, err
	}
	saved := m.Mark.Offset - baseline.From
	if _, entries := sizeOf(m.Layers); baseline.Beats(m.Mark.Offset, entries) {
		return nil, nil
	}
	if m.Mark.Offset > log.End {
		if log, err = current(); err != nil {
			return nil, err
		}
	}
	if reason := log.Unusable(m.Mark); reason != "" {
		return nil, errors.New(reason)
	}
	err = v.ingest(ctx, at, m, local, downloads*v.timeout+time.Duration(saved)*patiencePerRecord)
	if errors.Is(err, errDamaged) && errors.Is(v.discard(ctx, at, m), errOvertaken) {
		err = fmt.Errorf("%w: %w", errOvertaken, err)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// ingest gives up once its waits for the server, less its latency, add up to patience.
func (v *Vault) ingest(ctx context.Context, at place, m *manifest, local *state.Copy, patience time.Duration) error {
	into := local.Import(len(m.Layers))
	defer into.Close()
	var waited atomic.Int64
	group, going := errgroup.WithContext(ctx)
	for run, l := range m.Layers {
		for chunk := 0; chunk < l.Chunks && v.admitDownload(going); chunk++ {
			group.Go(func() error {
				defer func() { <-v.downloading }()
				asked := time.Now()
				table, err := v.getChunk(going, at, l, chunk)
				if err != nil {
					return err
				}
				if time.Duration(waited.Add(int64(time.Since(asked)-v.latency))) > patience {
					return errors.New("it comes more slowly than the changelog would")
				}
				return into.Add(run, table)
			})
		}
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	return into.Commit(m.Mark)
}

func (v *Vault) admitDownload(ctx context.Context) bool {
	select {
	case v.downloading <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
