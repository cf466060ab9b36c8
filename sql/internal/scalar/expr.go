// Package scalar checks expressions, and compiles them to closures over packed rows.
package scalar

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/sql/internal/types"
)

// The operators that are no function's name.
const (
	ColumnOp   = "column"
	ConstantOp = "constant"
	FieldOp    = "field"
	// RetypeOp is a cast that cannot fail, and leaves the Value as it is.
	RetypeOp = "retype"
)

// An Expr has been checked, and never changes. Its arguments have the types that it needs.
type Expr struct {
	// Op is one of the above, or a syntax.Call's name. With Detail and the types, it says all that
	// the expression does to its arguments. Detail has what was no argument, such as a unit or a zone.
	Op, Detail string
	Type       *types.Type
	Args       []*Expr
	// Index is a column's or a field's, and Value a constant's.
	Index int
	Value types.Value

	own, all Traits
	size     int
	build    Builder
	words    []string // the keywords among a call's arguments
	json     bool     // it builds JSON, which other JSON holds as it is, and not as a string
}

// Traits limit where an expression may be worked out.
type Traits uint8

// The traits.
const (
	// MayFail is for one that some values make an error of.
	MayFail Traits = 1 << iota
	// Volatile is for one that may give another result for the same row.
	Volatile
)

// An Eval works an expression out. Its result stays as it is for as long as the input's rows do.
type Eval func(*Input) (types.Value, error)

// A Builder makes an Eval of those of the arguments. It is called for each task, so what it
// allocates belongs to one goroutine.
type Builder func(args []Eval) Eval

// An Input is a row or, for a join, two.
type Input struct {
	Rows [2]types.Row
	Step Step
}

// A Step is the work in which an expression is worked out. Times are in Unix milliseconds.
type Step interface {
	// Now is the wall clock, and is the same throughout one row.
	Now() int64
	// Watermark reports false if there is none yet.
	Watermark() (int64, bool)
	// Time is the record's.
	Time() int64
	// Birth says where the record was read.
	Birth() (source, offset int64)
}

// New returns a call.
func New(op, detail string, result *types.Type, traits Traits, build Builder, args ...*Expr) *Expr {
	return (&Expr{Op: op, Detail: detail, Type: result, own: traits, build: build}).with(args)
}

func (e *Expr) with(args []*Expr) *Expr {
	call := *e
	call.Args, call.all, call.size = args, e.own, 1
	for _, arg := range args {
		call.all, call.size = call.all|arg.all, min(call.size+arg.size, 1<<30)
	}
	return &call
}

// Column returns one of the input's.
func Column(index int, t *types.Type) *Expr {
	return &Expr{Op: ColumnOp, Type: t, Index: index, size: 1}
}

// Constant returns a value.
func Constant(v types.Value, t *types.Type) *Expr {
	return &Expr{Op: ConstantOp, Type: t, Value: v, size: 1, build: func([]Eval) Eval {
		return func(*Input) (types.Value, error) { return v, nil }
	}}
}

// Field returns one of a row's.
func Field(row *Expr, index int) *Expr {
	t := row.Type
	field := New(FieldOp, t.Fields[index].Name, t.Fields[index].Type, 0, func(args []Eval) Eval {
		return func(in *Input) (types.Value, error) {
			v, err := args[0](in)
			if err != nil {
				return types.Null, err
			}
			return t.Field(v, index), nil
		}
	}, row)
	field.Index = index
	return field
}

// Has reports whether any part of the expression has any of the traits.
func (e *Expr) Has(traits Traits) bool { return e.all&traits != 0 }

// Size counts the parts, and those that occur twice, twice.
func (e *Expr) Size() int { return e.size }

// Columns yields the index of each column wherever it occurs.
func (e *Expr) Columns() iter.Seq[int] {
	return func(yield func(int) bool) { e.eachColumn(yield) }
}

func (e *Expr) eachColumn(yield func(int) bool) bool {
	if e.Op == ColumnOp {
		return yield(e.Index)
	}
	return !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.eachColumn(yield) })
}

// Rewrite replaces each outermost part for which the function gives another, of the same type.
func (e *Expr) Rewrite(replace func(*Expr) *Expr) *Expr {
	if other := replace(e); other != nil {
		return other
	}
	if len(e.Args) == 0 {
		return e
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Rewrite(replace)
	}
	return e.with(args)
}

// Substitute replaces each column.
func (e *Expr) Substitute(replace func(column *Expr) *Expr) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if part.Op != ColumnOp {
			return nil
		}
		return replace(part)
	})
}

// Compile returns an Eval for one goroutine, given one for each column.
func (e *Expr) Compile(column func(index int) Eval) Eval {
	if e.Op == ColumnOp {
		return column(e.Index)
	}
	args := make([]Eval, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Compile(column)
	}
	return e.build(args)
}

// Read returns the Eval of a field of one of the input's rows.
func Read(row int, slot *types.Slot) Eval {
	return func(in *Input) (types.Value, error) { return slot.Get(in.Rows[row]), nil }
}

// Equal reports whether two expressions over one input are the same.
func (e *Expr) Equal(other *Expr) bool {
	return e == other || e.Op == other.Op && e.Detail == other.Detail && e.Index == other.Index && e.Value == other.Value && e.size == other.size &&
		e.Type.Equal(other.Type) && slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// Meaning returns a digest that is the same for expressions that do the same, given one for
// each column. Stores are known by it, so it must not change between releases.
func (e *Expr) Meaning(column func(index int) string) string {
	switch e.Op {
	case ColumnOp:
		return column(e.Index)
	case ConstantOp:
		return Digest(e.Type.String(), string(e.Type.AppendKey(nil, e.Value)), strconv.FormatBool(e.Value.N < 0))
	}
	parts := []string{e.Op, e.Detail, e.Type.String()}
	for _, arg := range e.Args {
		parts = append(parts, arg.Meaning(column))
	}
	return Digest(parts...)
}

// Digest returns a short name for a list of strings.
func Digest(parts ...string) string {
	var joined strings.Builder
	for _, part := range parts {
		fmt.Fprintf(&joined, "%d:%s", len(part), part)
	}
	sum := sha256.Sum256([]byte(joined.String()))
	return hex.EncodeToString(sum[:12])
}
