package scalar

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/scalar/datepattern"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// MaxSize bounds an expression's Size. BETWEEN, IN, NULLIF and a CASE of a value repeat an
// argument, so a short text can stand for a huge expression.
const MaxSize = 100_000

var errTooManyParts = fmt.Errorf("the expression has more than %d parts, counting what BETWEEN, IN, NULLIF and CASE repeat: split it up", MaxSize)

// A Scope is what an expression may refer to.
type Scope struct {
	// Zone is the session's. Nil means UTC.
	Zone *time.Location
	// Functions are the user's own, by their names in upper case. They win over the built-in ones.
	Functions map[string]Function
	// Others are further names of functions, for suggestions.
	Others []string
	// Resolve is asked first of every node, from the outside in, and returns nil for one that is not its own.
	Resolve func(syntax.Expr) (*Expr, error)
}

// A Function is the user's own. Its arguments are cast as by Assign, and may be NULL. A panic in it is an error.
type Function struct {
	Parameters []*types.Type
	Result     *types.Type
	Call       func(args []types.Value) (types.Value, error)
}

var builtIn = func() map[string]rule {
	all := map[string]rule{}
	for _, rules := range []map[string]rule{
		logicRules, comparisonRules, conditionRules, arithmeticRules, mathRules, roundingRules, randomRules, textRules, encodingRules,
		matchRules, calendarRules, shiftRules, timeTextRules, clockRules, collectionRules, arrayRules, jsonReadRules, jsonWriteRules,
	} {
		maps.Copy(all, rules)
	}
	return all
}()

// Check gives an expression its type, and works out what is constant. Its errors are *syntax.Error.
func (s *Scope) Check(node syntax.Expr) (*Expr, error) {
	if s.Resolve != nil {
		e, err := s.Resolve(node)
		if e != nil || err != nil {
			return e, err
		}
	}
	e, err := bounded(s.check(node))
	if placed := (*syntax.Error)(nil); err != nil && !errors.As(err, &placed) {
		return nil, syntax.Errorf(node, "%v", err)
	}
	return e, err
}

func bounded(e *Expr, err error) (*Expr, error) {
	if err == nil && e.size > MaxSize {
		return nil, errTooManyParts
	}
	if err == nil && e.Op != ColumnOp && e.Op != FieldOp && partsLeft(e.Type, maxTypeParts, syntax.MaxDepth) < 0 {
		return nil, errTypeTooLarge
	}
	return e, err
}

// maxTypeParts bounds a type that is worked out, as ROW(a, a) in each of some views would double it.
const maxTypeParts = 10_000

var errTypeTooLarge = fmt.Errorf("the value's type has more than %d parts, or nests more than %d deep: use fewer ROWs, ARRAYs and MAPs", maxTypeParts, syntax.MaxDepth)

// partsLeft takes a type's parts from an allowance, and stops once that or the depth is used up.
func partsLeft(t *types.Type, allowed, depth int) int {
	switch {
	case t == nil:
		return allowed
	case allowed <= 0 || depth < 0:
		return -1
	}
	allowed = partsLeft(t.Element, partsLeft(t.Key, allowed-1, depth-1), depth-1)
	for i := 0; i < len(t.Fields) && allowed >= 0; i++ {
		allowed = partsLeft(t.Fields[i].Type, allowed, depth-1)
	}
	return allowed
}

func (s *Scope) check(node syntax.Expr) (*Expr, error) {
	switch n := node.(type) {
	case *syntax.Literal:
		return literal(n)
	case *syntax.Interval:
		return intervalLiteral(n)
	case *syntax.Call:
		return s.checkCall(n)
	case *syntax.Cast:
		return s.checkCast(n)
	case *syntax.Field:
		row, err := s.Check(n.Expr)
		if err != nil {
			return nil, err
		}
		return FieldNamed(row, n.Name)
	case *syntax.Name:
		if len(n.Parts) == 1 && strings.EqualFold(n.Parts[0].Name, "PI") {
			return s.Apply("PI")
		}
		return nil, fmt.Errorf("the column %q cannot be used here", n.Parts[0].Name)
	case *syntax.Star:
		return nil, errors.New("* cannot be used here: name the columns")
	case *syntax.Subquery:
		return nil, errors.New("a subquery cannot be used here")
	default:
		return nil, errors.New("a value is needed here")
	}
}

