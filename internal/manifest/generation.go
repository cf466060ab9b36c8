package manifest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Next returns the manifest of the generation after this one, which has no state and no
// starts yet. Until it has replaced this one, nothing has changed. The graph must be
// located, and the manifest may be nil.
func (m *Manifest) Next(g *plan.Graph, positions map[string]map[int32]wire.Position) *Manifest {
	was, next := m.clone(), newManifest()
	next.App, next.Outputs, next.SinkGeneration = g.App.Name, was.Outputs, was.SinkGeneration
	next.Generation, next.Term, next.Reloads = max(was.Generation, was.Reserved)+1, was.Term+1, was.Reloads+1
	next.Sinks, next.Savepoints = was.sinksOf(g), was.Savepoints
	if next.App == "" {
		next.App = was.App
	}
	next.Retired = was.Retirees(g.App.ID)
	for _, t := range g.TopicsWhere((*plan.Topic).IsInternal) {
		if m == nil {
			next.Retired = append(next.Retired, t.Kafka)
		}
	}
	for name, input := range was.Inputs {
		if input.Unmarked != nil {
			next.Inputs[name] = &Input{ID: input.ID, Unmarked: input.Unmarked}
		}
	}
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		if known := next.Inputs[t.Kafka]; known == nil || known.ID != idOf(t) {
			next.Inputs[t.Kafka] = &Input{ID: idOf(t)}
		}
		if former := was.Input(t); former.ID == idOf(t) {
			next.Inputs[t.Kafka].Stray = former.Stray
		}
		if t.IsReadBack() && (m == nil || m.Migrating()) || slices.Contains(was.Outputs, t.Kafka) {
			next.Inputs[t.Kafka].Unmarked = new(Unmarked)
			next.Outputs = slices.DeleteFunc(next.Outputs, func(name string) bool { return name == t.Kafka })
		}
	}
	next.voidAll(positions)
	return next
}

// sinksOf adds a graph's sinks to those that are known. One that has not run has nothing
// in its store, but may be another under a new name.
func (m *Manifest) sinksOf(g *plan.Graph) map[string]bool {
	sinks, own := map[string]bool{}, map[string]bool{}
	for _, n := range g.Nodes {
		if n.Commits {
			name := n.Stores[0].Name
			whole, known := m.Sinks[name]
			sinks[name], own[name] = (whole || !known && (!m.Migrating() || m.Stores[name] != nil)) && !n.Parents[0].Topic.IsReadBack(), true
		}
	}
	for name := range m.Sinks {
		if !own[name] {
			sinks[name] = false
		}
	}
	return sinks
}

// voidAll sees to it that none of the group's positions can pass for this generation's.
func (m *Manifest) voidAll(positions map[string]map[int32]wire.Position) {
	for name, partitions := range positions {
		for partition, p := range partitions {
			m.Generation = max(m.Generation, p.Generation+1) // the manifest may have been lost
			if !p.Bare || slices.Contains(m.Retired, name) {
				continue
			}
			m.Inputs[name] = cmp.Or(m.Inputs[name], new(Input))
			if m.Inputs[name].Void == nil {
				m.Inputs[name].Void = map[int32]int64{}
			}
			m.Inputs[name].Void[partition] = p.Offset
		}
	}
	m.Reloads = max(m.Reloads, m.Generation)
}

// CheckSameApp is for a command that clears the state. Without names to go by, it takes a
// graph that has none of the stores in use for another app's.
func (m *Manifest) CheckSameApp(g *plan.Graph, abandon []string) error {
	if m == nil || m.App != "" && g.App.Name != "" {
		return nil
	}
	var inUse string
	for _, name := range sortedKeys(m.Stores) {
		if g.Store(name) != nil || (Applicant{Abandon: abandon}).Abandons(name) {
			return nil
		}
		if !m.Stores[name].Dropped && inUse == "" {
			inUse = name
		}
	}
	if inUse == "" {
		return nil
	}
	return refuse("the app with the ID %s has the store %q, and this one has none of its stores, so it may be another app: "+
		"check --app-id, or give --abandon %s", g.App.ID, inUse, inUse)
}

// AddReturn returns the way back to an entry, which it adds if it is new.
func (m *Manifest) AddReturn(entry plan.Entry, partitions int32) plan.Return {
	way := plan.Return{Name: "resend-" + strconv.Itoa(len(m.Returns)+1), Entry: entry.String(), Partitions: partitions}
	if i := slices.IndexFunc(m.Returns, func(r plan.Return) bool { return r.Entry == way.Entry && r.Partitions == partitions }); i >= 0 {
		return m.Returns[i]
	}
	m.Returns = append(m.Returns, way)
	m.Term++
	return way
}

// PassOver has every instance load a global store as if its topic lacked a record.
func (m *Manifest) PassOver(t *plan.Topic, partition int32, offset int64) {
	input := m.Inputs[t.Kafka]
	if input == nil {
		return
	}
	if input.Leftovers.Offsets == nil {
		input.Leftovers.Offsets = map[int32][]int64{}
	}
	if i, found := slices.BinarySearch(input.Leftovers.Offsets[partition], offset); !found {
		input.Leftovers.Offsets[partition] = slices.Insert(input.Leftovers.Offsets[partition], i, offset)
	}
}

// ReloadGlobals has every instance load its global stores afresh.
func (m *Manifest) ReloadGlobals() {
	m.Reloads++
	m.Term++
}
