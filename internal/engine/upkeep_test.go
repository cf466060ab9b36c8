package engine_test

import (
	"testing"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestRepartitionsAreTrimmedAndCopiesThatLeftAreDeleted(t *testing.T) {
	engine.TidyOften(t)
	a := newAppOn(t, testrig.Brokers(t))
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
