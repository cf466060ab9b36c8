// Package sql compiles streaming SQL, in Flink's dialect, into a topology. A script may call
// the program's own functions, and its result may go on as a typed stream or table.
//
// A program that runs a script calls [Configure] first, which gives the settings the topics,
// the brokers and the rest of what its tables say.
package sql

import (
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/physical"
)

// A Script is a file of SQL that has been checked. It never changes, and may be added to any
// number of topologies, once to each: by [Script.Build], [Stream], [Table] or [TableBy].
type Script struct {
	name string
	plan *physical.Plan
}

// Compile checks a script. An error has its name, the line and the column.
func Compile(name, text string, options ...Option) (*Script, error) {
	functions, err := compile.Functions(options)
	if err != nil {
		return nil, err
	}
	compiled, err := compile.Script(name, text, functions)
	if err != nil {
		return nil, err
	}
	return &Script{name, compiled}, nil
}
