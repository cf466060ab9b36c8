package avrobind

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/twmb/avro"
)

// A binding moves scalars out of a Go type and into it. Either may be nil.
type binding struct {
	get func(reflect.Value) (scalar, error)
	set func(reflect.Value, scalar) error
	// bare says that the type has the number or the bytes of a logical type, and not its unit.
	bare bool
	// coarse says that get drops what is finer than the unit.
	coarse bool
}

var (
	anyType      = reflect.TypeFor[any]()
	objectType   = reflect.TypeFor[object]()
	stringType   = reflect.TypeFor[string]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	ratType      = reflect.TypeFor[big.Rat]()
	periodType   = reflect.TypeFor[avro.Duration]()

	plainTypes = map[kind]reflect.Type{
		nullKind: anyType, booleanKind: reflect.TypeFor[bool](), intKind: reflect.TypeFor[int](), longKind: reflect.TypeFor[int64](),
		floatKind: reflect.TypeFor[float32](), doubleKind: reflect.TypeFor[float64](), bytesKind: reflect.TypeFor[[]byte](),
		stringKind: stringType, enumKind: stringType, arrayKind: reflect.TypeFor[[]any](), mapKind: objectType, recordKind: objectType, unionKind: anyType,
	}
)

// natural returns the type that a value has in an interface.
func (n *node) natural() reflect.Type {
	switch measure := units[n.logical].measure; {
	case measure == timeOfDay:
		return durationType
	case measure != noMeasure:
		return timeType
	case n.isDecimal():
		return reflect.PointerTo(ratType)
	case n.logical == "duration":
		return periodType
	case n.kind == fixedKind:
		return reflect.ArrayOf(n.size, reflect.TypeFor[byte]())
	}
	return plainTypes[n.kind]
}

func mismatch(n *node, t reflect.Type) error {
	if n.kind == nullKind {
		return fmt.Errorf("a null does not fit the type %v: use a pointer", t)
	}
	return fmt.Errorf("the type %v does not match Avro's %v: use %v", t, n, n.natural())
}

func bind(n *node, t reflect.Type) binding {
	u, k := units[n.logical], t.Kind()
	switch {
	case u.measure == timeOfDay && k == reflect.Int64:
		return bindDuration(n, t)
	case u.measure != timeOfDay && u.measure != noMeasure && t.ConvertibleTo(timeType):
		return bindTime(n)
	case n.isInteger() && (n.logical == "" || t != durationType && !isFloat(t)):
		b := bindInteger(t)
		b.bare = n.logical != "" || t == durationType
		return b
	case n.isFloat() && t != durationType:
		return bindFloat(t)
	case n.kind == booleanKind && k == reflect.Bool:
		return binding{get: getBool, set: func(v reflect.Value, s scalar) error { v.SetBool(s.n != 0); return nil }}
	case n.kind == enumKind:
		return bindEnum(n, bindText(t, k != reflect.String))
	case n.kind == stringKind && n.logical == "uuid" && isBytes(t) && k == reflect.Array && !reflect.PointerTo(t).Implements(marshalerType):
		return bindBytes(t).through(formatUUID, parseUUID)
	case n.kind == stringKind:
		return bindText(t, true).or(bindBytes(t))
	case n.kind != bytesKind && n.kind != fixedKind:
		return binding{}
	}
	return bindBinary(n, t)
}

// bindBinary binds bytes or a fixed.
func bindBinary(n *node, t reflect.Type) (b binding) {
	switch {
	case n.isDecimal() && t.ConvertibleTo(ratType):
		return bindRat(n)
	case n.logical == "duration" && t.ConvertibleTo(periodType):
		return binding{
			get: func(v reflect.Value) (scalar, error) {
				b := pointerTo[avro.Duration](v).Bytes()
				return scalar{b: b[:]}, nil
			},
			set: func(v reflect.Value, s scalar) error {
				*pointerTo[avro.Duration](v) = avro.DurationFromBytes(s.b)
				return nil
			},
		}
	case isBytes(t) && (t.Kind() == reflect.Slice || n.kind == bytesKind || t.Len() == n.size):
		b = bindBytes(t)
	case n.size == 8 && t.Kind() == reflect.Uint64:
		b.get = func(v reflect.Value) (scalar, error) {
			return scalar{b: binary.BigEndian.AppendUint64(nil, v.Uint())}, nil
		}
		b.set = func(v reflect.Value, s scalar) error { v.SetUint(binary.BigEndian.Uint64(s.b)); return nil }
	case n.isDecimal():
		return bindDecimalText(n, bindText(t, true))
	case n.logical == "uuid":
		return bindText(t, true).through(parseUUID, formatUUID)
	case n.logical == "" && !n.invalidDecimal:
		return bindText(t, false)
	}
	b.bare = n.isDecimal() || n.logical == "duration"
	return b
}

