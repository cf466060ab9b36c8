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
	err = r.Do(client, func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		parts := engine.Parts{Cluster: client, Graph: g, DB: new(state.MemoryDisk).Open(), Observer: unobserved{stop}}
		e, err := engine.New(ctx, parts, engine.ConfigOf(&settings))
		r.Check(err)
		r.Next(kmsg.ApiVersions, slices.Repeat([]simkafka.Delivery{simkafka.LostRequest}, 100)...) // so that no writer opens
		return e.Run(ctx)
	})
	r.Run(time.Second)
	if readable := len(r.Kafka.Records("app-out")); !errors.Is(err, core.ErrInterrupted) || readable != 1 {
		t.Errorf("got %v, and %d records can be read", err, readable)
	}
}

// A thawed client first has the offsets that it was told before it froze.
type thawed struct {
	*simkafka.Client
	stale *bool
}

func (c thawed) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	response, err := c.Client.Request(ctx, request)
	if fetch, ok := request.(*kmsg.OffsetFetchRequest); ok && fetch.RequireStable && err == nil && *c.stale {
		*c.stale = false
		for _, topic := range response.(*kmsg.OffsetFetchResponse).Groups[0].Topics {
			for i := range topic.Partitions {
				topic.Partitions[i].Offset = 0
			}
		}
	}
	return response, err
}

func TestOffsetsFromBeforeAFreezeShowNoGap(t *testing.T) {
	r := simrig.New(t)
	g, err := r.Admit("a", simrig.Relay)
	r.Check(err)
	for before, stale := range []bool{false, true} {
		r.Kafka.Append("app-in", 0, record.Raw{Value: make([]byte, 8)})
		client, settings := thawed{r.Client("a"), &stale}, config.Default("app")
		settings.InstanceID, settings.Logger, settings.Partitions, settings.Until = "a", client.Log(), 2, config.UntilEnd
		r.Check(r.Do(client.Client, func(ctx context.Context) error {
			parts := engine.Parts{Cluster: client, Graph: g, DB: new(state.MemoryDisk).Open(), Observer: unobserved{func() {}}}
			e, err := engine.New(ctx, parts, engine.ConfigOf(&settings))
			r.Check(err)
			if err := e.Run(ctx); !errors.Is(err, core.ErrFinished) {
				t.Errorf("the run ended with %v", err)
			}
			return kafka.Trim(ctx, client, []kafka.Cut{{Topic: g.Topic(plan.External, "in"), Offset: 1}})
		}))
		if stale || len(r.Kafka.Records("app-out")) != before+1 {
			t.Errorf("the output has %d records; the stale offsets are unread: %v", len(r.Kafka.Records("app-out")), stale)
		}
	}
}
