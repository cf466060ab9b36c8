package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/internal/command/scratch"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
)

// withMover connects, and gives use what the commands that read or change all of the state need.
func (c *call) withMover(ctx context.Context, use func(context.Context, move.Mover) error) error {
	client, err := franz.Connect(ctx, &c.Settings)
	if err != nil {
		return err
	}
	defer client.Close()
	return scratch.With(ctx, &c.Settings, func(ctx context.Context, s *cut.Scratch) error {
		applicant := manifest.Applicant{OnGap: c.OnGap, Abandon: c.Abandon}
		return use(ctx, move.Mover{Cluster: client, Graph: c.graph, Scratch: s, Applicant: applicant, Progress: c.showProgress()})
	})
}

// showProgress returns a function that tells of each step, and of a long one every few seconds.
func (p *program) showProgress() func(step string, done int64) {
	var (
		last string
		at   time.Time
	)
	return func(step string, done int64) {
		switch {
		case step != last:
			p.say("%s…", step)
		case time.Since(at) > 2*time.Second:
			p.say("%s: %d so far", step, done)
		default:
			return
		}
		last, at = step, time.Now()
	}
}

// carryOut prints a plan with some more effects and, if it is told to, carries it out and says what is done.
func (c *call) carryOut(ctx context.Context, planned *move.Plan, yes bool, done string, effects ...string) error {
	if err := errors.Join(printRows(c.program, planned.Inputs...), printRows(c.program, planned.Copies...)); err != nil {
		return unprinted(err)
	}
	for _, effect := range append(planned.Effects(), effects...) {
		c.say("%s", effect)
	}
	if !yes && !planned.Idle {
		c.say("Nothing has been changed: add --yes to carry this out.")
		return nil
	}
	if yes {
		if err := planned.Execute(ctx); err != nil {
			return err
		}
	}
	for _, untidy := range planned.Untidy {
		c.say("Left as it was: %v.", untidy)
	}
	if planned.Idle {
		done = "The state already lies as it should, so nothing has been changed."
	}
	c.say("%s", done)
	return nil
}

// showMoverFlags puts the settings of a run that withMover also obeys into the help.
func showMoverFlags(cmd *cobra.Command) {
	for _, name := range []string{"memory", "state-dir", "abandon"} {
		cmd.Flags().Lookup(name).Hidden = false
	}
}

// unprinted does not wrap, as a closed pipe must not pass for a change that was made.
func unprinted(err error) error {
	return errors.New("the plan could not be printed, so nothing has been changed: " + err.Error())
}

// moveFlags are those of the commands that can fit state to other topics.
type moveFlags struct {
	flags *pflag.FlagSet
	from  *tail.From
	saved bool
	yes   bool
}

func addMoveFlags(flags *pflag.FlagSet) *moveFlags {
	f := &moveFlags{flags: flags}
	flags.Func("offsets", "`WHERE` to read an input that is not the topic which the state was made from: earliest, latest, an RFC 3339 time, "+
		"[TOPIC/]PARTITION:OFFSET,…, or saved if it is a copy with the same offsets", func(text string) error {
		if f.saved = oneOf(new(string), "saved")(text) == nil; f.saved {
			return nil
		}
		from, err := tail.ParseFrom(text)
		f.from = &from
		return err
	})
	flags.BoolVar(&f.yes, "yes", false, "carry the plan out")
	return f
}

// options takes --partitions only as a flag, since the setting is for the topics that a new app creates.
func (f *moveFlags) options(c *call, cluster kafka.Cluster) (options move.Options) {
	if f.flags.Changed("partitions") {
		options.Rescale, options.Partitions = true, int32(c.Partitions)
	}
	switch {
	case f.saved:
		options.Starts = func(_ context.Context, t *plan.Topic, saved []int64) ([]int64, error) {
			if len(saved) > int(t.Partitions) {
				return nil, kafka.Permanent{Err: fmt.Errorf("%s has %d partitions, so it is no copy of a topic that had %d", t.Kafka, t.Partitions, len(saved))}
			}
			return append(saved, make([]int64, int(t.Partitions)-len(saved))...), nil
		}
	case f.from != nil:
		options.Starts = func(ctx context.Context, t *plan.Topic, _ []int64) ([]int64, error) {
			return f.from.Resolve(ctx, cluster, c.graph, t)
		}
	}
	return options
}
