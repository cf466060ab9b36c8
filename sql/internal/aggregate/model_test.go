package aggregate

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func randomValue(r *rand.Rand, t *types.Type, wild bool) types.Value {
	switch {
	case r.IntN(8) == 0:
		return types.Null
	case t.Kind == types.Boolean:
		return types.BoolValue(r.IntN(3) > 0)
	case t.IsText():
		return types.Value{S: "cba"[r.IntN(4):]}
	case t.IsTimestamp():
		return types.Value{N: r.Int64N(3), Nanos: r.Int32N(3)}
	case t.IsFloat():
		f := float64(r.IntN(2000)-1000) / 10
		if wild {
			f = []float64{math.Float64frombits(r.Uint64()), math.MaxFloat64, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(0, -1), 0}[r.IntN(24)%(1+r.IntN(8))]
		}
		if t.Kind == types.Float {
			f = float64(float32(f))
		}
		return types.FloatValue(f)
	case !wild:
		return types.Value{N: r.Int64N(21) - 10}
	case t.IsInteger():
		return types.Value{N: int64(r.Uint64()) >> (64 - 8<<(t.Kind-types.TinyInt))}
	}
	v, _ := t.ParseDecimal(fmt.Sprintf("%de%d", r.Int64N(1999)-999, t.Precision-t.Scale-3-r.IntN(3)))
	return v
}

// A change is a row that comes or goes.
type change struct {
	item
	weight int64
}

// gather spreads the changes over cells at random, and merges those through their codec and copies.
func gather(t *testing.T, r *rand.Rand, f *Function, changes []change) *Cell {
	cells := make([]Cell, 1+r.IntN(4))
	for _, i := range r.Perm(len(changes)) {
		c := changes[i]
		if err := f.Add(&cells[r.IntN(len(cells))], c.value, c.stamp, c.weight); err != nil {
			t.Fatal(err)
		}
	}
	var whole Cell
	for i := range cells {
		part, before := &cells[i], f.AppendCell(nil, &cells[i])
		if r.IntN(2) == 0 {
			lent := append(bytes.Clone(before), 7)
			in := wire.Cursor{Rest: lent}
			part = new(Cell)
			f.ReadCell(&in, part)
			clear(lent)
			if in.Broken || len(in.Rest) != 1 || !part.Equal(&cells[i]) {
				t.Fatalf("%x does not come back", before)
			}
		}
		whole = value.Cloner[Cell]()(whole)
		f.Merge(&whole, part)
		if !bytes.Equal(before, f.AppendCell(nil, part)) {
			t.Fatal("a merge has changed what it read")
		}
	}
	return &whole
}

func TestFunctionsAgreeWithAPlainRecomputation(t *testing.T) {
	for _, input := range []*types.Type{
		types.BooleanType, types.TinyIntType, types.BigIntType, types.DecimalOf(10, 2), types.DecimalOf(38, 10),
		types.FloatType, types.DoubleType, types.StringType, types.Sized(types.Timestamp, 9),
	} {
		for _, name := range Names() {
			f, _, err := resolve(syntax.Call{Name: name}, input)
			if err != nil || strings.HasPrefix(name, "JSON") {
				continue
			}
			t.Run(fmt.Sprint(name, " of ", input), func(t *testing.T) {
				for seed := range uint64(60) {
					checkOnce(t, f, seed)
				}
			})
		}
	}
}

func checkOnce(t *testing.T, f *Function, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	var changes, kept []change
	var values []types.Value
	for i := range r.IntN(12) {
		c := change{item{string(rune('a' + i)), randomValue(r, f.Input, seed%2 == 0)}, 1 + r.Int64N(5)/2}
		changes = append(changes, c)
		if f.Retracts && r.IntN(3) == 0 {
			changes = append(changes, change{c.item, -c.weight})
			continue
		}
		kept = append(kept, c)
		if !c.value.Null || f.Name == "ARRAY_AGG" {
			values = append(values, slices.Repeat([]types.Value{c.value}, int(c.weight))...)
		}
	}
	cell := gather(t, r, f, changes)
	if a, b := f.AppendCell(nil, cell), f.AppendCell(nil, gather(t, r, f, kept)); !bytes.Equal(a, b) {
		t.Fatalf("seed %d: equal cells have the bytes %x and %x", seed, a, b)
	}
	got, err := f.Result(cell)
	want, fits := plainResult(f, values)
	if (err == nil) != fits || fits && f.Type.Compare(got, want) != 0 {
		t.Fatalf("seed %d: %+v give %+v and %v, want %+v, fitting %t", seed, values, got, err, want, fits)
	}
}

