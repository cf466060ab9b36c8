// Package physical wires a logical plan to the operators that Go programs have.
//
// Between operators, rows are a relation.Table of packed rows: events if they only append, and
// else changes, each with an identity. A step that only picks columns costs nothing, as a flow
// says where each column is to be read, and a row is packed again only to be worked out or kept.
package physical

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// A Plan is a script that can run. It never changes, and may be built any number of times.
type Plan struct {
	*logical.Script
	// nodes has inputs before their readers.
	nodes []*logical.Node
	facts map[*logical.Node]*facts
	// paths has the fields that are read of each table.
	paths map[*logical.Table][]format.Path
	// resultName, if set, begins the names of the bare SELECT's stores.
	resultName string
}

// facts are what is known of a node once all of its readers are.
type facts struct {
	// sink is the first by name that the node leads to.
	sink   *logical.Sink
	needed []bool
	// feedsOthers is set if an operator reads it, and not only sinks.
	feedsOthers bool
	// counted is set if what it withdraws must be just what it has added.
	counted bool
	meaning
	// name is that of its stores, if it has any, and state a digest of those up to here.
	name, state string
}

// Prepare works out what each operator must keep, and refuses those that cannot run.
func Prepare(script *logical.Script) (*Plan, error) {
	p := &Plan{Script: script, facts: map[*logical.Node]*facts{}, paths: map[*logical.Table][]format.Path{}}
	for _, sink := range slices.SortedStableFunc(slices.Values(script.Sinks), byName) {
		p.visit(sink.Rows, sink)
		p.need(sink.Rows, logical.Span(0, sink.Rows.Width())...)
	}
	if len(p.nodes)+len(script.Sinks) > logical.MaxOperators {
		return nil, syntax.Errorf(script.Sinks[len(script.Sinks)-1], "the file has more than %d operators: split it into several apps", logical.MaxOperators)
	}
	for _, n := range slices.Backward(p.nodes) {
		p.passNeeds(n)
		if err := p.check(n); err != nil {
			return nil, err
		}
	}
	for _, n := range p.nodes {
		p.facts[n].meaning = p.meaningOf(n)
	}
	p.nameStores()
	p.markCounted()
	for _, n := range p.nodes {
		p.facts[n].state = p.stateOf(n)
	}
	return p, nil
}

func (p *Plan) visit(n *logical.Node, sink *logical.Sink) {
	if p.facts[n] != nil {
		return
	}
	p.facts[n] = &facts{sink: sink, needed: make([]bool, n.Width())}
	for _, in := range n.Inputs {
		p.visit(in, sink)
		p.facts[in].feedsOthers = true
	}
	p.nodes = append(p.nodes, n)
}

// Sources returns the tables that are read.
func (p *Plan) Sources() []*logical.Table {
	return slices.DeleteFunc(slices.Clone(p.Tables), func(t *logical.Table) bool {
		_, isRead := p.paths[t]
		return !isRead
	})
}

func (p *Plan) check(n *logical.Node) error {
	switch op := n.Op.(type) {
	case *logical.Calc:
		return p.checkCalc(n, op)
	case *logical.Windowing:
		if op.Window.Kind == logical.Session {
			return syntax.Errorf(op, "SESSION needs rows that only append. For FIRST_VALUE, LAST_VALUE or a list, it must be followed by "+
				"GROUP BY window_start, window_end and just the columns of its PARTITION BY, with no other use of its bounds before that")
		}
	case *logical.Rank:
		if op.Limit > logical.MaxRank {
			return syntax.Errorf(op, "a Top-N may have up to %d rows, and this one has %d", logical.MaxRank, op.Limit)
		}
	case *logical.Over:
		return checkOver(n.Input(), op)
	}
	return nil
}

// checkCalc refuses a volatile expression whose row could not be withdrawn.
func (p *Plan) checkCalc(n *logical.Node, calc *logical.Calc) error {
	f, steady := p.facts[n], slices.Clone(calc.Filter)
	for i, e := range calc.Exprs {
		if f.needed[i] && (f.feedsOthers || f.sink.Table.Takes() == connector.Changelog) {
			steady = append(steady, e)
		}
	}
	i := slices.IndexFunc(steady, func(e *scalar.Expr) bool { return e.Has(scalar.Volatile) })
	if i < 0 || !n.Changes {
		return nil
	}
	return syntax.Errorf(f.sink, "%s may give another result when a row is withdrawn than when it was added: "+
		"on rows that change, use it only for a column of the last SELECT, outside the key", steady[i].Format(columnName(n.Input())))
}

func checkOver(in *logical.Node, o *logical.Over) error {
	first := o.Order[0]
	var problem error
	switch role := in.Columns[first.Column].Role; {
	case role != logical.EventTime && role != logical.ProcessingTime:
		problem = logical.NotTimed("the ORDER BY of OVER", in)
	case len(o.Order) > 1 || first.Descending:
		problem = errors.New("OVER goes by its time alone, ascending")
	default:
		return nil
	}
	if o.Calls[0].Function == nil && o.Calls[0].Name != "LAG" {
		return syntax.Errorf(o, "%v; or, for a Top-N, put one ROW_NUMBER in a subquery, and bound its column with WHERE rn <= 10", problem)
	}
	return syntax.Errorf(o, "%v", problem)
}