func (s *Scope) checkCast(n *syntax.Cast) (*Expr, error) {
	e, err := s.Check(n.Expr)
	if err != nil {
		return nil, err
	}
	to, err := TypeOf(n.Type)
	if err != nil {
		return nil, err
	}
	if n.Try {
		return s.cast(e, to, trying)
	}
	return s.Cast(e, to)
}

func (s *Scope) checkCall(n *syntax.Call) (*Expr, error) {
	check, err := s.ruleOf(n.Name)
	if err != nil {
		return nil, err
	}
	if clause := aggregateClause(n); clause != "" {
		return nil, fmt.Errorf("%s is not an aggregate function, so it takes no %s", n.Name, clause)
	}
	c := s.call(n.Name)
	for _, node := range n.Args {
		if symbol, ok := node.(*syntax.Symbol); ok {
			c.words = append(c.words, symbol.Text)
			continue
		}
		arg, err := s.Check(node)
		if err != nil {
			return nil, err
		}
		c.args = append(c.args, arg)
	}
	if comparesLists(n) {
		check = compareLists
	}
	return check(c)
}

func aggregateClause(n *syntax.Call) string {
	switch {
	case n.Distinct:
		return "DISTINCT"
	case n.Filter != nil:
		return "FILTER"
	case n.Over != nil:
		return "OVER"
	case n.IgnoreNulls:
		return "IGNORE NULLS"
	case n.RespectNulls:
		return "RESPECT NULLS"
	}
	return ""
}

// Apply returns a call of arguments that have been checked. Its errors have no position.
func (s *Scope) Apply(name string, args ...*Expr) (*Expr, error) {
	check, err := s.ruleOf(name)
	if err != nil {
		return nil, err
	}
	return bounded(check(s.call(name, args...)))
}

func (s *Scope) ruleOf(name string) (rule, error) {
	if f, ok := s.Functions[name]; ok {
		return f.check, nil
	}
	if check, ok := builtIn[name]; ok {
		return check, nil
	}
	if slices.Contains(s.Others, name) {
		return nil, fmt.Errorf("%s cannot be used here", name)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(s.Functions)), s.Others, slices.Sorted(maps.Keys(builtIn)))
	return nil, fmt.Errorf("there is no function %s%s", name, syntax.Suggest(name, known))
}

func (s *Scope) location() *time.Location {
	if s.Zone == nil {
		return time.UTC
	}
	return s.Zone
}

// ParseZone returns a time zone by its name, or by an offset such as GMT+08:00.
func ParseZone(name string) (*time.Location, error) {
	zone, err := datepattern.Zone(name)
	if err != nil {
		return nil, fmt.Errorf("%.80q: %w", name, err)
	}
	return zone, nil
}

// FieldNamed returns one of a row's. Its errors have no position.
func FieldNamed(row *Expr, name string) (*Expr, error) {
	if row.Type.Kind != types.RowKind {
		return nil, fmt.Errorf("%v is not a row, so it has no field %q", row.Type, name)
	}
	index := slices.IndexFunc(row.Type.Fields, func(f types.Field) bool { return f.Name == name })
	if index < 0 {
		return nil, fmt.Errorf("the row has no field %q%s", name, syntax.Suggest(name, row.Type.FieldNames()))
	}
	return fieldAt(row, index), nil
}

func fieldAt(row *Expr, index int) *Expr {
	if row.Op == "ROW" {
		return row.Args[index]
	}
	return fold(Field(row, index))
}

// check leaves even a call of constants to be made for each row, as only the user knows what it does.
func (f Function) check(c *call) (*Expr, error) {
	fits := len(c.args) == len(f.Parameters) && len(c.words) == 0
	for i := 0; fits && i < len(c.args); i++ {
		fits = assignable(c.args[i].Type, f.Parameters[i])
	}
	if !fits {
		return nil, c.refuse(listTypes(f.Parameters))
	}
	for i, to := range f.Parameters {
		c.args[i] = c.coerce(c.args[i], to)
	}
	c.traits, c.unfolded, c.note = MayFail, true, "the user's"
	return c.withNulls(f.Result, func(o *operands) (result value, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		return f.Call(o.values)
	}), nil
}
