package scalar

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

type castMode int

const (
	explicit castMode = iota
	trying            // gives NULL for an error
	implicit          // neither cuts nor pads
)

// Cast is CAST. It returns the expression itself if that has the type. Its errors have no position.
func (s *Scope) Cast(e *Expr, to *types.Type) (*Expr, error) { return s.cast(e, to, explicit) }

// Assign is the implicit cast of INSERT INTO. Rows go by position, and text and bytes are neither cut nor padded.
func (s *Scope) Assign(e *Expr, to *types.Type) (*Expr, error) {
	if assignable(e.Type, to) {
		return s.coerce(e, to), nil
	}
	_, err := s.Cast(e, to)
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%v does not become %v by itself: use CAST", e.Type, to)
}

// coerce is for a cast that is known to exist.
func (s *Scope) coerce(e *Expr, to *types.Type) *Expr {
	e, _ = s.cast(e, to, implicit)
	return e
}

func (s *Scope) cast(e *Expr, to *types.Type, mode castMode) (*Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	k := caster{call: s.call("CAST", e), exact: mode != implicit}
	convert, ok := k.converter(e.Type, to)
	switch {
	case !ok:
		return nil, fmt.Errorf("%v cannot be cast to %v%s", e.Type, to, castAdvice(e.Type, to))
	case convert == nil:
		return fold(New(RetypeOp, "", to, 0, func(args []Eval) Eval { return args[0] }, e)), nil
	case mode == implicit:
		k.note = "implicit"
	case mode == trying && k.traits&MayFail != 0:
		k.name, k.traits = "TRY_CAST", 0
		return k.unary(to, func(v value) (value, error) { return orNull(convert(v)), nil }), nil
	}
	return k.unary(to, convert), nil
}

func orNull(v value, err error) value {
	if err != nil {
		return types.Null
	}
	return v
}

func castAdvice(from, to *types.Type) string {
	switch {
	case from.IsNumber() && to.IsTimestamp():
		return ": use TO_TIMESTAMP_LTZ(seconds, 0) or TO_TIMESTAMP_LTZ(milliseconds, 3)"
	case isDated(from) && to.IsNumber():
		return ": use EXTRACT(EPOCH FROM …)"
	case isInterval(from) && to.IsNumber():
		return ": use EXTRACT or TIMESTAMPDIFF"
	case from.IsNumber() && isInterval(to):
		return ": multiply an interval by it"
	}
	return ""
}

// A converter casts a value that is not NULL. A nil one leaves it as it is.
type converter func(value) (value, error)

func (f converter) apply(v value) (value, error) {
	if f == nil || v.Null {
		return v, nil
	}
	return f(v)
}

func (f converter) then(next converter) converter {
	switch {
	case f == nil:
		return next
	case next == nil:
		return f
	}
	return func(v value) (value, error) {
		v, err := f(v)
		if err != nil {
			return types.Null, err
		}
		return next(v)
	}
}

// A caster makes converters, and notes in its call whether they can fail, and whether they use the zone.
type caster struct {
	*call
	exact bool // text and bytes get the type's length
}

func (k caster) converter(from, to *types.Type) (f converter, ok bool) {
	switch {
	case from.Kind == types.NullKind, from.Equal(to):
		return nil, true
	case to.IsText():
		return k.toText(from).then(k.toLength(from, to)), true
	case to.IsBytes():
		return k.toLength(from, to), isString(from)
	case from.IsText():
		k.failsIf(true)
		f = k.fromText(to)
		return f, f != nil
	case to.Kind == types.Boolean:
		return func(v value) (value, error) { return types.BoolValue(from.Compare(v, value{}) != 0), nil }, from.IsNumber()
	case to.IsNumber() && from.Kind == types.Boolean:
		return k.toNumber(types.DecimalOf(1, 0), to), true
	case to.IsNumber() && from.IsNumber():
		return k.toNumber(from, to), true
	case isMoment(to) && isMoment(from):
		return k.toMoment(from, to), from.Kind == to.Kind || from.IsTimestamp() || to.IsTimestamp()
	case from.Kind == to.Kind && to.IsComposite():
		return k.toComposite(from, to)
	}
	return nil, false
}

