package lookup

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/spool"
)

// A caller that accepts a standby's answer still gets the owner's, if that comes soon. If not,
// it gets that of the copy which is least behind: a standby's, or the one that is being restored.
//
// Each entry of a copy has been committed, but the copy may stand in the middle of a commit.
// That does for keys and ranges. A function could add up entries that never were together, and
// windows need the task's watermark, so those are for owners alone.

const (
	// An instance that has died may refuse no connection, so each is waited for only so long.
	ownerPatience = 500 * time.Millisecond
	copyPatience  = 2 * time.Second
)

// A Staleness accepts a standby's answer. The nil Staleness does not.
type Staleness struct{ lag *int64 }

// Lag returns how many changelog offsets the answer may lack, or nil if it is the owners'.
func (s *Staleness) Lag() *int64 {
	if s == nil {
		return nil
	}
	return s.lag
}

// note takes the parts of the answer.
func (s *Staleness) note(parts []part) {
	if s == nil {
		return
	}
	var total int64
	s.lag = nil
	for _, p := range parts {
		if p.lag != nil {
			total, s.lag = total+*p.lag, &total
		}
	}
}

// nobody is the owner of a task that is between two instances.
var nobody = &Peer{Instance: "that is to run the task"}

// A canvass asks for one owner's partitions, wherever they are to be had.
type canvass struct {
	*Router
	into *spool.File
	// silent has the peers that have not answered in time, which are not asked again.
	silent []*Peer
}

// askOwnerOrCopies is askOwner for a caller that accepts a standby's answer.
func (r *Router) askOwnerOrCopies(ctx context.Context, owner *Peer, q Question, into *spool.File) ([]part, error) {
	c := canvass{Router: r, into: into}
	parts, err := c.askWithin(ctx, ownerPatience, owner, q)
	if api.StatusOf(err) != http.StatusServiceUnavailable {
		return parts, err
	}
	slow := len(c.silent) > 0
	for _, partition := range q.Partitions {
		switch p := c.freshest(ctx, q, partition); {
		case p != nil:
			parts = append(parts, *p)
		case slow:
			return r.askOwner(ctx, owner, q, into)
		default:
			return nil, api.Unavailable("%v; and no standby answers for partition %d", err, partition)
		}
	}
	return parts, nil
}

func (c *canvass) askWithin(ctx context.Context, patience time.Duration, peer *Peer, q Question) ([]part, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	parts, err := c.askOwner(ctx, peer, q, c.into)
	if err == nil {
		return parts, nil
	}
	if ctx.Err() != nil {
		c.silent = append(c.silent, peer)
	}
	return nil, err
}

// freshest returns nil if no copy answers.
func (c *canvass) freshest(ctx context.Context, q Question, partition int32) (best *part) {
	q.Partitions, q.OfCopies = []int32{partition}, true
	for _, holder := range c.holders(ctx, plan.TaskID{Stage: c.Graph.Store(q.Store).Stage.Name, Partition: partition}) {
		parts, err := c.askWithin(ctx, copyPatience, holder, q)
		if err != nil {
			continue
		}
		p := &parts[0]
		if p.lag == nil || *p.lag == 0 { // an earlier release answers only as the owner
			return p
		}
		if best == nil || *p.lag < *best.lag {
			best = p
		}
	}
	return best
}

// holders returns this instance, and then the others that should have a copy of a task.
func (c *canvass) holders(ctx context.Context, id plan.TaskID) []*Peer {
	holders := []*Peer{nil}
	members, _ := c.Peers.Peers(ctx) // there is still this one
	for i, m := range members {
		silent := slices.ContainsFunc(c.silent, func(p *Peer) bool { return p != nil && p.Instance == m.Instance })
		if !silent && (slices.Contains(m.Standby, id) || slices.Contains(m.Active, id)) {
			holders = append(holders, &members[i])
		}
	}
	return holders
}
