package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/command/tail"
)

func (p *program) tailCommand() *cobra.Command {
	var options tail.Options
	var viewing viewFlags
	cmd := &cobra.Command{Use: "tail APP --brokers HOST:PORT", Short: "Print an app's committed output"}
	flags := cmd.Flags()
	viewing.add(flags, "")
	flags.BoolVar(&options.UntilEnd, "until-end", false, "exit after what the topic held at the start")
	flags.Func("from", "`WHERE` to begin: earliest (the default), latest, an RFC 3339 time or PARTITION:OFFSET,...", func(text string) (err error) {
		options.From, err = tail.ParseFrom(text)
		return err
	})
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		view, err := c.viewOf(viewing)
		if err != nil {
			return err
		}
		err = c.printTopic(ctx, view, options)
		if options.UntilEnd {
			return err
		}
		return unlessSignalled(ctx, err)
	}})
}

func (c *call) printTopic(ctx context.Context, view view, options tail.Options) error {
	out := c.results()
	options.Topic = view.topic.Kafka
	return tail.Read(ctx, &c.Settings, options, func(records []*kgo.Record) error {
		for _, r := range records {
			out.Print(view.render(r))
		}
		return out.Flush()
	})
}
