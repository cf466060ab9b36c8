package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/command/embedded"
)

func (p *program) brokerCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run the embedded broker alone, to try several instances",
		Long: "Run the embedded broker alone, on loopback, to try several instances.\n" +
			"It keeps everything in memory until it is stopped, and is not for production.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			broker, err := embedded.Start(embedded.Options{Port: int(port)})
			if err != nil {
				return fmt.Errorf("%w: give another --port, or 0 for a free one", err)
			}
			defer broker.Close()
			p.say("The embedded broker is running, in memory and not for production. Stop it with Ctrl-C.")
			if err := printRows(p, map[string]string{"brokers": broker.Addr()}); err != nil {
				return err
			}
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 9092, "listen on port `N`; 0 takes a free one")
	return cmd
}
