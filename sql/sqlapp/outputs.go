package sqlapp

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// outputs returns the tables that are written, each once, in the file's order.
func (f *file) outputs() (outputs []script.Output) {
	tables := map[*plan.Topic]*connector.Table{}
	for _, sink := range f.plan.Sinks {
		topic := sink.Table.Topic(f.graph)
		if topic == nil || tables[topic] != nil {
			continue
		}
		tables[topic] = sink.Table
		if i := slices.IndexFunc(outputs, func(o script.Output) bool { return o.Table == sink.Name() && o.Main == sink.Bare }); i >= 0 {
			outputs[i].Topics = append(outputs[i].Topics, topic)
			continue
		}
		outputs = append(outputs, script.Output{Table: sink.Name(), Topics: []*plan.Topic{topic}, Main: sink.Bare, NewRows: func() script.Rows {
			return &rows{row: sink.Table.Written(), tables: tables, results: map[*plan.Topic]*connector.Result{topic: sink.Table.NewResult()}, first: topic}
		}})
	}
	return outputs
}

// rows are those of one table, in all of its topics.
type rows struct {
	row     *types.Type
	tables  map[*plan.Topic]*connector.Table
	results map[*plan.Topic]*connector.Result
	first   *plan.Topic
}

func (r *rows) Show(raw *record.Raw) []byte { return r.results[r.first].Show(raw) }

func (r *rows) Add(topic *plan.Topic, raw *record.Raw) error {
	if r.results[topic] == nil {
		r.results[topic] = r.tables[topic].NewResult()
	}
	return r.results[topic].Add(raw)
}

// Sorted is as ORDER BY would have them, by each column in turn.
func (r *rows) Sorted() [][]byte {
	type sortable struct{ key, object []byte }
	var all []sortable
	reader, values := format.JSON(r.row).NewReader(format.Every(r.row)), make([]types.Value, len(r.row.Fields))
	for _, result := range r.results {
		for object := range result.Rows() {
			var key []byte
			if reader.Read(object, values) == nil { // or else its text alone places it
				for i, field := range r.row.Fields {
					key = field.Type.AppendKey(key, values[i])
				}
			}
			all = append(all, sortable{key, object})
		}
	}
	slices.SortFunc(all, func(a, b sortable) int { return cmp.Or(bytes.Compare(a.key, b.key), bytes.Compare(a.object, b.object)) })
	objects := make([][]byte, len(all))
	for i, row := range all {
		objects[i] = row.object
	}
	return objects
}