func (k caster) toMoment(from, to *types.Type) converter {
	if from.Kind == to.Kind && from.Precision <= to.Precision {
		return nil
	}
	if from.Kind == to.Kind {
		return func(v value) (value, error) { return v.Truncate(to.Precision), nil }
	}
	toWall, fromWall := k.toWall(from), k.fromWall(to)
	return func(v value) (value, error) { return fromWall(toWall(v)), nil }
}

// toWall returns what makes a TIMESTAMP of a date, a time or a timestamp. A time is on the first day of 1970.
func (c *call) toWall(t *types.Type) func(value) value {
	switch {
	case t.Kind == types.Date:
		return func(v value) value { return value{N: v.N * types.Day} }
	case t.Kind == types.TimestampLTZ && c.zone() != time.UTC:
		zone := c.zone()
		return func(v value) value { return types.WallValue(v.Time().In(zone)) }
	}
	return func(v value) value { return v }
}

// fromWall is the reverse of toWall, and drops what the type has no room for.
func (c *call) fromWall(t *types.Type) func(value) value {
	switch {
	case t.Kind == types.Date:
		return func(v value) value { return value{N: types.Floor(v.N, types.Day) / types.Day} }
	case t.Kind == types.Time:
		return func(v value) value { return value{N: v.N - types.Floor(v.N, types.Day)}.Truncate(t.Precision) }
	case t.Kind == types.TimestampLTZ && c.zone() != time.UTC:
		zone := c.zone()
		return func(v value) value { return types.InZone(v, zone).Truncate(t.Precision) }
	}
	return func(v value) value { return v.Truncate(t.Precision) }
}

func (k caster) toComposite(from, to *types.Type) (converter, bool) {
	parts, wanted := partsOf(from), partsOf(to)
	if len(parts) != len(wanted) {
		return nil, false
	}
	each, same := make([]converter, len(parts)), true
	for i := range parts {
		f, ok := k.converter(parts[i], wanted[i])
		if !ok {
			return nil, false
		}
		// A value that stays as it is may yet need a wider slot.
		each[i], same = f, same && f == nil && (parts[i].Equal(wanted[i]) || isString(parts[i]) || parts[i].IsComposite())
		k.failsIf(f != nil && k.exact && (wanted[i].Kind == types.Char || wanted[i].Kind == types.Binary))
	}
	if same {
		return nil, true
	}
	limited := k.traits&MayFail != 0
	return func(v value) (value, error) {
		values, size := unpack(from, v), 0
		for i := range values {
			part, err := each[i%len(each)].apply(values[i])
			if err != nil {
				return types.Null, err
			}
			values[i], size = part, size+len(part.S)
			if limited && size > maxValueBytes {
				return types.Null, errTooLong
			}
		}
		return pack(to, values), nil
	}, true
}

// unpack returns a row's fields, an array's elements, or a map's keys and values in turn.
func unpack(t *types.Type, v value) []value {
	switch t.Kind {
	case types.RowKind:
		return t.Layout.Unpack(nil, types.Row(v.S))
	case types.Array:
		return t.Elements(v).Values()
	default:
		keys, elements := t.Entries(v)
		values := make([]value, 0, 2*keys.Len())
		for i := range keys.Len() {
			values = append(values, keys.At(i), elements.At(i))
		}
		return values
	}
}

// pack is the reverse of unpack.
func pack(t *types.Type, values []value) value {
	switch t.Kind {
	case types.RowKind:
		return t.RowValue(values...)
	case types.Array:
		return t.ArrayValue(values)
	default:
		entries := make([]types.Entry, len(values)/2)
		for i := range entries {
			entries[i] = types.Entry{Key: values[2*i], Value: values[2*i+1]}
		}
		return t.MapValue(entries)
	}
}
