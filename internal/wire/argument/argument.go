// Package argument turns keys and arguments into the text of a URL, and back.
// Strings and bytes stand as they are, and all else as JSON.
package argument

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
)

// Parse reads a value. The quotes around a JSON string, such as a time, may be left out.
func Parse[T any](text string) (value T, err error) {
	err = parse(text, reflect.ValueOf(&value))
	return value, err
}

func parse(text string, pointer reflect.Value) error {
	switch v := pointer.Elem(); {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case isBytes(v):
		v.SetBytes([]byte(text))
	case json.Unmarshal([]byte(text), pointer.Interface()) != nil && json.Unmarshal([]byte(strconv.Quote(text)), pointer.Interface()) != nil:
		return fmt.Errorf("%.100q is not a value of type %s", text, v.Type())
	}
	return nil
}

// Format writes what Parse reads.
func Format[T any](value T) (string, error) {
	switch v := reflect.ValueOf(&value).Elem(); {
	case v.Kind() == reflect.String:
		return v.String(), nil
	case isBytes(v):
		return string(v.Bytes()), nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}
