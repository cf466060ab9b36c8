package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/script"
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
	// rows is set for a table that a script writes.
	rows script.Rows
	// rejectsOf is set for a script's dead letters and late records, which may be packed rows.
	rejectsOf *plan.Graph
}

func (c *call) viewOf(f viewFlags) (view, error) {
	topic, err := c.findTopic(f.topic)
	v := view{topic: topic, meta: f.meta}
	if outputs := c.outputsIn(topic); outputs != nil {
		v.rows = outputs[0].NewRows()
	}
	if c.script != nil && (topic == c.graph.DeadLetters || topic == c.graph.Late) {
		v.rejectsOf = c.graph
	}
	return v, err
}

// findTopic takes the topology's name, Kafka's, or that of a script's table. With no name, it
// finds the only output or the one named "output".
func (c *call) findTopic(name string) (*plan.Topic, error) {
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
	if outputs := c.outputsWhere(func(o script.Output) bool { return o.Table == name }); outputs != nil {
		return outputs[0].Topics[0], nil
	}
	if name == "" {
		return nil, usagef("%s has no single output: give --topic with one of %s", c.app.Name, strings.Join(names, ", "))
	}
	return nil, usagef("%s has no topic %q: give --topic with one of %s", c.app.Name, name, strings.Join(names, ", "))
}

func (c *call) isOutput(t *plan.Topic) bool {
	return t.Role == plan.External && len(t.Writers) > 0 && t != c.graph.DeadLetters && t != c.graph.Late
}

// render returns a record as one line of JSON.
func (v view) render(r *kgo.Record) []byte {
	value := v.value(r)
	if !v.meta && (value[0] == '{' || !v.keyed && v.rows == nil) {
		return value
	}
	line := fmt.Appendf(nil, `{"key":%s`, v.key(r))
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

func (v view) value(r *kgo.Record) []byte {
	if v.rejectsOf != nil {
		_, value := deadletter.Show(v.rejectsOf, rawOf(r))
		return value
	}
	if v.rows != nil {
		if row := v.rows.Show(rawOf(r)); row != nil {
			return row
		}
	}
	return printer.Decoded(r.Value, v.topic.Values.Decode, printer.Value)
}

func (v view) key(r *kgo.Record) []byte {
	if v.rejectsOf != nil {
		key, _ := deadletter.Show(v.rejectsOf, rawOf(r))
		return key
	}
	if v.rows != nil && bytes.HasPrefix(r.Key, []byte("{")) {
		return printer.Value(r.Key)
	}
	return printer.Decoded(r.Key, v.topic.Keys.Decode, printer.Text)
}

func headersOf(r *kgo.Record) map[string]json.RawMessage {
	headers := map[string]json.RawMessage{}
	for _, header := range r.Headers {
		headers[strings.ToValidUTF8(header.Key, "\ufffd")] = printer.Text(header.Value)
	}
	return headers
}
