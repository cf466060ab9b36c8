// Package compile takes a script from its text to a plan that can be built.
package compile

import (
	"fmt"

	"github.com/weirstream/weir/sql/internal/check"
	"github.com/weirstream/weir/sql/internal/physical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// Script compiles a file. The functions are the user's own, by their names in upper case. An
// error gives the line and the column, and shows the line.
func Script(file, text string, functions map[string]scalar.Function) (*physical.Plan, error) {
	plan, err := prepare(text, functions)
	if err == nil && len(plan.Sinks) == 0 {
		return nil, fmt.Errorf("%s has no query: end it with a SELECT or an INSERT INTO", file)
	}
	return plan, syntax.Explain(file, text, err)
}

func prepare(text string, functions map[string]scalar.Function) (*physical.Plan, error) {
	statements, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	script, err := check.Script(statements, functions)
	if err != nil {
		return nil, err
	}
	return physical.Prepare(script)
}
