package formats_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

// A sample is a value, and what encoding/json and the Avro library have for it.
type sample struct {
	value      types.Value
	json, avro any
}

type generator struct{ *rand.Rand }

func newGenerator(seed int) generator { return generator{rand.New(rand.NewPCG(uint64(seed), 19))} }

func (g generator) row(depth int) *types.Type {
	fields := make([]types.Field, 1+g.IntN(5))
	for i := range fields {
		fields[i] = types.Field{Name: fmt.Sprint("f", i), Type: g.typ(depth), NotNull: g.IntN(5) == 0}
	}
	return types.RowOf(fields...)
}

func (g generator) typ(depth int) *types.Type {
	if depth > 0 {
		switch g.IntN(8) {
		case 0:
			return g.row(depth - 1)
		case 1:
			return types.ArrayOf(g.typ(depth - 1))
		case 2:
			return types.MapOf(types.StringType, g.typ(depth-1))
		}
	}
	digits := 1 + g.IntN(types.MaxDecimalDigits)
	simple := []*types.Type{
		types.BooleanType, types.IntType, types.BigIntType, types.DoubleType, types.StringType, types.StringType, types.BytesType, types.DateType,
		types.DecimalOf(digits, g.IntN(digits+1)), types.Sized(types.Time, 3), types.Sized(types.Timestamp, g.IntN(10)), types.Sized(types.TimestampLTZ, g.IntN(10)),
	}
	return simple[g.IntN(len(simple))]
}

func (g generator) text() string {
	var text strings.Builder
	alphabet := []rune("abcdefghijklmnop  !#,;\"\\/\n\t\x00\x1f\x7fé東😀\u2028\ufffd")
	for range g.IntN(24) {
		text.WriteRune(alphabet[g.IntN(len(alphabet))])
	}
	return text.String()
}

func (g generator) nullable(t *types.Type, notNull bool) sample {
	if !notNull && g.IntN(6) == 0 {
		return sample{value: types.Null}
	}
	return g.sample(t)
}

func (g generator) sample(t *types.Type) sample {
	switch t.Kind {
	case types.Boolean:
		b := g.IntN(2) == 0
		return sample{types.BoolValue(b), b, b}
	case types.Int:
		n := int32(g.Uint32()) >> g.IntN(32)
		return sample{types.Value{N: int64(n)}, n, n}
	case types.BigInt:
		n := int64(g.Uint64()) >> g.IntN(64)
		return sample{types.Value{N: n}, n, n}
	case types.Double:
		f := g.NormFloat64() * float64(types.PowerOfTen(g.IntN(12))) / 1e5
		return sample{types.FloatValue(f), f, f}
	case types.VarChar:
		s := g.text()
		return sample{types.Value{S: s}, s, s}
	case types.VarBinary:
		b := append([]byte(g.text()), 0xff)
		return sample{types.Value{S: string(b)}, base64.StdEncoding.EncodeToString(b), b}
	case types.Decimal:
		return g.decimal(t)
	case types.Date, types.Time, types.Timestamp, types.TimestampLTZ:
		return g.time(t)
	default:
		return g.composite(t)
	}
}

func (g generator) decimal(t *types.Type) sample {
	digits := new(big.Int)
	for range g.IntN(t.Precision + 1) {
		digits.Add(digits.Mul(digits, big.NewInt(10)), big.NewInt(g.Int64N(10)))
	}
	if g.IntN(2) == 0 {
		digits.Neg(digits)
	}
	number := new(big.Rat).SetFrac(digits, types.BigPowerOfTen(t.Scale))
	return sample{must(t.DecimalValue(digits, t.Scale)), json.Number(number.FloatString(t.Scale)), number}
}

func (g generator) time(t *types.Type) sample {
	at := time.Unix(0, int64(g.Uint64())/2).UTC().Truncate(time.Duration(types.PowerOfTen(9 - t.Precision)))
	midnight := at.Truncate(24 * time.Hour)
	switch t.Kind {
	case types.Date:
		return sample{types.Value{N: midnight.Unix() / 86400}, at.Format(time.DateOnly), midnight}
	case types.Time:
		return sample{types.Value{N: at.Sub(midnight).Milliseconds()}, at.Format("15:04:05.999"), at.Sub(midnight)}
	case types.Timestamp:
		return sample{types.InstantValue(at), at.Format("2006-01-02 15:04:05.999999999"), at}
	default:
		return sample{types.InstantValue(at), at.Format("2006-01-02 15:04:05.999999999Z07:00"), at}
	}
}

func (g generator) composite(t *types.Type) sample {
	var (
		values               []types.Value
		entries              []types.Entry
		jsonList, avroList   = []any{}, []any{}
		jsonNamed, avroNamed = map[string]any{}, map[string]any{}
	)
	add := func(name string, s sample) {
		values, entries = append(values, s.value), append(entries, types.Entry{Key: types.Value{S: name}, Value: s.value})
		jsonList, avroList, jsonNamed[name], avroNamed[name] = append(jsonList, s.json), append(avroList, s.avro), s.json, s.avro
	}
	if t.Kind == types.RowKind {
		for _, f := range t.Fields {
			add(f.Name, g.nullable(f.Type, f.NotNull))
		}
		return sample{t.RowValue(values...), jsonNamed, avroNamed}
	}
	for range g.IntN(4) {
		add(g.text(), g.nullable(t.Element, false))
	}
	if t.Kind == types.Array {
		return sample{t.ArrayValue(values), jsonList, avroList}
	}
	return sample{t.MapValue(entries), jsonNamed, avroNamed}
}
