package cut

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

// Instances commit apart, so the logs and the offsets agree only while no commit is under way.
// Every commit with an effect writes to one of Weir's own topics. So if those have no open
// transaction and the same ends before and after the offsets are read, all of that is one cut.
// A stopped or quiet app gives one at once, and a busy one is asked to pause its commits.
//
// Records in flight are part of the cut. To let the repartitions empty first was turned down: a
// record may wait there for input that is older, and to hurry it would change the results.

const (
	// The instances look at the manifest this often, or less if they have many tasks.
	leastLead, leadPerTask = 2250 * time.Millisecond, 10 * time.Millisecond
	// A pause that was too short for a slow commit is followed by one twice as long.
	firstPause, longestPause = 5 * time.Second, 40 * time.Second
	pollInterval             = 25 * time.Millisecond
	// patience outlasts the transaction of an instance that was killed.
	patience = 2 * time.Minute
)

// A Taker takes cuts of one app on its cluster.
type Taker struct {
	Cluster kafka.Cluster
	// Graph must be located or admitted, and is only read.
	Graph   *plan.Graph
	Scratch *Scratch
	// Abandon names the stores whose changelogs may have lost their starts.
	Abandon []string
	// Upgrades means that the graph is a new version, which may read other inputs.
	Upgrades bool
}

var errBusy = errors.New("the app kept committing, or has a transaction open")

// unsettled is work that a cut cannot hold, and that a running app is soon done with.
type unsettled struct{ what string }

func (u unsettled) Error() string { return u.what + ": run the app with --until-end first" }

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

// Take returns a cut, and the manifest that it was taken under. Its changelogs are read from the
// cluster when they are wanted, and fail if compaction may have changed them by then.
func (t Taker) Take(ctx context.Context) (*Cut, *manifest.Snapshot, error) {
	commit.AbortOrphans(ctx, t.Cluster, t.Graph)
	asker := asker{Taker: t, length: firstPause}
	defer asker.resume(ctx)
	for deadline := t.Cluster.Now().Add(patience); ; {
		l, err := kafka.Retry(ctx, t.Cluster, "take a cut of the app", func() (*look, error) { return t.look(ctx) })
		if err != nil {
			return nil, nil, err
		}
		switch again := errors.Is(l.miss, errBusy) || l.running; {
		case l.miss == nil:
			asker.resume(ctx)
			if l.miss = l.keepQueues(ctx); !kafka.IsOutOfRange(l.miss) { // else the app has trimmed one
				return l.cut, l.stored, l.miss
			}
		case !again || t.Cluster.Now().After(deadline):
			return nil, nil, fmt.Errorf("no consistent cut could be taken: %w", l.miss)
		case errors.Is(l.miss, errBusy) && l.running:
			err = asker.pause(ctx, l)
		default:
			asker.resume(ctx)
			err = t.Cluster.Sleep(ctx, time.Second)
		}
		if err := cmp.Or(err, t.Cluster.Sleep(ctx, pollInterval)); err != nil {
			return nil, nil, err
		}
	}
}

// An asker has a running app pause.
type asker struct {
	Taker
	stored *manifest.Snapshot
	own    *manifest.Pause
	length time.Duration
}

// pause joins another's if there is one.
func (a *asker) pause(ctx context.Context, l *look) (err error) {
	now := a.Cluster.Now()
	if !l.stored.Pause.Over(now) {
		return nil
	}
	if l.stored.Migrating() || slices.ContainsFunc(l.members, func(m group.Described) bool { return m.Report.Version > 0 && !m.Report.Arranges }) {
		return refuse("an instance of an earlier release is running, which cannot pause for a cut: stop it, or upgrade it")
	}
	if a.own != nil {
		a.length = min(2*a.length, longestPause)
	}
	tasks := len(a.Graph.Tasks())
	a.own = &manifest.Pause{From: now.Add(max(leastLead, time.Duration(tasks)*leadPerTask*9/8)), For: a.length}
	a.stored, err = l.stored.Update(ctx, a.Cluster, func(m *manifest.Manifest) error {
		m.Pause = a.own
		return nil
	})
	return err
}

// resume only saves time, as a pause ends by itself.
func (a *asker) resume(ctx context.Context) {
	if a.stored == nil {
		return
	}
	ctx, cancel := a.Cluster.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = a.stored.Update(ctx, a.Cluster, func(m *manifest.Manifest) error {
		if m.Pause.Equal(a.own) {
			m.Pause = nil
		}
		return nil
	})
	a.stored, a.own = nil, nil
}

// Unchanged reports whether an app that is stopped still stands where a cut of it was taken.
func (t Taker) Unchanged(ctx context.Context, c *Cut) (bool, error) {
	return kafka.Retry(ctx, t.Cluster, "look at the app again", func() (bool, error) {
		l, err := t.look(ctx)
		if err == nil && !l.running && errors.Is(l.miss, errBusy) {
			err = l.miss
		}
		if err != nil || l.running || l.miss != nil {
			return false, err
		}
		sameEnds := func(a, b *Log) bool { return slices.Equal(a.Ends, b.Ends) }
		return maps.EqualFunc(l.cut.Stores, c.Stores, sameEnds) && maps.EqualFunc(l.cut.Queues, c.Queues, sameEnds) &&
			maps.EqualFunc(l.cut.Positions, c.Positions, samePositions), nil
	})
}
