package plan

import (
	"encoding/json"

	"github.com/weirstream/weir/internal/state"
)

// A Function is a query that runs on every partition of a store. Its parts cross
// between instances as JSON.
type Function struct {
	Name, Store string
	Each        func(args map[string]string, watermark int64, scope state.Scope, gathering Gathering) (json.RawMessage, error)
	Merge       func(args map[string]string, parts []json.RawMessage) (json.RawMessage, error)
	// Keys is set if only the partition that has the argument "key" gives more than null.
	Keys Codec
	// Windows is set if it answers with a key's open windows.
	Windows *OpenWindows
}

// MaxPartBytes bounds the JSON of a function's part, and of its result.
const MaxPartBytes = 8 << 20

// Gathering is told how much of a part a function has in memory, and waits until there is
// room for it. Public types become a Gatherer by embedding it.
type Gathering func(bytes int) error

// A Gatherer is a call of a function.
type Gatherer interface{ gathering() Gathering }

func (g Gathering) gathering() Gathering { return g }

// GatheringOf returns what a call's part is to be told to.
func GatheringOf(call Gatherer) Gathering { return call.gathering() }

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
