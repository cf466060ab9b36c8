package cut

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
)

// A look is one try at a cut.
type look struct {
	Taker
	stored  *manifest.Snapshot
	members []group.Described
	running bool
	// miss says why there is no cut, where a later look may find one.
	miss error
	cut  *Cut

	own      map[string]*plan.Topic // Weir's topics that exist, by Kafka's names
	bounds   kafka.Bounds
	headless bool // compaction moves the starts of this broker's logs
}

func (t Taker) look(ctx context.Context) (_ *look, err error) {
	l := &look{Taker: t}
	if l.stored, err = manifest.Read(ctx, t.Cluster, t.Graph.App); err != nil {
		return nil, err
	}
	if l.stored.IsBlank() {
		return nil, refuse("no app with the ID %s has run on this cluster: check --app-id", t.Graph.App.ID)
	}
	described, err := group.Describe(ctx, t.Cluster, t.Graph.App.ID)
	l.members, l.running = described.Members, len(described.Members) > 0
	if err := cmp.Or(err, l.stored.CheckFinished(), l.checkInputs()); err != nil {
		return nil, err
	}
	external, err := l.findTopics(ctx)
	if err != nil {
		return nil, err
	}
	err = l.hold(ctx, external)
	if errors.Is(err, errBusy) || errors.Is(err, kerr.UnstableOffsetCommit) {
		l.miss = errBusy
		return l, nil
	}
	if err == nil {
		err = cmp.Or(l.checkPositions(), l.findLogs(ctx))
	}
	if errors.As(err, new(unsettled)) {
		l.miss, err = err, nil
	}
	return l, err
}

// checkInputs refuses a graph that is bound to other topics than the app runs with.
func (l *look) checkInputs() error {
	unknown := l.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && l.stored.Inputs[t.Kafka] == nil })
	for _, name := range slices.Sorted(maps.Keys(l.stored.Inputs)) {
		input, bound := l.stored.Inputs[name], slices.ContainsFunc(l.Graph.Topics, func(t *plan.Topic) bool { return t.Kafka == name })
		if len(unknown) > 0 && input.Queue == nil && input.Stage != "" && !input.Dropped && !bound {
			return refuse("%s has run on %s, and this command would read %s instead: give it the --topics and the version that the app runs with",
				l.Graph.App.ID, name, unknown[0].Kafka)
		}
	}
	return nil
}

func (l *look) app() plan.App { return plan.App{ID: l.Graph.App.ID, Generation: l.stored.Generation} }

func (l *look) findTopics(ctx context.Context) (external []*plan.Topic, _ error) {
	broker, err := kafka.CheckBroker(ctx, l.Cluster)
	l.own, l.headless = map[string]*plan.Topic{}, broker.CompactionMovesStart
	var own []*plan.Topic
	for _, name := range l.stored.InternalTopics(l.Graph.App.ID) {
		own = append(own, &plan.Topic{Kafka: name})
	}
	for _, t := range l.Graph.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() }) {
		external = append(external, &plan.Topic{Name: t.Name, Kafka: t.Kafka})
	}
	external = append(external, &plan.Topic{Name: names.Manifest, Kafka: l.Graph.App.Manifest}, &plan.Topic{Name: names.Resent, Kafka: l.Graph.App.Resent()})
	if err := cmp.Or(err, kafka.Find(ctx, l.Cluster, slices.Concat(own, external)...)); err != nil {
		return nil, err
	}
	var changelogs []*plan.Topic
	for _, t := range slices.DeleteFunc(own, isMissing) {
		if l.own[t.Kafka] = t; t.Compacted && l.running {
			changelogs = append(changelogs, t)
		}
	}
	return slices.DeleteFunc(external, isMissing), kafka.DelayCompaction(ctx, l.Cluster, changelogs, compactionDelay)
}

func isMissing(t *plan.Topic) bool { return !kafka.Exists(t) }

