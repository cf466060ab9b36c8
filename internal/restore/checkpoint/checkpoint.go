// Package checkpoint keeps copies of stores in Redis or a config.Storage, so that an
// empty disk is filled by ingesting sorted tables and not by replaying a whole changelog.
//
// A checkpoint is a manifest and the layers that it lists: a base, exported from
// the local copy, and deltas that override it. Deltas are cut from the changelog,
// by offset. The alternative, a journal of local writes, would tax every write even
// while the server is down, and would break the chain at each restart and handover. As
// it is, the uploader need remember nothing, and any owner carries on from any other.
//
// Layers never change, and hold only committed data. A manifest lists all of its own,
// so every one that was ever written is true of its mark, a zombie's too. A server
// tries to replace only the manifest that the next was built upon, but that saves work
// and is not what keeps the state right.
//
// The server is a cache that is verified. No failure here is more than logged and
// counted, since the changelog has everything.
package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
)

const (
	// A failure that lasts is logged this rarely.
	complaintInterval = 30 * time.Second
	// downloads is how many tables an instance's restores hold at once.
	downloads = 8
)

var errOvertaken = errors.New("another instance has changed the checkpoint")

// A server keeps manifests and layers. If a Vault's fields named go-redis's types, its
// importers would compile thousands of that package's methods again.
type server interface {
	placeOf(store string, changelog *plan.Topic, partition int32) place
	// load returns a manifest with no layers if there is none.
	load(ctx context.Context, at place) (*manifest, error)
	// swap replaces the old manifest if it is still there and every layer of the next is
	// whole, and frees the others. A next with no layers deletes the checkpoint.
	swap(ctx context.Context, at place, old, next *manifest) error
	// putChunk adds to a layer, after the chunks that it has.
	putChunk(ctx context.Context, at place, l layer, table []byte) error
	getChunk(ctx context.Context, at place, l layer, number int) (table []byte, err error)
	// dropLayer may fail, since a layer that no manifest lists goes in the end anyway.
	dropLayer(ctx context.Context, at place, l layer)
	close()
}

// Counts says what has been done with checkpoints. Any goroutine may read it.
type Counts struct {
	Bases, Deltas, UploadedBytes, UploadFailures atomic.Int64
	Restores, RestoredBytes, RestoreFailures     atomic.Int64
}

// A Vault is one app's checkpoints.
type Vault struct {
	server
	name string // of the server, for the log
	// timeout is how long a restore waits for a manifest, and latency what each chunk may add.
	timeout, latency time.Duration
	thrift           *thrift // nil where requests are free
	log              *slog.Logger
	counts           *Counts
	// tableBytes is the size of a chunk, and sortBytes of the changes in one delta.
	tableBytes, sortBytes int
	downloading           chan struct{}
	// shunnedUntil, in Unix nanoseconds, spares other restores the wait that one has had.
	shunnedUntil atomic.Int64

	mu         sync.Mutex
	complained time.Time // zero while uploads work
}

// Open returns the vault of settings.Checkpoints, or else of settings.Redis, without connecting.
func Open(settings *config.Settings, counts *Counts) (*Vault, error) {
	v := &Vault{
		counts: counts, downloading: make(chan struct{}, downloads),
		tableBytes: int(min(settings.Memory/256, 2<<20)), sortBytes: int(min(settings.Memory/32, 64<<20)),
	}
	use := v.useRedis
	if settings.Checkpoints.Given() {
		use = v.useStorage
	}
	if err := use(settings); err != nil {
		return nil, err
	}
	return v, nil
}

// Close also ends the calls that are waiting for Redis.
func (v *Vault) Close() { v.close() }

// unreachable reports whether an error is the server's as a whole, and not one checkpoint's.
func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, file := errors.AsType[*fs.PathError](err) // whose errno passes for a net.Error
	return network && !file
}

// discard deletes a damaged checkpoint, so that its owner uploads a new one.
func (v *Vault) discard(ctx context.Context, at place, m *manifest) error {
	return v.swap(ctx, at, m, new(manifest))
}

// uploaded notes how a round of uploads ended.
func (v *Vault) uploaded(ctx context.Context, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case err != nil:
		v.counts.UploadFailures.Add(1)
		if time.Since(v.complained) > complaintInterval {
			v.complained = time.Now()
			v.log.Warn("could not checkpoint to "+v.name+"; processing goes on, and restores will read more of the changelogs", "error", err)
		}
	case !v.complained.IsZero():
		v.complained = time.Time{}
		v.log.Info("checkpoints to " + v.name + " work again")
	}
}
