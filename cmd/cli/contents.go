package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/lines"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/task"
)

func (p *program) stateDumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump APP STORE --brokers HOST:PORT",
		Short: "Print a store's committed entries as JSON Lines",
		Long:  "It changes nothing, and the app may be running.",
	}
	cmd = p.onApp(appCommand{Command: cmd, needsBrokers: true, takesArgs: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		if len(c.args) != 1 {
			return usagef("give the app and one STORE: %s", lines.Stores(c.graph))
		}
		store, err := lines.Find(c.graph, c.args[0])
		if err != nil {
			return usageError{err}
		}
		return c.withMover(ctx, func(ctx context.Context, mover move.Mover) error {
			return lines.Dump(ctx, mover, store, task.PolicyOf(&c.Settings), c.stdout)
		})
	}})
	showMoverFlags(cmd)
	return cmd
}

func (p *program) stateLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load APP STORE FILE --brokers HOST:PORT",
		Short: "Fill a stopped or new app's store from JSON Lines",
		Long: `Each line is {"key":…,"value":…}, and FILE may be - for standard input. A key's last line replaces what the store has, and a null value deletes it. ` +
			"It prints the plan, and changes nothing unless --yes is given.",
	}
	flags := addMoveFlags(cmd.Flags())
	encoding := cmd.Flags().String("encoding", "", "`NAME` of the file's encoding, such as windows-1252 (default UTF-8, or what a byte order mark says)")
	return p.onMove(appCommand{Command: cmd, takesArgs: true, run: func(ctx context.Context, c *call) error {
		if len(c.args) != 2 {
			return usagef("give the app, one STORE and one FILE: %s", lines.Stores(c.graph))
		}
		if err := feed.CheckEncoding(*encoding); err != nil {
			return usageError{err}
		}
		return c.loadStore(ctx, c.args[0], feed.Source{Name: c.args[1], Encoding: *encoding}, flags)
	}})
}

func (c *call) loadStore(ctx context.Context, name string, source feed.Source, flags *moveFlags) error {
	store, err := lines.Find(c.graph, name)
	if err != nil {
		return usageError{err}
	}
	path := source.Name
	if path == standardInput {
		source.Name, source.Reader = "standard input", c.stdin
	} else {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		source.Reader = file
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if lastingPath(path) == "" {
		source.Reader = interruptible(ctx, source.Reader)
	}
	return c.withMover(ctx, func(ctx context.Context, mover move.Mover) error {
		planned, tally, err := lines.Prepare(ctx, mover, flags.options(c, mover.Cluster), store, source)
		if err != nil {
			return err
		}
		summary := fmt.Sprintf("Keys of %s that are set: %d. Deleted: %d. Any others stay as they are.", name, tally.Set, tally.Deleted)
		if again := tally.Lines - tally.Set - tally.Deleted; again > 0 {
			summary += fmt.Sprintf(" Lines that are passed over for a later one with their key: %d.", again)
		}
		return c.carryOut(ctx, planned, flags.yes, name+" is loaded: start "+c.AppID+".", append([]string{summary}, lines.Effects(store)...)...)
	})
}
