package physical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
)

// stateOf says which stores a node's rows come from, and what those mean. It is empty if there are
// none. Their names count, as two stores of one meaning have seen other events.
func (p *Plan) stateOf(n *logical.Node) string {
	var states []string
	for _, in := range n.Inputs {
		states = append(states, p.facts[in].state)
	}
	f := p.facts[n]
	_, isCalc := n.Op.(*logical.Calc)
	if isCalc || !hasState(n) && !n.Changes {
		return union(states...)
	}
	if r, isRank := n.Op.(*logical.Rank); isRank && n.Changes && r.Limit > 1 { // a numbered row is known by its place
		states = append(states, fmt.Sprint(f.needed[n.Width()-1]))
	}
	return scalar.Digest(append(states, f.rows, f.name)...)
}

// storedMeaning adds to a node's own the columns that its stores take along.
func (p *Plan) storedMeaning(n *logical.Node) string {
	parts := []string{p.facts[n].state}
	switch op := n.Op.(type) {
	case *logical.Scan:
		for _, path := range p.pathsOf(op.Table) {
			parts = append(parts, pathMeaning(op.Table, path))
		}
	case *logical.Aggregate, *logical.WindowAggregate:
	default:
		for side, in := range n.Inputs {
			parts = append(parts, p.facts[in].of(p.kept(n, side)...))
		}
	}
	return scalar.Digest(parts...)
}

// markCounted finds the nodes whose withdrawals must each match a row that was added. The others
// lead only through filters and expressions to tombstones, of which one too many does no harm.
func (p *Plan) markCounted() {
	for _, sink := range p.Sinks {
		f := p.facts[sink.Rows]
		f.counted = f.counted || sink.Table.Takes() == connector.Changelog
	}
	for _, n := range slices.Backward(p.nodes) {
		_, isCalc := n.Op.(*logical.Calc)
		for _, in := range n.Inputs {
			p.facts[in].counted = p.facts[in].counted || p.facts[n].counted || !isCalc
		}
	}
}

// editable returns the last steps before a sink, whose filters may change, and the node that they read.
func (p *Plan) editable(sink *logical.Sink) (calcs []*logical.Node, fixed *logical.Node) {
	for n := sink.Rows; ; n = n.Input() {
		if _, isCalc := n.Op.(*logical.Calc); !isCalc || p.facts[n].counted {
			return calcs, n
		}
		calcs = append(calcs, n)
	}
}

// noteQuery adds a sink's meaning to that of its topic.
func (p *Plan) noteQuery(q *plan.Query, sink *logical.Sink) {
	f := p.facts[sink.Rows]
	if sink.Rows.Changes || sink.Table.Takes() == connector.Upserts {
		q.State = union(q.State, spellingOfKey(sink))
	}
	if !sink.Rows.Changes {
		q.State = union(q.State, f.state)
		return
	}
	identity := f.of(sink.Key...)
	if sink.Table.Takes() == connector.Changelog && len(sink.Key) == 0 { // its readers know a row by all of it
		var columns []string
		for i, field := range sink.Table.Written().Fields {
			columns = append(columns, scalar.Digest(field.Name, f.columns[i]))
		}
		identity = union(columns...)
	}
	_, fixed := p.editable(sink)
	q.State, q.Filter = union(q.State, scalar.Digest(f.state, p.facts[fixed].rows, identity)), union(q.Filter, f.rows)
}

// spellingOfKey covers what decides a key's bytes and partition, by which a record replaces another.
func spellingOfKey(sink *logical.Sink) string {
	var options []string
	for _, o := range sink.Table.Options {
		if strings.HasPrefix(o.Key, "key.") && !strings.HasPrefix(o.Key, "key.avro-confluent.") || o.Key == "sink.partitioner" {
			options = append(options, scalar.Digest(o.Key, o.Value))
		}
	}
	parts := []string{fmt.Sprint(sink.Table.Takes() == connector.Changelog), union(options...)}
	for _, column := range sink.Key {
		field := sink.Table.Written().Fields[column]
		parts = append(parts, field.Name, field.Type.String())
	}
	return scalar.Digest(parts...)
}

// union returns the digests that some lists have between them.
func union(lists ...string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(strings.Join(lists, " ")))), " ")
}
