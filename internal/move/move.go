// Package move gives an app state that it has not worked out for itself: its own on other
// partitions, a savepoint's, or either with changes.
//
// All are one mechanism. A cut is read and dealt out to the tasks of the next generation, on a
// scratch disk, so that every refusal comes before any change. That generation's number is then
// reserved in the manifest, its topics are written beside the old ones, and one write switches to
// it. The switch fails if anything has touched the manifest since, as every start of the app does.
// A move that is cut short therefore leaves the old state whole, and as no number is used twice,
// nothing that it still has on its way can reach a later one.
package move

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/move/migrate"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A Mover works on one app.
type Mover struct {
	Cluster kafka.Cluster
	// Graph must be bound. It is fitted to the next generation.
	Graph     *plan.Graph
	Scratch   *cut.Scratch
	Applicant manifest.Applicant
	// Progress, if set, is told how many entries a step has dealt with so far.
	Progress func(step string, done int64)
}

// Options say what a move is to do.
type Options struct {
	// Cut is nil for the app's own state.
	Cut *cut.Cut
	// Edit, if set, changes a copy of the cut that has the graph's names for its topics. It may
	// change the manifest and the maps, and must replace a log to change it. With an Edit, an
	// app need not have run.
	Edit func(context.Context, *cut.Cut) error
	// Loads is the store whose keys the Edit sets, if any.
	Loads string
	// Rescale fits the state to the inputs. Partitions, unless zero, is then the width behind repartitions.
	Rescale    bool
	Partitions int32
	// Starts says where to read an input that is not the topic which the cut had, given its offsets in
	// that. If it is nil, only an empty one is taken.
	Starts func(ctx context.Context, input *plan.Topic, saved []int64) ([]int64, error)

	starting bool // it is an instance's migration, and the graph may have inputs that are yet to be made
}

