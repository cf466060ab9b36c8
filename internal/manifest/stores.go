package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

func (r *review) checkStores() {
	for _, s := range r.graph.Stores {
		if s.Changelog == nil { // a global store is loaded afresh if it has changed
			continue
		}
		was, is := r.was.Stores[s.Name], describeStore(r.graph, s)
		r.is.Stores[s.Name], is.Whereabouts = is, r.whereabouts(s, was)
		is.Nullable = nullableOf(s)
		r.notePast(s, was, is)
		if was == nil {
			continue
		}
		r.checkMeaning(s, was, is)
		r.checkNullable(s, was)
		r.checkPlacement(s, was, is)
		r.noteInherited(s, was, is)
		is.Sources = maps.Clone(was.Sources)
		if is.TTL > 0 {
			is.TTL = s.FirstTTL
		}
		if was.Split == plan.ByOwnKey && is.Split == plan.ByKey { // it may still have other keys
			is.Split = was.Split
		}
	}
}

// checkMeaning refuses a change to what a store's bytes mean, unless it has none.
func (r *review) checkMeaning(s *plan.Store, was, is *Store) {
	fix := fmt.Sprintf("go back to how it was; or give the store a new name, and start with --abandon %s; or %s", r.mainStore(s.Name), rebuild)
	if main := r.graph.Store(r.mainStore(s.Name)); s.HoldsRows() || s.Whole || main != nil && main.HoldsRows() { // under a new name, it would lack rows
		fix = "go back to how it was, or " + rebuild
	}
	convert := fix
	if main := r.graph.Store(r.mainStore(s.Name)); main != nil && main.History != nil && !main.History.IsOpaque() && !s.Whole && !s.Mirrors && s.MadeFrom == nil {
		convert = migrateFirst + "; or " + fix
	}
	changed := func(from, to string, stored func(string) bool, fix string) {
		r.needSolitude("has %s in the store %q, in place of %s", to, s.Name, from)
		if stored(s.Changelog.Kafka) {
			r.refuse("the store %q holds %s, but this version has %s: %s", r.mainStore(s.Name), from, to, fix)
		}
	}
	holds := func(changelog string) bool { return r.holds(changelog, everyEntry) }
	hadTTL := was.TTL > 0 || r.was.Migrating() && r.was.Stores[s.Name+"-expiry"] != nil
	switch {
	case was.Emits != "" && is.Emits != "" && was.Emits != is.Emits && holds(s.Changelog.Kafka):
		changed("open windows for "+was.Emits, is.Emits, holds, "run the version before with --drain first, or "+rebuild)
	case was.Settings != is.Settings && was.Kind == plan.Windows && was.Emits == is.Emits:
		// Windows of another size would overlap those that have closed.
		changed(layout(was), layout(is), func(changelog string) bool { return r.written(changelog) || r.awaited(was) }, fix)
	case was.Settings != is.Settings && is.Kind == plan.Windows:
		changed(layout(was), layout(is), func(changelog string) bool { return holds(changelog) || r.awaited(was) }, fix)
	case was.Settings != is.Settings:
		changed(layout(was), layout(is), holds, convert)
	case was.Layout != is.Layout && was.Keys.Format != "":
		changed(fmt.Sprintf("state for %q", was.Layout), fmt.Sprintf("state for %q", is.Layout), holds, convert)
	case was.Emits != "" && was.Emits != is.Emits:
		r.needSolitude("has the windows of %q emit %s", s.Name, is.Emits)
	case !is.Keys.Writes(was.Keys):
		changed("keys encoded as "+was.Keys.String(), is.Keys.String(), holds, convert)
	case !is.Values.Reads(was.Values):
		changed("values encoded as "+was.Values.String(), is.Values.String(), holds, convert)
	case s.Mirrors && is.Values.Requires(was.Values) != "":
		field := is.Values.Requires(was.Values)
		changed("rows without "+field, "that field, which would read as zero", holds, "make it a pointer, which is nil until its row next changes, or "+rebuild)
	case is.TTL > 0 && !hadTTL:
		changed("keys that have no deadlines", "a TTL", holds, fix)
	case is.TTL == 0 && was.TTL > 0:
		r.needSolitude("has no TTL in the store %q", s.Name)
	case was.Split == plan.ByTask && is.Split != plan.ByTask:
		changed("each task's own share", "each key in one task", holds, fix)
	case was.Kind == plan.Calls && was.Way != nil && moved(was.Way, is.Way) != "":
		change := fmt.Sprintf("moves %s across the asynchronous step %q", moved(was.Way, is.Way), s.Name)
		r.needSolitude("%s", change)
		if holds(s.Changelog.Kafka) {
			r.refuse("this version %s, which has calls pending: %s", change, finishFirst)
		}
	}
}

func layout(s *Store) string { return fmt.Sprintf("state for %q", s.Settings) }

// awaited reports whether records are on their way to a store. Those for a window have
// already been given theirs.
func (r *review) awaited(s *Store) bool {
	return slices.ContainsFunc(sortedKeys(s.Inputs), func(name string) bool {
		input := r.was.Inputs[name]
		return input != nil && input.Queue != nil && r.unread(name, input)
	})
}

// differs says how a key could come to another task by a later placement, or is empty.
func (p Placement) differs(later Placement) string {
	switch {
	case p.Width == 0, later.Width == 0, p.Width == 1 && later.Width == 1:
	case p.Width != later.Width:
		return fmt.Sprintf("when it had %d partitions, and that now has %d", p.Width, later.Width)
	case p.Grouping != later.Grouping, p.Rules != 0 && later.Rules&^p.Rules != 0:
		return fmt.Sprintf("as partitioned by %s, and this version has %s", cmp.Or(p.Grouping, p.Rules.String()), cmp.Or(later.Grouping, later.Rules.String()))
	case !later.Keys.Writes(p.Keys):
		return fmt.Sprintf("with keys encoded as %v, and this version has %v", p.Keys, later.Keys)
	}
	return ""
}

// checkPlacement refuses a change after which a key could come to another task than its state.
func (r *review) checkPlacement(s *plan.Store, was, is *Store) {
	moves := func(fix, format string, args ...any) {
		change := fmt.Sprintf(format, args...)
		r.needSolitude("places the keys of the store %q otherwise", s.Name)
		if r.holds(s.Changelog.Kafka, everyEntry) {
			r.refuse("the store %q %s, so keys would no longer find their state: go back to how it was, or %s", s.Name, change, fix)
		}
	}
	writers := usersOf(s)
	if s.Kind == plan.Rows {
		writers = writers[:1]
	}
	if !slices.ContainsFunc(inputsOf(writers), func(t *plan.Topic) bool { _, had := was.Inputs[t.Carried().Kafka]; return had }) {
		if s.Kind != plan.Ticks {
			moves(rebuild, "is partitioned like %v, but is now fed from %v", sortedKeys(was.Inputs), sortedKeys(is.Inputs))
		}
		return
	}
	for _, name := range sortedKeys(is.Inputs) {
		change, fix := was.Inputs[name].differs(is.Inputs[name]), rescale+"; or "+rebuild
		if was.Inputs[name].Grouping != is.Inputs[name].Grouping {
			fix = rebuild
		}
		if change != "" && !r.willPlace(r.homeOf(name)) {
			moves(fix, "follows %s %s", name, change)
		}
	}
	for name, placement := range was.Inputs {
		if is.Inputs[name].Width == 0 { // the keys that came by it are still where it put them
			is.Inputs[name] = placement
		}
	}
}
