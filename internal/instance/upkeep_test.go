package instance_test

import (
	"context"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/instance"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

func TestRepartitionsAreTrimmedAndCopiesThatLeftAreDeleted(t *testing.T) {
	a := newApp(t)
	a.run = func(ctx context.Context, settings config.Settings, define func(*processor.Topology)) error {
		graph, err := plan.Build(define)
		if err != nil {
			return err
		}
		return instance.RunTidyingOften(ctx, settings, graph)
	}
	first := a.start()
	a.send(distinct(500)...)
	a.awaitExact()

	repartition := a.topic("counts-repartition")
	a.await("the repartition to be trimmed", func() bool {
		starts, _ := a.admin.ListStartOffsets(t.Context(), repartition)
		return starts[repartition][0].Offset > 0 && starts[repartition][1].Offset > 0
	})
	expectNoPhrase(t, first.logged(), "no longer used")

	second := a.start()
	a.awaitPhrase(first.logged, "deleting a copy that is no longer used")
	second.stop()
	a.send(distinct(500)...)
	a.awaitExact()
}
