package processor

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// An Output is a further output of a processor, with types of its own.
type Output[K, V any] struct {
	*declaration
	name string
}

type namedOutput interface{ outputName() string }

func (o *Output[K, V]) outputName() string { return o.name }

// NewOutput describes an output. List it among the processor's resources.
func NewOutput[K, V any](name string) *Output[K, V] {
	return &Output[K, V]{name: name, declaration: plan.Declare(func(g *plan.Graph, n *plan.Node) {
		taken := slices.ContainsFunc(n.Uses, func(r plan.Resource) bool {
			other, ok := r.(namedOutput)
			return ok && other.outputName() == name
		})
		if taken || name == "" {
			g.Refuse("%s has an output named %q: each needs a name of its own", n.Label, name)
		}
	})}
}

// Open returns the function that emits to the output.
func (o *Output[K, V]) Open(c *Context) Emit[K, V] {
	if !c.op.Node().Has(o) {
		panic(task.Mistake(fmt.Sprintf("output %q is opened but not declared: list it among the resources that the processor uses", o.name)))
	}
	return emitter[K, V](c.op, o.name, nil)
}

// OutputOf returns the records of one of a processor's further outputs, given
// the stream that [Process] returned for it.
func OutputOf[K, V, K0, V0 any](main Stream[K0, V0], output *Output[K, V]) Stream[K, V] {
	if !main.node.Has(output) {
		main.topology.graph().Refuse("%s has no output %q: list it among the resources that the processor uses", main.node.Label, output.name)
	}
	return Stream[K, V]{topology: main.topology, node: main.node, output: output.name, placement: main.placement}
}
