package types

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
)

// A plain is a value as a tree, which owes nothing to the ways in which values are packed.
type plain struct {
	null   bool
	number *big.Int // an integer, a decimal's digits, or a timestamp's nanoseconds
	float  float64
	text   string
	parts  []plain // fields, elements, or keys and values in turn
}

func comparePlain(a, b plain) int {
	switch {
	case a.null && b.null:
		return 0
	case a.null:
		return -1
	case b.null:
		return 1
	case a.number != nil:
		return a.number.Cmp(b.number)
	case math.IsNaN(a.float) || math.IsNaN(b.float):
		return -cmp.Compare(a.float, b.float) // which has NaN lowest
	}
	return cmp.Or(cmp.Compare(a.float, b.float), strings.Compare(a.text, b.text), slices.CompareFunc(a.parts, b.parts, comparePlain))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomType(r *rand.Rand, depth int) *Type {
	if depth == 0 || r.IntN(2) == 0 {
		return pick(r, BooleanType, TinyIntType, SmallIntType, IntType, BigIntType, FloatType, DoubleType, StringType, BytesType, DateType,
			YearMonthType, DayTimeType, NullType, DecimalOf(pick(r, 1, 18, 19, 38), 0), Sized(Time, 3), Sized(Timestamp, 3), Sized(TimestampLTZ, 9))
	}
	part := randomType(r, depth-1)
	return pick(r, ArrayOf(part), MultisetOf(part), MapOf(randomType(r, depth-1), part), randomRowType(r, depth-1))
}

func randomRowType(r *rand.Rand, depth int) *Type {
	fields := make([]Field, pick(r, 0, 1, 2, 3, 9))
	for i := range fields {
		fields[i] = Field{Name: fmt.Sprint("f", i), Type: randomType(r, depth)}
	}
	return RowOf(fields...)
}

// randomInteger favours the edges of each width.
func randomInteger(r *rand.Rand, bits int) int64 {
	return pick(r, int64(r.Uint64()), math.MinInt64, math.MaxInt64) >> (64 - bits + pick(r, 0, r.IntN(bits), r.IntN(bits)))
}

func randomDigits(r *rand.Rand, most int) string {
	digits, alphabet := make([]byte, pick(r, most, 1+r.IntN(most))), pick(r, "0123456789", "9", "05", "49")
	for i := range digits {
		digits[i] = pick(r, []byte(alphabet)...)
	}
	return string(digits)
}

func randomValue(r *rand.Rand, t *Type) (Value, plain) {
	integer := func(n int64) (Value, plain) { return Value{N: n}, plain{number: big.NewInt(n)} }
	switch {
	case t.Kind == NullKind, r.IntN(8) == 0:
		return Null, plain{null: true}
	case t.Kind == Boolean:
		return integer(r.Int64N(2))
	case t.IsInteger():
		return integer(randomInteger(r, 8<<(t.Kind-TinyInt)))
	case t.IsFloat():
		f := pick(r, 0, math.NaN(), math.Inf(1), math.Inf(-1), 1, -1, float64(math.Float32frombits(r.Uint32())))
		return FloatValue(f), plain{float: f}
	case t.Kind == Decimal:
		digits, _ := new(big.Int).SetString(pick(r, "", "-")+randomDigits(r, t.Precision), 10)
		v, _ := t.DecimalValue(digits, 0)
		return v, plain{number: digits}
	case t.IsText(), t.IsBytes():
		text := ""
		for range r.IntN(4) {
			text += pick(r, "\x00", "\x01", "\xff", "a")
		}
		return Value{S: text}, plain{text: text}
	case t.IsTimestamp():
		v := Value{N: randomInteger(r, 40)}
		if t.Precision > 3 {
			v.Nanos = r.Int32N(1e6)
		}
		return v, plain{number: big.NewInt(v.N*1e6 + int64(v.Nanos))}
	case t.IsComposite():
		return randomComposite(r, t)
	}
	return integer(randomInteger(r, 32))
}

func randomComposite(r *rand.Rand, t *Type) (Value, plain) {
	var values []Value
	var whole plain
	add := func(t *Type) {
		v, part := randomValue(r, t)
		values, whole.parts = append(values, v), append(whole.parts, part)
	}
	switch t.Kind {
	case RowKind:
		for _, f := range t.Fields {
			add(f.Type)
		}
		return t.RowValue(values...), whole
	case Array:
		for range pick(r, 0, 1, 2, 9) {
			add(t.Element)
		}
		return t.ArrayValue(values), whole
	default:
		var entries []Entry
		var pairs [][]plain
		for range r.IntN(4) {
			key, plainKey := randomValue(r, t.Key)
			v, plainValue := randomValue(r, t.Element)
			entries = append(entries, Entry{key, v})
			pairs = slices.DeleteFunc(pairs, func(pair []plain) bool { return comparePlain(pair[0], plainKey) == 0 })
			pairs = append(pairs, []plain{plainKey, plainValue})
		}
		slices.SortFunc(pairs, func(a, b []plain) int { return comparePlain(a[0], b[0]) })
		return t.MapValue(entries), plain{parts: slices.Concat(pairs...)}
	}
}

// unpack reads a value back through the accessors.
func unpack(t *Type, v Value) (whole plain) {
	switch {
	case v.Null:
		return plain{null: true}
	case t.IsFloat():
		return plain{float: v.Float()}
	case t.IsText(), t.IsBytes():
		return plain{text: v.S}
	case t.IsTimestamp():
		return plain{number: big.NewInt(v.Time().UnixNano())}
	case !t.IsComposite():
		return plain{number: v.Digits()}
	case t.Kind == RowKind:
		for i, f := range t.Fields {
			whole.parts = append(whole.parts, unpack(f.Type, t.Field(v, i)))
		}
	case t.Kind == Array:
		for _, element := range t.Elements(v).Values() {
			whole.parts = append(whole.parts, unpack(t.Element, element))
		}
	default:
		keys, values := t.Entries(v)
		for i := range keys.Len() {
			whole.parts = append(whole.parts, unpack(t.Key, keys.At(i)), unpack(t.Element, values.At(i)))
		}
	}
	return whole
}
