package scalar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

// Each operator and function is a rule. A rule matches the arguments to its parameters, which casts
// them; decides all that the types and the constants allow, such as the result's type, a compiled
// pattern, and whether the call can fail; and hands what is left to do for each row to one of
// unary, binary, strict and withNulls. Those evaluate the arguments, deal with NULL, and put the
// call and its values before any error. A lazy or a very hot operator gives build a closure of its own.
//
// A rule may capture an argument that is a constant. Rewrite can replace that only by its equal.
type rule func(*call) (*Expr, error)

type value = types.Value

// A call is one that is being checked.
type call struct {
	*Scope
	name  string
	words []string // the arguments that are keywords
	args  []*Expr  // the others
	// What a rule finds out. The note goes into Detail.
	traits          Traits
	zoned, unfolded bool
	note            string
}

func (s *Scope) call(name string, args ...*Expr) *call {
	return &call{Scope: s, name: name, args: slices.Clone(args)}
}

// zone returns the session's, and makes it part of the call's meaning.
func (c *call) zone() *time.Location {
	c.zoned = true
	return c.location()
}

func (c *call) failsIf(can bool) {
	if can {
		c.traits |= MayFail
	}
}

// constant returns an argument, if there is one and it is a constant other than NULL.
func (c *call) constant(i int) (value, bool) {
	if i >= len(c.args) {
		return value{}, false
	}
	return c.args[i].Value, c.args[i].Op == ConstantOp && !c.args[i].Value.Null
}

// word returns the first keyword, if there is any.
func (c *call) word() string {
	if len(c.words) == 0 {
		return ""
	}
	return c.words[0]
}

func (c *call) build(result *types.Type, build Builder) *Expr {
	detail := slices.Clone(c.words)
	if c.note != "" {
		detail = append(detail, c.note)
	}
	if c.zoned {
		detail = append(detail, "in "+c.location().String())
	}
	e := New(c.name, strings.Join(detail, ", "), result, c.traits, build, c.args...)
	e.words = c.words
	if c.unfolded {
		return e
	}
	return fold(e)
}

// folding is the input of what is worked out while checking.
var folding = &Input{}

// fold works out a call of constants. One that fails stays, as a CASE may never reach it.
func fold(e *Expr) *Expr {
	if e.Has(Volatile) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != ConstantOp }) {
		return e
	}
	v, err := e.Compile(nil)(folding)
	if err != nil {
		return e
	}
	return Constant(v, e.Type)
}

// failure puts the call, with its values, before an error.
func (c *call) failure(err error, result *types.Type, values ...value) error {
	const mostShown = 8
	shown := &Expr{Op: c.name, Type: result, words: c.words}
	for i, v := range values[:min(len(values), mostShown)] {
		shown.Args = append(shown.Args, Constant(v, c.args[i].Type))
	}
	return fmt.Errorf("%s: %w", shown.Format(nil), err)
}

// unary returns a call that gives NULL for NULL.
func (c *call) unary(result *types.Type, f func(value) (value, error)) *Expr {
	return c.build(result, func(args []Eval) Eval {
		only := args[0]
		return func(in *Input) (value, error) {
			a, err := only(in)
			if err != nil || a.Null {
				return types.Null, err
			}
			v, err := f(a)
			if err != nil {
				return types.Null, c.failure(err, result, a)
			}
			return v, nil
		}
	})
}

// binary returns a call that gives NULL if either argument is.
func (c *call) binary(result *types.Type, f func(a, b value) (value, error)) *Expr {
	return c.build(result, func(args []Eval) Eval {
		left, right := args[0], args[1]
		return func(in *Input) (value, error) {
			a, err := left(in)
			if err != nil || a.Null {
				return types.Null, err
			}
			b, err := right(in)
			if err != nil || b.Null {
				return types.Null, err
			}
			v, err := f(a, b)
			if err != nil {
				return types.Null, c.failure(err, result, a, b)
			}
			return v, nil
		}
	})
}

// A body works a call out from the values of its arguments.
type body func(*operands) (value, error)

// strict returns a call that gives NULL if any argument is.
func (c *call) strict(result *types.Type, f body) *Expr { return c.variadic(result, len(c.args), f) }

