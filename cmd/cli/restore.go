package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/savepoint"
)

func (p *program) restoreCommand() *cobra.Command {
	var (
		from    string
		answers replay.Options
	)
	cmd := &cobra.Command{
		Use:   "restore APP --from PLACE --brokers HOST:PORT",
		Short: "Set a stopped or new app to a savepoint",
		Long: "PLACE is one savepoint's own folder, or a place that holds many. There it takes the newest of this app ID or, if that has none, of this app. " +
			"It prints the plan, and changes nothing unless --yes is given.",
	}
	cmd.Flags().StringVar(&from, "from", "", "`PLACE` of the savepoint: a folder or s3://BUCKET/PREFIX (default that of --savepoints)")
	flags := addMoveFlags(cmd.Flags())
	addAnswerFlags(cmd.Flags(), &answers)
	return p.onMove(appCommand{Command: cmd, run: func(ctx context.Context, c *call) error {
		place, blobs, err := c.openPlace("--from", from)
		if err != nil {
			return err
		}
		c.say("checking the savepoint…")
		info, saved, err := savepoint.Find(ctx, blobs, c.AppID, append([]string{c.graph.App.Name}, c.Abandon...)...)
		if err != nil {
			return fmt.Errorf("%s: %w", placeName(place), err)
		}
		return c.withMover(ctx, func(ctx context.Context, mover move.Mover) error {
			options := flags.options(c, mover.Cluster)
			options.Cut = saved
			return c.restore(ctx, mover, options, answers, info, flags.yes)
		})
	}})
}

func (c *call) restore(ctx context.Context, mover move.Mover, options move.Options, answers replay.Options, from savepoint.Info, yes bool) error {
	planned, err := replay.Restore(ctx, mover, options, answers)
	if err != nil {
		return err
	}
	unread := ", and process all that was unread then"
	if planned.ReplacesInput() {
		unread = ""
	}
	effects := []string{fmt.Sprintf("%s will go on from the savepoint %s, which has the state of %s at %s%s.",
		c.AppID, from.Name, from.App, from.At.Format(time.RFC3339), unread)}
	if !planned.Stored.IsBlank() {
		effects = append(effects, "The state that it has now will be deleted.")
	}
	if err := printRows(c.program, planned.Reverts...); err != nil {
		return unprinted(err)
	}
	return c.carryOut(ctx, planned.Plan, yes, c.AppID+" is restored: start it.", append(effects, planned.Consequences()...)...)
}
