package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// Instances that start together all find a migration due, and all begin to work it out. The first
// to reserve the next generation goes on. The others see the manifest change and drop their plans,
// and while that one gives signs of life no instance of any version is admitted. If it falls
// silent, they begin again. Each waits by its own clock, and twice as long the next time, so one
// that is merely slow gets through in the end.

const (
	firstPatience = 5 * SignOfLife
	lookInterval  = time.Second
)

// Admit is manifest.Admit for an instance that first migrates the state, on its own disk, if that
// is due.
func Admit(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, db *state.DB, applicant manifest.Applicant) (*manifest.Admission, error) {
	var (
		last     manifest.UnderWay
		since    time.Time
		patience = firstPatience
	)
	for {
		admitted, err := manifest.Admit(ctx, cluster, g, applicant)
		switch other, waits := errors.AsType[manifest.UnderWay](err); {
		case errors.Is(err, manifest.ErrMigrationDue):
			err = Mover{Cluster: cluster, Graph: g, Applicant: applicant, Progress: logProgress(cluster)}.migrate(ctx, db)
		case !waits:
			return admitted, err
		case !other.At.Equal(last.At):
			if other.By != last.By {
				cluster.Log().Info("waiting for another instance to migrate the state", "instance", other.By)
			}
			last, since, err = other, cluster.Now(), nil
		case cluster.Now().Sub(since) < patience:
			err = cluster.Sleep(ctx, lookInterval)
		default:
			cluster.Log().Warn("the instance that was migrating the state has fallen silent", "instance", other.By, "for", patience)
			applicant.Outlasted, patience, err = other.At, 2*patience, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// migrate also returns nil if another has changed the manifest meanwhile, whatever that has led to.
func (m Mover) migrate(ctx context.Context, db *state.DB) (err error) {
	before, err := manifest.Read(ctx, m.Cluster, m.Graph.App)
	if err != nil || before.CheckNoneUnderWay(m.Applicant) != nil {
		return err
	}
	due, err := before.Due(m.Graph)
	if len(due) == 0 {
		return err
	}
	if m.Scratch, err = cut.NewScratch(db); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Scratch.Clear()) }()
	for _, migration := range due {
		m.Cluster.Log().Info("migrating the state", "plan", migration.String())
	}
	p, err := m.prepareUnlessChanged(ctx, before)
	if err == nil {
		err = p.Execute(ctx)
	}
	switch {
	case err == nil:
		m.Cluster.Log().Info("the state has been migrated", "generation", p.Next.Generation)
		for _, untidy := range p.Untidy {
			m.Cluster.Log().Warn("could not tidy up after the migration", "error", untidy)
		}
	case ctx.Err() != nil:
		return ctx.Err()
	case !errors.Is(err, ErrOvertaken) && !m.isOvertaken(ctx, before):
		return fmt.Errorf("this version must first migrate the store %q: %w", due[0].From.Name, err)
	}
	return nil
}

// isOvertaken reports whether the manifest has changed, and not for a move of this instance's.
func (m Mover) isOvertaken(ctx context.Context, before *manifest.Snapshot) bool {
	latest, err := manifest.Read(ctx, m.Cluster, plan.App{Manifest: m.Graph.App.Manifest})
	return err == nil && (latest.Manifest == nil || latest.At != before.At && (latest.Move == nil || latest.Move.By != m.Applicant.InstanceID))
}

// prepareUnlessChanged gives up as soon as it is overtaken, as the topics that it reads may soon be deleted.
func (m Mover) prepareUnlessChanged(ctx context.Context, before *manifest.Snapshot) (*Plan, error) {
	preparing, cancel := context.WithCancel(ctx)
	defer cancel()
	m.Cluster.Go(func() {
		for m.Cluster.Sleep(preparing, lookInterval) == nil {
			if m.isOvertaken(preparing, before) {
				cancel()
			}
		}
	})
	p, err := m.Prepare(preparing, Options{starting: true})
	if m.isOvertaken(ctx, before) {
		return nil, ErrOvertaken
	}
	return p, err
}

// logProgress tells of each step, and of a long one every few seconds.
func logProgress(h host.Host) func(step string, done int64) {
	var (
		last string
		at   time.Time
	)
	return func(step string, done int64) {
		if now := h.Now(); step != last || now.Sub(at) >= 5*time.Second {
			last, at = step, now
			h.Log().Info("migrating the state", "step", step, "entries", done)
		}
	}
}
