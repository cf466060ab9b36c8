package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// outputs returns the tables that the app writes, if it is a script.
func (c *call) outputs() []script.Output {
	if c.script == nil {
		return nil
	}
	return c.script.Outputs
}

// outputsWhere returns nil if none matches.
func (c *call) outputsWhere(match func(script.Output) bool) (outputs []script.Output) {
	for _, o := range c.outputs() {
		if match(o) {
			outputs = append(outputs, o)
		}
	}
	return outputs
}

func (c *call) outputsIn(t *plan.Topic) []script.Output {
	return c.outputsWhere(func(o script.Output) bool { return slices.Contains(o.Topics, t) })
}

// resultsOf returns what prints the results of a run on files. Those of a script are its tables'
// final rows, unless the flags ask for records.
func (c *call) resultsOf(f viewFlags) (func(context.Context) error, error) {
	outputs := c.outputsWhere(func(o script.Output) bool { return o.Main })
	if outputs == nil {
		outputs = c.outputs()
	}
	if outputs == nil || f != (viewFlags{}) {
		v, err := c.viewOf(f)
		if err != nil {
			return nil, err
		}
		if outputs = c.outputsIn(v.topic); outputs == nil || f.meta {
			v.keyed = c.app.LastPerKey && c.isOutput(v.topic)
			return func(ctx context.Context) error { return c.printByKey(ctx, v) }, nil
		}
	}
	return func(ctx context.Context) error { return c.printOutputs(ctx, outputs) }, nil
}

// printOutputs tells several apart on standard error, so that each line of the results is just a row.
func (c *call) printOutputs(ctx context.Context, outputs []script.Output) error {
	for _, o := range outputs {
		rows, err := c.finalRows(ctx, o)
		if err != nil {
			return err
		}
		if len(outputs) > 1 {
			c.say("%s has %s (--topic %s prints only these):", o.Table, counted(int64(len(rows)), "row"), o.Topics[0].Name)
		}
		out := c.results()
		for _, row := range rows {
			out.Print(row)
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) finalRows(ctx context.Context, o script.Output) ([][]byte, error) {
	rows := o.NewRows()
	for _, topic := range o.Topics {
		err := tail.Read(ctx, &c.Settings, tail.Options{Topic: topic.Kafka, UntilEnd: true}, func(records []*kgo.Record) error {
			for _, r := range records {
				if err := rows.Add(topic, rawOf(r)); err != nil {
					return fmt.Errorf("a row of %s cannot be read back: %w", o.Table, err)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rows.Sorted(), nil
}

func rawOf(r *kgo.Record) *record.Raw {
	raw := &record.Raw{Key: r.Key, Value: r.Value, Time: r.Timestamp.UnixMilli(), Offset: r.Offset}
	for _, header := range r.Headers {
		raw.Headers = append(raw.Headers, record.Header(header))
	}
	return raw
}
