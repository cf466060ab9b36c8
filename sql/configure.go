package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// Configure gives the settings what the tables of a topology's scripts say: their topics, brokers,
// security, start and end. Whatever is set already wins, and Topics may name a table.
// An app whose settings lack the topic of a table does not start.
func Configure(settings *config.Settings, define func(*processor.Topology)) error {
	g, err := plan.Build(define)
	if err != nil {
		return err
	}
	err = connector.Configure(connector.Used(g), settings)
	if mistake, is := errors.AsType[*syntax.Error](err); is {
		return explain(g, mistake)
	}
	return err
}

// A beginning marks the first node of a script.
type beginning struct {
	*plan.Declaration
	script *Script
}

// explain finds the script that a mistake is in. It has only an offset, which may fit several.
func explain(g *plan.Graph, mistake *syntax.Error) error {
	var names []string
	var explained error
	for _, n := range g.Nodes {
		for _, r := range n.Uses {
			if b, is := r.(beginning); is && b.script.definesAt(mistake.Pos) {
				names, explained = append(names, b.script.name), syntax.Explain(b.script.name, b.script.text, mistake)
			}
		}
	}
	switch len(names) {
	case 0:
		return mistake
	case 1:
		return explained
	}
	return fmt.Errorf("%s: %w", strings.Join(names, " or "), mistake)
}

// definesAt reports whether a table's name or one of its options is at a place.
func (s *Script) definesAt(at syntax.Pos) bool {
	return slices.ContainsFunc(s.plan.Tables, func(t *logical.Table) bool {
		return t.Name.Pos == at || slices.ContainsFunc(t.Options, func(o syntax.Option) bool { return o.Pos == at || o.ValuePos == at })
	})
}
