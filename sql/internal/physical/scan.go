package physical

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

func (b *builder) scan(n *logical.Node, scan *logical.Scan) (out flow) {
	t, read := scan.Table, flow{paths: b.pathsOf(scan.Table)}
	var fields []types.Field
	for _, path := range read.paths {
		fields = append(fields, fieldAt(t, path))
	}
	read.row, read.columns = types.RowOf(fields...), make([]*scalar.Expr, n.Width())
	for i, path := range read.paths {
		if len(path) == 1 {
			read.holding(i, path)
		}
	}
	if t.Time != nil {
		read.columns[len(t.Columns)] = read.resolve(t.Time)[0]
	}
	switch records := b.source(t, read); {
	case scan.Versions:
		out = versions(t, records, read)
	case n.Changes:
		name := b.facts[n].name
		table := records.ToTable(kstore.Define(name, format.KeyCodec(t.KeyType()), format.RowCodec(read.row)))
		out = flow{rows: *relation.Of(&table), row: read.row, columns: read.columns, behind: name}
	default:
		out = eventsOf(records, "rows of "+t.Name.Name, read.row, 0)
		out.columns = read.columns
	}
	out.paths = read.paths
	return out
}

// source reads a table once, for all that use it.
func (b *builder) source(t *logical.Table, read flow) stream {
	if records, isRead := b.sources[t]; isRead {
		return records
	}
	reading := connector.Reading{Paths: read.paths, Row: read.row, Lag: t.Lag}
	if t.Time != nil {
		noTime := fmt.Errorf("the event time, %s, is NULL", t.TimeName)
		reading.Time = func() func(types.Row) (int64, error) {
			r := newReader(nil, read.row)
			time := r.compile(read.columns[len(t.Columns)])[0]
			return func(row types.Row) (int64, error) {
				r.turnTo(row)
				v, err := time(&r.Input)
				if err == nil && v.Null {
					err = noTime
				}
				return v.N, err
			}
		}
	}
	b.sources[t] = t.Read(b.topology, reading)
	return b.sources[t]
}

// versions makes an event of each change, with its time and whether its key is still present.
func versions(t *logical.Table, changes stream, read flow) flow {
	fields := len(read.paths)
	row := types.RowOf(append(slices.Clone(read.row.Fields), types.Field{Name: "time", Type: types.Sized(types.Timestamp, 3)}, types.Field{Name: "present", Type: types.BooleanType})...)
	out := events(changes, "versions of "+t.Name.Name, row, 0, func(_ *task.Op, emit func(change)) processor.Handler[types.Key, types.Row] {
		var values []types.Value
		return func(r processor.Record[types.Key, types.Row]) (err error) {
			if r.NullValue {
				r.Value, err = rowOfKey(t, read, r.Key)
			}
			if err == nil {
				values = append(read.row.Layout.Unpack(values[:0], r.Value), types.Value{N: r.Time}, types.BoolValue(!r.NullValue))
				emit(change{New: row.Layout.Pack(values...), Has: true, Time: r.Time})
			}
			return err
		}
	})
	out.columns = slices.Clone(read.columns)
	if t.Time != nil {
		out.columns[len(t.Columns)] = scalar.Column(fields, t.Time.Type)
	}
	out.columns[len(out.columns)-1] = scalar.Column(fields+1, types.BooleanType)
	return out
}

// rowOfKey returns a row that is NULL but for its primary key.
func rowOfKey(t *logical.Table, read flow, key types.Key) (types.Row, error) {
	parts, err := t.KeyType().UnpackKey(nil, []byte(key))
	values := slices.Repeat([]types.Value{types.Null}, len(read.paths))
	for i, path := range read.paths {
		if part := slices.Index(t.PrimaryKey, path[0]); part >= 0 && len(path) == 1 {
			values[i] = parts[part]
		}
	}
	return read.row.Layout.Pack(values...), err
}
