package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

type message = processor.Record[string, string]

const (
	asEvents  = "connector=kafka topic=in format=json"
	asUpserts = "connector=upsert-kafka topic=in key.format=json value.format=json"
	asChanges = "connector=kafka topic=in format=debezium-json"
)

var (
	id      = column("id", types.IntType)
	name    = column("name", types.StringType)
	at      = column("at", types.BigIntType)
	byID    = []int{0}
	instant = types.Sized(types.TimestampLTZ, 3)
)

func column(name string, t *types.Type) Column {
	return Column{Field: types.Field{Name: name, Type: t}}
}

func metadata(key string, t *types.Type) Column {
	return Column{Field: types.Field{Name: key, Type: t}, Metadata: key}
}

// define takes options as "key=value key=value".
func define(name, options string, key []int, columns ...Column) Definition {
	d := Definition{Name: syntax.Ident{Name: name}, Columns: columns, PrimaryKey: key, Zone: time.UTC}
	for option := range strings.FieldsSeq(options) {
		key, value, _ := strings.Cut(option, "=")
		d.Options = append(d.Options, syntax.Option{Key: key, Value: value})
	}
	return d
}

func open(t *testing.T, name, options string, key []int, columns ...Column) *Table {
	t.Helper()
	table, err := Open(define(name, options, key, columns...))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// whole reads every column, with the event time in the one named "at", if there is one.
func whole(table *Table) Reading {
	all := table.columnsWhere(func(Column) bool { return true })
	r := Reading{Paths: pathsTo(all), Row: table.rowOf(all)}
	if i := slices.Index(r.Row.FieldNames(), at.Name); i >= 0 {
		r.Time = func() func(types.Row) (int64, error) {
			return func(row types.Row) (int64, error) {
				if v := r.Row.Layout.Slots[i].Get(row); !v.Null {
					return v.N, nil
				}
				return 0, fmt.Errorf("%s is NULL", at.Name)
			}
		}
	}
	return r
}

// rowsOf is what a query does with a table.
func rowsOf(topology *processor.Topology, table *Table, r Reading) relation.Table[types.Key, types.Row] {
	stream := table.Read(topology, r)
	if table.Changes() {
		kept := stream.ToTable(kstore.Define(table.ownName+"-rows", format.KeyCodec(table.KeyType()), format.RowCodec(r.Row)))
		return *relation.Of(&kept)
	}
	var node *plan.Node
	processor.Process(stream, "events", func(c *processor.Context, _ processor.Emit[types.Key, types.Row]) (processor.Handler[types.Key, types.Row], error) {
		next := relation.Next[types.Key, types.Row](task.OpOf(c), "changes", false)
		return func(r keyedRow) error {
			next(change{New: r.Value, Has: true, Time: r.Time})
			return nil
		}, nil
	}, plan.Declare(func(_ *plan.Graph, n *plan.Node) { node = n }))
	return relation.Table[types.Key, types.Row]{Topology: topology, Outlet: relation.Outlet{Node: node, Output: "changes"}}
}

// A rig copies one table to another.
type rig struct {
	*processortest.Driver
	t        *testing.T
	from, to *Table
	graph    *plan.Graph
	result   *Result
}

// newRig writes to an Output if there is no sink.
func newRig(t *testing.T, from *Table, r Reading, to *Table, with ...processortest.Option) *rig {
	t.Helper()
	if to == nil {
		to = Output(r.Row, nil, from.Changes())
	}
	g := &rig{t: t, from: from, to: to, result: to.NewResult()}
	g.Driver = processortest.New(t, func(topology *processor.Topology) {
		to.Write(rowsOf(topology, from, r))
		g.graph = plan.GraphOf(topology)
	}, with...)
	return g
}

func asText(table *Table) processor.Topic[string, string] {
	return processor.NewTopic(table.ownName, codec.String, codec.String)
}

func (g *rig) send(messages ...message) { processortest.Send(g.Driver, asText(g.from), messages...) }

func keyless(values ...string) (messages []message) {
	for _, value := range values {
		messages = append(messages, message{NullKey: true, Value: value})
	}
	return messages
}

// written returns the sink's new records.
func (g *rig) written() []message {
	g.t.Helper()
	messages := processortest.Read(g.Driver, asText(g.to))
	for _, m := range messages {
		raw := record.Raw{Key: bytesOf(m.Key, m.NullKey), Value: bytesOf(m.Value, m.NullValue), Time: m.Time, Headers: m.Headers}
		if err := g.result.Add(&raw); err != nil {
			g.t.Fatal(err)
		}
	}
	return messages
}

func bytesOf(text string, null bool) []byte {
	if null {
		return nil
	}
	return []byte(text)
}

func (g *rig) wantRows(want ...string) {
	g.t.Helper()
	g.written()
	var got []string
	for row := range g.result.Rows() {
		got = append(got, string(row))
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(g.t, got, want...)
}

func (g *rig) wantStop(words string) {
	g.t.Helper()
	wantError(g.t, g.Err(), words)
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}

// shown gives each as "key value", with a dash for null.
func shown(messages []message) (lines []string) {
	for _, m := range messages {
		if m.NullKey {
			m.Key = "-"
		}
		if m.NullValue {
			m.Value = "-"
		}
		lines = append(lines, m.Key+" "+m.Value)
	}
	return lines
}

func load(t *testing.T, table *Table, name, text string) (messages []message, report feed.Report) {
	t.Helper()
	source := feed.Source{Name: name, Reader: strings.NewReader(text)}
	report, err := table.Load(context.Background(), &plan.Topic{Name: table.ownName, Kafka: "in"}, source, func(r Record) {
		m := message{Key: string(r.Key), NullKey: r.Key == nil, Value: string(r.Value), NullValue: r.Value == nil, Headers: record.CloneHeaders(r.Headers)}
		if !r.Time.IsZero() {
			m.Time = r.Time.UnixMilli()
		}
		messages = append(messages, m)
	})
	if err != nil {
		t.Fatal(err)
	}
	return messages, report
}

// event returns a change as Debezium writes it. A missing row is "null".
func event(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"op":%q}`, before, after, op)
}
