package processor

import (
	"context"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/instance"
	"github.com/weirstream/weir/internal/plan"
)

// Run runs one instance of an app. It creates the topics that are missing, joins
// the app's group and processes its share of the partitions.
//
// When the context ends, or settings.Until is met, it commits, leaves the group and
// returns nil, or an error if it could not commit or leave. A broker that is lost
// after the start is waited for.
func Run(ctx context.Context, settings config.Settings, define func(*Topology)) error {
	graph, err := plan.Build(define)
	if err != nil {
		return err
	}
	return instance.Run(ctx, settings, graph)
}
