package sqlapp

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// An input is a file of rows, and the table that they are for.
type input struct {
	table *logical.Table
	path  string
}

func (f *file) assignInputs() (inputs []input, _ error) {
	for _, arg := range f.Inputs {
		in, err := f.assign(arg)
		switch {
		case err != nil:
			return nil, err
		case in.path == "":
			return nil, script.Usagef("%q names no file: write TABLE=FILE", arg)
		case in.table.Discards():
			return nil, script.Usagef("the table %q is a blackhole, so it takes no file", in.table.Name.Name)
		case in.path == "-" && slices.ContainsFunc(inputs, func(other input) bool { return other.path == "-" }):
			return nil, script.Usagef("standard input can be read only once: give the other tables files")
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// assign reads TABLE=FILE, or FILE. Either may itself have an equals sign.
func (f *file) assign(arg string) (input, error) {
	for _, table := range f.plan.Tables {
		if path, found := strings.CutPrefix(arg, table.Name.Name+"="); found {
			return input{table, path}, nil
		}
	}
	if name, _, found := strings.Cut(arg, "="); found && !exists(arg) && !strings.ContainsAny(name, `/\`) {
		known := namesOf(f.plan.Tables)
		return input{}, script.Usagef("%s has no table %q%s", f.Path, name, cmp.Or(syntax.Suggest(name, known), ": its tables are "+strings.Join(known, ", ")))
	}
	sources := f.sources()
	if len(sources) == 1 {
		return input{sources[0], arg}, nil
	}
	known := namesOf(f.plan.Sources())
	return input{}, script.Usagef("say which table %s is for, as in %s=%[1]s: %[3]s reads %s", arg, known[0], f.Path, strings.Join(known, ", "))
}

// sources returns the tables that are read, but for those that the file fills by itself.
func (f *file) sources() []*logical.Table {
	return slices.DeleteFunc(f.plan.Sources(), func(t *logical.Table) bool {
		return slices.ContainsFunc(f.plan.Sinks, func(sink *logical.Sink) bool { return sink.Table.SharesTopic(t.Table) })
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func namesOf(tables []*logical.Table) (names []string) {
	for _, t := range tables {
		names = append(names, t.Name.Name)
	}
	return names
}

// checkAllFed refuses a run with no file for a table, whose joins would quietly give nothing.
func (f *file) checkAllFed(inputs []input) error {
	for _, source := range f.sources() {
		if !slices.ContainsFunc(inputs, func(in input) bool { return in.table.SharesTopic(source.Table) }) {
			return script.Usagef("the table %q has no file: add --input %[1]s=FILE, or --input %[1]s=%s if it is empty", source.Name.Name, os.DevNull)
		}
	}
	return nil
}

func (f *file) loaderOf(in input) script.Input {
	loader := script.Input{Table: in.table.Name.Name, Path: in.path}
	if topic := in.table.Input(f.graph); topic != nil {
		loader.Read = func(ctx context.Context, source feed.Source, emit func(script.Record)) (feed.Report, error) {
			return in.table.Load(ctx, topic, source, func(r connector.Record) { emit(script.Record(r)) })
		}
	}
	return loader
}
