package format

import (
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

// An approach is the first thing that is tried on a value.
type approach uint8

const (
	skipped approach = iota
	opened           // a row whose fields go to their own slots
	asInteger
	asText
	asTimestamp
	asAny
)

// A node reads the values at one place in the records.
type node struct {
	approach
	t         *types.Type
	translate func(raw string) (string, error)
	object    *object // of a row
	element   *node   // of an array, or a map's values
	key       Parser
	lastDay   day
}

// An object reads the fields of a row.
type object struct {
	// first is the member that the last object began with.
	first    *member
	byName   map[string]*member
	required []*member
	// visits counts the objects that have been read, so that no mark on a member needs clearing.
	visits uint64
	// values are those of a row that is read whole.
	values []types.Value
}

// A member is a node with a name.
type member struct {
	// prefix is the name as writers spell it, with its quotes and its colon.
	prefix string
	// next is the member that followed it last time.
	next *member
	// seen is the last visit that had it, and given the last that had it and not as null.
	seen, given uint64
	slots       []int
	node
	name    string
	notNull bool
}

func (o *JSONOptions) objectOf(row *types.Type, wanted Selection, dialect Dialect) *object {
	obj := &object{byName: make(map[string]*member, len(row.Fields))}
	members, link := make([]member, len(row.Fields)), &obj.first
	for i, f := range row.Fields {
		m, inner, spelling := &members[i], wanted.Field(i), dialect
		if dialect != nil {
			spelling = dialect.Field(f.Name)
		}
		quoted, _ := scan.AppendQuoted(nil, f.Name)
		*m = member{prefix: string(quoted) + ":", slots: inner.Slots, name: f.Name, notNull: f.NotNull && !o.Unchecked}
		switch {
		case inner.Whole:
			m.node = o.nodeOf(f.Type, spelling)
		case f.Type.Kind == types.RowKind: // even if none of it is wanted, as its names need no scanning then
			m.node = node{approach: opened, t: f.Type, translate: translator(spelling, f.Type), object: o.objectOf(f.Type, inner, spelling)}
		}
		if m.notNull || o.FailOnMissing {
			obj.required = append(obj.required, m)
		}
		obj.byName[f.Name], *link, link = m, m, &m.next
	}
	return obj
}

func translator(dialect Dialect, t *types.Type) func(string) (string, error) {
	if dialect == nil {
		return nil
	}
	return dialect.Translator(t)
}

func (o *JSONOptions) nodeOf(t *types.Type, dialect Dialect) node {
	n := node{approach: asAny, t: t, translate: translator(dialect, t)}
	switch {
	case t.IsInteger():
		n.approach = asInteger
	case t.IsText() && n.translate == nil:
		n.approach = asText
	case t.IsTimestamp():
		n.approach = asTimestamp
	case t.Kind == types.RowKind:
		n.object = o.objectOf(t, Select(Every(t)), dialect)
		n.object.values = make([]types.Value, len(t.Fields))
	case t.IsComposite():
		if dialect != nil {
			dialect = dialect.Element()
		}
		n.element = new(o.nodeOf(t.Element, dialect))
		if t.Key != nil {
			n.key = NewParser(t.Key, o.Zone)
		}
	}
	return n
}

// parser reads a whole text of JSON.
func (o *JSONOptions) parser(t *types.Type) Parser {
	r, n := &jsonReader{zone: o.Zone}, o.nodeOf(t, o.Dialect)
	return func(s string) (types.Value, error) {
		v, end := r.value(&n, s, scan.Space(s, 0))
		return v, r.verdict(s, end)
	}
}
