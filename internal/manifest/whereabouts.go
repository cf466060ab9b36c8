package manifest

import (
	"context"

	"github.com/weirstream/weir/internal/plan"
)

// A query for a key should need only that key's home. But a processor may put any key in its
// store, so "it is not here" is an answer only if no partition has a key that is another's.
// The home cannot know that, and those that do may be dead. So the manifest says it.
//
// A store begins with its keys at home. Unless the topology proves that they stay there, each
// commit hashes the keys that it changes, and at the first that is elsewhere the manifest is
// changed, for good, before that commit goes on. A query that has missed at a key's home then
// reads the manifest: if that still says "home", no such key had been committed when it looked.
//
// A promise by the user was turned down, as few would make it. So was comparing each put with
// its record's key, which costs every record, and says nothing of timers.

// Whereabouts say where a store's keys are. They are empty if nothing says where a key belongs,
// or if the manifest was last written by a release that does not know of them.
type Whereabouts string

const (
	atHome   Whereabouts = "home"
	anywhere Whereabouts = "anywhere"
)

// whereabouts takes a nil was for a store that is new.
func (r *review) whereabouts(s *plan.Store, was *Store) Whereabouts {
	switch {
	case was != nil && was.Whereabouts == anywhere:
		return anywhere
	case r.graph.Locator(s) == nil:
		return ""
	case s.Kind == plan.Windows && !s.KeepsKeysHome(): // its entries do not show their keys to a commit
		return anywhere
	case was == nil, was.Whereabouts == atHome, was.Split == s.Split && s.KeepsKeysHome():
		return atHome
	}
	return anywhere
}

// KeysAtHome reports whether each key of a store is in the partition that its Locator names.
func (m *Manifest) KeysAtHome(s *plan.Store) bool {
	stored := m.Stores[s.Name]
	return stored != nil && stored.Whereabouts == atHome && !m.Unchecked
}

// ConfirmKeysAtHome is KeysAtHome by the manifest as it is now. It is false if that cannot be read.
func (a *Admission) ConfirmKeysAtHome(ctx context.Context, s *plan.Store) bool {
	latest, err := a.latest.Load().refresh(ctx, a.cluster)
	return err == nil && a.keep(latest) == nil && latest.KeysAtHome(s)
}

// NoteKeys must have succeeded before some changes to the stores are committed.
func (a *Admission) NoteKeys(ctx context.Context, changes [][]plan.Out) error {
	for _, s := range a.graph.Stores {
		stored := a.Latest().Stores[s.Name]
		if stored == nil || stored.Whereabouts != atHome || s.Stage == nil || s.KeepsKeysHome() || allAtHome(a.graph.Locator(s), s, changes) {
			continue
		}
		err := a.update(ctx, func(m *Manifest) {
			if stored := m.Stores[s.Name]; stored != nil { // else a replay has ended the term
				stored.Whereabouts = anywhere
			}
		})
		if err != nil {
			return err
		}
		a.cluster.Log().Info("a store has keys that are not its records', so a query for a key will ask every partition", "store", s.Name)
	}
	return nil
}

// allAtHome may be given no locator, if another version has found one.
func allAtHome(locator *plan.Locator, s *plan.Store, changes [][]plan.Out) bool {
	for _, batch := range changes {
		for i := range batch {
			change := &batch[i]
			if change.Topic == s.Changelog && change.Value != nil && (locator == nil || !locator.IsHome(change.Key, change.Partition)) {
				return false
			}
		}
	}
	return true
}
