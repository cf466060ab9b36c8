package physical

import (
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/logical"
)

// nameStores names each operator's stores after its sink and what it does, as in
// revenue-totals-by-region. Only those that would share a name are told apart by a digest.
func (p *Plan) nameStores() {
	const shownDigits = 6
	for _, suffix := range []func(*logical.Node) string{
		p.plainName,
		func(n *logical.Node) string { return "-" + p.facts[n].rows[:shownDigits] },
		func(n *logical.Node) string { return "-" + p.facts[n].filters[:shownDigits] },
		func(n *logical.Node) string { return "-" + n.ID()[:shownDigits] }, // they differ only in the columns that they keep
	} {
		users := map[string]int{"": 1}
		for _, n := range p.nodes {
			users[p.facts[n].name]++
		}
		for _, n := range p.nodes {
			if f := p.facts[n]; hasState(n) && users[f.name] > 1 {
				f.name += suffix(n)
			}
		}
	}
}

func (p *Plan) plainName(n *logical.Node) string {
	sink := safe(p.facts[n].sink.Name())
	if p.facts[n].sink.Bare && p.resultName != "" {
		sink = safe(p.resultName)
	}
	by := func(what, word string, in *logical.Node, columns []int) string {
		if len(columns) == 0 {
			return sink + "-" + what
		}
		return sink + "-" + what + "-" + word + "-" + safe(strings.Join(in.RowType(columns).FieldNames(), "_"))
	}
	switch op := n.Op.(type) {
	case *logical.Scan:
		return safe(op.Table.Name.Name) + "-rows"
	case *logical.Aggregate:
		return by("totals", "by", n.Input(), op.Keys)
	case *logical.WindowAggregate:
		return by("windows", "by", n.Input(), op.Keys)
	case *logical.Join:
		return by("join", "on", n.Input(), op.Side(join.Left))
	case *logical.Rank:
		return by("top", "by", n.Input(), op.Partition)
	case *logical.Over:
		return by("over", "by", n.Input(), op.Partition)
	}
	return sink + "-latest"
}

var unsafeInTopic = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// safe returns a short part of a topic's name.
func safe(name string) string {
	const longest = 40
	name = unsafeInTopic.ReplaceAllString(name, "_")
	return name[:min(len(name), longest)]
}
