package compile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/sql/internal/scalar"
)

// An Option is one of the user's functions, or why that cannot be one.
type Option struct {
	name     string
	function scalar.Function
	err      error
}

// Function returns an option whose error, if any, [Functions] reports.
func Function(name string, function scalar.Function, err error) Option {
	return Option{name, function, err}
}

// Functions returns those of some options, as [Script] takes them.
func Functions(options []Option) (map[string]scalar.Function, error) {
	functions := map[string]scalar.Function{}
	for _, o := range options {
		name := strings.ToUpper(o.name)
		switch _, taken := functions[name]; {
		case name == "":
			return nil, errors.New("a function needs a name")
		case o.err != nil:
			return nil, fmt.Errorf("the function %s: %w", o.name, o.err)
		case taken:
			return nil, fmt.Errorf("two functions are named %s, and SQL ignores case: rename one", o.name)
		}
		functions[name] = o.function
	}
	return functions, nil
}
