// Package fastjson writes and reads what encoding/json does, several times faster.
//
// It knows only the plain rules: scalars, pointers, slices, maps, and structs whose names
// are simple and distinct. A part of a value that needs any other rule is handed to
// encoding/json, and the parts around it stay fast. So nothing subtle is decided twice.
//
// The reader reports no errors. It declines a text that is wrong or unusual, and
// encoding/json must then judge the whole of it.
package fastjson

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Plan says how the values of one type are written and read.
type Plan struct {
	form   form
	named  bool
	bits   int   // of a float or an unsigned integer
	elem   *Plan // of a pointer, slice, array or map
	fields []field
	byName map[string]int
}

type form uint8

const (
	delegated form = iota // to encoding/json
	boolean
	signed
	unsigned
	float
	text
	base64Text
	instant
	marshaled // by methods of its own, in one direction or both
	pointer
	slice
	array
	dictionary
	object
	boxed // in an empty interface
)

type field struct {
	name                        []byte
	opening                     string // the name, with its quotes and colon
	index                       []int
	plan                        *Plan
	omitEmpty, omitZero, quoted bool
}

var plans sync.Map // of reflect.Type to *Plan

// For returns the plan of a type.
func For(t reflect.Type) *Plan {
	known, ok := plans.Load(t)
	if !ok {
		known, _ = plans.LoadOrStore(t, planner{}.plan(t))
	}
	p, _ := known.(*Plan)
	return p
}

// A planner has the plans that it has begun, so that a type may hold itself.
type planner map[reflect.Type]*Plan

func (begun planner) plan(t reflect.Type) *Plan {
	if p := begun[t]; p != nil {
		return p
	}
	p := &Plan{form: formOf(t), named: t.Name() != ""}
	begun[t] = p
	switch p.form {
	case unsigned, float:
		p.bits = t.Bits()
	case pointer, slice, array, dictionary:
		p.elem = begun.plan(t.Elem())
	case object:
		p.byName = map[string]int{}
		if !begun.addFields(p, t, nil) {
			*p = Plan{form: delegated}
		}
	default:
	}
	return p
}

func formOf(t reflect.Type) form {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return instant
	case t == reflect.TypeFor[json.Number]():
		return delegated
	case hasMarshalers(t):
		return marshaled
	case kind == reflect.Bool:
		return boolean
	case reflect.Int <= kind && kind <= reflect.Int64:
		return signed
	case reflect.Uint <= kind && kind <= reflect.Uintptr:
		return unsigned
	case kind == reflect.Float32, kind == reflect.Float64:
		return float
	case kind == reflect.String:
		return text
	case kind == reflect.Pointer && t.Name() == "":
		return pointer
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return slice
	case kind == reflect.Slice && !hasMarshalers(t.Elem()):
		return base64Text
	case kind == reflect.Array:
		return array
	case kind == reflect.Map && slices.Contains([]form{text, signed, unsigned}, formOf(t.Key())):
		return dictionary
	case kind == reflect.Struct:
		return object
	case kind == reflect.Interface && t.NumMethod() == 0:
		return boxed
	}
	return delegated
}

func hasMarshalers(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[json.Unmarshaler](t) || has[encoding.TextMarshaler](t) || has[encoding.TextUnmarshaler](t)
}

// has reports whether a pointer to a type has some methods.
func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

var simpleName = regexp.MustCompile(`^[\w.:@$ -]+$`)

// addFields adds the fields of a struct that lies at some index within p's. It reports
// false if one of them needs more than the plain rules.
func (begun planner) addFields(p *Plan, t reflect.Type, at []int) bool {
	for declared := range t.Fields() {
		tag, index := declared.Tag.Get("json"), slices.Concat(at, declared.Index)
		switch {
		case tag == "-", !declared.IsExported() && !declared.Anonymous:
		case !declared.Anonymous:
			f, plain := begun.field(declared, index)
			if !plain || p.findFolded(f.name) >= 0 {
				return false
			}
			p.byName[string(f.name)] = len(p.fields)
			p.fields = append(p.fields, f)
		case tag != "" || declared.Type.Kind() != reflect.Struct || !begun.addFields(p, declared.Type, index):
			return false
		}
	}
	return true
}

type zeroer interface{ IsZero() bool }

func (begun planner) field(declared reflect.StructField, index []int) (f field, plain bool) {
	tag := strings.Split(declared.Tag.Get("json"), ",")
	name, options := cmp.Or(tag[0], declared.Name), tag[1:]
	f = field{
		name: []byte(name), opening: `"` + name + `":`, index: index, plan: begun.plan(declared.Type),
		omitEmpty: slices.Contains(options, "omitempty"),
		omitZero:  slices.Contains(options, "omitzero"),
		quoted:    slices.Contains(options, "string"),
	}
	ownZero := f.omitZero && f.plan.form != instant && (has[zeroer](declared.Type) || declared.Type.Implements(reflect.TypeFor[zeroer]()))
	quotable := slices.Contains([]form{boolean, signed, unsigned, float}, f.plan.form)
	return f, simpleName.MatchString(name) && !ownZero && (!f.quoted || quotable)
}
