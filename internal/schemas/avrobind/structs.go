package avrobind

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A member is a field of a struct, or of one that it embeds. Its Index starts at the outermost.
type member struct {
	reflect.StructField
	name string // in Avro; empty if it can have none
	// expendable says that it, or what embeds it, needs no keeping.
	expendable bool
}

// membersOf lists the shallowest first, as that one takes a name.
func membersOf(t reflect.Type) (members []member) {
	seen := map[reflect.Type]bool{}
	for queue := []member{{StructField: reflect.StructField{Type: t}}}; len(queue) > 0; queue = queue[1:] {
		outer, t := queue[0], pointee(queue[0].Type)
		if seen[t] {
			members = append(members, outer)
			continue
		}
		seen[t] = true
		for f := range t.Fields() {
			m := member{StructField: f, expendable: outer.expendable || encoding.NeedsNoKeeping(f)}
			m.Index = slices.Concat(outer.Index, f.Index)
			if f.Anonymous && pointee(f.Type).Kind() == reflect.Struct {
				queue = append(queue, m)
				continue
			}
			if tag, _, _ := strings.Cut(f.Tag.Get("avro"), ","); f.IsExported() && tag != "-" {
				m.name = cmp.Or(tag, f.Name)
			}
			members = append(members, m)
		}
	}
	return members
}

// match returns the member for each field of a record, or nil, and the members that are
// left. If anyCase is set, a member with no tag takes its name in any case.
func match(record *node, t reflect.Type, anyCase bool) (matched []*member, left []member) {
	left, matched = membersOf(t), make([]*member, len(record.fields))
	claim := func(takes func(field, member) bool) {
		for i, f := range record.fields {
			if at := slices.IndexFunc(left, func(m member) bool { return m.name != "" && takes(f, m) }); at >= 0 && matched[i] == nil {
				matched[i] = new(left[at])
				left = slices.Delete(left, at, at+1)
			}
		}
	}
	claim(func(f field, m member) bool { return m.name == f.Name })
	claim(func(f field, m member) bool { return slices.Contains(f.Aliases, m.name) })
	claim(func(f field, m member) bool {
		return anyCase && m.Tag.Get("avro") == "" && strings.EqualFold(m.name, f.Name)
	})
	return matched, left
}

// settable returns the member of a struct, and makes the embedded structs on the way to it.
func (m *member) settable(v reflect.Value) reflect.Value {
	for _, i := range m.Index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() { // an embedded type may be unexported, though its fields are not
				reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem().Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func hasStringKeys(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String
}

func isAny(t reflect.Type) bool    { return t.Kind() == reflect.Interface && t.NumMethod() == 0 }
func isObject(t reflect.Type) bool { return hasStringKeys(t) && isAny(t.Elem()) }
