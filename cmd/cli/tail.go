package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/printer"
	"github.com/weirstream/weir/internal/tail"
)

func (p *program) tailCommand() *cobra.Command {
	var (
		options tail.Options
		name    string
		meta    bool
	)
	cmd := &cobra.Command{Use: "tail APP --brokers HOST:PORT", Short: "Print an app's committed output"}
	flags := cmd.Flags()
	flags.StringVar(&name, "topic", "", "`NAME` of another of the app's topics, such as dlq or late (default the output)")
	flags.BoolVar(&meta, "meta", false, "add each record's key, partition, offset and headers")
	flags.BoolVar(&options.UntilEnd, "until-end", false, "exit after what the topic held at the start")
	flags.Func("from", "`WHERE` to begin: earliest (the default), latest, an RFC 3339 time or PARTITION:OFFSET,…", func(text string) (err error) {
		options.From, err = tail.ParseFrom(text)
		return err
	})
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, run: func(ctx context.Context, c *call) error {
		topic, err := c.topicToPrint(name)
		if err != nil {
			return err
		}
		options.Topic = topic.Kafka
		if err = c.printTopic(ctx, options, meta); options.UntilEnd {
			return err
		}
		return unlessSignalled(ctx, err)
	}})
}

func (c *call) isOutput(t *plan.Topic) bool {
	return t.Role == plan.External && len(t.Writers) > 0 && t != c.graph.DeadLetters && t != c.graph.Late
}

// topicToPrint finds a topic by the topology's name or Kafka's. With no name, it
// is the only output or the one named "output".
func (c *call) topicToPrint(name string) (*plan.Topic, error) {
	if outputs := c.graph.TopicsWhere(c.isOutput); name == "" && len(outputs) == 1 {
		return outputs[0], nil
	}
	var names []string
	for _, t := range c.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External }) {
		if t.Name == name || t.Kafka == name || name == "" && t.Name == "output" {
			return t, nil
		}
		names = append(names, t.Name)
	}
	if name == "" {
		return nil, usagef("%s has no single output: give --topic with one of %s", c.app.Name, strings.Join(names, ", "))
	}
	return nil, usagef("%s has no topic %q: give --topic with one of %s", c.app.Name, name, strings.Join(names, ", "))
}

type recordWithMeta struct {
	Key       json.RawMessage            `json:"key"`
	Partition int32                      `json:"partition"`
	Offset    int64                      `json:"offset"`
	Value     json.RawMessage            `json:"value"`
	Headers   map[string]json.RawMessage `json:"headers,omitempty"`
}

func (c *call) printTopic(ctx context.Context, options tail.Options, meta bool) error {
	out, withMeta := c.results(), codec.JSON[recordWithMeta]()
	return tail.Read(ctx, &c.Settings, options, func(records []*kgo.Record) (err error) {
		for _, r := range records {
			line := printer.Value(r.Value)
			if meta {
				if line, err = withMeta.Append(nil, recordWithMeta{printer.Text(r.Key), r.Partition, r.Offset, line, headersOf(r)}); err != nil {
					return err
				}
			}
			out.Print(line)
		}
		return out.Flush()
	})
}

func headersOf(r *kgo.Record) map[string]json.RawMessage {
	headers := map[string]json.RawMessage{}
	for _, header := range r.Headers {
		headers[header.Key] = printer.Text(header.Value)
	}
	return headers
}
