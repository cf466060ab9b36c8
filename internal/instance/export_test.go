package instance

import (
	"context"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/plan"
)

// RunTidyingOften is Run for a test that cannot wait for the usual intervals.
func RunTidyingOften(ctx context.Context, settings config.Settings, graph *plan.Graph) error {
	return run(ctx, &settings, graph, func(s *config.Settings) engine.Config {
		c := engine.ConfigOf(s)
		c.TidyInterval, c.CopyLifetime = 100*time.Millisecond, 200*time.Millisecond
		return c
	})
}
