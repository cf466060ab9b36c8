package plan

import (
	"encoding/json"

	"github.com/weirstream/weir/internal/state"
)

// A Function is a query that runs on every partition of a store. Its parts cross
// between instances as JSON.
type Function struct {
	Name, Store string
	Each        func(args map[string]string, watermark int64, scope state.Scope) (json.RawMessage, error)
	Merge       func(args map[string]string, parts []json.RawMessage) (json.RawMessage, error)
}

// AddFunction adds a function, whose store may be declared later.
func (g *Graph) AddFunction(f *Function) {
	g.checkName("a function's name", f.Name)
	if g.Function(f.Name) != nil {
		g.Refuse("two functions are named %q: rename one", f.Name)
	}
	g.Functions = append(g.Functions, f)
}

// Function returns the function with that name, or nil.
func (g *Graph) Function(name string) *Function {
	return find(g.Functions, func(f *Function) bool { return f.Name == name })
}

func (g *Graph) checkFunctions() {
	for _, f := range g.Functions {
		if g.Store(f.Store) == nil {
			g.Refuse("the function %q reads the store %q, which no processor uses", f.Name, f.Store)
		}
	}
}
