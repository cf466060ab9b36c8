package scalar

import (
	"fmt"
	"math/big"

	"github.com/weirstream/weir/sql/internal/types"
)

var comparisonRules = map[string]rule{
	"=": comparison, "<>": comparison, "<": comparison, "<=": comparison, ">": comparison, ">=": comparison,
	"IS DISTINCT FROM":  taking(isDistinct, aValue, aValue),
	"BETWEEN":           taking(between, aValue, aValue, aValue),
	"BETWEEN SYMMETRIC": taking(betweenSymmetric, aValue, aValue, aValue),
	"IN":                taking(in, aValue, aValue, repeated(aValue)),
	"OVERLAPS":          taking(overlaps, aMoment, aValue, aMoment, aValue),
}

var comparison = taking(func(c *call) (*Expr, error) { return c.compare(c.name, c.args[0], c.args[1]) }, aValue, aValue)

// An outcome has a comparison's results for less, equal and greater.
type outcome [3]int64

var outcomes = map[string]outcome{"=": {0, 1, 0}, "<>": {1, 0, 1}, "<": {1, 0, 0}, "<=": {1, 1, 0}, ">": {0, 0, 1}, ">=": {0, 1, 1}}

func (o *outcome) of(a, b int64) value {
	switch {
	case a < b:
		return value{N: o[0]}
	case a == b:
		return value{N: o[1]}
	}
	return value{N: o[2]}
}

func (s *Scope) compare(op string, a, b *Expr) (*Expr, error) {
	results := outcomes[op]
	testsEquality := results[0] == results[2]
	if !testsEquality {
		a, b = s.numberLike(a, b.Type), s.numberLike(b, a.Type)
	}
	a, b, err := s.comparable(a, b)
	if err != nil {
		return nil, err
	}
	c, t := s.call(op, a, b), a.Type
	bound, isBound := c.constant(1)
	switch plain := isPlain(t) && isPlain(b.Type); {
	case plain && isBound:
		return c.build(types.BooleanType, func(args []Eval) Eval {
			left := args[0]
			return func(in *Input) (value, error) {
				v, err := left(in)
				if err != nil || v.Null {
					return types.Null, err
				}
				return results.of(v.N, bound.N), nil
			}
		}), nil
	case plain:
		return c.binary(types.BooleanType, func(a, b value) (value, error) { return results.of(a.N, b.N), nil }), nil
	case isString(t) && testsEquality:
		return c.binary(types.BooleanType, func(a, b value) (value, error) { return value{N: results[types.BoolValue(a.S == b.S).N]}, nil }), nil
	}
	return c.binary(types.BooleanType, func(a, b value) (value, error) { return value{N: results[t.Compare(a, b)+1]}, nil }), nil
}

// numberLike reads text that is ordered against a number as one. Flink does that, but refuses to test them for equality.
func (s *Scope) numberLike(e *Expr, other *types.Type) *Expr {
	switch {
	case !e.Type.IsText() || e.Op == ConstantOp || !other.IsNumber():
		return e
	case other.IsFloat():
		return s.coerce(e, other)
	}
	return s.coerce(e, types.DecimalOf(types.MaxDecimalDigits, types.SmallDigits))
}

// isPlain reports whether a type's values are ordered by N alone.
func isPlain(t *types.Type) bool {
	switch {
	case t.Kind == types.Decimal:
		return t.Precision <= types.SmallDigits
	case t.IsTimestamp():
		return t.Precision <= 3
	}
	return !t.IsFloat() && !isString(t) && !t.IsComposite()
}

