package fastjson

import (
	"reflect"
	"slices"
	"strconv"
)

// writeBoxed writes what an empty interface holds. The types that JSON itself puts there
// need no plan.
func writeBoxed(dst []byte, held any, depth int) ([]byte, error) {
	switch held := held.(type) {
	case nil:
		return append(dst, "null"...), nil
	case string:
		return appendQuoted(dst, held)
	case bool:
		return strconv.AppendBool(dst, held), nil
	case map[string]any:
		if held != nil && depth < MaxDepth {
			return writeMembers(dst, held, depth+1)
		}
	}
	v := reflect.ValueOf(held)
	if v.Kind() == reflect.Pointer { // it may lead back here at no greater depth
		return delegate(dst, v)
	}
	return For(v.Type()).write(dst, v, depth)
}

func writeMembers(dst []byte, members map[string]any, depth int) (_ []byte, err error) {
	names := make([]string, 0, 16)
	for name := range members {
		names = append(names, name)
	}
	slices.Sort(names)
	dst = append(dst, '{')
	for _, name := range names {
		dst, err = appendQuoted(dst, name)
		if err == nil {
			dst, err = writeBoxed(append(dst, ':'), members[name], depth)
		}
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, '}'), nil
}

// readBoxed reads a value as the type that encoding/json gives it in an empty interface.
func readBoxed(src []byte) (held any, rest []byte, ok bool) {
	if len(src) == 0 {
		return nil, nil, false
	}
	switch src[0] {
	case '"':
		content, rest, ok := unquote(src)
		return string(content), rest, ok
	case '[':
		elements := []any{}
		rest, ok = eachMember(src, '[', ']', func(src []byte) ([]byte, bool) {
			element, rest, ok := readBoxed(src)
			elements = append(elements, element)
			return rest, ok
		})
		return elements, rest, ok
	case '{':
		members := map[string]any{}
		rest, ok = eachMember(src, '{', '}', func(src []byte) ([]byte, bool) {
			name, rest, ok := cutKey(src)
			if ok {
				members[string(name)], rest, ok = readBoxed(rest)
			}
			return rest, ok
		})
		return members, rest, ok
	case 'n':
		rest, ok = skipValue(src)
		return nil, rest, ok
	case 't', 'f':
		rest, ok = skipValue(src)
		return src[0] == 't', rest, ok
	}
	n := numberLength(src)
	number, err := strconv.ParseFloat(string(src[:n]), 64)
	return number, src[n:], err == nil
}
