// Package checkpoint keeps copies of stores in Redis, so that an empty disk is
// filled by ingesting sorted tables and not by replaying a whole changelog.
//
// A checkpoint is a manifest and the layers that it lists: a base, exported from
// the local copy, and deltas that override it. Deltas are cut from the changelog,
// by offset. The alternative, a journal of local writes, would tax every write even
// while Redis is down, and would break the chain at each restart and handover. As it
// is, the uploader remembers nothing, and any owner carries on from any other.
//
// Layers never change, and hold only committed data. A manifest replaces the very
// one that it was built upon or none at all, so a zombie can waste its own work but
// cannot mix it with the owner's.
//
// Redis is a cache that is verified. No failure here is more than logged and
// counted, since the changelog has everything.
package checkpoint

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/restore/redisconn"
)

const (
	// timeout bounds each dial, read and write, and so what a frozen Redis can add
	// to a restore.
	timeout = 2 * time.Second
	// A failure that lasts is logged this rarely.
	complaintInterval = 30 * time.Second
	// downloads is how many tables an instance's restores hold at once.
	downloads = 8
)

// Counts says what has been done with Redis. Any goroutine may read it.
type Counts struct {
	Bases, Deltas, UploadedBytes, UploadFailures atomic.Int64
	Restores, RestoredBytes, RestoreFailures     atomic.Int64
}

// A Vault is one app's checkpoints.
type Vault struct {
	server
	appID  string
	log    *slog.Logger
	counts *Counts
	// tableBytes is the size of a chunk, and sortBytes of the changes in one delta.
	tableBytes, sortBytes int
	downloading           chan struct{}
	// shunnedUntil, in Unix nanoseconds, spares other restores the wait that one has had.
	shunnedUntil atomic.Int64

	mu         sync.Mutex
	complained time.Time // zero while uploads work
}

// Open returns the vault of settings.Redis, without connecting.
func Open(settings *config.Settings, counts *Counts) (*Vault, error) {
	client, err := redisconn.New(settings.Redis, timeout)
	if err != nil {
		return nil, err
	}
	return &Vault{
		server: redisServer{client}, appID: settings.AppID, log: settings.Log().With("redis", settings.Redis), counts: counts,
		tableBytes: int(min(settings.Memory/256, 2<<20)), sortBytes: int(min(settings.Memory/32, 64<<20)),
		downloading: make(chan struct{}, downloads),
	}, nil
}

// Close also ends the calls that are waiting for Redis.
func (v *Vault) Close() { v.close() }

// unreachable reports whether an error is the server's as a whole, and not one checkpoint's.
func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network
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
			v.log.Warn("could not checkpoint to Redis; processing goes on, and restores will read more of the changelogs", "error", err)
		}
	case !v.complained.IsZero():
		v.complained = time.Time{}
		v.log.Info("checkpoints to Redis work again")
	}
}
