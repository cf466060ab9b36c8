package lines

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/codec"
)

func isNull(text json.RawMessage) bool { return string(text) == "null" }

// unquoted returns any JSON but a string as it is.
func unquoted(text json.RawMessage) string {
	var inner string
	if !bytes.HasPrefix(text, []byte(`"`)) || json.Unmarshal(text, &inner) != nil {
		return string(text)
	}
	return inner
}

var (
	jsonStrings = codec.JSON[string]()
	// literal matches each string, and each number.
	literal = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*`)
)

// checkCharacters refuses half of one, which encoding/json would replace.
func checkCharacters(text json.RawMessage) error {
	if !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return nil
	}
	for _, found := range literal.FindAll(text, -1) {
		if _, err := jsonStrings.Decode(found); err != nil && found[0] == '"' {
			return fmt.Errorf("%.100s has half of a character", found)
		}
	}
	return nil
}

var notFinite = map[string]float64{`"NaN"`: math.NaN(), `"Infinity"`: math.Inf(1), `"-Infinity"`: math.Inf(-1)}

// unmarshal reads what marshal writes.
func unmarshal(text json.RawMessage, pointer reflect.Value) error {
	v := pointer.Elem()
	if number, is := notFinite[string(text)]; is && v.CanFloat() {
		v.SetFloat(number)
		return nil
	}
	if isText(v.Type()) {
		data, err := bytesIn(text)
		v.Set(reflect.ValueOf(data).Convert(v.Type()))
		return err
	}
	err := unmarshalStrictly(text, pointer.Interface())
	if errors.As(err, new(*json.UnmarshalTypeError)) {
		v.SetZero()
		err = unmarshalStrictly(literal.ReplaceAllFunc(text, asInteger), pointer.Interface())
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return fmt.Errorf("the JSON %.100s does not fit %s", wrong.Value, strings.TrimPrefix(wrong.Field+", which has the type "+wrong.Type.String(), ", which has "))
	}
	return err
}

func unmarshalStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// asInteger drops the ".0" of a tool that has only floats, from a number that no float has rounded.
func asInteger(found []byte) []byte {
	whole, fraction, _ := bytes.Cut(found, []byte("."))
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || len(bytes.Trim(fraction, "0")) > 0 || n <= -1<<53 || n >= 1<<53 {
		return found
	}
	return whole
}

func bytesIn(text json.RawMessage) ([]byte, error) {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return []byte(unquoted(text)), nil
	}
	var marked struct{ Hex *string }
	if unmarshalStrictly(text, &marked) != nil || marked.Hex == nil {
		return nil, fmt.Errorf(`%.100s is neither a string nor {"hex":"…"}`, text)
	}
	return hex.DecodeString(*marked.Hex)
}

// agree refuses JSON that would be stored as something else. encoding/json makes a zero of a null
// and of a field that is missing, rounds a number to fit a float, and cuts an array short.
func agree(given, stored json.RawMessage) error {
	if bytes.Equal(given, stored) {
		return nil
	}
	return differ("it", generic(given), generic(stored))
}

func generic(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it is valid
	return value
}

func differ(path string, given, stored any) error {
	var same bool
	switch is := stored.(type) {
	case map[string]any:
		if was, both := given.(map[string]any); both {
			return differInFields(path, was, is)
		}
		was, isString := given.(string)
		same = given == nil && len(is) == 0 || isString && is["hex"] == hex.EncodeToString([]byte(was))
	case []any:
		was, both := given.([]any)
		same = (both || given == nil) && len(was) == len(is)
		for i := 0; same && i < len(is); i++ {
			if err := differ(fmt.Sprintf("%s[%d]", path, i), was[i], is[i]); err != nil {
				return err
			}
		}
	case json.Number:
		same = sameNumber(fmt.Sprint(given), is.String())
	case string:
		marked, _ := given.(map[string]any)
		same = sameText(fmt.Sprint(given), is) || strings.EqualFold(fmt.Sprint(marked["hex"]), hex.EncodeToString([]byte(is)))
	default:
		same = given == stored
	}
	if same {
		return nil
	}
	text, _ := json.Marshal(stored) // it has been read from JSON
	return fmt.Errorf("%s would be stored as %.100s, so write that if it is meant", path, text)
}

func differInFields(path string, given, stored map[string]any) error {
	if len(stored) == 1 && len(given) == 1 && stored["hex"] != nil && strings.EqualFold(fmt.Sprint(stored["hex"]), fmt.Sprint(given["hex"])) {
		return nil
	}
	others := map[string]string{} // those that no stored field has the very name of, in lower case
	for name := range given {
		if _, kept := stored[name]; kept {
			continue
		}
		if _, twice := others[strings.ToLower(name)]; twice {
			return fmt.Errorf("%s has the field %.100q twice", path, strings.ToLower(name))
		}
		others[strings.ToLower(name)] = name
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		field, has := given[name]
		if other, found := others[strings.ToLower(name)]; found && !has {
			field, has = given[other], true
			delete(others, strings.ToLower(name))
		}
		if !has && stored[name] != nil {
			return fmt.Errorf("%s lacks the field %q", path, name)
		}
		if err := differ(path+"."+name, field, stored[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Values(others)) {
		if !isEmpty(given[name]) {
			return fmt.Errorf("%s has a field %.100q, which would not be stored", path, name)
		}
	}
	return nil
}

// isEmpty reports whether omitempty or omitzero may leave a value out.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(v)), func(field any) bool { return !isEmpty(field) })
	case []any:
		return len(v) == 0
	case json.Number:
		return sameNumber(v.String(), "0")
	case string:
		return v == "" || sameText(v, time.Time{}.Format(time.RFC3339))
	}
	return value == nil || value == false
}

// sameNumber lets a fraction be rounded to fit a float, and an integer not.
func sameNumber(given, stored string) bool {
	was, err := strconv.ParseFloat(given, 64)
	is, _ := strconv.ParseFloat(stored, 64)
	switch {
	case given == stored:
		return true
	case err != nil:
		return false
	case strings.ContainsAny(given, ".eE"):
		return was == is || strings.ContainsAny(stored, ".eE") && strconv.FormatFloat(was, 'e', -1, 32) == strconv.FormatFloat(is, 'e', -1, 64)
	}
	return was == 0 && is == 0 || strings.ContainsAny(stored, ".eE") && given == strconv.FormatFloat(is, 'f', -1, 64)
}

func sameText(given, stored string) bool {
	if given == stored {
		return true
	}
	was, wasErr := time.Parse(time.RFC3339Nano, given)
	is, isErr := time.Parse(time.RFC3339Nano, stored)
	return wasErr == nil && isErr == nil && was.Equal(is)
}
