package simrig

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

// An App is a topology.
type App = func(*processor.Topology)

// Bound builds an app, and binds it to the rig's settings.
func (r *Rig) Bound(app App) *plan.Graph {
	r.T.Helper()
	g, err := plan.Build(app)
	r.Check(err)
	r.Check(g.Bind(&r.Settings))
	return g
}

// Produce writes a record to where Java's client would put it.
func (r *Rig) Produce(topic string, raw record.Raw) {
	r.Kafka.Append(topic, partition.Of(config.Murmur2, raw.Key, r.Kafka.Partitions(topic)), raw)
}

// An Instance is an engine on an empty disk.
type Instance struct {
	Client *simkafka.Client
	// Stop asks it to end. Err is why it has, or nil while it runs.
	Stop context.CancelFunc
	Err  error
}

// Launch starts an instance with the rig's settings as they are now.
func (r *Rig) Launch(name string, app App, until config.Until) *Instance {
	ctx, stop := context.WithCancel(r.T.Context())
	i, settings := &Instance{Client: r.Client(name), Stop: stop}, r.Settings
	settings.InstanceID, settings.Until, settings.SessionTimeout, settings.Logger = name, until, SessionTimeout, i.Client.Log()
	parts, c := engine.Parts{Cluster: i.Client, Graph: r.Bound(app), DB: new(state.MemoryDisk).Open(), Observer: unobserved{}}, engine.ConfigOf(&settings)
	i.Client.Go(func() {
		for i.Err == nil {
			e, err := engine.New(ctx, parts, c)
			if err == nil {
				err = e.Run(ctx)
			}
			if !core.Restarts(err) {
				i.Err = err
			}
		}
	})
	return i
}

// Exit lets time pass until an instance has ended, and returns its failure.
func (r *Rig) Exit(i *Instance) error {
	r.T.Helper()
	r.Await(i.Client.Name+" to end", func() bool { return i.Err != nil })
	if errors.Is(i.Err, core.ErrFinished) || errors.Is(i.Err, core.ErrInterrupted) {
		return nil
	}
	return i.Err
}

// RunApp runs an app to the end of its input, or drains it.
func (r *Rig) RunApp(app App, until config.Until) error {
	r.T.Helper()
	return r.Exit(r.Launch("a", app, until))
}

// Mover returns that of a new process.
func (r *Rig) Mover(app App) (*simkafka.Client, move.Mover) {
	r.T.Helper()
	client := r.Client("command")
	scratch, err := cut.NewScratch(new(state.MemoryDisk).Open())
	r.Check(err)
	return client, move.Mover{Cluster: client, Graph: r.Bound(app), Scratch: scratch, Applicant: manifest.Applicant{OnGap: r.Settings.OnGap, Abandon: r.Settings.Abandon}}
}

// Move prepares a move, and carries it out.
func (r *Rig) Move(app App, options move.Options) (planned *move.Plan, _ error) {
	r.T.Helper()
	client, mover := r.Mover(app)
	err := r.Do(client, func(ctx context.Context) (err error) {
		if planned, err = mover.Prepare(ctx, options); err != nil {
			return err
		}
		return planned.Execute(ctx)
	})
	return planned, err
}

type unobserved struct{}

func (unobserved) Publish(*engine.Standing)                                   {}
func (unobserved) Committed(*plan.Graph, []*task.Epoch, time.Time, time.Time) {}
func (unobserved) Rebalanced(_, _ []plan.TaskID)                              {}
func (unobserved) Restored(plan.TaskID, int64, time.Duration)                 {}
func (unobserved) Replayed(int64)                                             {}
func (unobserved) Aborted()                                                   {}
