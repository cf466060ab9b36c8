package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/command/status"
	"github.com/weirstream/weir/internal/kafka/franz"
)

func (p *program) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status APP --brokers HOST:PORT", Short: "Show an app's members, tasks and lag"}
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		client, err := franz.Connect(ctx, &c.Settings)
		if err != nil {
			return err
		}
		defer client.Close()
		report, err := status.Of(ctx, client, &c.Settings, c.graph)
		if err != nil {
			return err
		}
		return errors.Join(printRows(p, report.App), printRows(p, report.Members...), printRows(p, report.Carried...), printRows(p, report.Inputs...))
	}})
}
