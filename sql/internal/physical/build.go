package physical

import (
	"fmt"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/types"
)

// Rows are what passes between operators.
type Rows = relation.Table[types.Key, types.Row]

type (
	change = relation.Change[types.Key, types.Row]
	stream = processor.Stream[types.Key, types.Row]
)

// Options say how a plan is to be built.
type Options struct {
	// Ends says that the input will end, and that all windows must then close: those on the wall
	// clock too.
	Ends bool
	// Result, if set, takes the place of the bare SELECT's output.
	Result *Result
}

// A builder adds one plan to one topology.
type builder struct {
	*Plan
	Options
	topology *processor.Topology
	graph    *plan.Graph
	flows    map[*logical.Node]flow
	sources  map[*logical.Table]stream
	// homes has the topics that place a node's rows by its keys.
	homes map[*logical.Node][]*plan.Topic
	// asides counts the steps behind each store that set rows aside.
	asides map[string]int
	// queries has those that each editable step leads to. One is nil if Go code takes the rows.
	queries map[*logical.Node][]*plan.Query
}

// Build adds the plan to a topology.
func (p *Plan) Build(t *processor.Topology, options Options) {
	b := &builder{
		Plan: p, Options: options, topology: t, graph: plan.GraphOf(t),
		flows: map[*logical.Node]flow{}, sources: map[*logical.Table]stream{}, homes: map[*logical.Node][]*plan.Topic{}, asides: map[string]int{},
		queries: map[*logical.Node][]*plan.Query{},
	}
	for _, n := range p.nodes {
		if _, isCalc := n.Op.(*logical.Calc); !isCalc || p.facts[n].feedsOthers { // a sink works out its own
			b.add(n)
		}
	}
	for _, sink := range p.Sinks {
		b.sink(sink)
	}
}

func (b *builder) add(n *logical.Node) {
	known := len(b.graph.Stores)
	b.flows[n] = b.operator(n)
	for _, s := range b.graph.Stores[known:] {
		if s.Kind == plan.Paused || s.Kind == plan.Timers {
			continue
		}
		s.Whole, s.Bound = true, b.boundOf(n)
		if hasState(n) {
			s.Settings += ", for the query " + b.storedMeaning(n)
		}
	}
}

func (b *builder) operator(n *logical.Node) flow {
	switch op := n.Op.(type) {
	case *logical.Scan:
		return b.scan(n, op)
	case *logical.Calc:
		return b.calc(n, op)
	case *logical.Union:
		return b.union(n)
	case *logical.Unnest:
		return b.unnest(n, op)
	case *logical.Windowing:
		return b.windowing(n, op)
	case *logical.Aggregate:
		return b.aggregate(n, op)
	case *logical.WindowAggregate:
		return b.windowAggregate(n, op)
	case *logical.Join:
		return b.join(n, op)
	case *logical.Rank:
		return b.rank(n, op)
	case *logical.Over:
		return b.over(n, op)
	case *logical.Settle:
		return b.settle(n, op)
	}
	panic(fmt.Sprintf("no operator for %T", n.Op))
}

// expiry returns the options of a store that keeps what a node's events leave.
func (b *builder) expiry(in *logical.Node) []kstore.Option {
	if b.TTL == 0 || in.Changes {
		return nil
	}
	return []kstore.Option{kstore.TTL(b.TTL)}
}

func (b *builder) sink(sink *logical.Sink) {
	c := computation{label: "select " + sink.Name(), row: sink.Table.Written()}
	in, exprs := sink.Rows, sink.Rows.All()
	if calc, isCalc := in.Op.(*logical.Calc); isCalc && !b.facts[in].feedsOthers {
		in, exprs, c.filter = in.Input(), calc.Exprs, calc.Filter
	}
	var query *plan.Query
	if sink.Table.Takes() != connector.Changelog {
		c.refiltered = func() bool { return isRefiltered(query) }
	}
	calcs, _ := b.editable(sink)
	c.filter, c.exprs = b.flows[in].resolve(c.filter...), b.flows[in].resolve(exprs...)
	if sink.Bare && b.Result != nil {
		c.accept = b.Result.Accept
		b.Result.Rows = b.compute(b.flows[in], c).rows
	} else {
		query = b.write(sink, b.compute(b.flows[in], c).rows)
	}
	for _, n := range calcs {
		b.queries[n] = append(b.queries[n], query)
	}
}

func (b *builder) write(sink *logical.Sink, rows Rows) *plan.Query {
	topic := sink.Table.Write(rows)
	if topic == nil {
		return new(plan.Query)
	}
	if topic.Query == nil {
		topic.Query = new(plan.Query)
	}
	b.noteQuery(topic.Query, sink)
	return topic.Query
}

func isRefiltered(q *plan.Query) bool { return q != nil && q.Refiltered }
