package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/printer"
)

type viewFlags struct {
	topic string
	meta  bool
}

func (f *viewFlags) add(flags *pflag.FlagSet, when string) {
	flags.StringVar(&f.topic, "topic", "", when+"`NAME` of the topic to print, such as dlq or late (default the output)")
	flags.BoolVar(&f.meta, "meta", false, when+"add each record's key, partition, offset and headers")
}

// A view is a topic, and how its records are shown.
type view struct {
	topic *plan.Topic
	meta  bool
	// keyed says that a value belongs to its key, so a bare one is shown with it.
	keyed bool
}

// viewOf finds a topic by the topology's name or Kafka's. With no name, it is the
// only output or the one named "output".
func (c *call) viewOf(f viewFlags) (view, error) {
	if outputs := c.graph.TopicsWhere(c.isOutput); f.topic == "" && len(outputs) == 1 {
		return view{topic: outputs[0], meta: f.meta}, nil
	}
	var names []string
	for _, t := range c.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External }) {
		if t.Name == f.topic || t.Kafka == f.topic || f.topic == "" && t.Name == "output" {
			return view{topic: t, meta: f.meta}, nil
		}
		names = append(names, t.Name)
	}
	if f.topic == "" {
		return view{}, usagef("%s has no single output: give --topic with one of %s", c.app.Name, strings.Join(names, ", "))
	}
	return view{}, usagef("%s has no topic %q: give --topic with one of %s", c.app.Name, f.topic, strings.Join(names, ", "))
}

func (c *call) isOutput(t *plan.Topic) bool {
	return t.Role == plan.External && len(t.Writers) > 0 && t != c.graph.DeadLetters && t != c.graph.Late
}

// render returns a record as one line of JSON.
func (v view) render(r *kgo.Record) []byte {
	value := printer.Decoded(r.Value, v.topic.Values.Decode, printer.Value)
	if !v.meta && (value[0] == '{' || !v.keyed) {
		return value
	}
	line := fmt.Appendf(nil, `{"key":%s`, printer.Decoded(r.Key, v.topic.Keys.Decode, printer.Text))
	if v.meta {
		line = fmt.Appendf(line, `,"partition":%d,"offset":%d`, r.Partition, r.Offset)
	}
	line = fmt.Appendf(line, `,"value":%s`, value)
	if v.meta && len(r.Headers) > 0 {
		headers, _ := printer.Marshal(headersOf(r)) // its keys are text, and its values valid JSON
		line = fmt.Appendf(line, `,"headers":%s`, headers)
	}
	return append(line, '}')
}

func headersOf(r *kgo.Record) map[string]json.RawMessage {
	headers := map[string]json.RawMessage{}
	for _, header := range r.Headers {
		headers[strings.ToValidUTF8(header.Key, "\ufffd")] = printer.Text(header.Value)
	}
	return headers
}
