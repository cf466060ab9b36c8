package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/wire"
)

// Execute carries the plan out. It takes effect with one write, and changes nothing before it.
func (p *Plan) Execute(ctx context.Context) error {
	err := p.quiesce(ctx)
	switch {
	case err != nil:
	case p.KeepState:
		return p.retry(ctx, "move the group's offsets", p.move)
	case len(p.mirrors) > 0, p.stored.CheckFinished() != nil && !p.stored.Migrating(): // the unfinished one must be fenced
		err = p.switchAndWithdraw(ctx)
	default:
		_, err = p.switchTo(ctx, p.next)
	}
	if err == nil {
		p.tidyUp(ctx)
	}
	return err
}

func (p *Plan) quiesce(ctx context.Context) error {
	if err := p.retry(ctx, "describe the group", p.checkStopped); err != nil {
		return err
	}
	return p.retry(ctx, "end the app's open transactions", p.endTransactions)
}

func (p *Plan) switchTo(ctx context.Context, next *manifest.Manifest) (*manifest.Snapshot, error) {
	switched, err := p.stored.Replace(ctx, p.cluster, next)
	switch {
	case errors.Is(err, manifest.ErrOvertaken):
		return nil, errors.New("the app has been started or replayed since this plan was made, so nothing has been changed: run `replay` again")
	case err != nil:
		return nil, fmt.Errorf("the replay has happened whole or not at all, and may be run again: %w", err)
	}
	return switched, nil
}

// tidyUp does what the app does not need. The group's offsets are void, and are moved only
// for the tools that show its lag.
func (p *Plan) tidyUp(ctx context.Context) {
	if err := p.move(ctx); err != nil {
		p.Untidy = append(p.Untidy, fmt.Errorf("other tools will show the old lag until the app has run: %w", err))
	}
	if err := kafka.Delete(ctx, p.cluster, p.next.Retired); err != nil {
		p.Untidy = append(p.Untidy, fmt.Errorf("the topics %v are no longer used, and could not be deleted: %w", p.next.Retired, err))
	}
}

// endTransactions keeps a frozen instance from committing its offsets over ours.
func (p *Plan) endTransactions(ctx context.Context) error {
	commit.AbortOrphans(ctx, p.cluster, p.graph)
	_, err := group.Stable(ctx, p.cluster, p.graph, p.graph.Tasks())
	return err
}

// move gives the positions no watermark. After a switch they say that they are only for
// show, since nothing keeps the request from arriving after the app has run.
func (p *Plan) move(ctx context.Context) error {
	positions := grouptime.Snapshot{}
	for topic, starts := range p.starts {
		for _, start := range starts {
			position := wire.At(start)
			position.Generation, position.Shown = p.graph.App.Generation, !p.KeepState
			positions[topic] = append(positions[topic], position)
		}
	}
	if len(positions) == 0 {
		return nil
	}
	switch err := group.Move(ctx, p.cluster, p.graph.App.ID, positions); {
	case errors.Is(err, kerr.UnknownMemberID):
		return errors.Join(p.checkStopped(ctx), err)
	case errors.As(err, new(*kerr.Error)) && !kerr.IsRetriable(err):
		return kafka.Permanent{Err: err}
	default:
		return err
	}
}
