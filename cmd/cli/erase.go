package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/kafka/franz"
)

func (p *program) eraseCommand() *cobra.Command {
	var yes bool
	var except []string
	cmd := &cobra.Command{
		Use:   "erase APP KEY --brokers HOST:PORT",
		Short: "Erase a key from all of an app's state",
		Long:  "A key of strings or bytes is written as it is, and any other as JSON; put -- before one that begins with a dash. It prints the plan, and changes nothing unless --yes is given.",
	}
	cmd.Flags().StringSliceVar(&except, "except", nil, "`STORES` whose keys name other things; all state with the same keys is left too")
	cmd.Flags().BoolVar(&yes, "yes", false, "carry the plan out")
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, takesArgs: true, run: func(ctx context.Context, c *call) error {
		if len(c.args) != 1 {
			return usagef("give the app and one KEY to erase")
		}
		return c.erase(ctx, c.args[0], except, yes)
	}})
}

func (c *call) erase(ctx context.Context, key string, except []string, yes bool) error {
	client, err := franz.Connect(ctx, &c.Settings)
	if err != nil {
		return err
	}
	defer client.Close()
	planned, err := erase.Prepare(ctx, client, c.graph, key, c.EraseWithin, except...)
	if err != nil {
		return err
	}
	if err := printRows(c.program, planned.Places...); err != nil {
		return unprinted(err)
	}
	c.say("Old values leave the changelogs, the disks and the checkpoints within %v of the erasure, if the app runs for that long.", c.EraseWithin)
	c.say("It cannot reach state under other keys, even where it mentions this one; outputs and outside stores; or the disk of an instance that stays stopped. " +
		"The key itself stays in the manifest's topic.")
	c.say("Savepoints that were saved by hand keep the key until you delete them. Those that the app takes with --savepoints go within the same time.")
	if !yes {
		c.say("Nothing has been changed: add --yes to carry this out.")
		return nil
	}
	if err := planned.Execute(ctx); err != nil {
		return err
	}
	switch erased, err := planned.Await(ctx); {
	case err != nil:
		return errors.New("the app has been asked to erase the key, and will, but the wait for that has failed: " + err.Error())
	case erased:
		c.say("The key is erased from the stores that had it.")
	default:
		c.say("%s is not running: it will erase the key at its next start, before any input.", c.AppID)
	}
	return nil
}
