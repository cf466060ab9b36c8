package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Admit readies the cluster for a bound graph. It checks the broker, the graph and the topics,
// and only then creates those that are missing and records the graph, so a refusal changes nothing.
func Admit(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, applicant Applicant) (*Admission, error) {
	a := &Admission{cluster: cluster, graph: g, applicant: applicant}
	broker, err := kafka.CheckBroker(ctx, cluster)
	if err != nil {
		return a, err
	}
	err = kafka.Persist(ctx, cluster, "check the app's stored data", func() error {
		// The topics are looked at second, so the manifest knows of none that they lack.
		stored, err := Read(ctx, cluster, g.App)
		if err != nil {
			return errors.Join(err, kafka.FindExternal(ctx, cluster, g))
		}
		g.SetGeneration(stored.clone().Generation)
		if err := kafka.FindExternal(ctx, cluster, g); err != nil {
			// Nothing can be reviewed, but the check of the topics finds this fault again, with the others.
			return cmp.Or(a.prepare(ctx, nil), err)
		}
		if err = a.admit(ctx, stored); kafka.Refused(err) { // the evidence may be newer than the manifest
			return cmp.Or(checkCurrent(ctx, cluster, g.App, stored), err)
		}
		return err
	})
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Changelog }) {
		t.Headless = broker.CompactionMovesStart || applicant.Abandons(t.Name)
	}
	return a, err
}

func checkCurrent(ctx context.Context, cluster kafka.Cluster, app plan.App, s *Snapshot) error {
	latest, err := Read(ctx, cluster, app)
	if err == nil && latest.Manifest != nil && (s.Manifest == nil || latest.At != s.At && !latest.undoes(s.Manifest)) {
		return ErrOvertaken
	}
	return err
}

func (a *Admission) admit(ctx context.Context, stored *Snapshot) error {
	g := a.graph
	if err := stored.CheckNoneUnderWay(a.applicant); err != nil {
		return err
	}
	m, err := Review(stored.Manifest, g, clusterLogs{ctx, a.cluster, g.App.ID}, a.applicant)
	if err != nil && !kafka.Refused(err) || errors.Is(err, ErrMigrationDue) {
		return err
	}
	claimed := newlyClaimed(stored.Manifest, g)
	if err := allFaults(err, checkOwners(ctx, a.cluster, g.App, claimed), a.prepare(ctx, m)); err != nil {
		return err
	}
	if err := errors.Join(a.create(ctx), ctx.Err()); err != nil {
		return err
	}
	m.NoteIDs(g)
	if stored.Manifest == nil || m.Unstarted {
		if err := a.setStarts(ctx, m); err != nil {
			return err
		}
		m.Unstarted = false
	}
	latest := stored
	if !stored.says(m) {
		if latest, err = stored.Replace(ctx, a.cluster, m); err != nil {
			return err
		}
		if err := a.lookAgain(ctx, stored.clone(), latest, claimed); err != nil {
			return err
		}
		if stored.Manifest != nil && stored.Move != nil { // it can no longer finish
			_ = kafka.Delete(ctx, a.cluster, stored.Move.Topics)
		}
	}
	a.term, a.arrangement, a.version = m.Term, m.Arrangement, versionOf(g)
	a.latest.Store(latest)
	return nil
}

// create refuses to go on if another has made a topic meanwhile, and with another size.
func (a *Admission) create(ctx context.Context) error {
	sizes := func() (partitions []int32) {
		for _, t := range a.graph.Topics {
			partitions = append(partitions, t.Partitions)
		}
		return partitions
	}
	reviewed := sizes()
	if err := a.setup.Apply(ctx); err != nil {
		return err
	}
	if !slices.Equal(reviewed, sizes()) {
		return errors.New("a topic has changed while the app was starting")
	}
	return nil
}

// lookAgain closes the gap between the review and the write. A member that joined in it,
// or an app that claimed the same topic, looks after it has acted, and so does this one:
// one of the two must see the other.
func (a *Admission) lookAgain(ctx context.Context, before *Manifest, written *Snapshot, claimed []string) error {
	err := kafka.Persist(ctx, a.cluster, "check the app's stored data", func() error {
		if written.Term != before.Term {
			described, err := group.Describe(ctx, a.cluster, a.graph.App.ID)
			if err != nil {
				return err
			}
			own := Fingerprint(a.graph)
			if slices.ContainsFunc(described.Members, func(m group.Described) bool {
				return m.Instance != a.applicant.InstanceID && m.Report.Version > 0 && m.Report.Fingerprint != own
			}) {
				return refuse("another version has started meanwhile, and the two cannot run side by side: stop every instance first")
			}
		}
		return checkOwners(ctx, a.cluster, a.graph.App, claimed)
	})
	if kafka.Refused(err) {
		before.Term = written.Term + 1
		_, undoing := written.Replace(ctx, a.cluster, before)
		return errors.Join(err, undoing)
	}
	return err
}

// undoes reports whether the snapshot is an earlier manifest again, but for its term.
func (s *Snapshot) undoes(earlier *Manifest) bool {
	m := earlier.clone()
	m.At, m.Term = s.At, s.Term
	return s.says(m)
}

// setStarts fixes where a new app begins, once, so that every task and every
// restart agree on it.
func (a *Admission) setStarts(ctx context.Context, m *Manifest) (err error) {
	inputs := a.graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && !t.IsReference() })
	var starts kafka.Offsets
	switch start := a.applicant.Start; {
	case start.Latest:
		starts, err = kafka.Ends(ctx, a.cluster, inputs)
	case !start.Time.IsZero():
		starts, err = kafka.OffsetsAfter(ctx, a.cluster, inputs, start.Time)
	}
	for _, topic := range inputs {
		m.Inputs[topic.Kafka].Start = starts[topic]
	}
	return err
}
