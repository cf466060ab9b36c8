package codec_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A dice draws types, their values, and texts that are nearly theirs.
type dice struct {
	*rand.Rand
	// storable leaves out the types that the release could not store whole.
	storable bool
}

func newDice(seed uint64, storable bool) dice { return dice{rand.New(rand.NewPCG(seed, 82)), storable} }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) typ(depth int) reflect.Type {
	switch n := d.IntN(6 + 8*min(depth, 1)); {
	case n < 4:
		return oneOf(d, scalarTypes...)
	case n == 5 && !d.storable && d.IntN(2) == 0:
		return oneOf(d, lossyTypes...)
	case n < 6:
		return oneOf(d, storableTypes...)
	case n == 6 && d.IntN(3) == 0:
		return reflect.PointerTo(oneOf(d, storableTypes...))
	case n == 6:
		return reflect.PointerTo(d.typ(depth - 1))
	case n == 7:
		return reflect.SliceOf(d.typ(depth - 1))
	case n == 8 && d.storable: // the release took an array of one pointer for a pointer to it
		return reflect.ArrayOf(2, d.typ(depth-1))
	case n == 8:
		return reflect.ArrayOf(d.IntN(3), d.typ(depth-1))
	case n == 9:
		return reflect.MapOf(oneOf(d, keyTypes...), d.typ(depth-1))
	}
	return d.structType(depth)
}

func (d dice) structType(depth int) reflect.Type {
	fields := make([]reflect.StructField, d.IntN(5))
	if d.storable && len(fields) == 0 { // the release panicked at a map of structs with a pointer and an empty struct
		return reflect.TypeFor[Counts]()
	}
	for i := range fields {
		name := oneOf(d, "", "", "", "", "f", "g", "a b", "a.b", "<&>", "é", "it's")
		if name != "" {
			name += fmt.Sprint(i)
		}
		if !d.storable && d.IntN(8) == 0 {
			name = oneOf(d, "-", "F0", "f0", "k", "ID")
		}
		options := oneOf(d, "", "", "", ",", ",omitempty", ",omitzero", ",string", ",omitempty,string", ",omitzero,omitempty", ",inline")
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: d.typ(depth - 1), Tag: reflect.StructTag(fmt.Sprintf("json:%q", name+options))}
	}
	if d.IntN(6) == 0 {
		embedded := oneOf(d, typesOf(Base{}, &Base{}, Counts{}, Deep{})...)
		name := strings.TrimPrefix(strings.TrimPrefix(embedded.String(), "*"), "codec_test.")
		fields = slices.Concat(fields, []reflect.StructField{{Name: name, Type: embedded, Anonymous: true}})
	}
	return reflect.StructOf(fields)
}

func (d dice) value(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	d.fill(v, depth)
	return v
}

func (d dice) fill(v reflect.Value, depth int) {
	if d.IntN(6) == 0 || depth < 0 || !v.CanSet() && v.Kind() != reflect.Struct {
		return
	}
	if samples := samples[v.Type()]; samples != nil {
		v.Set(reflect.ValueOf(oneOf(d, samples...)))
		return
	}
	switch t, kind := v.Type(), v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(oneOf(d, 1, -1, 1500e6, math.MinInt64, math.MaxInt64, d.Int64()>>d.IntN(64)))
	case v.CanUint():
		v.SetUint(oneOf(d, 1, math.MaxUint64, d.Uint64()>>d.IntN(64)))
	case v.CanFloat():
		v.SetFloat(oneOf(d, 0.1, math.Copysign(0, -1), 1e-7, 1e-6, 1e-5, 1e20, 1e21, math.Float64frombits(d.Uint64()), d.NormFloat64()*math.Pow10(d.IntN(32)-9)))
	case kind == reflect.String:
		for range d.IntN(4) {
			v.SetString(v.String() + oneOf(d, "a", "plain words", "<", ">", "&", `"`, `\`, "/", "\b\f\n\r\t", "\x00\x1f\x7f", "é😀", "\u2028\u2029", "\ufffd", `\ufffd`, "1", "null"))
		}
	case kind == reflect.Pointer:
		v.Set(d.value(t.Elem(), depth-1).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
		for range d.IntN(3) {
			v.Set(reflect.Append(v, d.value(t.Elem(), depth-1)))
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range d.IntN(4) {
			v.SetMapIndex(d.value(t.Key(), 0), d.value(t.Elem(), depth-1))
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			d.fill(v.Index(i), depth)
		}
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			d.fill(field, depth)
		}
	case kind == reflect.Interface && t.NumMethod() == 0 && !d.storable && d.IntN(3) == 0:
		v.Set(d.value(reflect.TypeFor[map[string]any](), depth-1))
	case kind == reflect.Interface && t.NumMethod() == 0 && !d.storable:
		v.Set(d.value(d.typ(1), depth-1))
	case kind == reflect.Interface && t.NumMethod() == 0:
		v.Set(reflect.ValueOf(oneOf[any](d, 1.5, "<1s>", time.Second, []any{nil, true}, map[string]any{"a": "b", "&": 1})))
	}
}

// samples has values of the types that cannot hold just any.
var samples = map[reflect.Type][]any{
	reflect.TypeFor[time.Time]():       {time.Unix(1767225600, 0).UTC(), time.Unix(1, 5e8).In(time.FixedZone("", 3600)), time.Time{}.In(time.FixedZone("", 7200))},
	reflect.TypeFor[json.Number]():     {json.Number("1.50"), json.Number("-2E+3")},
	reflect.TypeFor[json.RawMessage](): {json.RawMessage(` { "a" : "<&>" } `), json.RawMessage(`null`), json.RawMessage("\"\u2028\"")},
	reflect.TypeFor[netip.Addr]():      {netip.IPv6Loopback()},
	reflect.TypeFor[big.Int]():         {*big.NewInt(-7)},
	reflect.TypeFor[fmt.Stringer]():    {time.Second, &time.Time{}},
	reflect.TypeFor[json.Marshaler]():  {grade(1), &pointerJSON{2}},
}

var (
	token  = regexp.MustCompile(`"(\\.|[^"\\])*"|[^"{}\[\],:]+|.`)
	strays = strings.Fields(`null true 0 -0 1.0 1e2 01 256 -129 1e39 25000000000000000000 "" "1" "null" "x" "\u0041" "AP8=" [] [1] [1,2,3] {} {"1":1} {"F0":1} , : ] }`)
)

// garble changes a text here and there, most often into other valid JSON.
func (d dice) garble(text []byte) []byte {
	tokens := token.FindAllString(string(text), -1)
	for range 1 + d.IntN(2) {
		i := d.IntN(len(tokens))
		switch d.IntN(6) {
		case 0:
			tokens[i] = " \n" + tokens[i] + "\t"
		case 1:
			tokens[i] = strings.ToLower(tokens[i])
		case 2:
			tokens[i] = oneOf(d, tokens...)
		case 3: // which repeats the members of an object
			tokens = slices.Concat(tokens[:len(tokens)-1], []string{","}, tokens[1:])
		default:
			tokens[i] = oneOf(d, strays...)
		}
	}
	return []byte(strings.Join(tokens, ""))
}
