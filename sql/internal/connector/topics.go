package connector

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/names"
)

const (
	outputName = "output"
	// renamed ends each name that is not a table's own, so no two tables have one.
	renamed = "-table"
	// longestName leaves room for the app's ID and for what Weir adds.
	longestName = 100
)

var (
	reserved = []string{outputName, names.DeadLetters, names.Late, names.Manifest, names.Resent, names.Backups, names.LoadProgress}
	illegal  = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)
)

// nameInTopology returns a table's name, unless a topic cannot have that.
func nameInTopology(table string) string {
	switch {
	case len(table) > longestName || names.Check("", table) != nil:
		digest := sha256.Sum256([]byte(table))
		return fmt.Sprintf("%.40s-%x%s", illegal.ReplaceAllString(table, "_"), digest[:4], renamed)
	case slices.Contains(reserved, table), strings.HasSuffix(table, renamed):
		return table + renamed
	}
	return table
}

// A use marks the node that reads or writes a table.
type use struct {
	*plan.Declaration
	table *Table
}

// Used returns the tables that a graph reads or writes, once for each time that it does.
func Used(g *plan.Graph) (tables []*Table) {
	for _, n := range g.Nodes {
		for _, r := range n.Uses {
			if u, ok := r.(use); ok {
				tables = append(tables, u.table)
			}
		}
	}
	return tables
}

// in returns the table as a graph is to have it. Tables on one topic of Kafka's share the first
// one's in the topology, so the engine knows that the app reads what it writes.
func (t *Table) in(g *plan.Graph) *Table {
	used := *t
	for _, other := range Used(g) {
		if t.SharesTopic(other) {
			used.sharedName = other.topicName()
			break
		}
	}
	return &used
}

func (t *Table) noteUse(g *plan.Graph, node *plan.Node) {
	g.Use(node, use{plan.Declare(func(*plan.Graph, *plan.Node) {}), t})
}

func (t *Table) topicName() string { return cmp.Or(t.sharedName, t.ownName) }

// Topic returns the table's in a graph, or nil if that neither reads nor writes it.
func (t *Table) Topic(g *plan.Graph) *plan.Topic {
	for _, used := range Used(g) {
		if used.ownName == t.ownName {
			return g.Topic(plan.External, used.topicName())
		}
	}
	return nil
}

// Input returns the topic from which a graph would read the table's records, or nil if it reads none.
func (t *Table) Input(g *plan.Graph) *plan.Topic {
	if topic := g.Topic(plan.External, t.in(g).topicName()); topic != nil && topic.IsInput() {
		return topic
	}
	return nil
}

// SharesTopic reports whether two tables are on one topic of Kafka's.
func (t *Table) SharesTopic(other *Table) bool {
	return t.kafkaName != "" && t.kafkaName == other.kafkaName && t.mayShareCluster(other)
}

func (t *Table) brokers() []string {
	o, _ := t.option(brokersOption)
	return brokersIn(o.Value)
}

func (t *Table) mayShareCluster(other *Table) bool {
	own, others := t.brokers(), other.brokers()
	return len(own) == 0 || len(others) == 0 || overlap(own, others)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}
