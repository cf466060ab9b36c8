package manifest

import (
	"regexp"

	"github.com/weirstream/weir/internal/plan"
)

// tableInDerivation matches a name in a plan.Derivation's text, or a step's with its bracket.
var tableInDerivation = regexp.MustCompile(`[^(), ]+\(?`)

// WithNames returns a copy of an app's manifest in which some stores and repartitions have other
// names in the topology, and the renaming of their topics.
func (m *Manifest) WithNames(appID string, stores, repartitions Renaming) (*Manifest, Renaming) {
	app, topics, sources, places := plan.App{ID: appID, Generation: m.Generation}, Renaming{}, Renaming{}, Renaming{}
	for from, to := range stores {
		topics[app.TopicName(plan.Changelog, from)] = app.TopicName(plan.Changelog, to)
		sources[storeSource+from], places[storePlace+from] = storeSource+to, storePlace+to
	}
	for from, to := range repartitions {
		topics[app.TopicName(plan.Repartition, from)] = app.TopicName(plan.Repartition, to)
		places[repartitionPlace+from] = repartitionPlace + to
	}
	derivation := func(text string) string {
		if text == fromEvents {
			return text
		}
		return tableInDerivation.ReplaceAllStringFunc(text, stores.Of)
	}
	m = m.Renamed(topics)
	m.Stores, m.Queries, m.Dialects = RenamedKeys(stores, m.Stores), RenamedKeys(sources, m.Queries), RenamedKeys(places, m.Dialects)
	for _, store := range m.Stores {
		store.Sources, store.Derivation = RenamedKeys(sources, store.Sources), derivation(store.Derivation)
	}
	for output, text := range m.Mirrors {
		m.Mirrors[output] = derivation(text)
	}
	for _, input := range m.Inputs {
		if q := input.Queue; q != nil {
			q.Name, q.Shelf = repartitions.Of(q.Name), stores.Of(q.Shelf)
		}
	}
	return m, topics
}

// HoldDialects has a graph's codecs write keys as they will once it has been reviewed.
func (m *Manifest) HoldDialects(g *plan.Graph) error {
	speakers := speakersOf(g)
	for _, s := range speakers {
		for _, part := range s.parts {
			if name, _ := part.Released(nil); m.Migrating() && name != "" { // with no key, it asks nothing
				part.Keep(name)
			}
		}
	}
	return m.recall(speakers)
}
