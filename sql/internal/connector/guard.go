package connector

import (
	"fmt"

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
				u.table.requireTopic(n)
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

func (t *Table) requireTopic(n *plan.Node) {
	topic, open := n.Topic, n.Open
	n.Open = func(op plan.Operator) error {
		if !topic.UsersOwn {
			return fmt.Errorf("the table %q has the 'topic' %s, but the settings would give it %s: pass them to sql.Configure first", t.Name.Name, t.kafkaName, topic.Kafka)
		}
		return open(op)
	}
}
