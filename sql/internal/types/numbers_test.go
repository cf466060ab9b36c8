package types

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDecimalsAgainstRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 20000 {
		precision := 1 + r.IntN(MaxDecimalDigits)
		typ := DecimalOf(precision, r.IntN(precision+1))
		sign, whole, fraction := pick(r, "", "-", "+"), randomDigits(r, pick(r, 1, 9, 19, 45)), randomDigits(r, pick(r, 1, 9, 45))
		exponent := pick(r, 0, r.IntN(101)-50)
		text := fmt.Sprintf("%s%s.%se%d", sign, whole, fraction, exponent)

		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(typ.Scale) // which rounds a half away from zero
		significant := strings.TrimLeft(strings.Replace(want, ".", "", 1), "-0")
		if significant == "" {
			want = strings.TrimPrefix(want, "-")
		}
		check := func(v Value, err error) {
			_, overflowed := errors.AsType[OverflowError](err)
			if got := string(typ.AppendDecimal(nil, v)); overflowed != (len(significant) > precision) || !overflowed && (err != nil || got != want) {
				t.Fatalf("%s as %v is %s, %v; want %s", text, typ, got, err, want)
			}
			if err == nil && v.Digits().IsInt64() != (v.S == "") {
				t.Fatalf("%s as %v is held in the wrong form", text, typ)
			}
		}
		check(typ.ParseDecimal(text))
		digits, _ := new(big.Int).SetString(sign+whole+fraction, 10)
		check(typ.DecimalValue(digits, len(fraction)-exponent))
	}
}

func TestDecimalsAsText(t *testing.T) {
	const malformed, overflow = "it is not a decimal number", "the number does not fit DECIMAL(5, 2)"
	typ := DecimalOf(5, 2)
	for text, want := range map[string]string{
		"1": "1.00", "1.": "1.00", "-.005": "-0.01", "1E+2": "100.00", "1e-2000000000": "0.00", "0e2000000000": "0.00",
		"999.995": overflow, "1e2000000000": overflow,
		"": malformed, ".": malformed, "-": malformed, "e1": malformed, "1e": malformed, "-+1": malformed, "1.2.3": malformed, " 1": malformed,
	} {
		v, err := typ.ParseDecimal(text)
		got := string(typ.AppendDecimal(nil, v))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestFloatsAsJavaWritesThem(t *testing.T) {
	check := func(typ *Type, f float64, want string) {
		if got := string(typ.AppendFloat([]byte("0.:"), FloatValue(f))); got != "0.:"+want {
			t.Errorf("%v %g is %s, want %s", typ, f, got[3:], want)
		}
	}
	for want, f := range map[string]float64{
		"0.0": 0, "-0.0": math.Copysign(0, -1), "100.0": 100, "0.001": 0.001, "9.99E-4": 0.000999, "9999999.0": 9999999, "1.0E7": 1e7,
		"-1.23456789E8": -123456789, "0.30000000000000004": 0.30000000000000004, "1.0E-5": 1e-5,
		"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
		"1.7976931348623157E308": math.MaxFloat64, "4.9E-324": math.SmallestNonzeroFloat64,
	} {
		check(DoubleType, f, want)
	}
	for want, f := range map[string]float32{
		"0.1": 0.1, "0.001": 0.001, "1.0E10": 1e10, "1.6777216E7": 1 << 24, "3.4028235E38": math.MaxFloat32, "1.4E-45": math.SmallestNonzeroFloat32,
	} {
		check(FloatType, float64(f), want)
	}
}
