package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
)

// A Way says where a place in which records wait lies among the rest of a graph.
type Way struct {
	// Behind has the topics and changelogs that records go on to from there, and Bypass
	// those that the inputs reach without passing it.
	Behind []string `json:"behind,omitempty"`
	Bypass []string `json:"bypass,omitempty"`
	// Before and After have the steps without state on each side of it.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

// wayOf returns the way of a repartition's reader, or of a store's users.
func wayOf(g *plan.Graph, at []*plan.Node) *Way {
	beyond := func(next func(*plan.Node) []*plan.Node) []*plan.Node { return plan.Reach(at, next)[len(at):] }
	way := &Way{Behind: destinations(beyond((*plan.Node).Next))}
	if first := at[0]; first.Kind != plan.Source && first.Stores[0].Kind != plan.Calls {
		return way // no record waits there half processed
	}
	var sources []*plan.Node
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		sources = append(sources, t.Reader)
	}
	way.Bypass = destinations(plan.Reach(sources, func(n *plan.Node) []*plan.Node {
		return slices.DeleteFunc(n.Next(), func(child *plan.Node) bool { return slices.Contains(at, child) })
	}))
	way.Before, way.After = statelessSteps(beyond((*plan.Node).Previous)), statelessSteps(beyond((*plan.Node).Next))
	return way
}

func destinations(nodes []*plan.Node) []string {
	found := map[string]bool{}
	for _, n := range nodes {
		for _, store := range n.Stores {
			found[store.Changelog.Kafka] = true
		}
		if n.Kind == plan.Sink && n.Topic.Carries == nil {
			found[n.Topic.Kafka] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func statelessSteps(nodes []*plan.Node) (steps []string) {
	for _, n := range nodes {
		if n.Kind == plan.Step && len(n.Stores) == 0 {
			label, _, _ := strings.Cut(n.Label, "#")
			steps = append(steps, label)
		}
	}
	slices.Sort(steps)
	return steps
}

// moved returns an output, a store or a step that is behind the place in one way and
// before it in the other; or "". A record that waits there would meet it twice or never.
// Steps have no names, so one that leaves a side while its like joins the other has moved.
func moved(one, other *Way) string {
	for _, ways := range [][2]*Way{{one, other}, {other, one}} {
		from, to := ways[0], ways[1]
		for _, d := range from.Behind {
			if !slices.Contains(to.Behind, d) && slices.Contains(to.Bypass, d) && !slices.Contains(from.Bypass, d) {
				return d
			}
		}
		for _, step := range from.After {
			if count(to.After, step) < count(from.After, step) && count(to.Before, step) > count(from.Before, step) {
				return "a " + step + " step"
			}
		}
	}
	return ""
}

func count(steps []string, step string) (n int) {
	for _, s := range steps {
		if s == step {
			n++
		}
	}
	return n
}

// leadsTo reports whether the way ends in anything that a graph has. One that is not
// known may.
func (w *Way) leadsTo(g *plan.Graph) bool {
	return w == nil || slices.ContainsFunc(g.Topics, func(t *plan.Topic) bool { return slices.Contains(w.Behind, t.Kafka) })
}

// meets reports whether two ways may have a destination in common.
func (w *Way) meets(other *Way) bool {
	return w == nil || slices.ContainsFunc(w.Behind, func(d string) bool { return slices.Contains(other.Behind, d) })
}
