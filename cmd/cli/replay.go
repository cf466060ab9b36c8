package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/move"
)

func (p *program) replayCommand() *cobra.Command {
	var (
		options     replay.Options
		afresh, yes bool
	)
	cmd := &cobra.Command{
		Use:   "replay APP --brokers HOST:PORT --from WHERE",
		Short: "Rewind a stopped app to a savepoint, or clear its state",
		Long:  "Given a time, an app with savepoints goes back to the newest from before it. It prints the plan, and changes nothing unless --yes is given.",
	}
	flags := cmd.Flags()
	flags.Func("from", "`WHERE` to begin: earliest, latest, an RFC 3339 time or [TOPIC/]PARTITION:OFFSET,…", func(text string) (err error) {
		options.From, err = tail.ParseFrom(text)
		return err
	})
	flags.BoolVar(&options.KeepState, "keep-state", false, "only move the offsets; refused if the app uses event time")
	flags.BoolVar(&afresh, "clear-state", false, "begin at a time with no state, though the app has savepoints")
	addAnswerFlags(flags, &options)
	flags.BoolVar(&yes, "yes", false, "carry the plan out")
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		if !flags.Changed("from") {
			return usagef("say where to begin: give --from with earliest, a time such as 2026-01-31T09:00:00Z, or PARTITION:OFFSET,…")
		}
		if options.KeepState && (options.Sinks+options.Unmarked != "" || len(options.Rows) > 0) {
			return usagef("--sinks, --unmarked and --rows are for a replay that clears the state: leave them out, or --keep-state")
		}
		if options.KeepState && afresh {
			return usagef("give --keep-state or --clear-state, and not both")
		}
		return c.replay(ctx, options, afresh, yes)
	}})
}

// addAnswerFlags adds those that say what only the user knows, when an app goes back.
func addAnswerFlags(flags *pflag.FlagSet, options *replay.Options) {
	options.Rows = map[string]string{}
	flags.Func("sinks", "`WHAT` has become of the stores of sinks that take the app's results: cleared or kept", oneOf(&options.Sinks, replay.SinksCleared, replay.SinksKept))
	flags.Func("unmarked", "`WHOSE` the records are that do not say, in a topic that the app writes and reads: own or others", oneOf(&options.Unmarked, replay.UnmarkedOwn, replay.UnmarkedOthers))
	flags.Func("rows", "`OUTPUT=WHAT` is to become of the old rows of an output that is read as a table: withdraw or keep; repeat for more outputs", func(text string) error {
		output, answer, _ := strings.Cut(text, "=")
		if oneOf(&answer, replay.RowsWithdraw, replay.RowsKeep)(answer) != nil {
			return errors.New("it must be OUTPUT=withdraw or OUTPUT=keep")
		}
		options.Rows[output] = answer
		return nil
	})
}

func oneOf(field *string, choices ...string) func(string) error {
	return func(text string) error {
		if *field = strings.ToLower(text); !slices.Contains(choices, *field) {
			return fmt.Errorf("it must be %s", strings.Join(choices, " or "))
		}
		return nil
	}
}

func (c *call) replay(ctx context.Context, options replay.Options, afresh, yes bool) error {
	client, err := franz.Connect(ctx, &c.Settings)
	if err != nil {
		return err
	}
	defer client.Close()
	if at := options.From.Start.Time; !at.IsZero() && !options.KeepState && !afresh {
		info, saved, err := replay.FindSavepoint(ctx, client, c.graph.App, c.Savepoints, at)
		switch {
		case err != nil:
			return err
		case saved != nil:
			return c.withMover(ctx, func(ctx context.Context, mover move.Mover) error {
				return c.restore(ctx, mover, move.Options{Cut: saved}, options, info, yes)
			})
		case c.Savepoints.Given():
			c.say("%s has no savepoint there, so it begins with no state.", c.AppID)
		}
	}
	planned, err := replay.Prepare(ctx, client, &c.Settings, c.graph, options)
	if err != nil {
		return err
	}
	if err := errors.Join(printRows(c.program, planned.Moves...), printRows(c.program, planned.Rebuilds...),
		printRows(c.program, planned.Withdrawals...), printRows(c.program, planned.Outputs...)); err != nil {
		return unprinted(err)
	}
	for _, effect := range planned.Effects() {
		c.say("%s", effect)
	}
	if !yes {
		c.say("Nothing has been changed: add --yes to carry this out.")
		return nil
	}
	if err := planned.Execute(ctx); err != nil {
		return err
	}
	for _, untidy := range planned.Untidy {
		c.say("Left as it was: %v.", untidy)
	}
	c.say("%s is rewound: start it again to process from there.", c.AppID)
	return nil
}
