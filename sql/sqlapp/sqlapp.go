// Package sqlapp lets the commands of [cli.Main] take a file of SQL wherever they take an app:
//
//	cli.Main(sqlapp.Files())
//
// It is a package of its own so that other programs link no SQL.
package sqlapp

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/physical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// Files returns what stands, among a program's apps, for every file whose name ends in .sql. The
// options, such as functions, are those of each.
func Files(options ...sql.Option) cli.App {
	app := cli.App{Name: "FILE.sql", Summary: "Runs the queries of any file in SQL"}
	script.Offer(&app, script.Language{Name: "SQL", Ending: ".sql", Open: func(request script.Request) (*script.Script, error) {
		functions, err := compile.Functions(options)
		if err != nil {
			return nil, err
		}
		return open(request, functions)
	}})
	return app
}

// A file is one that a command has asked for.
type file struct {
	script.Request
	plan  *physical.Plan
	graph *plan.Graph
}

func open(request script.Request, functions map[string]scalar.Function) (*script.Script, error) {
	compiler := compile.Script
	if request.Local {
		compiler = compile.Local
	}
	compiled, err := compiler(request.Path, request.Text, functions)
	if err != nil {
		return nil, err
	}
	f := &file{Request: request, plan: compiled}
	opened, err := f.build()
	return opened, syntax.Explain(f.Path, f.Text, err)
}

func (f *file) build() (*script.Script, error) {
	inputs, err := f.assignInputs()
	if err != nil {
		return nil, err
	}
	define := func(t *processor.Topology) {
		f.plan.Build(t, physical.Options{Ends: f.Local})
		for _, in := range inputs {
			// A load fills any table, for whichever query is to read it.
			if !f.Local && in.table.Input(plan.GraphOf(t)) == nil {
				in.table.Read(t, connector.Reading{Row: types.RowOf()})
			}
		}
	}
	if f.graph, err = plan.Build(define); err != nil {
		return nil, err
	}
	s := &script.Script{Topology: define, Graph: f.graph, Plan: f.plan.Describe(), Outputs: f.outputs()}
	for _, in := range inputs {
		s.Inputs = append(s.Inputs, f.loaderOf(in))
	}
	if f.Local {
		return s, f.checkAllFed(inputs)
	}
	s.Named, err = f.configure()
	return s, err
}

// configure fills in the settings, and returns the inputs that have the file's own names.
func (f *file) configure() (named []*plan.Topic, _ error) {
	chosen := slices.Collect(maps.Values(f.Settings.Topics))
	for _, t := range f.plan.Tables {
		if f.isUnused(t) {
			delete(f.Settings.Topics, t.Name.Name)
		}
	}
	if err := connector.Configure(connector.Used(f.graph), f.Settings, f.Given...); err != nil {
		return nil, err
	}
	return f.graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && !slices.Contains(chosen, f.Settings.Topic(t.Name)) }), nil
}

// isUnused reports whether a table's name means nothing to the graph, as in a file of tables that many queries share.
func (f *file) isUnused(t *logical.Table) bool {
	return t.Topic(f.graph) == nil && f.graph.Topic(plan.External, t.Name.Name) == nil
}
