package cli

import "github.com/spf13/cobra"

func (p *program) stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Save, restore, dump or load an app's state",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say what to do: save, restore, dump or load") },
	}
	cmd.AddCommand(p.saveCommand(), p.restoreCommand(), p.stateDumpCommand(), p.stateLoadCommand())
	return cmd
}