// hold reads all that must agree, and returns errBusy if a commit may have come between.
func (l *look) hold(ctx context.Context, external []*plan.Topic) (err error) {
	var own []*plan.Topic
	for _, name := range slices.Sorted(maps.Keys(l.own)) {
		own = append(own, l.own[name])
	}
	if i := slices.IndexFunc(external, func(t *plan.Topic) bool { return t.Name == names.Resent }); i >= 0 { // a resend commits too
		own = append(own, external[i])
	}
	unmoved := func(now kafka.Offsets, err error) error {
		if err == nil && !maps.EqualFunc(now, l.bounds.Ends, slices.Equal) {
			return errBusy
		}
		return err
	}
	if l.bounds, err = kafka.BoundsOf(ctx, l.Cluster, own); err != nil {
		return err
	}
	if err := unmoved(kafka.StableEnds(ctx, l.Cluster, own)); err != nil {
		return err
	}
	listed := l.stored.InternalTopics(l.Graph.App.ID)
	if l.stored, err = manifest.Read(ctx, l.Cluster, l.Graph.App); err != nil {
		return err
	}
	if l.stored.Manifest == nil || !slices.Equal(listed, l.stored.InternalTopics(l.Graph.App.ID)) {
		return errBusy
	}
	l.cut = &Cut{App: l.Graph.App.ID, At: l.bounds.At, Manifest: l.stored.Manifest, Topics: map[string]Topic{}}
	if l.cut.Positions, err = group.AllStable(ctx, l.Cluster, l.Graph.App.ID); err != nil {
		return err
	}
	ends, err := kafka.Ends(ctx, l.Cluster, external)
	for _, t := range external {
		l.cut.Topics[t.Name] = Topic{t.Kafka, t.ID, ends[t]}
	}
	return cmp.Or(err, l.checkOutputs(ctx), unmoved(kafka.Ends(ctx, l.Cluster, own)))
}

// checkOutputs returns errBusy if the outputs' ends may count records of a later commit. One can
// reach them before it reaches Weir's own topics, which an app with no state never writes.
func (l *look) checkOutputs(ctx context.Context) error {
	if !l.running {
		return nil
	}
	if commit.AnyOpen(ctx, l.Cluster, l.Graph.App.ID, l.members) {
		return errBusy
	}
	if l.Graph.Backups != nil {
		return nil
	}
	sameOffsets := func(a, b map[int32]wire.Position) bool {
		return maps.EqualFunc(a, b, func(p, q wire.Position) bool { return p.Offset == q.Offset && p.Index == q.Index })
	}
	positions, err := group.AllStable(ctx, l.Cluster, l.Graph.App.ID)
	if err == nil && !maps.EqualFunc(positions, l.cut.Positions, sameOffsets) {
		return errBusy
	}
	return err
}

// checkPositions leaves out those that are void.
func (l *look) checkPositions() error {
	if len(l.stored.Erasures.Rounds) > 0 {
		return unsettled{"a key is being erased"}
	}
	all, ran := l.cut.Positions, l.stored.Migrating() && !l.stored.Migration.Rewound && slices.ContainsFunc(slices.Collect(maps.Values(l.bounds.Ends)), isWritten)
	l.cut.Positions = map[string]map[int32]wire.Position{}
	for _, name := range slices.Sorted(maps.Keys(l.stored.Inputs)) {
		input := l.stored.Inputs[name]
		maps.DeleteFunc(all[name], func(partition int32, p wire.Position) bool {
			return !p.Bare && p.Generation != l.stored.Generation || input.IsVoid(partition, p) || p.Shown && !input.HasCommitted(partition)
		})
		for _, partition := range slices.Sorted(maps.Keys(all[name])) {
			if all[name][partition].Bare && !input.Dropped && (ran || input.HasCommitted(partition)) {
				return unsettled{"the offsets of " + name + " have been moved from outside, and the app has yet to check them"}
			}
		}
		if len(all[name]) > 0 {
			l.cut.Positions[name] = all[name]
		}
	}
	return nil
}

func isWritten(ends []int64) bool { return (&Log{Ends: ends}).Written() }

func samePositions(a, b map[int32]wire.Position) bool {
	return maps.EqualFunc(a, b, func(p, q wire.Position) bool { return p.Equal(&q) })
}
