package check

import (
	"slices"
	"time"

	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// maxColumns bounds a table, and the rows of any query.
const maxColumns = 1000

func (c *checker) createTable(s *syntax.CreateTable) (r rows, err error) {
	var idents []syntax.Ident
	for _, column := range s.Columns {
		idents = append(idents, column.Name)
	}
	if len(idents) > maxColumns {
		return r, syntax.Errorf(s.Name, "a table may have up to %d columns", maxColumns)
	}
	r.names, err = distinctNames(idents)
	if err != nil {
		return r, err
	}
	definition, err := c.define(s)
	if err != nil {
		return r, err
	}
	table := new(logical.Table)
	table.Table, err = connector.Open(definition)
	if err != nil {
		return r, err
	}
	exprs, err := c.columnsOf(s, definition.Columns)
	if err == nil && s.Watermark != nil {
		err = c.watermark(s.Watermark, table, r.names, exprs)
	}
	if err != nil {
		return r, err
	}
	c.tables[s.Name.Name], c.script.Tables = table, append(c.script.Tables, table)
	r.node = c.Project(c.Scan(table), exprs...)
	return r, nil
}

func (c *checker) define(s *syntax.CreateTable) (d connector.Definition, _ error) {
	d = connector.Definition{Name: s.Name, Options: s.Options, Zone: c.script.Zone}
	var stored []string
	for _, column := range s.Columns {
		if column.Computed != nil {
			continue
		}
		t, err := scalar.TypeOf(column.Type)
		if err != nil {
			return d, err
		}
		field := types.Field{Name: column.Name.Name, Type: t, NotNull: column.Type.NotNull}
		d.Columns = append(d.Columns, connector.Column{Field: field, At: column.Name.Pos, Metadata: column.Metadata, Virtual: column.Virtual})
		stored = append(stored, field.Name)
	}
	if _, err := distinctNames(s.PrimaryKey); err != nil {
		return d, err
	}
	for _, key := range s.PrimaryKey {
		i := slices.Index(stored, key.Name)
		if i < 0 || d.Columns[i].Metadata != "" {
			return d, syntax.Errorf(key, "a primary key is made of physical columns, and %q is not one%s", key.Name, syntax.Suggest(key.Name, stored))
		}
		d.PrimaryKey = append(d.PrimaryKey, i)
	}
	return d, nil
}

// columnsOf returns each of a table's columns, over those that are not computed.
func (c *checker) columnsOf(s *syntax.CreateTable, stored []connector.Column) (exprs []*scalar.Expr, _ error) {
	b := c.newBlock(within{})
	for i, column := range stored {
		b.names = append(b.names, name{column: column.Name, value: scalar.Column(i, column.Type)})
	}
	next := b.names
	for _, column := range s.Columns {
		if column.Computed == nil {
			exprs, next = append(exprs, next[0].value), next[1:]
			continue
		}
		computed, err := b.expr(column.Computed, place{name: "a computed column"})
		if err != nil {
			return nil, err
		}
		exprs = append(exprs, computed)
	}
	return exprs, nil
}

// watermark gives a table its event time, and has that column's expression refer to it.
func (c *checker) watermark(w *syntax.Watermark, table *logical.Table, names []string, exprs []*scalar.Expr) error {
	i := slices.Index(names, w.Column.Name)
	switch {
	case i < 0:
		return syntax.Errorf(w.Column, "the table has no column %q%s", w.Column.Name, syntax.Suggest(w.Column.Name, names))
	case !exprs[i].Type.IsTimestamp() || exprs[i].Type.Precision > 3:
		return syntax.Errorf(w.Column, "an event time must be a TIMESTAMP(3) or a TIMESTAMP_LTZ(3), and %s is %v: "+
			"compute one, as in ts AS TO_TIMESTAMP_LTZ(millis, 3) or ts AS CAST(… AS TIMESTAMP(3))", names[i], exprs[i].Type)
	case exprs[i].Has(scalar.Volatile):
		return syntax.Errorf(w.Column, "an event time must come from the record, and %s does not: a PROCTIME() column needs no WATERMARK", names[i])
	}
	b := c.newBlock(within{})
	for j, e := range exprs {
		b.names = append(b.names, name{column: names[j], value: scalar.Column(j, e.Type)})
	}
	mark, err := b.expr(w.Expr, place{name: "a watermark"})
	if err != nil {
		return err
	}
	column, shift := logical.ShiftedColumn(mark)
	if column != i || shift > 0 || -shift > longestWindow {
		return syntax.Errorf(w.Expr, "a watermark is its column less a constant, as in %s - INTERVAL '5' SECOND", names[i])
	}
	table.Time, table.TimeName, table.Lag = exprs[i], names[i], time.Duration(-shift)*time.Millisecond
	exprs[i] = scalar.Column(len(table.Columns), exprs[i].Type)
	return nil
}
