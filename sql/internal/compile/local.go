package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/check"
	"github.com/weirstream/weir/sql/internal/format/formats"
	"github.com/weirstream/weir/sql/internal/physical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// Local is [Script] for a run on files, which reaches no service and shows all of its results.
// JSON stands in for the formats that need a registry, and a blackhole keeps its rows. It refuses
// whatever Script does.
func Local(file, text string, functions map[string]scalar.Function) (*physical.Plan, error) {
	if _, err := Script(file, text, functions); err != nil {
		return nil, err
	}
	plan, err := prepareLocal(text, functions)
	return plan, syntax.Explain(file, text, err)
}

func prepareLocal(text string, functions map[string]scalar.Function) (*physical.Plan, error) {
	statements, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	for _, statement := range statements {
		if table, is := statement.(*syntax.CreateTable); is {
			table.Options = withoutRegistry(table.Options)
		}
	}
	script, err := check.Script(statements, functions)
	if err != nil {
		return nil, err
	}
	inserts := map[string]int{}
	for _, sink := range script.Sinks {
		if !sink.Table.Discards() {
			continue
		}
		// Each INSERT has a topic of its own, as the keys of two could meet.
		topic := sink.Name()
		inserts[topic]++
		if n := inserts[topic]; n > 1 {
			topic = fmt.Sprintf("%s-%d", topic, n)
		}
		sink.Table, sink.Key = sink.Table.Kept(topic, sink.Rows.Key, sink.Rows.Changes), sink.Rows.Key
	}
	return physical.Prepare(script)
}

var standIns = map[string]string{"avro-confluent": "json", "debezium-avro-confluent": "debezium-json"}

func withoutRegistry(options []syntax.Option) []syntax.Option {
	kept := slices.Clone(options)
	for _, name := range options {
		standIn, found := standIns[strings.ToLower(strings.TrimSpace(name.Value))]
		if !found || !slices.Contains([]string{"format", "key.format", "value.format"}, name.Key) {
			continue
		}
		kept = slices.DeleteFunc(kept, func(o syntax.Option) bool { return strings.HasPrefix(o.Key, formats.Prefix(name)) })
		kept[slices.Index(kept, name)].Value = standIn
	}
	return kept
}