// A Plan is a move that has been worked out, and has changed nothing yet.
type Plan struct {
	Mover
	Options
	// Stored is the manifest in force, and Next the one that will replace it.
	Stored *manifest.Snapshot
	Next   *manifest.Manifest
	// Source is the cut under the graph's names.
	Source *cut.Cut
	// Idle means that the state already lies as it should.
	Idle bool
	// AfterSwitch, if set, is called once the new generation is in force, and before the app can start on it.
	AfterSwitch func(context.Context) error

	Inputs []Input
	Copies []Copy
	// Untidy has what Execute could not clear away. The move is whole all the same.
	Untidy []error

	own      *cut.Cut // as it was taken, if it is the app's own
	taker    cut.Taker
	replaced map[*plan.Topic]bool
	guessed  map[*plan.Topic]bool // the inputs whose rule nothing has shown
	change   deal.Change
	parcels  []*parcel
	setup    *kafka.Setup
	migrated []manifest.Due
	// These say whether the erasures since a savepoint have been found, and which stores they miss.
	knowsErasures bool
	unerased      []string
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

// Prepare works out a move, or says why it cannot be done. It reads all of the cut.
func (m Mover) Prepare(ctx context.Context, options Options) (*Plan, error) {
	p := &Plan{Mover: m, Options: options}
	source, err := p.findSource(ctx)
	if err != nil {
		return nil, err
	}
	err = p.retry(ctx, "plan the next generation", func(ctx context.Context) error { return p.planGeneration(ctx, source) })
	if p.Cut != nil {
		err = manifest.OfSavepoint(err)
	}
	if err != nil || p.Idle {
		return p, err
	}
	if err := p.dealAll(ctx); err != nil {
		return nil, err
	}
	return p, p.prepareTopics(ctx)
}

func (p *Plan) retry(ctx context.Context, what string, try func(context.Context) error) error {
	return kafka.Persist(ctx, p.Cluster, what, func() error { return try(ctx) })
}

func (p *Plan) checkStopped(ctx context.Context) error {
	return p.retry(ctx, "describe the group", func(ctx context.Context) error { return group.CheckStopped(ctx, p.Cluster, p.Graph.App.ID) })
}

func (p *Plan) findSource(ctx context.Context) (_ *cut.Cut, err error) {
	g := p.Graph
	if _, err := kafka.CheckBroker(ctx, p.Cluster); err != nil {
		return nil, err
	}
	if p.Stored, err = manifest.Read(ctx, p.Cluster, g.App); err != nil {
		return nil, err
	}
	for _, err := range []error{p.Stored.CheckName(g, p.Applicant.Abandon), p.checkStopped(ctx)} {
		if err != nil {
			return nil, err
		}
	}
	switch {
	case p.Cut != nil:
		return p.Cut, p.Stored.CheckSameApp(g, p.Applicant.Abandon)
	case p.Stored.IsBlank() && p.Edit != nil:
		if err := p.Stored.CheckFinished(); err != nil && (p.Stored.Move == nil || p.Stored.Move.Loads != p.Loads) {
			return nil, err
		}
		return &cut.Cut{App: g.App.ID, At: p.Cluster.Now()}, nil
	case !p.Stored.IsBlank() && !p.starting:
		if _, err := manifest.Locate(ctx, p.Cluster, g, p.Applicant.Abandon); err != nil {
			return nil, err
		}
	}
	p.taker = cut.Taker{Cluster: p.Cluster, Graph: g, Scratch: p.Scratch, Abandon: p.Applicant.Abandon, Upgrades: p.starting}
	p.own, p.Stored, err = p.taker.Take(ctx)
	return p.own, err
}

// planGeneration has the graph reviewed twice. The first time is against the cut, which gives the
// verdict of an upgrade and shows how the state lies. The second is against the next generation,
// with its new widths and nothing in it yet.
func (p *Plan) planGeneration(ctx context.Context, source *cut.Cut) error {
	g := p.Graph
	if err := p.adopt(ctx, source); err != nil {
		return err
	}
	migrator := migrate.Migrator{Graph: g, Cut: p.Source, Scratch: p.Scratch, Counter: func(step string) func() { return p.counter(step).add }}
	migrated, err := migrator.Apply(ctx)
	if err != nil {
		return err
	}
	p.migrated = migrated
	if p.isForeign() {
		return refuse("the savepoint is of %s, and this app has none of its stores or inputs, so it would begin from nothing: "+
			"check the app, or give the folder of one of its own savepoints", source.App)
	}
	if p.Edit != nil {
		if err := p.Edit(ctx, p.Source); err != nil {
			return err
		}
	}
	reviewed, unplaced, err := manifest.ReviewToMove(p.Source.Manifest, g, p.logsOf(ctx, p.Source), p.Applicant)
	if err != nil {
		return err
	}
	reviewed.Unstarted = reviewed.Unstarted || p.Source.Manifest == nil
	was := p.survey(reviewed, unplaced)
	positions, err := group.AllPositions(ctx, p.Cluster, g.App.ID)
	if err != nil {
		return err
	}
	app, err := p.nextApp(ctx, reviewed, positions)
	if err != nil {
		return err
	}
	next := reviewed.Successor(app, p.Stored.Manifest, positions)
	p.change, p.parcels = deal.Change{Graph: g, Was: was.placements}, p.parcelsOf(reviewed, app)
	next.NoteBeginnings()
	if err := p.carryOver(ctx, next, was); err != nil {
		return err
	}
	if err := p.goBack(ctx, next); err != nil {
		return err
	}
	if err := p.place(ctx, next, was, app); err != nil {
		return err
	}
	if p.Next, err = manifest.Review(next, g, p.logsOf(ctx, new(cut.Cut)), p.Applicant); err != nil {
		return err
	}
	p.setWatermarks(was)
	p.noteChanges()
	p.describeInputs(was)
	p.Next.Retired, err = manifest.Deletable(ctx, p.Cluster, g.App, p.Next.Retired)
	return err
}

// nextApp returns the app in a generation that nothing has had.
func (p *Plan) nextApp(ctx context.Context, reviewed *manifest.Manifest, positions map[string]map[int32]wire.Position) (plan.App, error) {
	from := p.Graph.App
	app := from
	if p.Stored.Manifest != nil {
		app.Generation = max(app.Generation, p.Stored.Generation, p.Stored.Reserved)
	}
	for _, partitions := range positions { // the manifest may have been lost
		for _, position := range partitions {
			app.Generation = max(app.Generation, position.Generation)
		}
	}
	for {
		app.Generation++
		var topics []*plan.Topic
		for _, name := range slices.Sorted(maps.Values(reviewed.InternalRenaming(from, app))) {
			topics = append(topics, &plan.Topic{Kafka: name})
		}
		if err := kafka.Find(ctx, p.Cluster, topics...); err != nil || !slices.ContainsFunc(topics, kafka.Exists) {
			return app, err
		}
	}
}
