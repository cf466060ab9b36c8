package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/storage"
)

const clearInstead = "give --clear-state to begin at that time with no state"

// FindSavepoint returns the newest from no later than some time that is of the app's own past. It
// looks in a place or, if none is given, where the app has saved. The cut is nil if the app has no
// savepoints at all.
func FindSavepoint(ctx context.Context, cluster kafka.Cluster, app plan.App, place config.Place, by time.Time) (savepoint.Info, *cut.Cut, error) {
	var none savepoint.Info
	stored, err := manifest.Read(ctx, cluster, app)
	if err != nil || !place.Given() && (stored.IsBlank() || stored.Savepoints == "") {
		return none, nil, err
	}
	if !place.Given() && !plan.Opens(stored.Savepoints) {
		return none, nil, refuse("%s saves its state to %s: give that place with --savepoints to go back to a savepoint, or %s", app.ID, stored.Savepoints, clearInstead)
	}
	name := app.Savepoints
	if !place.Given() {
		place.URL, name = stored.Savepoints, stored.Savepoints
	}
	blobs, all, err := listOwn(ctx, place, app)
	if err != nil {
		return none, nil, fmt.Errorf("the savepoints in %s cannot be read: give their place with --savepoints, or %s: %w", name, clearInstead, err)
	}
	switch {
	case stored.IsBlank() && len(all) == 0:
		return none, nil, nil
	case stored.IsBlank():
		return none, nil, refuse("%s has savepoints of %s, but no app with that ID has run on this cluster, or it has been deleted: "+
			"use `state restore` to go on from one, or %s", name, app.ID, clearInstead)
	}
	log := &plan.Topic{Kafka: app.Manifest}
	if err := kafka.Find(ctx, cluster, log); err != nil || len(all) == 0 && stored.Savepoints == "" {
		return none, nil, err
	}
	passed := 0
	for _, info := range slices.Backward(all) {
		if info.At.After(by) {
			continue
		}
		c, err := savepoint.Open(ctx, blobs, info.Name)
		if err != nil {
			return none, nil, fmt.Errorf("%s: %w", name, err)
		}
		// An app on another cluster, or one that has been deleted, may have had the same ID.
		if _, same := c.EndsOf(log); !same || !stored.ComesFrom(c.Manifest.Generation, c.At) {
			passed++
			continue
		}
		if loads := stored.LoadsSince(c.Manifest); len(loads) > 0 && !loads[0].At.After(by) {
			return none, nil, refuse("%q was loaded at %s, which no replay repeats, and %s has no savepoint from between then and %s%s: "+
				"give another time, or `state restore` %s and load the store again",
				loads[0].Store, loads[0].At.Format(time.RFC3339), name, by.UTC().Format(time.RFC3339), nextAfter(all, by), savepoint.Folder(info.Name))
		}
		return info, c, nil
	}
	return none, nil, refuse("%s has no savepoint of %s from %s or earlier%s: give a later time, or their place with --savepoints, or %s",
		name, app.ID, by.UTC().Format(time.RFC3339), passedOver(passed)+nextAfter(all, by), clearInstead)
}

// listOwn includes a savepoint that is too damaged to say whose it is.
func listOwn(ctx context.Context, place config.Place, app plan.App) (config.Storage, []savepoint.Info, error) {
	blobs, err := storage.Open(place)
	if err != nil {
		return nil, nil, err
	}
	blobs = storage.Bounded(blobs)
	all, err := savepoint.List(ctx, blobs)
	return blobs, slices.DeleteFunc(all, func(info savepoint.Info) bool { return cmp.Or(info.App, app.ID) != app.ID }), err
}

func passedOver(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", but for %d that a replay or a restore has undone, or that another app with that ID has taken", n)
}

func nextAfter(all []savepoint.Info, by time.Time) string {
	i := slices.IndexFunc(all, func(info savepoint.Info) bool { return info.At.After(by) })
	if i < 0 {
		return ""
	}
	return "; the next is from " + all[i].At.UTC().Format(time.RFC3339Nano)
}
