package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
)

var errKilled = errors.New("it was killed")

// A command is an operator's process.
type command struct {
	*simkafka.Client
	run *run
	// err is errKilled until it has exited.
	err error
	// steps counts its requests and its writes to a storage. One of them may bring a mishap.
	steps, unlucky int
	mishap         func(*command)
	skipsReads     bool
	// offsetsRead is when the cluster last told it the group's.
	offsetsRead time.Time
}

// reads are the requests that change nothing, so to die after one is to have died before it.
var reads = []kmsg.Key{
	kmsg.ApiVersions, kmsg.Metadata, kmsg.FindCoordinator, kmsg.ListOffsets, kmsg.OffsetFetch,
	kmsg.DescribeConfigs, kmsg.DescribeGroups, kmsg.ListTransactions, kmsg.DescribeTransactions,
}

type job = func(context.Context, *command, *plan.Graph) error

func (r *run) launch(name string, do job) *command {
	c := &command{Client: r.kafka.Client(r.Start(name)), run: r, err: errKilled}
	r.Note(name, "starts")
	r.commands, r.launched = r.commands+1, append(r.launched, c)
	c.Served = func(key kmsg.Key) {
		if key == kmsg.OffsetFetch {
			c.offsetsRead = r.Now()
		}
		if !c.skipsReads || !slices.Contains(reads, key) {
			c.step()
		}
	}
	c.Go(func() {
		g, err := r.build(r.app.define, r.settings(""), c.Client)
		if err == nil {
			err = do(context.Background(), c, g)
		}
		r.Note(name, "exits: %v", err)
		c.err = err
		r.After(0, c.end)
	})
	return c
}

func (c *command) step() {
	c.steps++
	if c.steps == c.unlucky {
		c.mishap(c)
	}
}

func (c *command) end() {
	if !c.Dead() {
		c.run.commands--
		c.Kill()
	}
}

func (c *command) die() {
	c.run.Note(c.Name, "is killed at step %d", c.steps)
	c.end()
}

// awaitCommands returns once none can change anything any more.
func (r *run) awaitCommands() {
	r.await("the commands to end", func() bool { return !slices.ContainsFunc(r.launched, func(c *command) bool { return !c.Gone() }) })
}

// operate starts a command. During the storm it may be killed, and may fail.
func (r *run) operate(name string, do func(context.Context, *simkafka.Client, *plan.Graph) error) {
	stormy := r.stormy
	c := r.launch(name, func(ctx context.Context, c *command, g *plan.Graph) error {
		err := do(ctx, c.Client, g)
		if err != nil && !stormy {
			r.fail("%s failed: %v", name, err)
		}
		return err
	})
	if stormy {
		r.After(r.Within(oneOf(r.World, 100*ms, 5*time.Second)), c.end)
	}
}
