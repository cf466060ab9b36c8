package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
)

// A Renaming has Kafka's new names for some topics, by their old.
type Renaming map[string]string

// Of returns a topic's new name, which may be its old.
func (r Renaming) Of(topic string) string { return cmp.Or(r[topic], topic) }

// InternalRenaming returns that of Weir's own topics, from one app and generation to another.
func (m *Manifest) InternalRenaming(from, to plan.App) Renaming {
	r := Renaming{}
	prefix, suffix, _ := strings.Cut(from.TopicName(plan.Backup, "/"), "/")
	for _, topic := range m.InternalTopics(from.ID) {
		r[topic] = to.TopicName(plan.Backup, strings.TrimSuffix(strings.TrimPrefix(topic, prefix), suffix))
	}
	return r
}

// RenamedKeys returns a map by Kafka's names under the new ones. What is renamed takes the place of
// what had its name.
func RenamedKeys[V any](r Renaming, m map[string]V) map[string]V {
	if m == nil {
		return nil
	}
	renamed := make(map[string]V, len(m))
	for name, v := range m {
		if _, taken := renamed[r.Of(name)]; !taken || r[name] != "" {
			renamed[r.Of(name)] = v
		}
	}
	return renamed
}

func (r Renaming) each(topics []string) {
	for i, topic := range topics {
		topics[i] = r.Of(topic)
	}
	slices.Sort(topics)
}

func (r Renaming) way(w *Way) {
	if w != nil {
		r.each(w.Behind)
		r.each(w.Bypass)
	}
}

// Renamed returns a copy of the manifest in which topics have other names.
func (m *Manifest) Renamed(r Renaming) *Manifest {
	m = m.clone()
	m.Inputs, m.Mirrors, m.Queries = RenamedKeys(r, m.Inputs), RenamedKeys(r, m.Mirrors), RenamedKeys(r, m.Queries)
	r.each(m.Outputs)
	for _, input := range m.Inputs {
		if input.Queue != nil {
			r.way(input.Queue.Way)
		}
	}
	for _, store := range m.Stores {
		store.Inputs, store.Sources = RenamedKeys(r, store.Inputs), RenamedKeys(r, store.Sources)
		r.way(store.Way)
	}
	for name, query := range m.Queries {
		query.Sources = RenamedKeys(r, query.Sources)
		m.Queries[name] = query
	}
	places := Renaming{}
	for from, to := range r {
		places[topicPlace+from], places[homePlace+from] = topicPlace+to, homePlace+to
	}
	m.Dialects = RenamedKeys(places, m.Dialects)
	return m
}
