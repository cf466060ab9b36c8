package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

const fromEvents = "a stream"

// checkDerivations refuses a change to the way in which a store's rows, or an output's, are
// made of other tables.
func (r *review) checkDerivations() {
	for _, s := range r.graph.Stores {
		if !s.HoldsRows() || s.Whole {
			continue
		}
		is := plan.DerivationAt(usersOf(s)[0])
		r.is.Stores[s.Name].Derivation = cmp.Or(is.Text, fromEvents)
		if was := r.was.Stores[s.Name]; was != nil {
			r.checkDerivation(fmt.Sprintf("the table %q", s.Title()), was.Derivation, is, rebuild, func() bool { return r.holds(s.Changelog.Kafka, everyEntry) })
		}
	}
	for _, t := range r.graph.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() && len(t.Writers) > 0 }) {
		delete(r.is.Mirrors, t.Kafka)
		if t.Query != nil || !t.MirrorsTable() {
			continue
		}
		if r.is.Mirrors == nil {
			r.is.Mirrors = map[string]string{}
		}
		is := plan.DerivationAt(t.Writers...)
		r.is.Mirrors[t.Kafka] = is.Text
		r.checkDerivation("the output "+t.Kafka, r.was.Mirrors[t.Kafka], is, "write to another topic, or "+rebuild, func() bool { return r.written(t.Kafka) })
	}
}

func (r *review) checkDerivation(what, was string, is plan.Derivation, fix string, holdsRows func() bool) {
	now := cmp.Or(is.Text, fromEvents)
	if was == "" || was == now {
		return
	}
	r.needSolitude("makes %s from %s", what, now)
	if slices.ContainsFunc(is.Tables, func(s *plan.Store) bool { return r.written(s.Changelog.Kafka) }) || holdsRows() {
		r.refuse("%s was made from %s, and this version makes it from %s, so it would lack rows or keep old ones: go back to how it was, or %s", what, was, now, fix)
	}
}