// or fills the directions that a binding lacks from another.
func (b binding) or(other binding) binding {
	if b.get == nil {
		b.get = other.get
	}
	if b.set == nil {
		b.set = other.set
	}
	return b
}

// through converts what a binding gets, and what it is to set.
func (b binding) through(out, in conversion) (both binding) {
	if b.get != nil {
		both.get = func(v reflect.Value) (scalar, error) {
			s, err := b.get(v)
			if err != nil {
				return s, err
			}
			return out(s)
		}
	}
	if b.set != nil {
		both.set = func(v reflect.Value, s scalar) error {
			s, err := in(s)
			if err != nil {
				return err
			}
			return b.set(v, s)
		}
	}
	return both
}

func getBool(v reflect.Value) (s scalar, _ error) {
	if v.Bool() {
		s.n = 1
	}
	return s, nil
}

func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

func tooNarrow[N int64 | float64](n N, t reflect.Type) error {
	return fmt.Errorf("%v does not fit the type %v: use a wider one", n, t)
}

func bindInteger(t reflect.Type) (b binding) {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		b.get = func(v reflect.Value) (scalar, error) { return scalar{n: v.Int()}, nil }
		b.set = func(v reflect.Value, s scalar) error {
			if v.OverflowInt(s.n) {
				return tooNarrow(s.n, t)
			}
			v.SetInt(s.n)
			return nil
		}
	case zero.CanUint():
		b.get = func(v reflect.Value) (scalar, error) {
			if v.Uint() > math.MaxInt64 {
				return scalar{}, fmt.Errorf("%d does not fit Avro's long: make it a fixed of size 8 in the schema", v.Uint())
			}
			return scalar{n: int64(v.Uint())}, nil
		}
		b.set = func(v reflect.Value, s scalar) error {
			if s.n < 0 || v.OverflowUint(uint64(s.n)) {
				return tooNarrow(s.n, t)
			}
			v.SetUint(uint64(s.n))
			return nil
		}
	case zero.CanFloat():
		return bindFloat(t).through(floatToInteger, integerToFloat)
	}
	return b
}

func bindFloat(t reflect.Type) binding {
	if !isFloat(t) {
		return bindInteger(t).through(integerToFloat, floatToInteger)
	}
	return binding{
		get: func(v reflect.Value) (scalar, error) { return scalar{f: v.Float()}, nil },
		set: func(v reflect.Value, s scalar) error {
			if v.Kind() == reflect.Float32 && !fitsFloat32(s.f) {
				return tooNarrow(s.f, t)
			}
			v.SetFloat(s.f)
			return nil
		},
	}
}

func integerToFloat(s scalar) (scalar, error) {
	f := float64(s.n)
	if f >= 1<<63 || int64(f) != s.n {
		return s, fmt.Errorf("%d would be rounded as a floating-point number: use an integer", s.n)
	}
	return scalar{f: f}, nil
}

func floatToInteger(s scalar) (scalar, error) {
	if s.f != math.Trunc(s.f) || s.f < -1<<63 || s.f >= 1<<63 {
		return s, fmt.Errorf("%v does not fit an integer: use a floating-point number", s.f)
	}
	return scalar{n: int64(s.f)}, nil
}

// pointerTo returns the address of a value whose type is convertible to T, or of a copy.
func pointerTo[T any](v reflect.Value) *T {
	p, ok := reflect.TypeAssert[*T](addressOf(v))
	if !ok {
		p, _ = reflect.TypeAssert[*T](addressOf(v).Convert(reflect.TypeFor[*T]()))
	}
	return p
}

func addressOf(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v.Addr()
	}
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p
}
