package avrobind

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// wrapperProperty marks a record that only wraps a branch of a union.
	wrapperProperty = "weir.wrapper"
	// precisionProperty keeps a precision that is more than the library allows.
	precisionProperty = "weir.precision"
	// invalidProperty marks a decimal whose logical type is ignored.
	invalidProperty = "weir.invalid"
	// maxPadding bounds the fixed whose default is padded with zeros, or cut, to its size.
	maxPadding = 256
)

var (
	primitives = kindNames[:enumKind]
	attributes = []string{"type", "name", "namespace", "aliases", "fields", "default", "symbols", "items", "values", "size", "precision", "scale"}
)

// A mender rewrites what lax parsers take, and so is found in programs and registries, as
// the strict schema with the same bytes. What it does not understand is left for the
// library to refuse.
type mender struct {
	names map[string]string // the full name of a type, by itself and by its aliases

	dropsDefaults bool
}

type object = map[string]any

func newMender() *mender { return &mender{names: map[string]string{}} }

func (m *mender) mend(text string) string {
	if slices.Contains(primitives, text) {
		return `"` + text + `"`
	}
	var schema any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&schema) != nil {
		return text
	}
	mended, _ := json.Marshal(m.schema(schema, "")) // it came from JSON
	return string(mended)
}

func (m *mender) schema(schema any, namespace string) any {
	switch s := schema.(type) {
	case nil:
		return "null"
	case string:
		if full := m.names[fullName(namespace, s)]; strings.Contains(full, ".") || full != "" && namespace == "" {
			return full
		}
	case []any:
		return m.union(s, namespace)
	case object:
		return m.object(s, namespace)
	}
	return schema
}

// union wraps a primitive that differs from an earlier branch only by its logical type.
func (m *mender) union(branches []any, namespace string) any {
	first := map[string]string{}
	for i := range branches {
		branches[i] = m.schema(branches[i], namespace)
		primitive, _ := branches[i].(string)
		o, isObject := branches[i].(object)
		if isObject {
			primitive, _ = o["type"].(string)
		}
		logical, _ := o["logicalType"].(string)
		earlier, repeated := first[primitive]
		if !repeated {
			first[primitive] = logical
		} else if earlier != logical && slices.Contains(primitives, primitive) {
			name := fmt.Sprint("weir.wrapper", len(m.names))
			m.names[name] = name
			branches[i] = object{"type": "record", "name": name, wrapperProperty: true, "fields": []any{object{"name": "value", "type": branches[i]}}}
		}
	}
	return branches
}

func (m *mender) object(o object, namespace string) any {
	respell(o)
	switch o["type"] {
	case "record", "error":
		namespace = m.define(o, namespace)
		fields, _ := o["fields"].([]any)
		m.fields(fields, namespace)
	case "enum":
		m.define(o, namespace)
		if m.dropsDefaults || o["default"] == nil || o["default"] == "" {
			delete(o, "default")
		}
	case "fixed":
		m.define(o, namespace)
		mendDecimal(o)
	case "bytes":
		mendDecimal(o)
	case "array":
		m.child(o, "items", namespace)
	case "map":
		m.child(o, "values", namespace)
	default:
		m.child(o, "type", namespace)
		if union, ok := o["type"].([]any); ok {
			return union
		}
	}
	return o
}

func (m *mender) child(o object, key, namespace string) {
	if child, ok := o[key]; ok {
		o[key] = m.schema(child, namespace)
	}
}

// define notes the names of a type, and returns its namespace.
func (m *mender) define(o object, namespace string) string {
	if own, ok := o["namespace"].(string); ok {
		namespace = own
	}
	name, _ := o["name"].(string)
	name = fullName(namespace, name)
	namespace, _ = splitName(name)
	m.names[name] = name
	aliases, _ := o["aliases"].([]any)
	for _, alias := range aliases {
		if full := fullName(namespace, fmt.Sprint(alias)); m.names[full] == "" {
			m.names[full] = name
		}
	}
	return namespace
}

// fields also drops the aliases that are already a field's name or alias.
func (m *mender) fields(list []any, namespace string) {
	var fields []object
	taken := map[string]bool{}
	for _, f := range list {
		if f, ok := f.(object); ok {
			m.field(f, namespace)
			fields, taken[fmt.Sprint(f["name"])] = append(fields, f), true
		}
	}
	for _, f := range fields {
		if aliases, ok := f["aliases"].([]any); ok {
			f["aliases"] = slices.DeleteFunc(aliases, func(alias any) bool {
				was := taken[fmt.Sprint(alias)]
				taken[fmt.Sprint(alias)] = true
				return was
			})
		}
	}
}

func (m *mender) field(f object, namespace string) {
	respell(f)
	delete(f, "logicalType") // the library would move it to the type, where Java and Python ignore it
	delete(f, "order")
	if m.dropsDefaults {
		delete(f, "default")
	}
	m.child(f, "type", namespace)
	t, _ := f["type"].(object)
	if union, _ := f["type"].([]any); len(union) > 0 {
		t, _ = union[0].(object)
	}
	if text, ok := f["default"].(string); ok && t["type"] == "fixed" {
		if size := number(t["size"]); 0 <= size && size <= maxPadding {
			f["default"] = string([]rune(text + strings.Repeat("\x00", int(size)))[:int(size)])
		}
	}
}

// respell puts the attributes in lower case, and drops aliases and a namespace that are null.
func respell(o object) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		lower := strings.ToLower(key)
		if _, taken := o[lower]; !taken && slices.Contains(attributes, lower) {
			o[lower] = o[key]
			delete(o, key)
		}
	}
	maps.DeleteFunc(o, func(key string, v any) bool {
		return v == nil && slices.Contains([]string{"namespace", "aliases"}, key)
	})
}

func mendDecimal(o object) {
	if o["logicalType"] != "decimal" {
		return
	}
	precision, scale := number(o["precision"]), number(o["scale"])
	_, quoted := o["scale"].(string)
	signed, unsigned := math.Inf(1), math.Inf(1)
	if o["type"] == "fixed" {
		bits := 8 * number(o["size"])
		signed, unsigned = math.Floor((bits-1)*math.Log10(2)), math.Floor(bits*math.Log10(2))
	}
	switch {
	case quoted || precision <= 0 || precision > unsigned || scale < 0 || scale > min(precision, signed):
		delete(o, "logicalType") // Avro says to ignore an invalid one
		o[invalidProperty] = true
	case precision > min(signed, maxDigits):
		o["precision"], o["scale"], o[precisionProperty] = min(signed, maxDigits), scale, precision
	default:
		o["precision"], o["scale"] = precision, scale
	}
}

func number(v any) float64 {
	text, _ := v.(json.Number)
	f, _ := text.Float64() // anything else is 0
	return f
}
