package check

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// constants are rows that the text lists. They are no stream and have no node: a join with them
// is an UNNEST of an array. What looks for them returns nil if it finds a stream.
type constants struct {
	names []string
	rows  [][]*scalar.Expr
}

const noStream = "constant rows are no stream, so they can only be joined to one, as a side of an inner join or the optional side of " +
	"an outer one: put the rows in a topic, with `weir load`"

// constantsOf takes VALUES, a SELECT with no FROM, and plain selections and UNION ALLs of those.
func (c *checker) constantsOf(body syntax.Body, in *catalog) (found *constants, err error) {
	switch body := body.(type) {
	case *syntax.Query:
		if body.With == nil && body.OrderBy == nil && body.Limit == nil && body.Offset == nil {
			found, err = c.constantsOf(body.Body, in)
		}
	case *syntax.Values:
		found, err = c.values(body)
	case *syntax.Select:
		if !body.Distinct && body.Where == nil && body.GroupBy == nil && body.Having == nil && body.Qualify == nil {
			found, err = c.selectConstants(body, in)
		}
	case *syntax.SetOperation:
		if body.Operator == "UNION" && body.All {
			found, err = c.uniteConstants(body, in)
		}
	}
	return found, at(body, err)
}

func (c *checker) values(v *syntax.Values) (*constants, error) {
	found := new(constants)
	for _, row := range v.Rows {
		fields, err := c.newBlock(within{}).exprs(row, place{name: "VALUES"})
		if err != nil {
			return nil, err
		}
		found.rows = append(found.rows, fields)
	}
	found.names = c.Apply("ROW", found.rows[0]...).Type.FieldNames()
	return found, c.uniteColumns(found, v)
}

func (c *checker) uniteConstants(s *syntax.SetOperation, in *catalog) (*constants, error) {
	right, err := c.constantsOf(s.Right, in)
	if right == nil || err != nil {
		return nil, err
	}
	left, err := c.constantsOf(s.Left, in)
	if left == nil || err != nil {
		return nil, err
	}
	both := &constants{left.names, slices.Concat(left.rows, right.rows)}
	return both, c.uniteColumns(both, s)
}

// uniteColumns gives each column one type.
func (c *checker) uniteColumns(k *constants, place syntax.Node) error {
	columns := make([][]*scalar.Expr, len(k.names))
	for i, row := range k.rows {
		if len(row) != len(columns) {
			return syntax.Errorf(place, "the first row has %d columns, and another has %d", len(columns), len(row))
		}
		for j, e := range row {
			columns[j] = append(columns[j], e)
		}
		k.rows[i] = nil
	}
	for _, column := range columns {
		united, err := c.unite(column)
		if err != nil {
			return err
		}
		for i, e := range united {
			k.rows[i] = append(k.rows[i], e)
		}
	}
	return c.Spend(len(k.rows) * len(columns))
}

func (c *checker) selectConstants(s *syntax.Select, in *catalog) (_ *constants, err error) {
	from, table := &constants{rows: [][]*scalar.Expr{nil}}, ""
	if s.From != nil {
		from, table, err = c.constantTable(s.From, in)
	}
	if from == nil || err != nil {
		return nil, err
	}
	found := new(constants)
	for _, row := range from.rows {
		b, r := c.newBlock(within{catalog: in}), rows{}
		for i, column := range from.names {
			b.names = append(b.names, name{table: table, column: column, value: row[i]})
		}
		fields, err := b.items(s.Items, &r)
		if err != nil {
			return nil, err
		}
		if len(b.calls)+len(b.flags)+len(b.overs)+len(b.subqueries) > 0 {
			return nil, syntax.Errorf(s, noStream)
		}
		found.names, found.rows = r.names, append(found.rows, fields)
	}
	return found, c.uniteColumns(found, s)
}

// constantTable also returns the name that a part of a FROM goes by.
func (c *checker) constantTable(t syntax.Table, in *catalog) (found *constants, table string, err error) {
	var alias syntax.Alias
	switch t := t.(type) {
	case *syntax.Derived:
		alias = t.Alias
		found, err = c.constantsOf(t.Query, in)
	case *syntax.Named:
		if named, _ := in.find(t.Name); t.AsOf == nil {
			found, table, alias = named.constants, t.Name, t.Alias
		}
	}
	if found == nil || err != nil {
		return nil, "", err
	}
	names, err := renamed(found.names, alias)
	return &constants{names, found.rows}, cmp.Or(alias.Name.Name, table), err
}

// joinConstants joins a stream, on the left, with constant rows.
func (b *block) joinConstants(j *syntax.Join, left source, k *constants, table string) (source, error) {
	if j.Kind != "INNER" && j.Kind != "LEFT" {
		return left, syntax.Errorf(j, noStream)
	}
	elements := make([]*scalar.Expr, len(k.rows))
	for i, row := range k.rows {
		elements[i] = b.Apply("ROW", row...)
	}
	array, err := b.scope.Apply("ARRAY", elements...)
	if err != nil {
		return left, at(j.Right, err)
	}
	both, on, err := b.elementsBeside(j, left, b.Unnest(left.node, array, j.Kind == "LEFT", false), table, k.names)
	if err != nil {
		return left, err
	}
	if j.Kind == "INNER" {
		err = both.filter(on)
		return source{both.node, both.names}, err
	}
	// The condition picks the elements, so that a row with none is kept.
	condition, none := b.AllOf(on), logical.NullOf(array.Type.Element)
	for i, row := range k.rows {
		if err := b.Spend(condition.Size()); err != nil {
			return left, err
		}
		known := append(left.node.All(), row...)
		matches := condition.Substitute(func(column *scalar.Expr) *scalar.Expr { return known[column.Index] })
		elements[i] = b.Apply("CASE", matches, elements[i], none)
	}
	matching := scalar.New("WITHOUT_NULLS", "", array.Type, 0, withoutNulls(array.Type), elements...)
	return source{b.Unnest(left.node, matching, true, false), both.names}, nil
}

// withoutNulls makes an array of its arguments.
func withoutNulls(array *types.Type) scalar.Builder {
	return func(args []scalar.Eval) scalar.Eval {
		return func(in *scalar.Input) (types.Value, error) {
			var elements []types.Value
			for _, arg := range args {
				element, err := arg(in)
				if err != nil {
					return types.Null, err
				}
				if !element.Null {
					elements = append(elements, element)
				}
			}
			return array.ArrayValue(elements), nil
		}
	}
}

// joinToConstants is for constant rows on the left.
func (b *block) joinToConstants(j *syntax.Join, k *constants, table string) (source, error) {
	turned := *j
	turned.Left, turned.Right, turned.Kind = j.Right, j.Left, map[string]string{"INNER": "INNER", "RIGHT": "LEFT"}[j.Kind]
	stream, err := b.source(j.Right)
	if err != nil {
		return stream, err
	}
	for _, column := range k.names { // the columns in common go by the left side's order
		if j.Natural && slices.ContainsFunc(stream.names, func(n name) bool { return n.column == column && !n.merged }) {
			turned.Natural, turned.Using = false, append(turned.Using, syntax.Ident{Pos: j.Pos, Name: column})
		}
	}
	s, err := b.joinConstants(&turned, stream, k, table)
	if err != nil {
		return s, err
	}
	merged, own := len(turned.Using), len(s.names)-len(k.names)
	s.names = slices.Concat(s.names[:merged], s.names[own:], s.names[merged:own])
	return s, nil
}
