package manifest

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// Weir cannot see what a Go function does, and so judges a topology by its shape. A query says what
// it means, in digests, and those take the place of the rules on shape. Its results must be those
// of one text over all of its input. So an output or a store may not change its meaning, and one
// with state may not miss a record. What is removed owes nothing, as it can come back only if its
// inputs have stood still.

const replayQuery = "go back to the text as it was, or stop every instance and run `replay --from earliest` to work out the results afresh"

// A Query is an output that a query writes, or a store that one keeps.
type Query struct {
	// These are plan.Query's. For a store, State is its settings.
	State      string `json:"state,omitempty"`
	Filter     string `json:"filter,omitempty"`
	Refiltered bool   `json:"refiltered,omitempty"`
	// Sources has the inputs that reach it through state.
	Sources map[string]Source `json:"sources,omitempty"`
}

func keepsWhole(n *plan.Node) bool {
	return slices.ContainsFunc(n.Stores, func(s *plan.Store) bool { return s.Whole })
}

// feedsQuery reports whether a repartition leads to a query's state.
func feedsQuery(t *plan.Topic) bool {
	return slices.ContainsFunc(plan.Reach([]*plan.Node{t.Reader}, (*plan.Node).Next), keepsWhole)
}

func (m *Manifest) isOfQuery(store string) bool {
	_, is := m.Queries[storeSource+store]
	return is
}

// sourcesThroughState returns the inputs that reach some nodes by way of a query's store.
func sourcesThroughState(nodes ...*plan.Node) map[string]Source {
	stateful := slices.DeleteFunc(plan.Reach(nodes, (*plan.Node).Previous), func(n *plan.Node) bool { return !keepsWhole(n) })
	sources := map[string]Source{}
	for _, n := range plan.Reach(stateful, (*plan.Node).Previous) {
		if n.Kind == plan.Source && n.Topic.IsInput() {
			sources[n.Topic.Kafka] = Source{}
		}
	}
	return sources
}

// checkQueries gives one refusal at most, as a single edit can change many stores.
func (r *review) checkQueries() error {
	present := map[string]Query{}
	for _, t := range r.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Query != nil }) {
		is := Query{State: t.Query.State, Filter: t.Query.Filter, Refiltered: r.refilters(t), Sources: sourcesThroughState(t.Writers...)}
		present[t.Kafka], t.Query.Refiltered = is, is.Refiltered
		r.checkQuery(t.Kafka, is, "the query that writes "+t.Kafka, "has changed in its key, or in how its state is made")
	}
	for _, s := range r.graph.Stores {
		users := slices.DeleteFunc(slices.Clone(r.graph.Nodes), func(n *plan.Node) bool { return !slices.Contains(n.Stores, s) })
		if slices.ContainsFunc(users, keepsWhole) {
			is := Query{State: s.Settings, Sources: sourcesThroughState(users...)}
			present[storeSource+s.Name] = is
			r.checkQuery(storeSource+s.Name, is, "the query that keeps "+s.Name, "needs other columns or rows than are stored there")
		}
	}
	for name, was := range r.is.Queries {
		if _, stays := present[name]; !stays {
			r.leave(was)
			present[name] = was
		}
	}
	r.is.Queries, r.problems = present, r.problems[:min(1, len(r.problems))]
	return r.result()
}

// refilters reports whether an output has had two filters. The version that is running must learn
// of the second before it takes over a task, or it would not withdraw what this one has written.
func (r *review) refilters(t *plan.Topic) bool {
	was, known := r.was.Queries[t.Kafka]
	if known && !was.Refiltered && was.Filter != t.Query.Filter {
		r.is.Arrangement++
		return true
	}
	return was.Refiltered
}

func (r *review) checkQuery(name string, is Query, what, changed string) {
	was, known := r.was.Queries[name]
	sameSources := slices.Equal(sortedKeys(was.Sources), sortedKeys(is.Sources))
	if known && (was.State != is.State || !sameSources) {
		if was.State == is.State {
			changed = "makes its state from other topics"
		}
		r.needSolitude("changes %s", what)
		if slices.ContainsFunc(sortedKeys(r.was.Inputs), r.hasRead) {
			r.refuse("%s %s, so it cannot go on from where it was: %s", what, changed, replayQuery)
		}
	}
	for _, source := range sortedKeys(is.Sources) {
		had, hadIt := was.Sources[source]
		if hadIt && had.LeftAt == nil || r.was.Inputs[source] == nil || r.was.Inputs[source].Stage == "" {
			continue
		}
		r.needSolitude("adds %s", what)
		if r.hasRead(source) && !slices.Equal(r.next(source, r.was.Inputs[source]), had.LeftAt) {
			r.refuse("the app has read %s without %s, whose results would lack those records: %s", source, what, replayQuery)
		}
	}
}

// hasRead holds even if retention has since deleted all that was read.
func (r *review) hasRead(topic string) bool {
	input := r.was.Inputs[topic]
	return input.Stage != "" && slices.ContainsFunc(r.next(topic, input), func(offset int64) bool { return offset > 0 })
}

// leave notes where the inputs stand that this version goes on with.
func (r *review) leave(q Query) {
	for source, had := range q.Sources {
		if had.LeftAt == nil && r.goesOnWith(source) {
			r.needSolitude("removes a query with state, and goes on reading %s", source)
			now, _ := r.progress(source)
			q.Sources[source] = Source{LeftAt: now}
		}
	}
}
