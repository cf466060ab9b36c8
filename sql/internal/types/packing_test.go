package types

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/wire"
)

func TestRowsAndCollectionsRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		typ := randomRowType(r, 3)
		v, want := randomComposite(r, typ)
		if got := unpack(typ, v); comparePlain(got, want) != 0 {
			t.Fatalf("%v: got %v, want %v", typ, got, want)
		}
		row, used := Row(v.S), bytes.Repeat([]byte{0xFF}, len(v.S)+3)
		if again := typ.Layout.Append(used[:3], typ.Layout.Unpack(nil, row)); Row(again[3:]) != row {
			t.Fatalf("%v: %x is %x in a buffer that was used", typ, row, again[3:])
		}
		if !typ.Layout.Fits(row) || typ.Layout.Fits(row+"x") || row != "" && typ.Layout.Fits(row[:len(row)-1]) {
			t.Fatalf("%v: Fits is wrong about %x, or about a byte more or less", typ, row)
		}
	}
}

func TestKeysRoundTripAndSort(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 10000 {
		typ := randomType(r, r.IntN(3))
		a, plainA := randomValue(r, typ)
		b, plainB := randomValue(r, typ)
		keyA, keyB, want := typ.AppendKey(nil, a), typ.AppendKey(nil, b), comparePlain(plainA, plainB)
		if bytes.Compare(keyA, keyB) != want || typ.Compare(a, b) != want || (a == b) != (want == 0) {
			t.Fatalf("%v: %v and %v have the keys %x and %x, and compare as %d; want %d", typ, plainA, plainB, keyA, keyB, typ.Compare(a, b), want)
		}
		if want != 0 && (bytes.HasPrefix(keyA, keyB) || bytes.HasPrefix(keyB, keyA)) {
			t.Fatalf("%v: one of the keys %x and %x begins the other", typ, keyA, keyB)
		}
		c := wire.Cursor{Rest: slices.Concat(keyA, keyB)}
		if typ.ReadKey(&c) != a || typ.ReadKey(&c) != b || c.Broken || len(c.Rest) > 0 {
			t.Fatalf("%v: the keys %x and %x do not read back", typ, keyA, keyB)
		}
	}
}

func TestEqualValuesHaveOneKey(t *testing.T) {
	if zero, minus := DoubleType.AppendKey(nil, FloatValue(0)), DoubleType.AppendKey(nil, FloatValue(math.Copysign(0, -1))); !bytes.Equal(zero, minus) {
		t.Errorf("the zeros have the keys %x and %x", zero, minus)
	}
	if narrow, wide := TinyIntType.AppendKey(nil, Value{N: -5}), BigIntType.AppendKey(nil, Value{N: -5}); !bytes.Equal(narrow, wide) {
		t.Errorf("-5 has the keys %x and %x", narrow, wide)
	}
}

func TestDamagedKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 3000 {
		typ := randomRowType(r, 2)
		v, _ := randomComposite(r, typ)
		key := typ.AppendKey(nil, v)[1:]
		if len(key) == 0 {
			continue
		}
		for _, damaged := range [][]byte{key[:r.IntN(len(key))], append(slices.Clip(key), 0)} {
			if _, err := typ.UnpackKey(nil, damaged); err == nil {
				t.Fatalf("%v: %x passed for the key %x", typ, damaged, key)
			}
		}
		key[r.IntN(len(key))] = byte(r.Uint32())
		if values, err := typ.UnpackKey(nil, key); err == nil && !typ.Layout.Fits(typ.Layout.Pack(values...)) {
			t.Fatalf("%v: %x gives no row", typ, key)
		}
	}
}

func TestHolds(t *testing.T) {
	for typ, most := range map[*Type]int64{TinyIntType: math.MaxInt8, SmallIntType: math.MaxInt16, IntType: math.MaxInt32} {
		if !typ.Holds(most) || !typ.Holds(-most-1) || typ.Holds(most+1) || typ.Holds(-most-2) || !BigIntType.Holds(most<<32) {
			t.Errorf("%v does not end at %d", typ, most)
		}
	}
}
