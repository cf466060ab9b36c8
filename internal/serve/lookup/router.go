package lookup

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/state"
)

// A Router takes questions to the instances that can answer them.
type Router struct {
	Graph  *plan.Graph
	Peers  *Directory
	Log    *slog.Logger
	Engine Engine
}

// An Engine has this instance's own partitions.
type Engine interface {
	// Runs reports whether a task is assigned to this instance.
	Runs(id plan.TaskID) bool
	// View fails unless the partition's state here is the newest that is committed.
	View(ctx context.Context, store *plan.Store, partition int32) (engine.View, error)
}

// Get returns a key's entry. It asks the partition that the key hashes to and, if the
// key is not there, all the others, since the store may spell it otherwise than its home does.
func (r *Router) Get(ctx context.Context, store *plan.Store, key []byte) (*Entry, error) {
	q := Question{Store: store.Name, Span: state.Span{From: key, To: after(key)}, Limit: 1}
	if home := store.Home(); home != nil {
		q.Partitions = []int32{home.Of(key)}
		parts, err := r.ask(ctx, store, q)
		if err != nil {
			return nil, err
		}
		if len(parts[0].Entries) > 0 {
			return &parts[0].Entries[0], nil
		}
	}
	parts, err := r.askAll(ctx, store, q)
	switch entries := entriesOf(parts); {
	case err != nil || len(entries) == 0:
		return nil, err
	case len(entries) > 1:
		return nil, api.Errorf(http.StatusConflict, "the key is in %d partitions of %s: ask for a range to see each", len(entries), store.Name)
	default:
		return &entries[0], nil
	}
}

// Range returns the first entries of a span, and where the rest begin if there may be any.
// A key that is in several partitions is never split between pages.
func (r *Router) Range(ctx context.Context, store *plan.Store, span state.Span, limit int) (entries []Entry, next []byte, err error) {
	if span.To != nil && bytes.Compare(span.From, span.To) >= 0 {
		return nil, nil, nil
	}
	parts, err := r.askAll(ctx, store, Question{Store: store.Name, Span: span, Limit: limit})
	entries = entriesOf(parts)
	slices.SortStableFunc(entries, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
	endAfter := func(e Entry) {
		if next == nil || bytes.Compare(e.Key, next) < 0 {
			next = after(e.Key)
		}
	}
	for _, part := range parts {
		if part.More {
			endAfter(part.Entries[len(part.Entries)-1])
		}
	}
	if len(entries) > limit {
		endAfter(entries[limit-1])
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return next != nil && bytes.Compare(e.Key, next) >= 0 }), next, err
}

func entriesOf(parts []Part) (entries []Entry) {
	for _, part := range parts {
		entries = append(entries, part.Entries...)
	}
	return entries
}

// Call runs a function on every partition, and merges the parts.
func (r *Router) Call(ctx context.Context, f *plan.Function, args map[string]string) (json.RawMessage, error) {
	parts, err := r.askAll(ctx, r.Graph.Store(f.Store), Question{Store: f.Store, Function: f.Name, Args: args})
	if err != nil {
		return nil, err
	}
	results := make([]json.RawMessage, len(parts))
	for i, part := range parts {
		results[i] = part.Result
	}
	return r.guard(f, func() (json.RawMessage, error) { return f.Merge(args, results) })
}

func (r *Router) askAll(ctx context.Context, store *plan.Store, q Question) ([]Part, error) {
	q.Partitions = nil
	for partition := range store.Partitions() {
		q.Partitions = append(q.Partitions, partition)
	}
	return r.ask(ctx, store, q)
}

// ask returns a part for each of the question's partitions, in their order.
func (r *Router) ask(ctx context.Context, store *plan.Store, q Question) ([]Part, error) {
	shares, err := r.share(ctx, store, q.Partitions)
	if err != nil {
		return nil, err
	}
	parts := make([]Part, len(q.Partitions))
	asking, ctx := errgroup.WithContext(ctx)
	for owner, places := range shares {
		own := q
		own.Partitions = nil
		for _, place := range places {
			own.Partitions = append(own.Partitions, q.Partitions[place])
		}
		asking.Go(func() error {
			answers, err := r.askOwner(ctx, owner, own)
			if err == nil && len(answers) != len(places) {
				err = api.Unavailable("an instance answered for %d of %d partitions", len(answers), len(places))
			}
			for i := 0; err == nil && i < len(places); i++ {
				parts[places[i]] = answers[i]
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return parts, nil
}

func (r *Router) askOwner(ctx context.Context, owner *Peer, q Question) ([]Part, error) {
	if owner == nil {
		return r.Answer(ctx, q)
	}
	return Ask[[]Part](ctx, r.Peers, *owner, "answer", q)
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
		owner := slices.IndexFunc(members, func(p Peer) bool { return slices.Contains(p.Active, id) })
		if owner < 0 {
			return nil, api.Unavailable("the task %s is between two instances", id)
		}
		shares[&members[owner]] = append(shares[&members[owner]], place)
	}
	return shares, nil
}
