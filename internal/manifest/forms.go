package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// A store's definition lists the forms that it may have had, and the manifest says which it has:
// by its name, its layout and its encodings. Those may have drifted since, as a JSON object may gain
// a field with no migration. So each store also has its Past: the forms that some version which ran
// on it has declared to be earlier. Those it cannot have, however well their codecs would read it.
// If that still leaves two, the app is refused. A guess would convert twice, or not at all.
//
// Numbered versions were turned down. State that is older than its first migration has no number,
// and one that a user forgets to raise goes unseen.

// ErrMigrationDue is a review's refusal of state that the graph declares a migration from.
var ErrMigrationDue = errors.New("the state has yet to be migrated")

// A Due is a migration from the form that a store has.
type Due struct {
	Store *plan.Store
	plan.Migration
}

// Renames reports whether the store is stored under another name.
func (d Due) Renames() bool { return d.From.Name != d.Store.Name }

func (d Due) String() string {
	var changes []string
	if d.Renames() {
		changes = append(changes, fmt.Sprintf("it becomes %q", d.Store.Name))
	}
	if d.Keys != nil {
		changes = append(changes, fmt.Sprintf("its keys go from %v to %v", d.From.Keys.Encoding, d.Store.History.Keys.Encoding))
	}
	if d.Values != nil {
		changes = append(changes, fmt.Sprintf("its values go from %v to %v", d.From.Values.Encoding, d.Store.History.Values.Encoding))
	}
	if layout := d.Store.History.Layout; layout != d.From.Layout {
		changes = append(changes, fmt.Sprintf("its layout goes from %q to %q", d.From.Layout, layout))
	}
	return fmt.Sprintf("The store %q is migrated: %s.", d.From.Name, strings.Join(changes, "; "))
}

// Due returns the migrations that a graph needs before it can run. The manifest may be nil.
func (m *Manifest) Due(g *plan.Graph) (all []Due, _ error) {
	for _, s := range g.Stores {
		if m == nil || s.History == nil || len(s.History.Earlier) == 0 {
			continue
		}
		name, err := m.storedName(g, s.History)
		if err != nil {
			return nil, err
		}
		if m.Stores[name] == nil {
			continue
		}
		migration, err := m.migrationFrom(name, s)
		switch {
		case err != nil:
			return nil, err
		case migration == nil:
		case slices.ContainsFunc(all, func(other Due) bool { return other.From.Name == name }):
			return nil, refuse("two stores are migrated from %q, and only one can have its state: take the migration out of the other", name)
		default:
			all = append(all, Due{s, *migration})
		}
	}
	return all, nil
}

func (s *Store) wasNamed(name string) bool {
	return slices.ContainsFunc(s.Past, func(id string) bool { return strings.HasPrefix(id, name+"/") })
}

// storedName passes over a name that the store is known to have left, as another may have taken it.
func (m *Manifest) storedName(g *plan.Graph, h *plan.History) (string, error) {
	names := []string{h.Name}
	for _, migration := range h.Earlier {
		if !slices.Contains(names, migration.From.Name) {
			names = append(names, migration.From.Name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return m.Stores[name] == nil })
	left := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return name != h.Name && slices.ContainsFunc(names, func(other string) bool { return other != name && m.Stores[other].wasNamed(name) })
	})
	switch {
	case len(left) == 0:
		return h.Name, nil
	case len(left) > 1:
		return "", refuse("the store %q is migrated from %q, but the app has had stores of both names, and only one can go on: "+
			"take the migration out, or give the store a name that is new", left[0], left[1])
	case left[0] != h.Name && g.Store(left[0]) != nil:
		return "", refuse("the store %q is migrated from %q, and this version has another store of that name: take the name again in a later upgrade", h.Name, left[0])
	}
	return left[0], nil
}

// formOf returns what is recorded of the user's definition of a store, which a graph now has as s.
func (m *Manifest) formOf(name string, s *plan.Store) (f plan.Form) {
	stored, h := m.Stores[name], s.History
	f.Name, f.Keys.Encoding, f.Values.Encoding, f.Layout = name, stored.Keys, stored.Values, stored.Layout
	if !h.Wrapped {
		f.Layout = strings.TrimPrefix(stored.Settings, strings.TrimSuffix(s.Settings, h.Layout))
	}
	if items := m.Stores[name+plan.ItemsSuffix]; h.Collection != "" && items != nil {
		f.Values.Encoding = items.Values
	}
	return f
}

