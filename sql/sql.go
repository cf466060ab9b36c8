// Package sql compiles streaming SQL, in Flink's dialect, into a topology. A script may call
// the program's own functions, and its result may go on as a typed stream or table.
//
// A program that runs a script calls [Configure] first, which gives the settings the topics,
// the brokers and the rest of what its tables say.
package sql

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/physical"
)

// A Script is a file of SQL that has been checked. It never changes, and may be added to any
// number of topologies, once to each: by [Script.Build], [Stream], [Table] or [TableBy].
type Script struct {
	name, text string
	plan       *physical.Plan
}

// Compile checks a script. An error has its name, the line and the column. The name, less any
// folder and extension, also begins those of the stores behind a [Stream] or a [Table].
func Compile(name, text string, options ...Option) (*Script, error) {
	functions, err := compile.Functions(options)
	if err != nil {
		return nil, err
	}
	compiled, err := compile.Script(name, text, functions)
	if err != nil {
		return nil, err
	}
	return &Script{name, text, compiled}, nil
}

// Build adds the script's queries to a topology. A bare SELECT is written to the topic "output".
// The topology may have other scripts and Go operators too, but it reads each topic only once.
func (s *Script) Build(t *processor.Topology) {
	if bare := s.plan.Bare(); bare != nil && bare.Table.Topic(plan.GraphOf(t)) != nil {
		s.refuse(t, errors.New(`another script's bare SELECT already goes to "output": make one an INSERT INTO, or take it with sql.Stream or sql.Table`))
		return
	}
	s.build(t, s.plan, nil)
}

func (s *Script) build(t *processor.Topology, p *physical.Plan, result *physical.Result) {
	g := plan.GraphOf(t)
	known := len(g.Nodes)
	p.Build(t, physical.Options{Result: result})
	connector.Guard(g, g.Nodes[known:])
	if len(g.Nodes) > known {
		g.Use(g.Nodes[known], beginning{plan.Declare(func(*plan.Graph, *plan.Node) {}), s})
	}
}

func (s *Script) refuse(t *processor.Topology, err error) {
	t.Refuse(fmt.Errorf("%s: %w", s.name, err))
}
