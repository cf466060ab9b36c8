package lines

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

const (
	asInput    = "write the records that make it to the app's input"
	savepoints = "use `state save` and `state restore`"
)

// checkLoadable refuses a store that other state must agree with, in ways that its entries do not show.
func checkLoadable(g *plan.Graph, s *plan.Store) error {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("the store %q cannot be loaded, as %s", s.Name, fmt.Sprintf(format, args...))
	}
	switch {
	case s.Kind == plan.Global:
		return refuse("every instance makes it from %s: write the records there", s.Source.Kafka)
	case s.Kind == plan.Windows:
		return refuse("what its windows hold goes with their timers and watermarks: %s, or %s", asInput, savepoints)
	case !s.Queryable():
		return refuse("it has Weir's own notes: load the store that it serves, or %s", savepoints)
	case s.Split == plan.ByTask:
		return refuse("its entries belong to a task and not to a key: repartition the stream by key before it, or %s", savepoints)
	case s.Split != plan.ByKey && s.Split != plan.ByOwnKey:
		return refuse("it has an operator's own layout: %s, or %s", asInput, savepoints)
	case s.Mirrors:
		return refuse("its rows go with their places in a database's log: have the connector take a snapshot, or %s", savepoints)
	case s.MadeFrom != nil:
		return refuse("it is worked out from the table %q: write the rows to the input of that, or %s", s.MadeFrom[0], savepoints)
	case s.Kind == plan.Rows && !s.Users()[0].Table, s.Whole && s.Kind != plan.Rows, s.Keys.Encoding.Format == "sql-identity":
		return refuse("it is worked out together with other state: %s, or %s", asInput, savepoints)
	case hasFollowers(g, s):
		return refuse("other tables or a query's results are made from it, and would not hear of the new rows: %s, or %s", asInput, savepoints)
	}
	return nil
}

// hasFollowers reports whether anything must see every change of a table, or of running results.
func hasFollowers(g *plan.Graph, s *plan.Store) bool {
	if slices.ContainsFunc(g.Stores, func(other *plan.Store) bool { return slices.Contains(other.MadeFrom, s.Name) }) {
		return true
	}
	return slices.ContainsFunc(s.Users(), func(writer *plan.Node) bool {
		if writer.Keeps == s && slices.ContainsFunc(writer.Edges, func(e plan.Edge) bool { return e.Output != "" }) {
			return true
		}
		return (writer.Keeps == s || writer.Folds) && writer.EmitsToTable()
	})
}

// homeTest returns what reports whether a task gets the records of a key, or of its owner. It is nil
// if nothing says.
func homeTest(g *plan.Graph, s *plan.Store) func(key []byte, in int32) bool {
	if !s.Dealing.Chosen {
		locator := g.Locator(s)
		if locator == nil {
			return nil
		}
		return func(key []byte, in int32) bool { return slices.Contains(locator.Homes(key), in) }
	}
	t := s.PlacedBy()
	if t == nil || t.Home == nil || t.Home.Speller(s.Dealing.Keys) == nil {
		return nil
	}
	spell := t.Home.Speller(s.Dealing.Keys)
	return func(key []byte, in int32) bool {
		owner, _, err := s.Dealing.Owner(key)
		if err == nil {
			owner, err = spell(owner)
		}
		return err == nil && t.Home.Rules().Placing(owner, in, t.Home.Width) != 0
	}
}

// checkHomes refuses a store whose processor has put keys where their records do not come. The
// graph must be fitted to a next generation. One that moves the entries has checked them itself.
func (l *load) checkHomes(ctx context.Context) error {
	s, isHome := l.store, homeTest(l.Graph, l.store)
	if s.Split != plan.ByOwnKey || isHome == nil || l.before.Rekeyed || l.before.Partitions() != s.Partitions() || s.Partitions() == 1 {
		return nil
	}
	for partition := range l.before.Partitions() {
		for raw, err := range l.Scratch.Entries(ctx, l.before, partition) {
			if err != nil {
				return err
			}
			if !isHome(raw.Key, partition) {
				key, _ := keysOf(s.Keys).show(raw.Key) // else the message does without
				return fmt.Errorf("the store %q cannot be loaded, as task %d has the key %.200s and gets no records with that key, so nothing says which task needs an entry: say so with processor.Owned, or %s",
					s.Name, partition, key, asInput)
			}
		}
	}
	return nil
}

// Effects says what a load does to a store besides setting its keys.
func Effects(s *plan.Store) []string {
	effects := []string{"Nothing is written to the outputs for these entries, and no timer of the app's own is set for them."}
	switch {
	case s.Split != plan.ByOwnKey, s.Partitions() == 1:
	case s.Dealing.Chosen:
		effects = append(effects, "Each goes to the task that gets the records of its owner.")
	default:
		effects = append(effects, "Each goes to the task that gets the records with its key. If the processor keeps it under another, list the store with processor.Owned.")
	}
	if s.TTL > 0 && !s.ExpiresOnEvents {
		effects = append(effects, fmt.Sprintf("Their TTL of %v begins now.", s.TTL))
	}
	return effects
}
