package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

const (
	// While there is a backlog, uploads take this share of the threads' time.
	busyUploadShare = 0.05
	// They never take more than this share of one core.
	mostUploadShare = 0.5
	// An instance that keeps up is behind for a moment with each fetch.
	backlogAfter = time.Second
)

// uploads is the session's tie to Redis.
type uploads struct {
	*checkpoint.Uploader
	backlog atomic.Bool

	// The loop's own.
	running bool
	last    time.Time // the local checkpoint that was last uploaded
}

// openRedis fails only for the settings' sake: Redis itself need not be up.
func (s *session) openRedis() error {
	if !s.settings.Redis.Given() {
		return nil
	}
	vault, err := checkpoint.Open(s.settings, &s.meter.Redis)
	if err != nil {
		return err
	}
	context.AfterFunc(s.ctx, vault.Close)
	// A client of its own, as a restore may be reading the same partitions.
	client, err := kafka.NewClient(s.settings)
	if err != nil {
		return err
	}
	context.AfterFunc(s.ctx, client.Close)
	fetcher := fetch.New(s.ctx, client, s.log, s.settings.Memory*task.FetchShare/400)
	s.uploads = &uploads{Uploader: &checkpoint.Uploader{
		Vault: vault, DB: s.env.DB, Share: s.uploadShare,
		Tail: func(changelog *plan.Topic, partition int32, offset int64, arrived func()) checkpoint.Tail {
			return fetcher.Open(changelog, partition, offset, arrived)
		},
	}}
	return nil
}

func (s *session) uploadShare() float64 {
	if s.uploads.backlog.Load() {
		return min(busyUploadShare*float64(s.settings.Threads), mostUploadShare)
	}
	return mostUploadShare
}

// upload follows each local checkpoint with a round of uploads, unless the last
// round is still going.
func (s *session) upload(now time.Time) {
	u := s.uploads
	if u == nil {
		return
	}
	u.backlog.Store(!s.behindSince.IsZero() && now.Sub(s.behindSince) > backlogAfter)
	if u.running || u.last.Equal(s.lastCheckpoint) || s.stopping != nil {
		return
	}
	var parts []checkpoint.Part
	for id, r := range s.runners {
		for _, store := range s.graph.Stage(id.Stage).Stores {
			if r.running() {
				parts = append(parts, checkpoint.Part{Store: store, Partition: id.Partition})
			}
		}
	}
	u.running, u.last = true, s.lastCheckpoint
	s.spawn(func() func() {
		u.Upload(s.ctx, parts)
		return func() { u.running = false }
	})
}

// restoreFromRedis gives the copy a head start if Redis has one. It returns the log
// to go on with, which reaches as far as the copy does.
func (s *session) restoreFromRedis(ctx context.Context, local *state.Copy, log restore.Log) restore.Log {
	if s.uploads != nil {
		s.uploads.Vault.Restore(ctx, local, log, func() (restore.Log, error) {
			bounds, err := s.bounds(ctx, []*plan.Topic{log.Topic})
			if err == nil {
				log.Start, log.End, log.At = bounds.Starts[log.Topic][local.Partition], bounds.Ends[log.Topic][local.Partition], bounds.At
			}
			return log, err
		})
	}
	return log
}
