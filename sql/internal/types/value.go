package types

import (
	"cmp"
	"math"
	"strings"
	"time"
)

// A Value has no type of its own, and is small enough to be passed in registers. Equal values
// of one type are equal structs, but for the two zeros of floats. Unused fields are zero.
//
//	BOOLEAN                  N is 0 or 1
//	integers                 N
//	FLOAT, DOUBLE            N has the bits of a float64
//	DECIMAL                  N has the digits if they fit, and else S; see DecimalValue
//	text, bytes              S
//	DATE                     N is days since 1970
//	TIME                     N is milliseconds since midnight
//	TIMESTAMP, TIMESTAMP_LTZ N is milliseconds since 1970, and Nanos those of the millisecond
//	intervals                N is months or milliseconds
//	ROW, ARRAY, MAP          S, packed
type Value struct {
	N     int64
	S     string
	Nanos int32
	Null  bool
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// BoolValue returns a BOOLEAN.
func BoolValue(b bool) Value {
	if b {
		return Value{N: 1}
	}
	return Value{}
}

// IsTrue reports whether a BOOLEAN is, and so is neither false nor NULL.
func (v Value) IsTrue() bool { return v.N != 0 }

// FloatValue returns a DOUBLE or, if the number has come from a float32, a FLOAT.
func FloatValue(f float64) Value {
	if math.IsNaN(f) { // of which there are many
		f = math.NaN()
	}
	return Value{N: int64(math.Float64bits(f))}
}

// Float returns a FLOAT or a DOUBLE.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.N)) }

// Units of time, in milliseconds.
const (
	Second = 1000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// InstantValue returns a TIMESTAMP_LTZ.
func InstantValue(t time.Time) Value {
	return Value{N: t.UnixMilli(), Nanos: int32(t.Nanosecond() % 1e6)}
}

// WallValue returns the TIMESTAMP that a clock in the time's own zone shows.
func WallValue(t time.Time) Value {
	_, offset := t.Zone()
	return InstantValue(t.Add(time.Duration(offset) * time.Second))
}

// Time returns a timestamp, in UTC.
func (v Value) Time() time.Time { return time.UnixMilli(v.N).Add(time.Duration(v.Nanos)).UTC() }

// Truncate drops the digits of a time or a timestamp that a precision has no room for.
func (v Value) Truncate(precision int) Value {
	if precision >= 3 {
		v.Nanos -= v.Nanos % int32(powersOfTen[MaxTimeDigits-precision])
	} else {
		v.N, v.Nanos = Floor(v.N, powersOfTen[3-precision]), 0
	}
	return v
}

// Floor returns the greatest multiple of a unit that is not above n.
func Floor(n, unit int64) int64 { return n - (n%unit+unit)%unit }

// Compare orders two values as their keys sort: NULL is lowest, and NaN highest.
func (t *Type) Compare(a, b Value) int {
	switch {
	case a.Null || b.Null:
		return cmp.Compare(BoolValue(b.Null).N, BoolValue(a.Null).N)
	case t.IsFloat():
		return cmp.Compare(orderedFloat(a), orderedFloat(b))
	case t.IsComposite(), t.Kind == Decimal && (a.S != "" || b.S != ""):
		return strings.Compare(string(t.AppendKey(nil, a)), string(t.AppendKey(nil, b)))
	case a.N != b.N:
		return cmp.Compare(a.N, b.N)
	}
	return cmp.Or(strings.Compare(a.S, b.S), cmp.Compare(a.Nanos, b.Nanos))
}
