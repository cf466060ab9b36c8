package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func (c *checker) insert(s *syntax.Insert) error {
	table := c.tables[s.Table.Name]
	if table == nil {
		return syntax.Errorf(s.Table, "no CREATE TABLE before this has made %q%s", s.Table.Name, syntax.Suggest(s.Table.Name, slices.Sorted(maps.Keys(c.tables))))
	}
	if err := table.CanWrite(); err != nil {
		return at(s.Table, err)
	}
	r, err := c.query(s.Query, within{catalog: c.catalog})
	if err != nil {
		return err
	}
	exprs, err := c.assign(s, r, table.Written())
	if err != nil {
		return err
	}
	sink := &logical.Sink{Pos: s.Pos, Table: table.Table, Rows: c.Project(c.CollectSessions(r.node), exprs...)}
	for _, column := range table.PrimaryKey {
		sink.Key = append(sink.Key, slices.Index(table.Written().FieldNames(), table.Columns[column].Name))
	}
	switch mode := table.Takes(); {
	case mode == connector.Appends && sink.Rows.Changes:
		return syntax.Errorf(s.Table, "%s only takes inserts, but this query updates and deletes rows, because of %s: "+
			"give the table 'connector' = 'upsert-kafka' and a PRIMARY KEY, or 'format' = 'debezium-json'", s.Table.Name, whyChanging(sink.Rows))
	case mode != connector.Anything && len(sink.Key) > 0:
		sink.Rows = c.KeyedBy(sink.Rows, sink.Key)
	}
	c.script.Sinks = append(c.script.Sinks, sink)
	return nil
}

// assign returns a value for each of a table's columns.
func (c *checker) assign(s *syntax.Insert, r rows, written *types.Type) ([]*scalar.Expr, error) {
	all := written.FieldNames()
	given, err := distinctNames(s.Columns)
	if err != nil {
		return nil, err
	}
	for _, column := range s.Columns {
		if !slices.Contains(all, column.Name) {
			return nil, syntax.Errorf(column, "%s has no column %q that can be written%s", s.Table.Name, column.Name, syntax.Suggest(column.Name, all))
		}
	}
	if given == nil {
		given = all
	}
	if len(given) != len(r.names) {
		return nil, syntax.Errorf(s.Query, "%s takes %d columns (%s), but the query gives %d (%s)",
			s.Table.Name, len(given), strings.Join(given, ", "), len(r.names), strings.Join(r.names, ", "))
	}
	exprs := make([]*scalar.Expr, len(all))
	for i, field := range written.Fields {
		switch from := slices.Index(given, field.Name); {
		case from >= 0:
			exprs[i], err = c.scope.Assign(r.node.Ref(from), field.Type)
			if err != nil {
				return nil, syntax.Errorf(r.placeOf(from, s.Query), "this goes to the column %s of %s, which is %v: %v", field.Name, s.Table.Name, field.Type, err)
			}
		case field.NotNull:
			return nil, syntax.Errorf(s.Table, "the column %s of %s cannot be NULL, so it must be given", field.Name, s.Table.Name)
		default:
			exprs[i] = logical.NullOf(field.Type)
		}
	}
	return exprs, nil
}

func (c *checker) bareSelect(q *syntax.Query) error {
	if slices.ContainsFunc(c.script.Sinks, func(s *logical.Sink) bool { return s.Bare }) {
		return syntax.Errorf(q, "a file may have one bare SELECT: make this one an INSERT INTO")
	}
	r, err := c.query(q, within{catalog: c.catalog})
	if err != nil {
		return err
	}
	fields, used := make([]types.Field, len(r.names)), map[string]bool{}
	for i, name := range r.names {
		fields[i] = types.Field{Name: unusedName(name, used), Type: r.node.Columns[i].Type}
		used[fields[i].Name] = true
	}
	output := connector.Output(types.RowOf(fields...), r.node.Key, r.node.Changes)
	c.script.Sinks = append(c.script.Sinks, &logical.Sink{Pos: q.Pos, Table: output, Rows: c.CollectSessions(r.node), Key: r.node.Key, Bare: true})
	return nil
}

// whyChanging names the first operator whose rows change.
func whyChanging(n *logical.Node) string {
	for _, in := range n.Inputs {
		if in.Changes {
			return whyChanging(in)
		}
	}
	switch op := n.Op.(type) {
	case *logical.Scan:
		return "the changes of " + op.Table.Name.Name
	case *logical.Aggregate:
		return "an aggregate that is not by window_start and window_end"
	case *logical.Rank:
		return "a Top-N, in which later rows push earlier ones out"
	}
	return "a join with no bound in time, in which a row may find its partner at any time"
}
