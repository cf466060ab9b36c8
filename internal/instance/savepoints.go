package instance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"syscall"
	"time"

	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/storage"
)

const probePatience = 10 * time.Second

// openSavepoints refuses a place that cannot work. One that is only out of reach or full may yet.
func (i *instance) openSavepoints(ctx context.Context) error {
	if !i.settings.Savepoints.Given() {
		return nil
	}
	place, err := storage.Open(i.settings.Savepoints)
	if err != nil {
		return fmt.Errorf("savepoints: %w", err)
	}
	i.config.Savepoints = storage.Bounded(place)
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	switch err := savepoint.Probe(ctx, i.config.Savepoints, i.settings.AppID+"/"+i.settings.InstanceID); {
	case err == nil:
	case ctx.Err() != nil, mayPass(err):
		i.settings.Log().Warn("the place for savepoints does not work now, and will be tried again", "error", err)
	default:
		return fmt.Errorf("no savepoint could be kept where --savepoints says: %w", err)
	}
	return nil
}

func mayPass(err error) bool {
	return errors.As(err, new(*net.OpError)) || errors.As(err, new(*url.Error)) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
