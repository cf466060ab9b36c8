package connector

import (
	"github.com/weirstream/weir/internal/plan"
)

// Guard is for the nodes of a script that a program has added to a graph. That may have other
// scripts, and nothing makes the program call Configure, without which a table would quietly
// get a topic named after the app.
func Guard(g *plan.Graph, nodes []*plan.Node) {
	refuseNamesakes(g)
	for _, n := range nodes {
		for _, r := range n.Uses {
			if u, ok := r.(use); ok && u.table.kafkaName != "" {
				n.Topic.Named = u.table.kafkaName
			}
		}
	}
}

func refuseNamesakes(g *plan.Graph) {
	topics := map[string]string{}
	for _, t := range Used(g) {
		if other, taken := topics[t.ownName]; taken && other != t.kafkaName {
			g.Refuse("two scripts have a table %q, on the topics %s and %s: rename one", t.Name.Name, other, t.kafkaName)
			return
		}
		topics[t.ownName] = t.kafkaName
	}
}
