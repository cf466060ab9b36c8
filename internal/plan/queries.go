package plan

import (
	"encoding/json"

	"github.com/weirstream/weir/internal/state"
)

// Codecs let a query read a store without knowing its types.
type Codecs struct {
	Store                  string
	ParseKey               func(text string) (encoded []byte, err error)
	DecodeKey, DecodeValue func([]byte) (any, error)
}

// DeclareStore is Declare for a store that can be queried.
func DeclareStore(codecs *Codecs, add func(*Graph, *Node)) *Declaration {
	return &Declaration{add: add, codecs: codecs}
}

// Codecs returns nil for a store of Weir's own, such as a set of timers.
func (s *Store) Codecs() *Codecs {
	if codecs := s.Definition.declaration().codecs; codecs != nil && codecs.Store == s.Name {
		return codecs
	}
	return nil
}

// Home returns a topic whose partitioner says which task has each of the store's
// keys, or nil if none does.
func (s *Store) Home() *Topic {
	if !s.KeyedByRecord || len(s.origins) == 0 {
		return nil
	}
	return s.origins[0]
}

// Partitions returns how many a store of a sized graph has.
func (s *Store) Partitions() int32 {
	if s.Stage == nil {
		return 1
	}
	return s.Stage.Partitions
}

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