// withNulls returns a call whose body deals with NULL itself.
func (c *call) withNulls(result *types.Type, f body) *Expr { return c.variadic(result, 0, f) }

// variadic returns a call that gives NULL if any of its first few arguments is. If it may fail,
// then a result that is too long is one of the ways.
func (c *call) variadic(result *types.Type, needed int, f body) *Expr {
	limited := c.traits&MayFail != 0
	return c.build(result, func(args []Eval) Eval {
		o := &operands{values: make([]value, len(args))}
		return func(in *Input) (value, error) {
			for i, arg := range args {
				v, err := arg(in)
				if err != nil || v.Null && i < needed {
					return types.Null, err
				}
				o.values[i] = v
			}
			o.in = in
			v, err := f(o)
			if err == nil && limited && len(v.S) > o.room() {
				err = errTooLong
			}
			if err != nil {
				return types.Null, c.failure(err, result, o.values...)
			}
			return v, nil
		}
	})
}

// Operands are the values of a call's arguments. They belong to one task.
type operands struct {
	values []value
	in     *Input
}

func (o *operands) has(i int) bool      { return i < len(o.values) }
func (o *operands) text(i int) string   { return o.values[i].S }
func (o *operands) integer(i int) int64 { return o.values[i].N }

func (o *operands) textOr(i int, otherwise string) string {
	if o.has(i) {
		return o.text(i)
	}
	return otherwise
}

func (o *operands) integerOr(i int, otherwise int64) int64 {
	if o.has(i) {
		return o.integer(i)
	}
	return otherwise
}

// bytes counts what the values hold.
func (o *operands) bytes() int { return bytesOf(o.values) }

func bytesOf(values []value) (n int) {
	for i := range values {
		n += len(values[i].S)
	}
	return n
}

const (
	maxValueBytes = 16 << 20
	// maxFoldedGrowth keeps checking linear: a constant that is much longer than its arguments is not folded.
	maxFoldedGrowth = 4 << 10
)

var errTooLong = errors.New("the result would be longer than 16 MiB")

// room returns how many bytes the result may have.
func (o *operands) room() int {
	if o.in == folding {
		const widestSlot = 17
		return min(o.bytes()+widestSlot*len(o.values)+maxFoldedGrowth, maxValueBytes)
	}
	return maxValueBytes
}

// prepare returns what compiles an argument, such as a pattern. A constant is compiled now, so a mistake
// in it is found by checking. Other texts are compiled as they come, and the last few are kept.
func prepare[T any](c *call, at int, compile func(string) (T, error)) (func(string) (T, error), error) {
	if v, ok := c.constant(at); ok {
		compiled, err := compile(v.S)
		if err != nil {
			return nil, fmt.Errorf("%s cannot take %s: %w", c.name, c.args[at].Format(nil), err)
		}
		return func(string) (T, error) { return compiled, nil }, nil
	}
	const mostKept = 256
	var lock sync.RWMutex
	kept := map[string]T{}
	c.failsIf(true)
	return func(text string) (T, error) {
		lock.RLock()
		compiled, ok := kept[text]
		lock.RUnlock()
		if ok {
			return compiled, nil
		}
		text = strings.Clone(text) // it lies in a row
		compiled, err := compile(text)
		if err != nil {
			return compiled, err
		}
		lock.Lock()
		defer lock.Unlock()
		if len(kept) == mostKept {
			clear(kept)
		}
		kept[text] = compiled
		return compiled, nil
	}, nil
}

// prepared returns a strict call, one of whose arguments is compiled.
func prepared[T any](c *call, result *types.Type, at int, compile func(string) (T, error), f func(T, *operands) (value, error)) (*Expr, error) {
	// A search takes as long as its text times its pattern, so only a short one is made while checking.
	const longestFolded = 256
	c.unfolded = len(c.args[0].Value.S) > longestFolded
	compile, err := prepare(c, at, compile)
	if err != nil {
		return nil, err
	}
	return c.strict(result, func(o *operands) (value, error) {
		compiled, err := compile(o.text(at))
		if err != nil {
			return types.Null, err
		}
		return f(compiled, o)
	}), nil
}
