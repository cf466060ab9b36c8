package jsonschema

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// A place is a part of a value, with what each schema may say of it.
type place struct {
	document    any
	own, writer declarations

	parent *place
	// descend gives the schemas that name this place, from those of its parent.
	descend func(declarations) declarations
	applied declarations // nil until it is needed
}

func rootOf(document any, own, writer *validator.Schema) *place {
	return &place{
		document: document, own: declarations{own}.all(), writer: declarations{writer}.all(),
		descend: func(declarations) declarations { return declarations{own} },
	}
}

func (p *place) child(document any, descend func(declarations) declarations) *place {
	return &place{document: document, own: descend(p.own).all(), writer: descend(p.writer).all(), parent: p, descend: descend}
}

func (p *place) property(name string, document any) *place {
	return p.child(document, func(d declarations) declarations { return d.property(name) })
}

func (p *place) item(i int, document any) *place {
	return p.child(document, func(d declarations) declarations { return d.item(i) })
}

// applying returns our own schemas for the place, less the branches that the value does not take.
func (p *place) applying() declarations {
	switch {
	case p == nil:
		return nil
	case p.applied == nil:
		p.applied = declarations{}.with(p.taken, p.descend(p.parent.applying())...)
	}
	return p.applied
}

func (p *place) taken(s *validator.Schema) declarations {
	outcome := s.Else
	if s.If != nil && s.If.Validate(p.document) == nil {
		outcome = s.Then
	}
	return slices.Concat(p.nearest(s.AnyOf), p.nearest(s.OneOf), declarations{outcome})
}

// nearest returns the branches that the value satisfies. With none, it may be of another version,
// with further properties, or else without some that defaults will give.
func (p *place) nearest(branches declarations) declarations {
	isOfAVersion := func(e *validator.ValidationError) bool {
		_, lacks := e.ErrorKind.(*kind.Required)
		return lacks || isAddition(e)
	}
	for _, excused := range []excuse{nil, isAddition, isOfAVersion} {
		found := slices.DeleteFunc(slices.Clone(branches), func(s *validator.Schema) bool { return violation(s, p.document, excused) != nil })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// fill gives an object the defaults of the properties that only our own schema has. If the writer
// knew a property it left it out on purpose, as omitempty does a zero, and a default would change that.
func (f *fit) fill(object map[string]any, at *place, isGiven func(name string) bool) error {
	for _, s := range at.own {
		for name, property := range s.Properties {
			if _, present := object[name]; present || len(defaultsOf(declarations{property})) == 0 || isGiven(name) {
				continue
			}
			if at.writer.declares(name) {
				continue
			}
			values := defaultsOf(at.applying().property(name))
			if slices.ContainsFunc(values, func(v any) bool { return !reflect.DeepEqual(v, values[0]) }) {
				return under(name, faultf("is missing, and the schema has several defaults for it: leave one"))
			}
			if len(values) > 0 {
				object[name], f.filled = values[0], true
			}
		}
	}
	return nil
}

// defaultsOf lets a schema's default hide those of the schemas that it is made of.
func defaultsOf(schemas declarations) (values []any) {
	schemas = slices.Clone(schemas)
	for i := 0; i < len(schemas); i++ {
		switch s := schemas[i]; {
		case s == nil, slices.Contains(schemas[:i], s):
		case s.Default != nil:
			values = append(values, *s.Default)
		default:
			schemas = slices.Concat(schemas, declarations{s.Ref}, s.AllOf, branchesOf(s))
		}
	}
	return values
}

// restoreDefaults sets each default that stands beside a $ref. The drafts before 2019 ignore
// it, but generators write it with no draft named.
func (l loader) restoreDefaults(root *validator.Schema) {
	files, seen := map[string]any{}, map[*validator.Schema]bool{nil: true}
	for queue := (declarations{root}); len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if seen[s] {
			continue
		}
		seen[s] = true
		additional, _ := s.AdditionalProperties.(*validator.Schema)
		each, _ := s.Items.(*validator.Schema)
		tuple, _ := s.Items.([]*validator.Schema)
		queue = append(queue, slices.Concat(declarations{s.Ref, additional, each, s.Items2020}, s.AllOf, branchesOf(s), tuple, s.PrefixItems)...)
		queue = slices.AppendSeq(queue, maps.Values(s.Properties))
		if s.Ref == nil {
			continue
		}
		file, pointer, _ := strings.Cut(s.Location, "#")
		if files[file] == nil {
			files[file], _ = l.Load(file) // a draft's own schema is not ours to load
		}
		written, _ := lookUp(files[file], pointer).(map[string]any)
		if value, ok := written["default"]; ok {
			s.Default = &value
		}
	}
}

// lookUp follows a JSON pointer as it is in a URL.
func lookUp(document any, pointer string) any {
	for _, token := range strings.Split(pointer, "/")[1:] {
		token, _ = url.PathUnescape(token) // the validator escaped it
		items, _ := document.([]any)
		object, _ := document.(map[string]any)
		document = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
		if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(items) {
			document = items[i]
		}
	}
	return document
}
