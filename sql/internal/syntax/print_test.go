package syntax

import (
	"fmt"
	"reflect"
	"strings"
)

// show prints a tree. Expressions are as the comments in expr.go have them, and any other node is
// its type with each field that is set, so that no field can be overlooked.
func show(v reflect.Value) string {
	switch node := v.Interface().(type) {
	case Ident:
		return node.Name
	case *Name:
		return showEach(node.Parts, ".")
	case *Star:
		return showEach(append(node.Qualifier, Ident{Name: "*"}), ".")
	case *Symbol:
		return "<" + node.Text + ">"
	case *Literal:
		formats := [...]string{"NULL%s", "%s", "%s", "'%s'", "X'%x'", "DATE'%s'", "TIME'%s'", "TIMESTAMP'%s'"}
		return fmt.Sprintf(formats[node.Kind], node.Text)
	case *Interval:
		return fmt.Sprintf("'%s'%s..%s", node.Text, node.From, node.To)
	case *Call:
		rest := *node
		rest.Name, rest.Args = "", nil
		return node.Name + "(" + showEach(node.Args, ", ") + ")" + showFields(rest)
	case *TypeName:
		rest := *node
		rest.Name = ""
		return node.Name + showFields(rest)
	case Item:
		return strings.TrimSuffix(showEach([]Expr{node.Expr}, "")+" AS "+node.Alias.Name, " AS ")
	case *Query:
		if reflect.DeepEqual(node, &Query{Pos: node.Pos, Body: node.Body}) {
			return showEach([]Body{node.Body}, "")
		}
	case *Named:
		if node.AsOf == nil && node.Alias.Name.Name == "" {
			return node.Name
		}
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		return show(v.Elem())
	case reflect.Slice:
		return "[" + showElements(v, ", ") + "]"
	case reflect.Struct:
		return v.Type().Name() + showStruct(v)
	default:
		return fmt.Sprint(v)
	}
}

func showEach[T any](nodes []T, separator string) string {
	return showElements(reflect.ValueOf(nodes), separator)
}

func showElements(v reflect.Value, separator string) string {
	each := make([]string, v.Len())
	for i := range each {
		each[i] = show(v.Index(i))
	}
	return strings.Join(each, separator)
}

func showFields[T any](node T) string { return showStruct(reflect.ValueOf(node)) }

func showStruct(v reflect.Value) string {
	var fields []string
	for field, value := range v.Fields() {
		switch {
		case value.IsZero(), field.Type == reflect.TypeFor[Pos]():
		case value.Kind() == reflect.Bool:
			fields = append(fields, field.Name)
		default:
			fields = append(fields, field.Name+":"+show(value))
		}
	}
	if fields == nil {
		return ""
	}
	return "{" + strings.Join(fields, " ") + "}"
}
