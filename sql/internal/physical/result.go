package physical

import (
	"slices"

	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Result is how a program takes the rows of the bare SELECT.
type Result struct {
	// Accept fails a row as an expression of that SELECT would. It must be pure.
	Accept func(types.Row) error
	// Rows is set by Build. If they change, each key with its version is one row.
	Rows Rows
}

// Bare returns the sink of the bare SELECT, or nil.
func (p *Plan) Bare() *logical.Sink {
	if i := slices.IndexFunc(p.Sinks, func(s *logical.Sink) bool { return s.Bare }); i >= 0 {
		return p.Sinks[i]
	}
	return nil
}

// WithResultName returns the plan with other names for the bare SELECT's stores, so that a
// topology may have several.
func (p *Plan) WithResultName(name string) *Plan {
	named := *p
	named.resultName, named.facts = name, map[*logical.Node]*facts{}
	for n, f := range p.facts {
		named.facts[n] = new(*f)
		named.facts[n].name = ""
	}
	named.nameStores()
	return &named
}

// ResultMeaning is the digest for a store that has the bare SELECT's rows by some of their columns.
func (p *Plan) ResultMeaning(key []int) string {
	m := p.facts[p.Bare().Rows].meaning
	return scalar.Digest(m.rows, m.of(key...), union(m.columns...))
}
