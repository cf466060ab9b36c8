// Package check gives a script's names their meanings and its expressions their types, and makes
// a logical plan of each query.
package check

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// A checker has what a script has declared so far.
type checker struct {
	*logical.Planner
	script  *logical.Script
	scope   scalar.Scope
	tables  map[string]*logical.Table
	catalog *catalog
}

// A catalog has the tables and the views, or the queries of one WITH.
type catalog struct {
	named map[string]rows
	outer *catalog
}

func (c *catalog) find(name string) (_ rows, in *catalog) {
	for ; c != nil; c = c.outer {
		if found, exists := c.named[name]; exists {
			return found, c
		}
	}
	return rows{}, nil
}

func (c *catalog) names() (all []string) {
	for ; c != nil; c = c.outer {
		all = append(all, slices.Sorted(maps.Keys(c.named))...)
	}
	return all
}

// Script checks statements. The functions are the user's own, by their names in upper case.
func Script(statements []syntax.Statement, functions map[string]scalar.Function) (*logical.Script, error) {
	c := &checker{script: &logical.Script{Zone: time.UTC}, tables: map[string]*logical.Table{}, catalog: &catalog{named: map[string]rows{}}}
	if err := applySettings(c.script, statements); err != nil {
		return nil, err
	}
	c.scope = scalar.Scope{Zone: c.script.Zone, Functions: functions, Others: slices.Concat(aggregate.Names(), rankingFunctions)}
	c.Planner = &logical.Planner{Scope: &c.scope}
	for _, statement := range statements {
		err := c.statement(statement)
		if c.Err() != nil { // it may have caused the other
			err = c.Err()
		}
		if err != nil {
			return nil, at(statement, err)
		}
	}
	return c.script, nil
}

// at gives an error a place, unless it has one.
func at(node syntax.Node, err error) error {
	if _, placed := errors.AsType[*syntax.Error](err); err == nil || placed {
		return err
	}
	return syntax.Errorf(node, "%v", err)
}

func (c *checker) statement(statement syntax.Statement) error {
	switch s := statement.(type) {
	case *syntax.CreateTable:
		return c.declare(s.Name, s.IfNotExists, func() (rows, error) { return c.createTable(s) })
	case *syntax.CreateView:
		return c.declare(s.Name, s.IfNotExists, func() (rows, error) { return c.namedQuery(s.Name, s.Columns, s.Query, within{catalog: c.catalog}) })
	case *syntax.CreateFunction:
		if _, supplied := c.scope.Functions[strings.ToUpper(s.Name.Name)]; !supplied {
			return syntax.Errorf(s.Name, "Weir cannot load the class %q: write %s in Go, and give it to the package sql", s.Class, s.Name.Name)
		}
	case *syntax.Insert:
		return c.insert(s)
	case *syntax.Query:
		return c.bareSelect(s)
	}
	return nil
}

func (c *checker) declare(name syntax.Ident, ifNotExists bool, define func() (rows, error)) (err error) {
	switch _, exists := c.catalog.named[name.Name]; {
	case exists && ifNotExists:
		return nil
	case exists:
		return syntax.Errorf(name, "there is already a table or a view named %q", name.Name)
	}
	defined, err := define()
	c.catalog.named[name.Name] = defined
	return err
}

func (c *checker) namedQuery(name syntax.Ident, columns []syntax.Ident, q *syntax.Query, in within) (rows, error) {
	listed, err := c.constantsOf(q, in.catalog)
	if err != nil {
		return rows{}, err
	}
	if listed != nil {
		names, err := renamed(listed.names, syntax.Alias{Name: name, Columns: columns})
		return rows{constants: &constants{names, listed.rows}}, err
	}
	r, err := c.query(q, in.nested())
	if err != nil {
		return r, err
	}
	r.names, err = renamed(r.names, syntax.Alias{Name: name, Columns: columns})
	return r, err
}

func renamed(names []string, alias syntax.Alias) ([]string, error) {
	if len(alias.Columns) == 0 {
		return names, nil
	}
	if len(alias.Columns) != len(names) {
		return nil, syntax.Errorf(alias.Name, "%s names %d columns, but there are %d: %s", alias.Name.Name, len(alias.Columns), len(names), strings.Join(names, ", "))
	}
	return distinctNames(alias.Columns)
}

func distinctNames(idents []syntax.Ident) (names []string, _ error) {
	seen := map[string]bool{}
	for _, ident := range idents {
		if seen[ident.Name] {
			return nil, syntax.Errorf(ident, "the column %q is named twice", ident.Name)
		}
		seen[ident.Name], names = true, append(names, ident.Name)
	}
	return names, nil
}
