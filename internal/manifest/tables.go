package manifest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/plan"
)

// Most stores may begin late, or miss a stretch of the input: they then say what the
// versions that had them saw. A table may not, as a row that it has missed stays missing.
// So it must have been there for every record of each of its sources.

// storeSource begins the name of a source that is a store of results, and not an input.
const storeSource = "store:"

func sourcesOf(table *plan.Store) (sources []string) {
	for _, from := range table.MadeFrom {
		sources = append(sources, storeSource+from)
	}
	if sources != nil {
		return sources
	}
	stops := func(n *plan.Node) bool { return n.Folds && len(n.Stores) > 0 }
	for _, n := range plan.Reach(usersOf(table)[:1], func(n *plan.Node) []*plan.Node {
		if stops(n) {
			return nil
		}
		return n.Previous()
	}) {
		if stops(n) {
			sources = append(sources, storeSource+n.Stores[0].Name)
		} else if n.Kind == plan.Source && n.Topic.IsInput() {
			sources = append(sources, n.Topic.Kafka)
		}
	}
	return sources
}

// progress returns how far a source has come, and how far it was before it had a record.
// Both are nil if no version has had it.
func (r *review) progress(source string) (now, atFirst []int64) {
	if store, isStore := strings.CutPrefix(source, storeSource); isStore {
		if r.was.Stores[store] != nil {
			now = r.ends(r.changelog(store))
		}
		return now, make([]int64, len(now))
	}
	if r.was.Inputs[source] == nil && r.allPositions()[source] == nil {
		return nil, nil
	}
	atFirst, _ = r.boundsOf(source)
	return r.next(source, r.is.Inputs[source]), atFirst
}

func (r *review) checkTables() {
	for _, name := range sortedKeys(r.is.Stores) {
		var sources []string
		if s := r.graph.Store(name); s != nil && s.HoldsRows() && !s.Whole {
			sources = sourcesOf(s)
			r.checkWhole(name, sources)
		}
		table := r.is.Stores[name]
		for _, source := range sortedKeys(table.Sources) {
			if table.Sources[source].LeftAt == nil && !slices.Contains(sources, source) && r.goesOnWith(source) {
				r.needSolitude("goes on with %s, and leaves the table %q behind", source, name)
				now, _ := r.progress(source)
				table.Sources[source] = Source{LeftAt: now}
			}
		}
	}
}

func (r *review) checkWhole(name string, sources []string) {
	table := r.is.Stores[name]
	if table.Sources == nil {
		table.Sources = map[string]Source{}
	}
	unrecorded := r.was.Stores[name] != nil && r.was.Stores[name].Split == ""
	for _, source := range sources {
		had, known := table.Sources[source]
		table.Sources[source] = Source{}
		if known && had.LeftAt == nil || unrecorded || r.was.isNew() {
			continue
		}
		now, seen := r.progress(source)
		if known {
			seen = had.LeftAt
		}
		if now != nil {
			r.needSolitude("makes the table %q from %s", name, source)
		}
		if !slices.Equal(now, seen) {
			r.refuse("the app has gone on with %s while the table %q was not made from it, so the table would lack rows: %s",
				r.titleOf(source), r.graph.Store(name).Title(), rebuild)
		}
	}
}

func (r *review) titleOf(source string) string {
	if store, isStore := strings.CutPrefix(source, storeSource); isStore {
		return strconv.Quote(r.graph.Store(store).Title())
	}
	return source
}

func (r *review) goesOnWith(source string) bool {
	if store, isStore := strings.CutPrefix(source, storeSource); isStore {
		return r.graph.Store(store) != nil
	}
	return slices.ContainsFunc(r.graph.Topics, func(t *plan.Topic) bool { return t.IsInput() && t.Kafka == source })
}

// isNew reports whether no version has been admitted to the generation. Its inputs then
// begin where the user has chosen.
func (m *Manifest) isNew() bool {
	return !slices.ContainsFunc(sortedKeys(m.Inputs), func(name string) bool { return m.Inputs[name].Stage != "" })
}
