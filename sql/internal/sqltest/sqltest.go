// Package sqltest runs a script on processortest, from lines of input to final rows.
package sqltest

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/physical"
)

type message = processor.Record[[]byte, []byte]

// A Run is a script that is running.
type Run struct {
	*processortest.Driver
	t          testing.TB
	plan       *physical.Plan
	graph      *plan.Graph
	partitions int
	results    map[string]*connector.Result
	// sent counts records, so that each is later than the last and those with no key take turns.
	sent int
}

// Start compiles a script, and runs it with so many partitions in every topic.
func Start(t testing.TB, text string, partitions int, with ...processortest.Option) *Run {
	t.Helper()
	r := &Run{t: t, partitions: partitions, results: map[string]*connector.Result{}}
	r.Driver = processortest.New(t, r.define(text), append(with, processortest.Partitions(partitions))...)
	return r
}

func (r *Run) define(text string) func(*processor.Topology) {
	r.t.Helper()
	var err error
	r.plan, err = compile.Script("query.sql", text, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	compiled := r.plan
	return func(t *processor.Topology) {
		compiled.Build(t, physical.Options{})
		r.graph = plan.GraphOf(t)
	}
}

// Edit goes on with another text, or returns why that is refused.
func (r *Run) Edit(text string) error {
	r.t.Helper()
	compiled, graph := r.plan, r.graph
	err := r.TryUpgrade(r.define(text))
	if err != nil {
		r.plan, r.graph = compiled, graph
	}
	return err
}

// Load sends lines to a table, as `weir load` would. A table that is not read takes none.
func (r *Run) Load(table string, lines ...string) {
	r.t.Helper()
	for _, source := range r.plan.Sources() {
		if source.Name.Name == table {
			r.Together(func() { r.load(source.Table, strings.Join(lines, "\n")) })
		}
	}
}

func (r *Run) load(table *connector.Table, text string) {
	r.t.Helper()
	topic := table.Topic(r.graph)
	to := processor.NewTopic(topic.Name, codec.Bytes, codec.Bytes)
	_, err := table.Load(r.t.Context(), topic, feed.Source{Name: "input", Reader: strings.NewReader(text)}, func(loaded connector.Record) {
		r.sent++
		m := message{Key: loaded.Key, Value: loaded.Value, NullKey: loaded.Key == nil, NullValue: loaded.Value == nil, Headers: loaded.Headers, Time: int64(r.sent)}
		if !loaded.Time.IsZero() {
			m.Time = loaded.Time.UnixMilli()
		}
		if m.NullKey {
			processortest.SendTo(r.Driver, to, r.sent%r.partitions, m)
		} else {
			processortest.Send(r.Driver, to, m)
		}
	})
	if err != nil {
		r.t.Fatal(err)
	}
}

// Records returns what a sink has been given since it was last asked. The bare SELECT's is "output".
func (r *Run) Records(sink string) []processor.Record[[]byte, []byte] {
	r.t.Helper()
	for _, s := range r.plan.Sinks {
		if s.Name() != sink {
			continue
		}
		if r.results[sink] == nil {
			r.results[sink] = s.Table.NewResult()
		}
		records := processortest.Read(r.Driver, processor.NewTopic(s.Table.Topic(r.graph).Name, codec.Bytes, codec.Bytes))
		for _, m := range records {
			if err := r.results[sink].Add(&record.Raw{Key: m.Key, Value: m.Value, Time: m.Time, Headers: m.Headers}); err != nil {
				r.t.Fatal(err)
			}
		}
		return records
	}
	r.t.Fatalf("the script writes no table %q", sink)
	return nil
}

// Rows returns a sink's rows as they now stand, as JSON, sorted.
func (r *Run) Rows(sink string) (rows []string) {
	r.t.Helper()
	r.Records(sink)
	for row := range r.results[sink].Rows() {
		rows = append(rows, string(row))
	}
	slices.Sort(rows)
	return rows
}
