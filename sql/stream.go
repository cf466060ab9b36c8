package sql

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/bind"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/physical"
	"github.com/weirstream/weir/sql/internal/types"
)

// Stream is [Script.Build], but returns the rows of the bare SELECT, which must only append.
// Records have null keys, and the time of the first column that is an event time, if any is.
//
// T is a struct or, for a single column, its type. A field takes the column that its sql tag
// names, or its json tag, or itself, in any case and with any underscores. One tagged "-" takes
// none, and other columns are left out. A field must hold all of its column's values:
//
//	BOOLEAN, text, bytes       bool, string, []byte
//	integers, floats           one that is as wide, or wider; a float64 holds an INT
//	DECIMAL                    string, *big.Rat, or any other encoding.TextUnmarshaler, as for text
//	TIMESTAMP_LTZ              time.Time
//	TIMESTAMP, DATE            time.Time, which reads as they do in UTC
//	TIME, INTERVAL DAY         time.Duration
//	INTERVAL YEAR              int64, of months
//	ARRAY, MAP, MULTISET, ROW  slice, map, map to counts, struct
//
// A NULL is a nil pointer, slice or map, or an absent [processor.Optional]. Into any other
// type, it fails its row.
func Stream[T any](t *processor.Topology, s *Script) processor.Stream[string, T] {
	rows, err := streamOf[T](t, s)
	if err != nil {
		s.refuse(t, err)
		return standIn[string, T](t)
	}
	return rows
}

func streamOf[T any](t *processor.Topology, s *Script) (none processor.Stream[string, T], _ error) {
	bare := s.plan.Bare()
	switch {
	case bare == nil:
		return none, errNoResult
	case bare.Rows.Changes:
		return none, errors.New("its rows are updated and deleted, which a stream cannot say: take them with sql.Table, whose Changes are a stream")
	}
	values, err := valueReader[T](bare.Table.Written(), nil)
	if err != nil {
		return none, err
	}
	return events[string](s.rows(t, values.Check), bare, nil, values), nil
}

var errNoResult = errors.New("it has no bare SELECT, and so no result: end it with one, or call Build")

// rows builds the script, and returns the bare SELECT's that are accepted.
func (s *Script) rows(t *processor.Topology, accept func(types.Row) error) physical.Rows {
	result := physical.Result{Accept: accept}
	s.build(t, s.plan.WithResultName(strings.TrimSuffix(filepath.Base(s.name), filepath.Ext(s.name))), &result)
	return result.Rows
}

// standIn lets the rest of a topology be built, and checked, after a refusal.
func standIn[K, V any](t *processor.Topology) processor.Stream[K, V] {
	return processor.NewTopic(fmt.Sprint("refused-", len(plan.GraphOf(t).Nodes)), unused[K](), unused[V]()).Read(t)
}

func unused[T any]() codec.Codec[T] {
	return codec.Func(func(dst []byte, _ T) ([]byte, error) { return dst, nil }, func([]byte) (zero T, _ error) { return zero, nil })
}

// valueReader gives a type that is no struct the only column, or the only one outside the key.
func valueReader[V any](row *types.Type, key []int) (bind.RowReader[V], error) {
	columns := logical.Span(0, len(row.Fields))
	if len(columns) > 1 {
		columns = slices.DeleteFunc(columns, func(column int) bool { return slices.Contains(key, column) })
	}
	if to := reflect.TypeFor[V](); !bind.IsRecord(to) && len(columns) != 1 {
		return nil, fmt.Errorf("%v holds one column, but the query has %s: use a struct", to, strings.Join(row.FieldNames(), ", "))
	}
	return bind.RowReaderOf[V](row, columns)
}

// events makes a record of each row. With no reader of keys, those are null.
func events[K, V any](rows physical.Rows, bare *logical.Sink, keys bind.RowReader[K], values bind.RowReader[V]) processor.Stream[K, V] {
	row := bare.Table.Written()
	timed := slices.IndexFunc(bare.Rows.Columns, func(c logical.Column) bool { return c.Role == logical.EventTime })
	node := relation.Step(rows.Graph(), "result", func(op *task.Op) func(change) {
		next := relation.Next[K, V](op, "", false)
		return func(c change) {
			out := relation.Change[K, V]{New: read(op, values, c.New), Has: true, NullKey: keys == nil, Time: c.Time}
			if keys != nil {
				out.Key = read(op, keys, c.New)
			}
			if timed >= 0 {
				if time := row.Layout.Slots[timed].Get(c.New); !time.Null {
					out.Time = time.N
				}
			}
			op.Out++
			next(out)
		}
	}, rows.Outlet)
	node.Rekeys = true
	return public(relation.Table[K, V]{Topology: rows.Topology, Outlet: relation.Outlet{Node: node}}).Changes()
}

// read is for a row that has been accepted, and so fails only if an UnmarshalText is not pure.
func read[T any](op *task.Op, reader bind.RowReader[T], row types.Row) T {
	v, err := reader(row)
	op.Fail(err)
	return v
}

type change = relation.Change[types.Key, types.Row]

func public[K, V any](inner relation.Table[K, V]) (t processor.Table[K, V]) {
	*relation.Of(&t) = inner
	return t
}
