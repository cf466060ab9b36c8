package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/move"
)

func (p *program) rescaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rescale APP --brokers HOST:PORT",
		Short: "Fit a stopped app's state to its inputs' partitions",
		Long:  "It prints the plan, and changes nothing unless --yes is given.",
	}
	flags := addMoveFlags(cmd.Flags())
	return p.onMove(appCommand{Command: cmd, run: func(ctx context.Context, c *call) error {
		return c.withMover(ctx, func(ctx context.Context, mover move.Mover) error {
			options := flags.options(c, mover.Cluster)
			options.Rescale = true
			planned, err := mover.Prepare(ctx, options)
			if err != nil {
				return err
			}
			return c.carryOut(ctx, planned, flags.yes, c.AppID+" is rescaled: start it again.")
		})
	}})
}

// onMove is onApp for a command that has moveFlags.
func (p *program) onMove(command appCommand) *cobra.Command {
	command.shows, command.needsBrokers, command.takesScripts = writers, true, true
	cmd := p.onApp(command)
	cmd.Flags().Lookup("partitions").Usage = "`N` tasks behind each repartition (default as many as the widest input has partitions)"
	cmd.Flags().Lookup("partitions").DefValue = ""
	cmd.Flags().Lookup("on-gap").Hidden = false
	showMoverFlags(cmd)
	return cmd
}
