package manifest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/wire"
)

// An Admission is a graph's leave to run, for one term. Any goroutine may use it.
type Admission struct {
	cluster           kafka.Cluster
	graph             *plan.Graph
	applicant         Applicant
	term, arrangement int
	version           string
	latest            atomic.Pointer[Snapshot]
	setup             *kafka.Setup
	rechecked         atomic.Pointer[time.Time] // when the topics' configs last passed
}

// ErrNewTerm means that an instance must be admitted again.
var ErrNewTerm = errors.New("the app's manifest has changed")

// Latest returns the manifest as it was last read.
func (a *Admission) Latest() *Manifest { return a.latest.Load().Manifest }

func (a *Admission) keep(s *Snapshot) error {
	for was := a.latest.Load(); was.end < s.end && !a.latest.CompareAndSwap(was, s); {
		was = a.latest.Load()
	}
	if err := a.inTerm(s.Manifest); err != nil || s.Teach(a.graph) {
		return err
	}
	return kafka.Permanent{Err: ErrNewTerm}
}

func (a *Admission) inTerm(m *Manifest) error {
	if m.Term != a.term || m.Arrangement != a.arrangement {
		return kafka.Permanent{Err: ErrNewTerm}
	}
	return nil
}

// Confirm returns a permanent error unless the manifest and the topics are still those
// that the graph was admitted to. A task confirms before it opens, which covers an
// instance that was starting, or frozen, while another changed them.
func (a *Admission) Confirm(ctx context.Context) error {
	known := a.latest.Load()
	latest, unread := known.refresh(ctx, a.cluster)
	if unread == nil {
		// First, since a replay deletes the topics of the generation before.
		if err := a.keep(latest); err != nil {
			return err
		}
	}
	err := kafka.CheckUnchanged(ctx, a.cluster, append(slices.Clip(a.graph.Topics), known.topic))
	if errors.Is(err, kafka.ErrDeleted) {
		if latest, unread := known.refresh(ctx, a.cluster); unread == nil && a.keep(latest) != nil {
			return a.inTerm(latest.Manifest)
		}
	}
	if err != nil || unread != nil {
		return errors.Join(err, unread)
	}
	return a.recheck(ctx)
}

func (a *Admission) update(ctx context.Context, change func(*Manifest)) error {
	known := a.latest.Load()
	changed := known.clone()
	change(changed)
	if known.says(changed) {
		return nil
	}
	latest, err := known.Update(ctx, a.cluster, func(m *Manifest) error {
		if err := a.inTerm(m); err != nil {
			return err
		}
		change(m)
		return nil
	})
	if err != nil {
		return err
	}
	return a.keep(latest)
}

// NoteCommitted records that the group has offsets for some tasks, before they do any work.
// From then on, offsets that are missing have expired.
func (a *Admission) NoteCommitted(ctx context.Context, ids []plan.TaskID) error {
	return a.update(ctx, func(m *Manifest) {
		for _, id := range ids {
			for _, t := range a.graph.Stage(id.Stage).InputsOf(id.Partition) {
				input := m.Inputs[t.Kafka]
				if i, found := slices.BinarySearch(input.Committed, id.Partition); !found {
					input.Committed = slices.Insert(input.Committed, i, id.Partition)
				}
			}
		}
	})
}

// Place lets a task go on past a stray. It returns ErrNewTerm if that takes a new arrangement.
func (a *Admission) Place(ctx context.Context, stray *plan.Stray) error {
	if err := a.Confirm(ctx); err != nil {
		return err
	}
	trial, e := a.Latest().clone(), a.evidence(ctx)
	trial.Place(stray)
	if trial.Arrangement != a.arrangement && (e.earlierReleaseRuns() || e.err != nil) {
		return cmp.Or(e.err, errEarlierRelease)
	}
	return a.update(ctx, func(m *Manifest) { m.Place(stray) })
}

// NoteHandovers records how far some partitions of an input that is now carried had been
// read. It returns how many strays their tasks have overtaken.
func (a *Admission) NoteHandovers(ctx context.Context, t *plan.Topic, positions map[int32]wire.Position) (overtaken int, _ error) {
	handovers, err := FindHandovers(clusterLogs{ctx, a.cluster, a.graph.App.ID}, a.graph, t, positions, a.cluster.Now(), func() (*Manifest, error) {
		err := a.Confirm(ctx)
		return a.Latest(), err
	})
	if err != nil {
		return 0, err
	}
	return Input{Handover: handovers}.Overtook(), a.update(ctx, func(m *Manifest) { m.NoteHandovers(t, handovers) })
}

// Lapse is called once the inputs have been read as far as Manifest.Untils says, and the
// repartitions of those that lapse up to some ends. It returns ErrNewTerm.
func (a *Admission) Lapse(ctx context.Context, ends kafka.Offsets) error {
	return a.update(ctx, func(m *Manifest) { m.lapse(ends) })
}

func (a *Admission) evidence(ctx context.Context) *evidence {
	return newEvidence(clusterLogs{ctx, a.cluster, a.graph.App.ID}, a.applicant.InstanceID, a.graph.App)
}

// keptTrials covers a rolling upgrade, and a rollback of it.
const keptTrials = 4

// ShareVerdicts has an instance's trials and the manifest each learn what the other knows.
func (a *Admission) ShareVerdicts(ctx context.Context, trials *trial.Trials) error {
	ours := func(t Trial) bool { return t.Version == a.version }
	known := func(m *Manifest) map[string]trial.Verdict {
		if i := slices.IndexFunc(m.Trials, ours); i >= 0 {
			return m.Trials[i].Verdicts
		}
		return nil
	}
	if len(trials.Exchange(known(a.Latest()))) == 0 {
		return nil
	}
	return a.update(ctx, func(m *Manifest) {
		verdicts := trials.Exchange(known(m))
		for entry, verdict := range known(m) {
			if _, newer := verdicts[entry]; !newer {
				verdicts[entry] = verdict
			}
		}
		if !maps.Equal(verdicts, known(m)) {
			m.Trials = append(slices.DeleteFunc(m.Trials, ours), Trial{a.version, verdicts})
			m.Trials = m.Trials[max(0, len(m.Trials)-keptTrials):]
		}
	})
}

// CheckOwed refuses to go on if the graph is owed work that no other member will do, or if it
// must be reviewed again now that an earlier release has gone. Any other error means that it cannot tell yet.
func (a *Admission) CheckOwed(ctx context.Context) error {
	m := a.Latest()
	r := &review{Applicant: a.applicant, graph: a.graph, was: m, is: m.clone()}
	r.evidence = a.evidence(ctx)
	unsorted := slices.ContainsFunc(a.graph.Topics, func(t *plan.Topic) bool { return t.WantsShelf && t.Shelf == nil })
	if (unsorted || m.Unchecked || a.graph.Unpaused) && !r.earlierReleaseRuns() && r.err == nil {
		return kafka.Permanent{Err: ErrNewTerm}
	}
	r.noteAbandoned()
	r.checkOwed()
	return r.result()
}
