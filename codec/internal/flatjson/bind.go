package flatjson

import (
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

type field struct {
	opening []byte // the key, with its quotes and colon
	set     setter
}

// A setter takes one valid scalar, as it is spelled.
type setter func(scalar []byte) bool

var plainName = regexp.MustCompile(`^[\w-]+$`)

// Bind returns nil unless the value is a struct of scalars, with no subtlety in its names.
func Bind[T any](value *T) *Decoder {
	v := reflect.ValueOf(value).Elem()
	if v.Kind() != reflect.Struct || ownSetter(v) != nil {
		return nil
	}
	d, names := new(Decoder), map[string]bool{}
	for declared, at := range v.Fields() {
		tag := declared.Tag.Get("json")
		if !declared.Anonymous && (!declared.IsExported() || tag == "-") {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		if name == "" {
			name = declared.Name
		}
		if declared.Anonymous || strings.Contains(options, "string") || !plainName.MatchString(name) || names[strings.ToLower(name)] {
			return nil
		}
		set := setterOf(at)
		if set == nil {
			return nil
		}
		d.fields, names[strings.ToLower(name)] = append(d.fields, field{[]byte(`"` + name + `":`), set}), true
	}
	return d
}

func isString(scalar []byte) bool  { return scalar[0] == '"' }
func unquote(scalar []byte) []byte { return scalar[1 : len(scalar)-1] }

func ownSetter(v reflect.Value) setter {
	switch own := v.Addr().Interface().(type) {
	case json.Unmarshaler:
		return func(s []byte) bool { return own.UnmarshalJSON(s) == nil }
	case encoding.TextUnmarshaler:
		return func(s []byte) bool { return isString(s) && own.UnmarshalText(unquote(s)) == nil }
	}
	return nil
}

func setterOf(v reflect.Value) setter {
	if own := ownSetter(v); own != nil {
		if v.Type().Name() == "" { // encoding/json does not see the methods that it embeds
			return nil
		}
		return own
	}
	switch {
	case v.Kind() == reflect.Pointer && v.Type().Name() == "":
		return pointerSetter(v)
	case v.Kind() == reflect.String && v.Type() != reflect.TypeFor[json.Number]():
		return func(s []byte) bool {
			if isString(s) {
				v.SetString(string(unquote(s)))
			}
			return isString(s)
		}
	case v.Kind() == reflect.Bool:
		return func(s []byte) bool {
			v.SetBool(s[0] == 't')
			return s[0] == 't' || s[0] == 'f'
		}
	case v.CanInt():
		return numberSetter(v.SetInt, v.Type().Bits(), func(s []byte, bits int) (int64, error) { return strconv.ParseInt(string(s), 10, bits) })
	case v.CanUint():
		return numberSetter(v.SetUint, v.Type().Bits(), func(s []byte, bits int) (uint64, error) { return strconv.ParseUint(string(s), 10, bits) })
	case v.CanFloat():
		return numberSetter(v.SetFloat, v.Type().Bits(), func(s []byte, bits int) (float64, error) { return strconv.ParseFloat(string(s), bits) })
	}
	return nil
}

func numberSetter[N int64 | uint64 | float64](set func(N), bits int, parse func([]byte, int) (N, error)) setter {
	return func(s []byte) bool {
		n, err := parse(s, bits)
		set(n)
		return err == nil
	}
}

// pointerSetter reads into a spare value, and points at a copy of it.
func pointerSetter(v reflect.Value) setter {
	spare := reflect.New(v.Type().Elem()).Elem()
	set := setterOf(spare)
	if set == nil {
		return nil
	}
	return func(s []byte) bool {
		spare.SetZero()
		if s[0] == 'n' || !v.IsNil() || !set(s) {
			return false
		}
		v.Set(reflect.New(spare.Type()))
		v.Elem().Set(spare)
		return true
	}
}
