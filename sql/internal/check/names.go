package check

import (
	"strings"

	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A name is a column of a FROM.
type name struct {
	table, column string
	value         *scalar.Expr
	// merged is set on each side's own column of a USING, which needs its table.
	merged bool
}

// A source is a part of a FROM.
type source struct {
	node  *logical.Node
	names []name
}

func (b *block) from(s source) { b.node, b.names = s.node, s.names }

func (*checker) aliased(r rows, table string) source {
	s := source{node: r.node}
	for i, column := range r.names {
		s.names = append(s.names, name{table: table, column: column, value: r.node.Ref(i)})
	}
	return s
}

// matching returns the columns that a name's first parts could be, and the fields that follow.
func (b *block) matching(parts []syntax.Ident) (found []name, fields []syntax.Ident) {
	for _, n := range b.names {
		if len(parts) > 1 && n.table == parts[0].Name && n.column == parts[1].Name {
			found = append(found, n)
		}
	}
	if found != nil {
		return found, parts[2:]
	}
	for _, n := range b.names {
		if n.column == parts[0].Name && !n.merged {
			found = append(found, n)
		}
	}
	return found, parts[1:]
}

func (b *block) column(written *syntax.Name, in place) (*scalar.Expr, error) {
	for owner := b; owner != nil; owner = owner.outer {
		found, fields := owner.matching(written.Parts)
		switch {
		case len(found) == 0:
			continue
		case len(found) > 1 && found[0].table != found[1].table:
			return nil, syntax.Errorf(written, "the column %q is ambiguous: write %s or %s", found[0].column, found[0], found[1])
		case len(found) > 1:
			return nil, syntax.Errorf(written, "there are two columns named %q: give them other names with AS", found[0].column)
		case owner != b && (owner != b.outer || !b.correlates || !in.outers):
			return nil, syntax.Errorf(written, "%s is a column of an outer query, which a subquery can use only in its own WHERE, "+
				"from one level down, and with no LIMIT or UNION", found[0])
		}
		space := fromSpace
		if owner != b {
			space = outerSpace
		}
		value := moved(found[0].value, map[int]int{fromSpace: space})
		b.written[value] = written
		return fieldOf(value, fields)
	}
	if len(written.Parts) == 1 && strings.EqualFold(written.Parts[0].Name, "PI") {
		return b.scope.Apply("PI")
	}
	return nil, b.unknown(written.Parts)
}

func (n name) String() string { return strings.TrimPrefix(n.table+"."+n.column, ".") }

func fieldOf(value *scalar.Expr, fields []syntax.Ident) (_ *scalar.Expr, err error) {
	for _, field := range fields {
		value, err = scalar.FieldNamed(value, field.Name)
		if err != nil {
			return nil, at(field, err)
		}
	}
	return value, nil
}

func (b *block) unknown(parts []syntax.Ident) error {
	var tables, columns, ofTable []string
	for owner := b; owner != nil; owner = owner.outer {
		for _, n := range owner.names {
			tables, columns = append(tables, n.table), append(columns, n.column)
			if n.table == parts[0].Name {
				ofTable = append(ofTable, n.column)
			}
		}
	}
	first := parts[0].Name
	switch {
	case len(parts) == 1:
		return syntax.Errorf(parts[0], "there is no column %q%s", first, syntax.Suggest(first, columns))
	case ofTable != nil:
		return syntax.Errorf(parts[1], "%s has no column %q%s", first, parts[1].Name, syntax.Suggest(parts[1].Name, ofTable))
	}
	return syntax.Errorf(parts[0], "there is no table or column %q here%s", first, syntax.Suggest(first, append(tables, columns...)))
}

// expand returns what a star stands for: all columns, a table's, or a row's fields.
func (b *block) expand(star *syntax.Star) (found []name, _ error) {
	for _, n := range b.names {
		if star.Qualifier == nil && !n.merged || len(star.Qualifier) == 1 && n.table == star.Qualifier[0].Name {
			n.value = moved(n.value, nil)
			b.written[n.value] = &syntax.Name{Pos: star.Pos, Parts: []syntax.Ident{{Name: n.column}}}
			found = append(found, n)
		}
	}
	if found != nil || star.Qualifier == nil {
		return found, nil
	}
	row, err := b.column(&syntax.Name{Pos: star.Pos, Parts: star.Qualifier}, place{})
	if err != nil {
		return nil, err
	}
	if row.Type.Kind != types.RowKind {
		return nil, syntax.Errorf(star, "only a table or a ROW has columns for *, and this is %v", row.Type)
	}
	for i, field := range row.Type.Fields {
		found = append(found, name{column: field.Name, value: scalar.Field(row, i)})
	}
	return found, nil
}