// migrationFrom returns nil if the store has the graph's own form, or one that the review will refuse.
func (m *Manifest) migrationFrom(name string, s *plan.Store) (*plan.Migration, error) {
	h, stored, past := s.History, m.formOf(name, s), m.Stores[name].Past
	unrecorded := stored.Keys.Encoding.Format == ""
	var fitting []*plan.Migration
	untried := false
	for _, candidate := range append([]plan.Migration{{From: h.Form}}, h.Earlier...) {
		f := candidate.From
		switch {
		case f.Name != name:
		case h.IsOpaque(), f.ID() == stored.ID():
			return unlessOwn(&candidate, h), nil
		case slices.Contains(past, f.ID()):
		case (f.Layout == stored.Layout || h.Wrapped && unrecorded) && f.Keys.Encoding.Writes(stored.Keys.Encoding) && f.Values.Encoding.Reads(stored.Values.Encoding):
			fitting = append(fitting, &candidate)
		default:
			untried = untried || f.ID() != h.ID()
		}
	}
	switch {
	case len(fitting) == 1 && (unrecorded || !untried || unlessOwn(fitting[0], h) != nil):
		return unlessOwn(fitting[0], h), nil
	case len(fitting) == 0 && name == h.Name && !untried:
		return nil, nil
	case len(fitting) > 1 && unrecorded:
		return nil, refuse("the store %q was written by a release that recorded no encodings, so nothing says which of its definitions it has: "+
			"give the later ones another name or, unless it has windows, a kstore.Layout; or first start the version before, built with this release", name)
	}
	return nil, refuse("the store %q holds keys encoded as %v, values encoded as %v and the layout %q, and nothing says which of its definitions that is: "+
		"migrate it from one with just those", name, stored.Keys.Encoding, stored.Values.Encoding, stored.Layout)
}

func unlessOwn(m *plan.Migration, h *plan.History) *plan.Migration {
	if m.From.ID() == h.ID() {
		return nil
	}
	return m
}

// NoteMigrated records that a store, which has its new name, now has the graph's form.
func (m *Manifest) NoteMigrated(d Due) {
	s, h, stored := d.Store, d.Store.History, m.Stores[d.Store.Name]
	stored.Past = slices.DeleteFunc(stored.Past, func(id string) bool { return id == h.ID() })
	if h.IsOpaque() {
		return
	}
	if h.Wrapped {
		stored.Layout = h.Layout
	} else {
		stored.Settings = strings.TrimSuffix(stored.Settings, d.From.Layout) + h.Layout
	}
	stored.Keys = s.Keys.Encoding
	if items := m.Stores[s.Name+plan.ItemsSuffix]; h.Collection != "" && items != nil {
		stored = items
	}
	stored.Values = h.Values.Encoding
}

// CheckMigrated is for a command that takes the state as it is stored. The manifest may be nil.
func (m *Manifest) CheckMigrated(g *plan.Graph) error {
	due, err := m.Due(g)
	if len(due) > 0 {
		return refuse("this version has yet to migrate the store %q: start it first, or use the version before", due[0].From.Name)
	}
	return err
}

func (r *review) checkNoneDue() error {
	due, err := r.was.Due(r.graph)
	if len(due) > 0 {
		return kafka.Permanent{Err: ErrMigrationDue}
	}
	return err
}

const (
	migrateFirst = "declare a migration from the earlier definition, with kstore.MigrateValues, MigrateKeys or MigrateFrom"
	wayBack      = "declare the way back, with kstore.MigrateValues, MigrateKeys, MigrateFrom or RenamedFrom; or restore a savepoint from before the migration; or " + rebuild
)

// notePast refuses a version from before a migration, even if it could read what is stored. Was may be nil.
func (r *review) notePast(s *plan.Store, was, is *Store) {
	h := s.History
	if was != nil {
		is.Past = slices.Clone(was.Past)
	}
	if h == nil {
		return
	}
	if slices.Contains(is.Past, h.ID()) {
		r.needSolitude("has an earlier form of the store %q", s.Name)
		if r.holds(s.Changelog.Kafka, everyEntry) {
			r.refuse("the store %q has a later form than this version's: %s", s.Name, wayBack)
		}
	}
	if was == nil {
		r.checkNotRenamed(s)
	}
	is.Past = slices.DeleteFunc(is.Past, func(id string) bool { return id == h.ID() })
	for _, migration := range h.Earlier {
		is.Past = append(is.Past, migration.From.ID())
	}
	slices.Sort(is.Past)
	is.Past = slices.Compact(is.Past)
}

func (r *review) checkNotRenamed(s *plan.Store) {
	for _, name := range sortedKeys(r.was.Stores) {
		later := r.was.Stores[name]
		if later.wasNamed(s.Name) && r.graph.Store(name) == nil && !later.Abandoned && !r.Abandons(name) && r.holds(r.changelog(name), everyEntry) {
			r.refuse("the store %q has been renamed %q, so this version's would begin again from nothing: %s", s.Name, name, wayBack)
		}
	}
}
