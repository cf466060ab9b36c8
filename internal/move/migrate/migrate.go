// Package migrate gives the stores in a cut the forms that a graph has for them.
//
// A store is seldom alone. Its operator names other stores and a repartition after it, and those
// hold its keys, or values that are on their way to it. Each is renamed with it. Where bytes change,
// each is converted with it, or is known to have none of them, or must be empty: what Weir cannot
// convert exactly, it refuses. Entries stay in their partitions here, and the move deals them out.
package migrate

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
)

const (
	finishFirst = "run the version before with --until-end first"
	orReplay    = "leave the migration out, and run `replay --from earliest` to rebuild the state"
)

// A Migrator changes one cut, whose manifest and maps must be its own.
type Migrator struct {
	Graph   *plan.Graph
	Cut     *cut.Cut
	Scratch *cut.Scratch
	// Counter, if set, returns what is called for each entry of a step.
	Counter func(step string) func()
}

// Apply carries out the migrations that are due, and returns them. Records in flight are converted
// only as they are read, by their logs' Recode.
func (m Migrator) Apply(ctx context.Context) ([]manifest.Due, error) {
	all, err := m.Cut.Manifest.Due(m.Graph)
	if len(all) == 0 {
		return nil, err
	}
	for _, due := range all {
		if err := m.checkErasures(due); err != nil {
			return nil, err
		}
		if due.Renames() {
			m.rename(due)
		}
	}
	if err := m.Cut.Manifest.HoldDialects(m.Graph); err != nil {
		return nil, err
	}
	rekeyedTimers := map[*plan.Store]bool{}
	for _, due := range all {
		if due.Converts() {
			c := conversion{m, due, rekeyedTimers}
			if err := c.checkDependents(all); err != nil {
				return nil, err
			}
			if err := c.apply(ctx); err != nil {
				return nil, err
			}
		}
		m.Cut.Manifest.NoteMigrated(due)
	}
	for _, due := range all { // now that it is known which timers go with a store
		if log := m.Cut.Stores[due.Store.Name]; due.NewKeys && log != nil && log.Rekeyed {
			if err := (conversion{m, due, rekeyedTimers}).checkHeld(ctx); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func refuse(due manifest.Due, format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf("the store %q cannot be migrated, and nothing has been changed: %w", due.From.Name, fmt.Errorf(format, args...))}
}

// topicOf returns the cut's name for one of the graph's repartitions, by the topology's.
func (m Migrator) topicOf(repartition string) string {
	return plan.App{ID: m.Cut.App, Generation: m.Cut.Manifest.Generation}.TopicName(plan.Repartition, repartition)
}
