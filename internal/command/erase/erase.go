// Package erase asks an app to erase a key. The app does the work, as package plan says.
package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A Plan is an erasure that has been worked out, and has changed nothing yet.
type Plan struct {
	Places []Place

	cluster kafka.Cluster
	graph   *plan.Graph
	stored  *manifest.Snapshot
	within  time.Duration
	key     wire.Erasure
	spared  []*plan.Node
	round   int // that it is part of, once it has been asked for
}

// Prepare works out the erasure of a key, which is written as for a query. It spares the
// state that has the same keys as some stores. The graph must be bound.
func Prepare(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, key string, within time.Duration, except ...string) (*Plan, error) {
	stored, err := manifest.Read(ctx, cluster, g.App)
	if err != nil {
		return nil, err
	}
	if stored.Manifest == nil {
		return nil, fmt.Errorf("no app with the ID %s has run on this cluster, so there is nothing to erase: check --app-id", g.App.ID)
	}
	g.SetGeneration(stored.Generation)
	p := &Plan{cluster: cluster, graph: g, stored: stored, within: within, key: wire.Erasure{}}
	if err := p.checkVersion(); err != nil {
		return nil, err
	}
	for _, store := range except {
		space := g.KeySpaceOf(store)
		if space == nil {
			return nil, fmt.Errorf("--except names a store %q, which %s lacks", store, g.App.ID)
		}
		p.spared = append(p.spared, space...)
	}
	return p, p.survey(key)
}

// checkVersion refuses a program that could miss some of the state, or spell its keys otherwise.
func (p *Plan) checkVersion() error {
	m, g := p.stored, p.graph
	if m.App != "" && g.App.Name != "" && m.App != g.App.Name {
		return fmt.Errorf("the app with the ID %s is %s, and not %s: check --app-id", g.App.ID, m.App, g.App.Name)
	}
	if m.Migration != nil || m.Unchecked {
		return errors.New("the app has yet to finish an upgrade or a replay: finish that first, with every instance on this version")
	}
	for name, was := range m.Stores {
		is := g.Store(name)
		if !was.Dropped && was.Kind != plan.Shelf && (is == nil || is.Settings != was.Settings || !is.Keys.Encoding.Writes(was.Keys)) {
			return fmt.Errorf("the app last ran with a store %q that this program lacks, or keeps otherwise: use the version and the --set that it runs with", name)
		}
	}
	return m.RecallDialects(g)
}

// maxAsked keeps the manifest, which is one record, small.
const maxAsked = 1000

// Execute asks for the erasure.
func (p *Plan) Execute(ctx context.Context) error {
	var changelogs []*plan.Topic // the app sees to the repartitions
	for _, name := range slices.Sorted(maps.Keys(p.stored.Stores)) {
		if !p.stored.Stores[name].Dropped {
			changelogs = append(changelogs, &plan.Topic{Role: plan.Changelog, Kafka: p.graph.App.TopicName(plan.Changelog, name)})
		}
	}
	err := kafka.Persist(ctx, p.cluster, "have the changelogs compacted", func() error {
		return kafka.CleanWithin(ctx, p.cluster, changelogs, core.CompactionAge(p.within))
	})
	if err != nil {
		return err
	}
	_, err = p.stored.Update(ctx, p.cluster, func(m *manifest.Manifest) error {
		e := &m.Erasures
		switch {
		case m.Generation != p.stored.Generation:
			return errors.New("the app has been replayed meanwhile: run this again")
		case len(e.Asked) >= maxAsked:
			return fmt.Errorf("%d keys are waiting to be erased, which is the most that may: start the app first", len(e.Asked))
		}
		if !e.Pending() && p.cluster.Now().After(time.UnixMilli(e.Ended).Add(e.Within)) { // no earlier promise is open
			e.Within = 0
		}
		e.Asked, e.Within, p.round = append(e.Asked, p.key), min(p.within, cmp.Or(e.Within, p.within)), e.Begun+1
		return manifest.CheckTopic(ctx, p.cluster, p.graph.App, m)
	})
	return err
}

const pollInterval = 200 * time.Millisecond

// Await returns once the key is erased, or no instance is running to do it.
func (p *Plan) Await(ctx context.Context) (erased bool, _ error) {
	for {
		latest, err := manifest.Read(ctx, p.cluster, p.graph.App)
		if err != nil {
			return false, err
		}
		if latest.Manifest == nil || latest.Generation != p.stored.Generation {
			return false, errors.New("the app has been replayed meanwhile, and may have read the key again: run this again")
		}
		if latest.Erasures.Swept >= p.round {
			return true, nil
		}
		described, err := kafka.Retry(ctx, p.cluster, "describe the group", func() (group.Description, error) { return group.Describe(ctx, p.cluster, p.graph.App.ID) })
		if err != nil || len(described.Members) == 0 {
			return false, err
		}
		if err := p.cluster.Sleep(ctx, pollInterval); err != nil {
			return false, err
		}
	}
}
