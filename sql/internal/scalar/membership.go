package scalar

import (
	"slices"

	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func between(c *call) (*Expr, error) { return c.ordered(c.args[0], c.args[1], c.args[0], c.args[2]) }

// ordered returns a >= low AND b <= high.
func (s *Scope) ordered(a, low, b, high *Expr) (*Expr, error) {
	above, err := s.compare(">=", a, low)
	if err != nil {
		return nil, err
	}
	below, err := s.compare("<=", b, high)
	if err != nil {
		return nil, err
	}
	return s.junction("AND", above, below), nil
}

func betweenSymmetric(c *call) (*Expr, error) {
	rising, err := between(c)
	if err != nil {
		return nil, err
	}
	falling, err := c.ordered(c.args[0], c.args[2], c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return c.junction("OR", rising, falling), nil
}

// overlaps takes two periods, each a start and an end or a length. They include both ends, in either order.
func overlaps(c *call) (*Expr, error) {
	var first, last [2]*Expr
	for i := range 2 {
		start, end := c.args[2*i], c.args[2*i+1]
		var err error
		if isInterval(end.Type) {
			end, err = arithmetic(c.call("+", start, end))
		}
		if err == nil {
			first[i], err = extreme(-1)(c.call("LEAST", start, end))
		}
		if err == nil {
			last[i], err = extreme(+1)(c.call("GREATEST", start, end))
		}
		if err != nil {
			return nil, c.refuse("two periods, each a date, time or timestamp with another or with an interval")
		}
	}
	return c.ordered(last[0], first[1], first[0], last[1])
}

// equals is = as IN has it, which compares rows field by field, so that a NULL in one makes it unknown.
func (s *Scope) equals(a, b *Expr) (*Expr, error) {
	count := len(a.Type.Fields)
	if count == 0 || count != len(b.Type.Fields) {
		return s.compare("=", a, b)
	}
	fields := make([]*Expr, count)
	for i := range fields {
		same, err := s.equals(fieldAt(a, i), fieldAt(b, i))
		if err != nil {
			return nil, err
		}
		fields[i] = same
	}
	return bounded(s.junction("AND", fields...), nil)
}

// comparesLists reports whether a call is such as (a, b) = (c, d). Other rows are compared as whole values, as in Flink.
func comparesLists(n *syntax.Call) bool {
	return (n.Name == "=" || n.Name == "<>") && len(n.Args) == 2 && !slices.ContainsFunc(n.Args, func(arg syntax.Expr) bool {
		list, ok := arg.(*syntax.Call)
		return !ok || list.Name != "ROW"
	})
}

func compareLists(c *call) (*Expr, error) {
	same, err := c.equals(c.args[0], c.args[1])
	if err != nil || c.name == "=" {
		return same, err
	}
	return not(c.call("NOT", same))
}

// in looks its constants up in a set, and compares the other members one by one.
func in(c *call) (*Expr, error) {
	set, size := c.call("IN"), 0
	var others []*Expr
	for _, member := range c.args[1:] {
		same, err := c.equals(c.args[0], member)
		if err != nil {
			return nil, err
		}
		switch {
		case len(c.args) == 2 || !isLookup(same):
			others, size = append(others, same), size+same.size
		case len(set.args) == 0:
			set.args = slices.Clone(same.Args)
		case same.Args[0].Equal(set.args[0]):
			set.args = append(set.args, same.Args[1])
		default: // the subject needed another cast
			others, size = append(others, same), size+same.size
		}
		if size > MaxSize {
			return nil, errTooManyParts
		}
	}
	if len(set.args) > 0 {
		others = slices.Insert(others, 0, lookup(set))
	}
	return c.junction("OR", others...), nil
}

func isLookup(same *Expr) bool {
	return same.Op == "=" && same.Args[1].Op == ConstantOp && !same.Args[1].Type.IsComposite()
}

func lookup(c *call) *Expr {
	isFloat := c.args[0].Type.IsFloat()
	canonical := func(v value) value {
		if isFloat && v.Float() == 0 {
			v.N = 0
		}
		return v
	}
	var list []value
	set, absent := map[value]bool{}, types.BoolValue(false)
	for _, member := range c.args[1:] {
		v := canonical(member.Value)
		if v.Null {
			absent = v
		}
		list, set[v] = append(list, v), true
	}
	const longestScanned = 8
	return c.unary(types.BooleanType, func(v value) (value, error) {
		v = canonical(v)
		if len(list) <= longestScanned && slices.Contains(list, v) || len(list) > longestScanned && set[v] {
			return types.BoolValue(true), nil
		}
		return absent, nil
	})
}
