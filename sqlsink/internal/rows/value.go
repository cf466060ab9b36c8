package rows

import (
	"bytes"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/processor"
)

// A List is a slice or an array, which is JSON in any column but an array's.
type List struct {
	JSON   string
	NoJSON error // why it has none
	Items  []driver.Value
}

// A Number is in decimal. It is no string, which a column for times would read as a date.
type Number string

// Millis is a Unix time in a column for times, and a number in any other.
type Millis int64

// maxDepth bounds the pointers and lists that are followed, as they may go round.
const maxDepth = 32

var (
	valuer        = reflect.TypeFor[driver.Valuer]()
	textMarshaler = reflect.TypeFor[encoding.TextMarshaler]()
	jsonMarshaler = reflect.TypeFor[json.Marshaler]()
	optionals     = reflect.TypeFor[processor.Optional[bool]]().PkgPath()
)

func isOptional(t reflect.Type) bool {
	return t.PkgPath() == optionals && strings.HasPrefix(t.Name(), "Optional[")
}

// isSingle reports whether a type is one value, whatever fields it has.
func isSingle(t reflect.Type) bool {
	return isOptional(t) || reflect.PointerTo(t).Implements(valuer) || reflect.PointerTo(t).Implements(textMarshaler)
}

// convert returns what Change.Values holds.
func convert(v reflect.Value, depth int) (driver.Value, error) {
	switch kind := v.Kind(); {
	case depth > maxDepth:
		return nil, fmt.Errorf("it has pointers or lists more than %d deep", maxDepth)
	case !v.IsValid():
		return nil, nil
	case kind == reflect.Pointer, kind == reflect.Interface:
		return convert(v.Elem(), depth+1)
	case !v.CanAddr(): // its methods may need a pointer
		copied := reflect.New(v.Type()).Elem()
		copied.Set(v)
		v = copied
	}
	switch known := v.Addr().Interface().(type) {
	case driver.Valuer:
		value, err := known.Value()
		if err != nil {
			return nil, err
		}
		return convert(reflect.ValueOf(value), depth+1)
	case *time.Time:
		return *known, nil
	case *time.Duration:
		return *known, nil
	case *big.Rat:
		digits, exact := known.FloatPrec()
		if !exact {
			return nil, fmt.Errorf("%.40s has no end as a decimal: round it", known.String())
		}
		return Number(known.FloatString(digits)), nil
	case *big.Int:
		return Number(known.String()), nil
	case *json.Number:
		return Number(strings.Clone(known.String())), nil
	}
	switch {
	case v.Kind() == reflect.String:
		return strings.Clone(v.String()), nil
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), nil
	case v.CanInt():
		return Number(strconv.FormatInt(v.Int(), 10)), nil
	case v.CanUint():
		return Number(strconv.FormatUint(v.Uint(), 10)), nil
	case v.CanFloat():
		return Number(formatFloat(v.Float(), v.Type().Bits())), nil
	}
	return convertComposite(v, depth)
}

// formatFloat gives all of a whole number's digits, as the shortest form would end in zeros.
func formatFloat(f float64, bits int) string {
	switch {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case f == math.Trunc(f) && math.Abs(f) <= math.MaxUint64:
		return strconv.FormatFloat(f, 'f', 0, bits)
	}
	return strconv.FormatFloat(f, 'g', -1, bits)
}

func convertComposite(v reflect.Value, depth int) (driver.Value, error) {
	kind := v.Kind()
	isList := kind == reflect.Slice || kind == reflect.Array
	text, isText := v.Addr().Interface().(encoding.TextMarshaler)
	switch {
	case (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return nil, nil
	case isOptional(v.Type()):
		if !v.FieldByName("Present").Bool() {
			return nil, nil
		}
		return convert(v.FieldByName("Value"), depth+1)
	case isText:
		marshalled, err := text.MarshalText()
		return string(marshalled), err
	case isList && v.Type().Elem().Kind() == reflect.Uint8:
		return bytes.Clone(v.Bytes()), nil
	}
	marshalled, err := marshal(v)
	if !isList {
		return marshalled, err
	}
	list := List{JSON: marshalled, NoJSON: err, Items: make([]driver.Value, v.Len())}
	for i := range list.Items {
		list.Items[i], err = convert(v.Index(i), depth+1)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// ErrNotUTF8 is the fault of text that a database would refuse or change.
var ErrNotUTF8 = errors.New("it has text that is not UTF-8: write it as bytes")

func marshal(v reflect.Value) (string, error) {
	marshalled, err := json.Marshal(v.Addr().Interface())
	text := string(marshalled)
	// encoding/json writes this escape only in place of a byte that it drops.
	if strings.Contains(strings.ReplaceAll(text, `\\`, ""), `\ufffd`) {
		return "", ErrNotUTF8
	}
	return text, err
}
