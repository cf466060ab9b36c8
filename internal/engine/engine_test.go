package engine_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
)

type unobserved struct{ assigned func() }

func (o unobserved) Rebalanced(_, _ []plan.TaskID)                            { o.assigned() }
func (unobserved) Committed(*plan.Graph, []*task.Epoch, time.Time, time.Time) {}
func (unobserved) Restored(plan.TaskID, int64, time.Duration)                 {}
func (unobserved) Publish(*engine.Standing)                                   {}
func (unobserved) Replayed(int64)                                             {}
func (unobserved) Aborted()                                                   {}

func TestAStopBeforeTheFirstWriterEndsTheLastRunsTransaction(t *testing.T) {
	r := simrig.New(t)
	g, err := r.Admit("a", simrig.Relay)
	r.Check(err)
	client := r.Client("a")
	r.Check(r.Do(client, func(ctx context.Context) error {
		crashed, err := client.Producer(ctx, kafka.ProducerOptions{TransactionalID: "app-a", TransactionTimeout: time.Hour})
		r.Check(err)
		return crashed.Write(ctx, [][]plan.Out{{{Topic: g.Topic(plan.External, "out")}}})
	}))
	r.Kafka.Append("app-out", 0, record.Raw{Value: []byte("behind it")})

	settings := config.Default("app")
	settings.InstanceID, settings.Logger = "a", client.Log()
	r.Next(kmsg.ApiVersions, slices.Repeat([]simkafka.Delivery{simkafka.LostRequest}, 100)...) // so that no writer opens
	err = r.Do(client, func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		parts := engine.Parts{Cluster: client, Graph: g, DB: new(state.MemoryDisk).Open(), Observer: unobserved{stop}}
		e, err := engine.New(ctx, parts, engine.ConfigOf(&settings))
		r.Check(err)
		return e.Run(ctx)
	})
	r.Run(time.Second)
	if readable := len(r.Kafka.Records("app-out")); !errors.Is(err, core.ErrInterrupted) || readable != 1 {
		t.Errorf("got %v, and %d records can be read", err, readable)
	}
}
