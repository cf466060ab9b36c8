package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/processor"
)

// A node is a machine with a disk, on which one instance after another runs.
type node struct {
	name     string
	disk     *state.MemoryDisk
	upgraded bool

	client *simkafka.Client
	stop   context.CancelFunc
	// These are of the instance that is running.
	engine        *engine.Engine
	joined, ready bool
}

func (n *node) running() bool { return !n.client.Dead() }

func (r *run) addNode() {
	n := &node{name: string(rune('a' + len(r.nodes))), disk: new(state.MemoryDisk)}
	r.nodes = append(r.nodes, n)
	r.start(n)
}

func (r *run) start(n *node) {
	r.Note(n.name, "starts")
	client := r.kafka.Client(r.Start(n.name))
	ctx, stop := context.WithCancel(context.Background())
	n.client, n.stop, r.started = client, stop, r.id
	db := n.disk.Open()
	client.Go(func() {
		reason := r.runEngine(ctx, n, db)
		for core.Restarts(reason) {
			r.Note(n.name, "starts again: %v", reason)
			reason = r.runEngine(ctx, n, db)
		}
		_ = db.Flush()
		r.judgeExit(n, reason, ctx.Err() != nil)
		r.After(0, func() {
			if !client.Dead() {
				r.end(n)
			}
		})
	})
}

func (r *run) runEngine(ctx context.Context, n *node, db *state.DB) error {
	settings, define := r.settings(n.name), r.app.define
	settings.Until, settings.Logger = r.until, n.client.Log()
	if n.upgraded {
		define = r.app.upgraded
	}
	graph, err := r.build(define, settings, n.client)
	if err != nil {
		return err
	}
	c := engine.ConfigOf(settings)
	c.TidyInterval, c.CopyLifetime, c.WatchInterval = 900*time.Millisecond, 2*time.Second, 400*time.Millisecond
	if r.sorts {
		c.Sorting.From = 40
	}
	e, err := engine.New(ctx, engine.Parts{Cluster: n.client, Graph: graph, DB: db, Observer: &observer{run: r, node: n}}, c)
	if err != nil {
		return err
	}
	n.engine = e
	return e.Run(ctx)
}

func (r *run) build(define func(*processor.Topology, surroundings), settings *config.Settings, h host.Host) (*plan.Graph, error) {
	graph, err := plan.Build(func(t *processor.Topology) { define(t, surroundings{r, h}) })
	if err != nil {
		return nil, err
	}
	if settings.AppID != appID { // it takes the first one's place
		settings.Topics = map[string]string{}
		for _, t := range graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External }) {
			settings.Topics[t.Name] = topic(t.Name)
		}
	}
	return graph, graph.Bind(settings)
}

// judgeExit lets an instance stop only when it is told to, or for a reason that is true.
func (r *run) judgeExit(n *node, reason error, told bool) {
	r.Note(n.name, "exits: %v", reason)
	says := func(phrase string) bool { return strings.Contains(reason.Error(), phrase) }
	switch {
	case errors.Is(reason, core.ErrFinished):
	case told && errors.Is(reason, core.ErrInterrupted):
		if !r.keepPlace && n.joined && r.kafka.StrayJoins == 0 && slices.Contains(r.kafka.Members(), n.name) {
			r.fail("%s reports a clean stop, and is still in the group", n.name)
		}
	case told && errors.Is(reason, context.Canceled): // before it had been admitted
	case told && r.restarts && (says("as after a crash") || says("could not leave")):
	case told && says("as after a crash") && errors.As(reason, new(kafka.Rejected)):
	case told && says("as after a crash") && errors.Is(reason, kerr.ProducerFenced) && r.kafka.StrayFences > 0:
	case r.halted && says("did not finish: run it again"): // it has raced with a restore
	case errors.Is(reason, kerr.FencedInstanceID) && r.kafka.StrayJoins > 0:
	default:
		r.fail("%s stopped: %v", n.name, reason)
	}
}

func (r *run) crash(n *node) {
	r.Note(n.name, "crashes")
	r.end(n)
}

// end kills a node's process. A supervisor starts the next, before or after the group
// has noticed.
func (r *run) end(n *node) {
	n.client.Kill()
	n.stop()
	n.joined, n.ready = false, false
	n.disk.Crash(func(batches int) int { return r.Random.IntN(batches + 1) })
	if r.restarts {
		r.After(r.Within(oneOf(r.World, sessionTimeout/4, 3*sessionTimeout)), func() {
			if r.restarts && !r.halted && !n.running() {
				r.start(n)
			}
		})
	}
}

func (r *run) loseDisk(n *node) {
	r.Note(n.name, "loses its disk")
	n.disk = new(state.MemoryDisk)
}

type observer struct {
	run     *run
	node    *node
	unready string
}

func (o *observer) Publish(s *engine.Standing) {
	if s.Unready != o.unready {
		o.run.Note(o.node.name, "%s", cmp.Or(s.Unready, "it is ready"))
	}
	o.unready, o.node.ready = s.Unready, s.Unready == ""
}

func (*observer) Committed(*plan.Graph, []*task.Epoch, time.Time, time.Time) {}
func (o *observer) Rebalanced(_, _ []plan.TaskID)                            { o.node.joined = true }
func (*observer) Restored(plan.TaskID, int64, time.Duration)                 {}
func (*observer) Replayed(int64)                                             {}
func (*observer) Aborted()                                                   {}
