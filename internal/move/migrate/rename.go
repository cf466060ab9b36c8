package migrate

import (
	"strings"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

// namesake returns the store of the user's that a store or a repartition is named after, or nil.
func (m Migrator) namesake(name string) (nearest *plan.Store) {
	for _, s := range m.Graph.Stores {
		isUsers := s.Kind == plan.Values || s.Kind == plan.Rows || s.History != nil && s.History.Wrapped
		if isUsers && (name == s.Name || strings.HasPrefix(name, s.Name+"-")) && (nearest == nil || len(s.Name) > len(nearest.Name)) {
			nearest = s
		}
	}
	return nearest
}

// rename takes along all that is named after a store, unless the graph still has it by its old name.
func (m Migrator) rename(due manifest.Due) {
	c, stored, stores, repartitions := m.Cut, m.Cut.Manifest, manifest.Renaming{}, manifest.Renaming{}
	formerly := func(name string) string { return due.From.Name + strings.TrimPrefix(name, due.Store.Name) }
	for _, s := range m.Graph.Stores {
		old := formerly(s.Name)
		if m.namesake(s.Name) == due.Store && stored.Stores[old] != nil && stored.Stores[s.Name] == nil && m.Graph.Store(old) == nil {
			stores[old] = s.Name
		}
	}
	for _, t := range m.repartitions() {
		old := formerly(t.Name)
		input := stored.Inputs[m.topicOf(old)]
		if m.namesake(t.Name) != due.Store || input == nil || stored.Inputs[m.topicOf(t.Name)] != nil || m.Graph.Topic(plan.Repartition, old) != nil {
			continue
		}
		repartitions[old] = t.Name
		if shelf := input.Queue.Shelf; shelf != "" {
			stores[shelf] = t.Name + strings.TrimPrefix(shelf, old)
		}
	}
	renamed, topics := stored.WithNames(c.App, stores, repartitions)
	c.Manifest, c.Stores = renamed, manifest.RenamedKeys(stores, c.Stores)
	c.Queues, c.Positions = manifest.RenamedKeys(topics, c.Queues), manifest.RenamedKeys(topics, c.Positions)
}

// repartitions leaves out the carriers', which have records as they were read.
func (m Migrator) repartitions() []*plan.Topic {
	return m.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Repartition && t.Carries == nil })
}