func isDistinct(c *call) (*Expr, error) {
	a, b, err := c.comparable(c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	c.args = []*Expr{a, b}
	return c.withNulls(types.BooleanType, func(o *operands) (value, error) {
		return types.BoolValue(a.Type.Compare(o.values[0], o.values[1]) != 0), nil
	}), nil
}

// comparable casts two expressions so that their values are equal exactly when their keys are.
func (s *Scope) comparable(a, b *Expr) (*Expr, *Expr, error) {
	x, y := a.Type, b.Type
	switch {
	case x.IsInteger() && y.IsInteger(), x.IsText() && y.IsText(), x.IsBytes() && y.IsBytes(), x.Kind == y.Kind && isMoment(x):
		return a, b, nil
	case isExact(x) && isExact(y):
		a, b = s.comparableDecimals(a, b)
		return a, b, nil
	case x.IsNumber() && y.IsNumber() && x.Kind != y.Kind:
		return s.coerce(a, types.DoubleType), s.coerce(b, types.DoubleType), nil
	case x.IsText() && readsFrom(y, a):
		a, err := s.readAs(a, y)
		if err != nil {
			return nil, nil, err
		}
		return s.comparable(a, b)
	case y.IsText() && readsFrom(x, b):
		b, a, err := s.comparable(b, a)
		return a, b, err
	}
	common := Common(x, y)
	if common == nil {
		return nil, nil, fmt.Errorf("%v cannot be compared with %v: CAST one of them", x, y)
	}
	return s.coerce(a, common), s.coerce(b, common), nil
}

// readsFrom reports whether text is read as a type to be compared with that.
func readsFrom(t *types.Type, text *Expr) bool {
	return isMoment(t) || text.Op == ConstantOp && (t.IsNumber() || t.Kind == types.Boolean)
}

// readAs casts text to the type that it is compared with, but keeps all of its digits.
func (s *Scope) readAs(text *Expr, like *types.Type) (*Expr, error) {
	switch {
	case like.IsTimestamp():
		like = types.Sized(like.Kind, types.MaxTimeDigits)
	case like.Kind == types.Time:
		like = types.Sized(like.Kind, maxClockDigits)
	case isExact(like) && !text.Value.Null:
		number, err := numberLiteral(text.Value.S)
		if err != nil {
			return nil, fmt.Errorf("%v cannot be compared with %s, which is not a number", like, text.Format(nil))
		}
		return number, nil
	}
	read := s.coerce(text, like)
	if text.Op != ConstantOp || read.Op == ConstantOp {
		return read, nil
	}
	_, err := read.Compile(nil)(folding)
	return nil, err
}

// rescaleOp gives a decimal a greater scale, which leaves no room for all of its whole digits. A number that
// does not fit becomes ±10³⁸, which is beyond every decimal, and so compares with those as it should.
const rescaleOp = "rescale"

// comparableDecimals gives two exact numbers one type, and rounds neither.
func (s *Scope) comparableDecimals(a, b *Expr) (*Expr, *Expr) {
	if same := s.exactly(b, a.Type); same != nil {
		return a, same
	}
	if same := s.exactly(a, b.Type); same != nil {
		return same, b
	}
	scale := max(a.Type.Scale, b.Type.Scale)
	t := types.DecimalOf(min(max(wholeDigits(a.Type), wholeDigits(b.Type))+scale, types.MaxDecimalDigits), scale)
	return s.rescale(a, t), s.rescale(b, t)
}

// exactly returns a constant as another type, or nil if it is no constant or would change.
func (s *Scope) exactly(e *Expr, t *types.Type) *Expr {
	if e.Op != ConstantOp {
		return nil
	}
	other := s.coerce(e, t)
	if back := s.coerce(other, e.Type); back.Op != ConstantOp || back.Value != e.Value {
		return nil
	}
	return other
}

func (s *Scope) rescale(e *Expr, to *types.Type) *Expr {
	if wholeDigits(e.Type) <= wholeDigits(to) {
		return s.coerce(e, to)
	}
	return s.call(rescaleOp, e).unary(to, func(v value) (value, error) {
		scaled, err := asDecimal(to, v, e.Type.Scale)
		if err != nil {
			scaled = digitsValue(new(big.Int).Mul(big.NewInt(sign(v)), types.BigPowerOfTen(types.MaxDecimalDigits)))
		}
		return scaled, nil
	})
}
