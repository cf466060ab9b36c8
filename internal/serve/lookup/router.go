package lookup

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/spool"
	"github.com/weirstream/weir/internal/state"
)

// A Router takes questions to the instances that can answer them.
type Router struct {
	Graph  *plan.Graph
	Peers  *Directory
	Log    *slog.Logger
	Engine Engine
	Room   *Room

	// small says, of each function that has run, whether all its parts were small.
	small sync.Map
}

// An Engine has this instance's own partitions.
type Engine interface {
	// Runs reports whether a task is assigned to this instance.
	Runs(id plan.TaskID) bool
	// View fails unless the partition's state here is the newest that is committed.
	View(ctx context.Context, store *plan.Store, partition int32) (engine.View, error)
	// ViewCopy gives whatever the disk has, and how many changelog offsets that may lack.
	ViewCopy(ctx context.Context, store *plan.Store, partition int32) (_ engine.View, lag int64, _ error)
	// KeysAtHome reports whether each key of a store was lately at its home, and
	// ConfirmKeysAtHome whether it is now.
	KeysAtHome(store *plan.Store) bool
	ConfirmKeysAtHome(ctx context.Context, store *plan.Store) bool
}

// maxAsked is how many instances one query asks at a time.
const maxAsked = 16

// Get gives a key's entry, if it has one.
func (r *Router) Get(ctx context.Context, store *plan.Store, key []byte, staleness *Staleness, use func(Entry) error) (found bool, err error) {
	q := Question{Store: store.Name, Span: state.Span{From: key, To: after(key)}, Limit: 1, staleness: staleness}
	err = r.askAbout(ctx, store, key, q, func(parts []part) error {
		parts = slices.DeleteFunc(parts, func(p part) bool { return p.entries == 0 })
		if len(parts) > 1 {
			return api.Errorf(http.StatusConflict, "the key is in %d partitions of %s: ask for a range to see each", len(parts), store.Name)
		}
		found = len(parts) == 1
		_, err := r.page(ctx, parts, 1, use)
		return err
	})
	return found, err
}

// Range gives the first entries of a span, and returns where the rest begin if there may be any.
// An entry must not be kept once use has returned.
func (r *Router) Range(ctx context.Context, store *plan.Store, span state.Span, limit int, staleness *Staleness, use func(Entry) error) (next []byte, err error) {
	if span.To != nil && bytes.Compare(span.From, span.To) >= 0 {
		return nil, nil
	}
	err = r.ask(ctx, store, Question{Store: store.Name, Partitions: partitionsOf(store), Span: span, Limit: limit, staleness: staleness}, func(parts []part) error {
		next, err = r.page(ctx, parts, limit, use)
		return err
	})
	return next, err
}

func partitionsOf(store *plan.Store) (all []int32) {
	for partition := range store.Partitions() {
		all = append(all, partition)
	}
	return all
}

// ask lends a part for each of the question's partitions, in their order.
func (r *Router) ask(ctx context.Context, store *plan.Store, q Question, use func([]part) error) error {
	shares, err := r.share(ctx, store, q.Partitions)
	askShare := r.askOwner
	switch {
	case err != nil:
		return err
	case q.staleness != nil && store.Stage != nil:
		askShare = r.askOwnerOrCopies
	case shares[nobody] != nil:
		return api.Unavailable("the task %s is between two instances", plan.TaskID{Stage: store.Stage.Name, Partition: q.Partitions[shares[nobody][0]]})
	}
	parts := make([]part, len(q.Partitions))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(maxAsked)
	for owner, places := range shares {
		own, held := q, r.Room.spools.New()
		defer held.Close()
		own.Partitions = nil
		for _, place := range places {
			own.Partitions = append(own.Partitions, q.Partitions[place])
		}
		asking.Go(func() error {
			answers, err := askShare(ctx, owner, own, held)
			for i := 0; err == nil && i < len(places); i++ {
				parts[places[i]] = answers[i]
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	q.staleness.note(parts)
	return use(parts)
}

// askOwner takes a peer's answer whole before it reads it, so that no reservation waits for a peer.
func (r *Router) askOwner(ctx context.Context, owner *Peer, q Question, into *spool.File) (parts []part, err error) {
	if owner == nil {
		return r.read(ctx, q, into)
	}
	answer := r.Room.spools.New()
	defer answer.Close()
	err = r.Peers.post(ctx, *owner, "answer", q, func(body io.Reader) error {
		_, err := io.Copy(answer, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	from, size := r.Room.reads, copies*min(answer.Size(), largestEntry(r.Graph.Store(q.Store)))
	if q.Function != "" {
		from, size = r.poolFor(answer.Size()), answer.Size()
	}
	err = from.holding(ctx, size, func() error {
		if parts, err = readParts(answer.Reader(), q.Partitions, into); err != nil {
			return api.Unavailable("the answer of the instance %s, at %s: %v", owner.Instance, owner.URL, err)
		}
		return nil
	})
	return parts, err
}

// share returns which of some partitions, by their places, each owner has. Nil is this instance.
func (r *Router) share(ctx context.Context, store *plan.Store, partitions []int32) (_ map[*Peer][]int, err error) {
	shares := map[*Peer][]int{}
	var members []Peer
	for place, partition := range partitions {
		if store.Stage == nil {
			shares[nil] = append(shares[nil], place)
			continue
		}
		id := plan.TaskID{Stage: store.Stage.Name, Partition: partition}
		if r.Engine.Runs(id) {
			shares[nil] = append(shares[nil], place)
			continue
		}
		if members == nil {
			if members, err = r.Peers.Peers(ctx); err != nil {
				return nil, err
			}
		}
		owner := nobody
		if i := slices.IndexFunc(members, func(p Peer) bool { return slices.Contains(p.Active, id) }); i >= 0 {
			owner = &members[i]
		}
		shares[owner] = append(shares[owner], place)
	}
	return shares, nil
}