func plainResult(f *Function, values []types.Value) (_ types.Value, fits bool) {
	switch {
	case f.Name == "COUNT":
		return types.Value{N: int64(len(values))}, true
	case f.Name == "COLLECT":
		var entries []types.Entry
		for _, v := range values {
			same := slices.DeleteFunc(slices.Clone(values), func(other types.Value) bool { return f.Input.Compare(v, other) != 0 })
			entries = append(entries, types.Entry{Key: v, Value: types.Value{N: int64(len(same))}})
		}
		return f.Type.MapValue(entries), true
	case len(values) == 0:
		return types.Null, true
	}
	switch f.Name {
	case "MIN", "BOOL_AND", "EVERY":
		return slices.MinFunc(values, f.Input.Compare), true
	case "MAX", "BOOL_OR":
		return slices.MaxFunc(values, f.Input.Compare), true
	case "FIRST_VALUE":
		return values[0], true
	case "LAST_VALUE":
		return values[len(values)-1], true
	case "ARRAY_AGG":
		return f.Type.ArrayValue(values), true
	case "LISTAGG":
		var each []string
		for _, v := range values {
			each = append(each, v.S)
		}
		return types.Value{S: strings.Join(each, ",")}, true
	default:
		return plainNumber(f, values)
	}
}

func plainNumber(f *Function, values []types.Value) (_ types.Value, fits bool) {
	n, total, nonFinite := big.NewRat(int64(len(values)), 1), new(big.Rat), 0.0
	var numbers []*big.Rat
	for _, v := range values {
		x := new(big.Rat).SetFrac(v.Digits(), types.BigPowerOfTen(f.Input.Scale))
		if f.Input.IsFloat() && x.SetFloat64(v.Float()) == nil {
			nonFinite += v.Float()
		}
		numbers = append(numbers, x)
		total.Add(total, x)
	}
	divisor := new(big.Rat).Set(n)
	if !strings.HasSuffix(f.Name, "POP") {
		divisor.Sub(n, big.NewRat(1, 1))
	}
	switch summing := f.Name == "SUM" || f.Name == "AVG"; {
	case summing && nonFinite != 0:
		return types.FloatValue(nonFinite), true
	case f.Name == "SUM":
		return nearest(f.Type, total)
	case summing && f.Input.IsFloat():
		total, _ = new(big.Float).SetPrec(53).SetRat(total).Rat(nil)
		total, _ = new(big.Float).SetPrec(53).SetRat(total.Quo(total, n)).Rat(nil)
		return nearest(f.Type, total)
	case summing:
		return nearest(f.Type, total.Quo(total, n))
	case divisor.Sign() == 0:
		return types.Null, true
	case nonFinite != 0:
		return types.FloatValue(math.NaN()), true
	}
	variance := squaredDeviations(numbers, total, f.Input.IsInteger())
	variance.Quo(variance, divisor)
	if strings.HasPrefix(f.Name, "STDDEV") {
		const bits = 256 // and a root that is rational comes out exactly
		root := new(big.Int).Mul(variance.Num(), variance.Denom())
		variance.SetFrac(root.Sqrt(root.Lsh(root, 2*bits)), new(big.Int).Lsh(variance.Denom(), bits))
	}
	return nearest(f.Type, variance)
}

// squaredDeviations goes by the definition or, for integers, by Flink's formula.
func squaredDeviations(numbers []*big.Rat, total *big.Rat, integers bool) *big.Rat {
	n := int64(len(numbers))
	sum, mean := new(big.Rat), new(big.Rat).Quo(total, big.NewRat(n, 1))
	if integers {
		square := new(big.Int).Mul(total.Num(), total.Num())
		sum.SetInt(square.Quo(square, big.NewInt(-n)))
		mean.SetInt64(0)
	}
	for _, x := range numbers {
		deviation := new(big.Rat).Sub(x, mean)
		sum.Add(sum, deviation.Mul(deviation, deviation))
	}
	return sum
}

func nearest(t *types.Type, x *big.Rat) (_ types.Value, fits bool) {
	switch {
	case t.IsInteger():
		whole := new(big.Int).Quo(x.Num(), x.Denom())
		return types.Value{N: whole.Int64()}, whole.IsInt64() && t.Holds(whole.Int64())
	case t.Kind == types.Decimal:
		v, err := t.ParseDecimal(x.FloatString(t.Scale))
		return v, err == nil
	case t.Kind == types.Float:
		f, _ := x.Float32()
		return types.FloatValue(float64(f)), !math.IsInf(float64(f), 0)
	}
	f, _ := x.Float64()
	return types.FloatValue(f), !math.IsInf(f, 0)
}
