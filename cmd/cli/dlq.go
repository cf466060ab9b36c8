package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/kafka/franz"
)

func (p *program) dlqCommand() *cobra.Command {
	var resend bool
	cmd := &cobra.Command{Use: "dlq APP --brokers HOST:PORT", Short: "List an app's dead letters, or send them back"}
	cmd.Flags().BoolVar(&resend, "resend", false, "send each letter that is waiting, once, to the topic that it came from")
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, run: func(ctx context.Context, c *call) error {
		client, err := franz.Connect(ctx, &c.Settings)
		if err != nil {
			return err
		}
		defer client.Close()
		out, total, resent := c.results(), 0, 0
		show := func(letters []deadletter.Letter) error {
			for _, letter := range letters {
				line, err := json.Marshal(letter)
				if err != nil {
					return err
				}
				total++
				if letter.State == deadletter.Resent {
					resent++
				}
				out.Print(line)
			}
			return out.Flush()
		}
		if !resend {
			return deadletter.List(ctx, client, &c.Settings, c.graph, show)
		}
		err = deadletter.Resend(ctx, client, &c.Settings, c.graph, show)
		c.say("Letters resent: %d. Letters that cannot be: %d.", resent, total-resent)
		if err != nil {
			// Not wrapped: a closed pipe must not pass for a resend that was finished.
			return errors.New(err.Error())
		}
		return nil
	}})
}
