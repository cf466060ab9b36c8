// Package logical is a checked query, as a graph of relational operators.
//
// The rules of planning are in the constructors, and there is no pass of rewriting. A filter
// sinks as it is added, and a join, a group or a rank takes its cheapest form as it is made.
// So the checker can ask of any node what is already final: whether its rows change, and which
// of its columns still follow the watermark. Equal nodes are one node, which is how a view that
// is used twice, or a subquery that is written twice, comes to be worked out once.
package logical

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Node is an operator with its inputs. It never changes.
type Node struct {
	Op      Op
	Inputs  []*Node
	Columns []Column
	// Changes is set unless rows only append.
	Changes bool
	// Key, unless nil, has columns that no two rows share, and whose every value has all of its
	// changes from one task. It is empty if there is at most one row.
	Key []int

	id   string
	size int // with shared inputs counted each time
}

// An Op is what a node does: *Scan, *Calc, *Union, *Unnest, *Windowing, *Aggregate,
// *WindowAggregate, *Join, *Rank, *Over or *Settle.
type Op interface {
	// derive sets a node's columns and properties from its inputs.
	derive(n *Node)
	// identity tells the operator from all others on the same inputs.
	identity() string
}

// A Column is known by its place. Its name is that of where it came from, and never an alias.
type Column struct {
	Name    string
	Type    *types.Type
	NotNull bool
	Role    Role
	// Window is set for a window's start, end and time.
	Window Window
}

// A Role is what a column is to the operators on time. Only rows that append have any.
type Role int

// The roles.
const (
	Plain Role = iota
	// EventTime is never behind the watermark, unless its row is late.
	EventTime
	ProcessingTime
	WindowStart
	WindowEnd
)

// plain returns columns with no roles.
func plain(columns []Column) []Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Role, columns[i].Window = Plain, Window{}
	}
	return columns
}

// unwindowed returns columns for rows that no longer have their windows' times.
func unwindowed(columns []Column) []Column {
	columns = slices.Clone(columns)
	for i, c := range columns {
		columns[i].Window = Window{}
		if c.Role >= WindowStart {
			columns[i].Role = Plain
		}
	}
	return columns
}

// Input returns the first.
func (n *Node) Input() *Node { return n.Inputs[0] }

// Width is the number of columns.
func (n *Node) Width() int { return len(n.Columns) }

// ID is a digest of the node and all below it.
func (n *Node) ID() string { return n.id }

// Ref returns the expression that is a column.
func (n *Node) Ref(column int) *scalar.Expr { return scalar.Column(column, n.Columns[column].Type) }

// Refs returns those of the columns from one up to another.
func (n *Node) Refs(from, to int) (refs []*scalar.Expr) {
	for i := from; i < to; i++ {
		refs = append(refs, n.Ref(i))
	}
	return refs
}

// All returns those of every column.
func (n *Node) All() []*scalar.Expr { return n.Refs(0, n.Width()) }

func (n *Node) pick(columns []int) []Column {
	picked := make([]Column, len(columns))
	for i, c := range columns {
		picked[i] = n.Columns[c]
	}
	return picked
}

// MaxOperators bounds a query, with its views written out.
const MaxOperators = 2000

// A Planner makes the nodes of one script.
type Planner struct {
	Scope *scalar.Scope
	nodes map[string]*Node
	work  int
	err   error
}

// Err returns the first mistake. The nodes that have been made since are of no use.
func (p *Planner) Err() error { return p.err }

func (p *Planner) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// maxWork bounds the planning of a script, in columns and parts of expressions that are handled.
// Each layer of a query handles what those below it have made, so its text alone is no measure.
const maxWork = 3_000_000

// Spend counts work, and returns Err.
func (p *Planner) Spend(work int) error {
	p.work += work
	if p.work > maxWork {
		p.fail(errTooMuchWork)
	}
	return p.err
}

var errTooMuchWork = errors.New("the file is too large to plan, with so many columns and expressions in so many layers: " +
	"select fewer columns, or split it into several apps")

// afford counts the work of handling expressions, and reports whether planning can go on.
func (p *Planner) afford(exprs ...*scalar.Expr) bool {
	work := 0
	for _, e := range exprs {
		work += e.Size()
	}
	return p.Spend(work) == nil
}

func (p *Planner) add(op Op, inputs ...*Node) *Node {
	n, parts := &Node{Op: op, Inputs: inputs, size: 1}, []string{fmt.Sprintf("%T", op), op.identity()}
	for _, in := range inputs {
		n.size, n.Changes, parts = n.size+in.size, n.Changes || in.Changes, append(parts, in.id)
	}
	n.id = scalar.Digest(parts...)
	if known := p.nodes[n.id]; known != nil {
		return known
	}
	if n.size > MaxOperators {
		p.fail(fmt.Errorf("the query has more than %d operators once its views are written out: split it, with a topic between the parts", MaxOperators))
	}
	op.derive(n)
	_ = p.Spend(n.Width() * len(inputs)) // Err has it
	if p.nodes == nil {
		p.nodes = map[string]*Node{}
	}
	p.nodes[n.id] = n
	return n
}

// Apply is for a call that is known to be right.
func (p *Planner) Apply(name string, args ...*scalar.Expr) *scalar.Expr {
	e, err := p.Scope.Apply(name, args...)
	if err != nil {
		p.fail(err)
		return args[0]
	}
	return e
}

func identities(exprs []*scalar.Expr) string {
	each := make([]string, len(exprs))
	for i, e := range exprs {
		each[i] = e.Meaning(strconv.Itoa)
	}
	return fmt.Sprint(each)
}

// Span returns the numbers from one up to another. It is never nil.
func Span(from, to int) []int {
	numbers := []int{}
	for i := from; i < to; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}
