package migrate

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// keyedAlike returns the store's users, and the nodes in any stage whose records reach them with
// the keys that they came with.
func (c conversion) keyedAlike() []*plan.Node {
	return plan.Reach(c.Store.Users(), func(n *plan.Node) []*plan.Node {
		above := n.Parents
		if n.Kind == plan.Source && n.Topic.Role == plan.Repartition {
			above = n.Topic.Writers
		}
		return slices.DeleteFunc(slices.Clone(above), func(parent *plan.Node) bool { return parent.Rekeys })
	})
}

// checkHeld is for a store whose records have new keys. It refuses work that would still bring it
// an old one, under which a second entry would begin.
func (c conversion) checkHeld(ctx context.Context) error {
	if stay, err := c.ownersStay(ctx); stay || err != nil {
		return err
	}
	for _, n := range c.keyedAlike() {
		for _, s := range n.Stores {
			if !s.Kind.IsWork() || c.Cut.Stores[s.Name] == nil || c.rekeyedTimers[s] {
				continue
			}
			if err := c.checkIdle(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownersStay reports whether the new keys have owners that lie by some rule, and so are as they were.
func (c conversion) ownersStay(ctx context.Context) (bool, error) {
	how, log, rules := c.Store.Dealing, c.Cut.Stores[c.Store.Name], partition.Any
	if !how.Chosen {
		return false, nil
	}
	spell := c.Store.PlacedBy().Home.Speller(how.Keys)
	for from := range log.Partitions() {
		for raw, err := range c.Scratch.Entries(ctx, log, from) {
			if err != nil {
				return false, err
			}
			owner, _, err := how.Owner(raw.Key)
			if err == nil {
				owner, err = spell(owner)
			}
			rules = rules.Placing(owner, from, log.Partitions())
			if err != nil || rules == 0 { // the move will name a key that fails
				return false, nil
			}
		}
	}
	return true, nil
}

func (c conversion) checkIdle(ctx context.Context, s *plan.Store) error {
	log := c.Cut.Stores[s.Name]
	for from := range log.Partitions() {
		for raw, err := range c.Scratch.Entries(ctx, log, from) {
			switch {
			case err != nil:
				return err
			case s.Kind == plan.Windows:
				return refuse(c.Due, "records with the old keys wait in %q: run the version before with --drain first; or else %s", s.Name, orReplay)
			case s.Kind != plan.Timers:
				return refuse(c.Due, "records with the old keys are pending in %q: %s", s.Name, finishFirst)
			case isSet(raw):
				return refuse(c.Due, "the timers %q were set for the old keys, and only those with a migrated store's codec are converted: "+
					"let the version before fire them; or give them a new name, and --abandon %[1]s", s.Name)
			}
		}
	}
	return nil
}

// isSet reports whether an entry is a timer that has yet to fire.
func isSet(raw *record.Raw) bool {
	_, _, isTimer := task.CutTimer(raw.Key)
	value, err := wire.ChangedValue(raw.Value)
	return isTimer && err == nil && task.IsPending(value)
}
