package instance

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

const (
	// While there is a backlog, uploads take this share of the threads' time.
	busyUploadShare = 0.05
	// They never take more than this share of one core.
	mostUploadShare = 0.5
)

// checkpoints is an engine.Checkpoints.
type checkpoints struct {
	*checkpoint.Vault
	uploader checkpoint.Uploader
	graph    *plan.Graph
	threads  int
}

// openCheckpoints fails only for the settings' sake: their server need not be up.
func (i *instance) openCheckpoints(ctx context.Context, cluster kafka.Cluster, db *state.DB) (engine.Checkpoints, error) {
	vault, err := checkpoint.Open(i.settings, &i.meter.Redis)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, vault.Close)
	fork, err := cluster.Fork(ctx) // a restore may be reading the same partitions
	if err != nil {
		return nil, err
	}
	fetcher := fork.Fetcher(ctx, i.settings.Memory*task.FetchShare/400)
	tail := func(changelog *plan.Topic, partition int32, offset int64, arrived func()) checkpoint.Tail {
		return fetcher.Open(changelog, partition, offset, arrived)
	}
	return &checkpoints{Vault: vault, uploader: checkpoint.Uploader{Vault: vault, DB: db, Tail: tail}, graph: i.graph, threads: i.settings.Threads}, nil
}

func (c *checkpoints) Upload(ctx context.Context, ids []plan.TaskID, horizon time.Time, backlog func() bool) {
	var parts []checkpoint.Part
	for _, id := range ids {
		for _, store := range c.graph.Stage(id.Stage).Stores {
			parts = append(parts, checkpoint.Part{Store: store, Partition: id.Partition})
		}
	}
	c.uploader.Share = func() float64 {
		if backlog() {
			return min(busyUploadShare*float64(c.threads), mostUploadShare)
		}
		return mostUploadShare
	}
	c.uploader.Horizon, c.uploader.Stores = horizon, c.graph.Stores
	c.uploader.Upload(ctx, parts)
}
